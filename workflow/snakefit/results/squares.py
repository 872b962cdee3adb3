"""The least-squares problem behind a variant, for the tables and figures that show how it is solved."""

from snakefit.estimators.bayesian import Bayesian
from snakefit.estimators.ols import LeastSquares
from snakefit.estimators.penalized import Penalized
from snakefit.fitting.scaling import Scaled
from snakefit.validation.variant import Variant

Squares = LeastSquares | Penalized | Bayesian
"""The estimators that minimise squares on the formula's columns, with or without a penalty or a prior."""


def scaled_problem(variant: Variant) -> Scaled:
    assert isinstance(variant.estimator, Squares)
    return variant.estimator.scaled(variant.training)
