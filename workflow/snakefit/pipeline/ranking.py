"""The job that ranks the experiments."""

from functools import partial

from snakefit import storage
from snakefit.io import output
from snakefit.pipeline.job import Job
from snakefit.pipeline.models import open_folds
from snakefit.validation.grid_search import HeldOut
from snakefit.validation.leaderboard import rank
from snakefit.validation.schemas import Standing


def leaderboard(job: Job) -> None:
    def load(name: str) -> HeldOut:
        return storage.decode(job.input(f"{name}/held_out").read_bytes(), HeldOut)

    standings = []
    for name, (dataset, experiments) in job.setting("contests").items():
        folds = open_folds(job.input(f"{name}/table"), job.input(f"{name}/selection"), dataset)
        standings += rank(name, folds, {experiment: partial(load, experiment) for experiment in experiments})
    output.write_records(job.output("leaderboard.csv"), Standing, standings)
