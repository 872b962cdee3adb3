"""The least pinball loss, by Mehrotra's interior-point method on its dual linear program.

The dual gives each row a rank score a between 0 and 1, with xᵀa = (1 − τ)·xᵀ1. At the optimum a is 1 above the fit
and 0 below it. Where several fits are optimal the method ends amid them, and not at a corner.
"""

from collections.abc import Callable

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.columns import Columns, damped_solver

_MOST_STEPS = 500
# The share of the way to the nearest bound that a step may go.
_REACH = 0.9995


def interior_point(x: Columns, y: Floats, tau: float, theta: Floats, gap: float) -> tuple[Floats, bool]:
    """From `theta`, until the duality gap of an average row is below `gap`. Also says whether that was reached."""
    point = _Point(y - x.times(theta), tau)
    for _ in range(_MOST_STEPS):
        if point.gap() <= gap:
            return theta, True
        theta = theta + point.advance(x)
    return theta, False


class _Point:
    """`scores` holds a and 1 − a. `parts` holds the parts of the residual below and above zero, which they multiply."""

    def __init__(self, residuals: Floats, tau: float) -> None:
        self._tau = tau
        self.scores = np.repeat([[1 - tau], [tau]], len(residuals), axis=1)
        self.parts = np.maximum([-residuals, residuals], 0) + np.mean(np.abs(residuals)) / 2

    def gap(self) -> float:
        return float(np.vdot(self.scores, self.parts)) / self.scores.size

    def advance(self, x: Columns) -> Floats:
        """One step of predictor and corrector. Returns the change in θ."""
        direction = self._newton(x)
        _, scores, parts = direction(-self.parts)
        ahead = np.vdot(
            self.scores + _length(self.scores, scores) * scores, self.parts + _length(self.parts, parts) * parts
        )
        gap = self.gap()
        wanted = gap * (ahead / self.scores.size / gap) ** 3
        theta, scores, parts = direction((wanted - scores * parts) / self.scores - self.parts)
        length = _length(self.parts, parts)
        self.scores += _length(self.scores, scores) * scores
        self.parts += length * parts
        return length * theta

    def _newton(self, x: Columns) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
        """The changes in θ, `scores` and `parts`, given how `parts` would have to change if `scores` did not."""
        ratios = self.parts / self.scores
        weights = 1 / (ratios[0] + ratios[1])
        solve = damped_solver(x.products(weights))
        excess = self.scores[0] - (1 - self._tau)

        def direction(wanted: Floats) -> tuple[Floats, Floats, Floats]:
            pull = wanted[0] - wanted[1]
            theta = solve(x.sums(weights * pull + excess))
            change = weights * (pull - x.times(theta))
            scores = np.array([change, -change])
            return theta, scores, wanted - ratios * scores

        return direction


def _length(positive: Floats, change: Floats) -> float:
    """The longest step, up to 1, that stays positive."""
    return _REACH / max(-float(np.min(change / positive)), _REACH)
