"""Huber's M-estimate on orthonormal columns, with the median absolute residual as its scale, as MASS::rlm."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.columns import Columns, damped_solver

Step: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""Given each row's curvature and score, the change in the coefficients and in the fitted values."""

# Residuals are clipped at this many scales, which keeps 95% of the efficiency of least squares under normal noise.
CLIP = 1.345
_NORMAL_MAD = 0.6745
# The fit has settled when no fitted value, nor the scale, moves by more than this share of the scale.
_SETTLED = 1e-8
# A clipped row has no curvature. Newton's step leaves it this share of its weight, so that it stays solvable.
_NEWTON = 1e-3
_MOST_STEPS = 500


@dataclass
class Solution:
    """`scale` is zero when the fit passes through most rows, as it can for a target with few values."""

    change: Floats
    residuals: Floats
    scale: float
    converged: bool


def solve_huber(step: Step, residuals: Floats, width: int, noise: float) -> Solution:
    """From a fit with these `residuals`. Those below `noise` are rounding."""
    change, scale, last_move, pace = np.zeros(width), scale_of(residuals), 0.0, 1.0
    for _ in range(_MOST_STEPS):
        if scale <= noise:
            return Solution(change, residuals, 0.0, True)
        coefficients, fitted = _descend(step, residuals, CLIP * scale)
        change, residuals = change + coefficients, residuals - fitted
        move = scale_of(residuals) - scale
        if max(np.abs(fitted).max(), abs(move)) <= _SETTLED * scale + noise:
            return Solution(change, residuals, scale + move, True)
        # On few rows the scale can swing between two values for ever.
        if move * last_move < 0 and 2 * abs(move) > abs(last_move):
            pace /= 2
        else:
            pace = min(1.2 * pace, 1)
        scale, last_move = scale + pace * move, move
    return Solution(change, residuals, scale, False)


def scale_of(residuals: Floats) -> float:
    return float(np.median(np.abs(residuals), overwrite_input=True)) / _NORMAL_MAD


def _descend(step: Step, residuals: Floats, limit: float) -> tuple[Floats, Floats]:
    """Newton's step if it lowers the loss, or else a shorter one, down to reweighted least squares, which must."""
    scores = np.clip(residuals, -limit, limit)
    weights = limit / np.maximum(np.abs(residuals), limit)
    for share in (_NEWTON, np.sqrt(_NEWTON)):
        coefficients, fitted = step(np.where(weights < 1, share * weights, 1), scores)
        # The change in the loss, in a form that a wild residual's own size does not round away.
        after = np.clip(residuals - fitted, -limit, limit)
        if (after - scores) @ (residuals - (after + scores) / 2) <= after @ fitted:
            return coefficients, fitted
    return step(weights, scores)


def orthonormal_step(x: Columns) -> Step:
    def step(curvature: Floats, scores: Floats) -> tuple[Floats, Floats]:
        # Only the clipped rows differ from the identity.
        change = damped_solver(np.eye(x.width) - x.products(1 - curvature))(x.sums(scores))
        return change, x.times(change)

    return step
