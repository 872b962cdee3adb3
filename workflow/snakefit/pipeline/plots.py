"""The job that draws an experiment's figures."""

from snakefit import storage
from snakefit.pipeline.advice import open_overview
from snakefit.pipeline.job import Job
from snakefit.report.figures import experiment_charts
from snakefit.report.figures.drawing import save_charts
from snakefit.results.plots.schemas import PlotData


def plot(job: Job) -> None:
    plots, figures = storage.decode(job.input("plots").read_bytes(), PlotData), job.output("figures")
    charts = experiment_charts(open_overview(job, figures.parent), plots)
    with storage.atomic(figures) as folder:
        save_charts(charts, folder, job.setting("report").figures)
