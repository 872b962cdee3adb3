"""The job that draws an experiment's figures."""

from snakefit import storage
from snakefit.pipeline.job import Job
from snakefit.pipeline.models import open_results
from snakefit.report.figures import experiment_charts
from snakefit.report.figures.drawing import save_charts
from snakefit.report.labels import Labels
from snakefit.report.overview import Overview
from snakefit.results.plots import plot_data
from snakefit.results.tables import TABLES


def plot(job: Job) -> None:
    results, looks = open_results(job), job.setting("report")
    plots = plot_data(results)
    labels = Labels(looks.labels, plots.columns)
    overview = Overview(
        results.experiment.plan, lambda name: results.table(name) if name in TABLES else [], labels=labels
    )
    with storage.atomic(job.output("figures")) as folder:
        save_charts(experiment_charts(overview, plots), folder, looks.figures)
