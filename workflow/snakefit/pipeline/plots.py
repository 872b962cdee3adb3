"""The job that draws an experiment's figures."""

from snakefit import storage
from snakefit.pipeline.job import Job
from snakefit.pipeline.models import open_results
from snakefit.report.figures import draw_all
from snakefit.report.labels import Labels
from snakefit.report.overview import Overview


def plot(job: Job) -> None:
    results, looks = open_results(job), job.setting("report")
    labels = Labels(looks.labels, results.experiment.table.layout.columns)
    overview = Overview.read(results.experiment.plan, job.input("summary.csv").parent, labels)
    with storage.atomic(job.output("figures")) as folder:
        draw_all(results, overview, folder, looks.figures)
