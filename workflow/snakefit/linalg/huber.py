"""Huber's M-estimate on orthonormal or sparse columns, with the median absolute residual as its scale, as MASS::rlm."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.columns import Columns, damped_solver, typical_size, weighted_products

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
    residuals, noise = x.times(-theta), _ROUNDING * typical_size(y)
    residuals += y
    scale, last_move, pace = _scale(residuals), 0.0, 1.0
    for step in range(_MOST_STEPS):
        if scale <= noise:
            return Solution(theta, residuals, 0.0, True)
        change, unsettled = _descend(x, residuals, CLIP * scale)
        theta = theta + change
        move = _scale(residuals) - scale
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


def _descend(x: Columns, residuals: Floats, limit: float) -> tuple[Floats, float]:
    """Moves the `residuals` by one step. Returns the change in θ, and how far the fit is from having settled.

    Newton's step is tried first. It may raise the loss, which the last resort, reweighted least squares, cannot.
    """
    fitted = np.empty(x.n)

    def rise(change: Floats, block: Floats, part: slice) -> float:
        """Of the loss, in a form that a wild residual's own size does not round away."""
        fitted[part] = block @ change
        before, after = (np.clip(own, -limit, limit) for own in (residuals[part], residuals[part] - fitted[part]))
        return (after - before) @ (residuals[part] - (after + before) / 2) - after @ fitted[part]

    for share in (_NEWTON, np.sqrt(_NEWTON), 1):
        gradient, hessian = _derivatives(x, residuals, limit, share)
        change = damped_solver(hessian)(gradient)
        if sum(x.map(partial(rise, change))) <= 0:
            break
    residuals -= fitted
    # Where the loss is flat, rounding moves the fit for ever, and only the gradient vanishes.
    return change, min(max(fitted.max(), -fitted.min()), np.abs(gradient).max(initial=0))


def _derivatives(x: Columns, residuals: Floats, limit: float, share: float) -> tuple[Floats, Floats]:
    """The gradient and the Hessian, in which a clipped row has this share of its weight."""

    def of_block(block: Floats, part: slice) -> Floats:
        weights = limit / np.maximum(np.abs(residuals[part]), limit)
        curvature = np.where(weights < 1, share * weights, 1)
        # On orthonormal columns, only the clipped rows make the Hessian differ from the identity.
        products = weighted_products(block, curvature if x.is_sparse else 1 - curvature)
        return np.vstack([np.clip(residuals[part], -limit, limit) @ block, products])

    sums = sum(x.map(of_block), np.zeros((1 + x.width, x.width)))
    return sums[0], sums[1:] if x.is_sparse else np.eye(x.width) - sums[1:]
