"""Wald tests of linear equations in the coefficients, as R's car::linearHypothesis."""

from collections.abc import Sequence

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.design.equations import restrictions
from snakefit.errors import SnakefitError, shortened
from snakefit.inference.combinations import Combinations
from snakefit.inference.effect_schemas import Hypothesis
from snakefit.inference.inference import Inference
from snakefit.linalg.least_squares import rounding_noise, solve


def hypothesis(inference: Inference, name: str, equations: Sequence[str]) -> Hypothesis:
    """The joint test of all the equations. One that follows from the others is not counted."""
    text = "; ".join(equations)
    if not inference.estimator.uncertainty or inference.estimator.learns_basis:
        raise SnakefitError(f"{inference.estimator.title} has no standard errors to test with. Use `method: ols`.")
    matrix, values = restrictions(equations, inference.design.names)
    kept = _independent(matrix)
    if len(_independent(np.column_stack([matrix, values]))) > len(kept):
        raise SnakefitError(f"the equations '{shortened(text)}' contradict each other. Remove one.")
    found = Combinations.of_coefficients(inference, matrix[kept], values[kept])
    estimate, sd, low, high = found.intervals()[0] if len(kept) == 1 else (np.nan,) * 4
    df_resid = inference.covariance.df if found.tested else np.nan
    return Hypothesis(name, text, estimate, sd, low, high, len(kept), df_resid, *found.joint_test())


def _independent(rows: Floats) -> Integers:
    sizes = np.abs(rows).max(axis=0)
    columns = (rows[:, sizes > 0] / sizes[sizes > 0]).T
    return solve(columns, np.zeros(len(columns)), rounding_noise(columns, 0.0), 0.0).kept
