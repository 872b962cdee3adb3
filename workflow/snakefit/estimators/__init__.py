"""One module for each method, named after it. Its `estimator` is the method's `Estimator` class."""

from importlib import import_module

from snakefit.config.experiment import Experiment
from snakefit.estimators.base import Estimator


def estimator_of(settings: Experiment) -> Estimator:
    return import_module(f"{__name__}.{settings.method}").estimator(settings)
