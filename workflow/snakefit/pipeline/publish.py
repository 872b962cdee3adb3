"""The jobs that turn tables into figures, the leaderboard and the report."""

from functools import partial
from pathlib import Path

import msgspec

from snakefit import storage
from snakefit.io import output
from snakefit.pipeline.job import Job


def plot(job: Job) -> None:
    from snakefit.pipeline.models import open_results
    from snakefit.report.figures import draw_all
    from snakefit.report.overview import Overview

    results = open_results(job)
    overview = Overview.read(results.experiment.plan, job.input("summary.csv").parent)
    with storage.atomic(job.output("figures")) as folder:
        draw_all(results, overview, folder, job.setting("formats"))


def leaderboard(job: Job) -> None:
    from snakefit.pipeline.models import open_folds
    from snakefit.validation.grid_search import HeldOut
    from snakefit.validation.leaderboard import rank
    from snakefit.validation.schemas import Standing

    def load(name: str) -> HeldOut:
        return storage.decode(job.input(f"{name}/held_out").read_bytes(), HeldOut)

    standings = []
    for name, (dataset, experiments) in job.setting("contests").items():
        folds = open_folds(job.input(f"{name}/table"), job.input(f"{name}/selection"), dataset)
        standings += rank(name, folds, {experiment: partial(load, experiment) for experiment in experiments})
    output.write_records(job.output("leaderboard.csv"), Standing, standings)


def report(job: Job) -> None:
    from snakefit.report import page, paper, prose
    from snakefit.report.overview import StudyOverview

    manifest = job.setting("manifest")
    recorded = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    study = StudyOverview.read(manifest, job.input("leaderboard.csv").parent)
    texts = {
        "report.html": page.render(study, recorded.decode()),
        "models.md": paper.markdown(study),
        "models.tex": paper.latex(study),
        "methods.md": paper.methods(study),
        "closing.txt": prose.closing_lines(study, Path(job.output("report.html"))),
    }
    storage.write_bytes(job.output("manifest.json"), recorded)
    for name, text in texts.items():
        storage.write_bytes(job.output(name), text.encode())
