"""The top-level keys."""

from typing import Annotated

from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment
from snakefit.config.keys import Keys, about
from snakefit.config.report import Report


class Config(Keys, frozen=True, kw_only=True):
    """A snakefit study."""

    datasets: Annotated[dict[str, Dataset], about("Datasets by name.")]
    experiments: Annotated[dict[str, Experiment], about("Experiments by name.")]
    report: Annotated[Report, about("See [report](#report).")] = Report()
    output: Annotated[str, about("The folder for the results. Give each study in a working folder its own.")] = (
        "results"
    )
