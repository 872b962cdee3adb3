"""Huber's M-estimate on orthonormal or sparse columns, with the median absolute residual as its scale, as MASS::rlm."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.columns import Columns, damped_solver, typical_size

# Residuals are clipped at this many scales, which keeps 95% of the efficiency of least squares under normal noise.
CLIP = 1.345
_NORMAL_MAD = 0.6745
# The fit has settled when no fitted value, nor the scale, moves by more than this share of the scale.
_SETTLED = 1e-8
# A clipped row has no curvature. Newton's step leaves it this share of its weight, so that it stays solvable.
_NEWTON = 1e-3
# The share of the target's typical size below which a residual is rounding.
_ROUNDING = 1e-13
# After this many steps, a scale that keeps its direction takes longer strides.
_PATIENCE, _MOST_STEPS = 30, 500


@dataclass
class Solution:
    """`scale` is zero when the fit passes through most rows, as it can for a target with few values."""

    theta: Floats
    residuals: Floats
    scale: float
    converged: bool


def solve_huber(x: Columns, y: Floats, theta: Floats) -> Solution:
    """From `theta`, with the scale estimated anew after every step."""
    residuals, noise = y - x.times(theta), _ROUNDING * typical_size(y)
    scale, last_move, pace = _scale(residuals), 0.0, 1.0
    for step in range(_MOST_STEPS):
        if scale <= noise:
            return Solution(theta, residuals, 0.0, True)
        gradient, change, fitted = _descend(x, residuals, CLIP * scale)
        theta, residuals = theta + change, residuals - fitted
        move = _scale(residuals) - scale
        # Where the loss is flat, rounding moves the fit for ever, and only the gradient vanishes.
        unsettled = min(np.abs(fitted).max(), np.abs(gradient).max(initial=0))
        if max(unsettled, abs(move)) <= _SETTLED * scale + noise:
            return Solution(theta, residuals, scale + move, True)
        # On few rows the scale can swing between two values for ever, or creep.
        if move * last_move < 0 and 2 * abs(move) > abs(last_move):
            pace /= 2
        elif step > _PATIENCE and move * last_move > 0:
            pace = min(1.5 * pace, max(scale / abs(move) / 2, 1))
        else:
            pace = min(1.2 * pace, 1)
        scale, last_move = scale + pace * move, move
    return Solution(theta, residuals, scale, False)


def _scale(residuals: Floats) -> float:
    return float(np.median(np.abs(residuals), overwrite_input=True)) / _NORMAL_MAD


def _descend(x: Columns, residuals: Floats, limit: float) -> tuple[Floats, Floats, Floats]:
    """The gradient, and the changes in θ and in the fitted values.

    Newton's step is tried first. It may raise the loss, which the last resort, reweighted least squares, cannot.
    """
    scores = np.clip(residuals, -limit, limit)
    gradient, weights = x.sums(scores), limit / np.maximum(np.abs(residuals), limit)
    for share in (_NEWTON, np.sqrt(_NEWTON), 1):
        curvature = np.where(weights < 1, share * weights, 1)
        # On orthonormal columns, only the clipped rows make the Hessian differ from the identity.
        hessian = x.products(curvature) if x.is_sparse else np.eye(x.width) - x.products(1 - curvature)
        change = damped_solver(hessian)(gradient)
        fitted = x.times(change)
        # Whether the loss falls, in a form that a wild residual's own size does not round away.
        after = np.clip(residuals - fitted, -limit, limit)
        if (after - scores) @ (residuals - (after + scores) / 2) <= after @ fitted:
            break
    return gradient, change, fitted
