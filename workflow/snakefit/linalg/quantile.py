"""Quantile regression at its exact optimum, on orthonormal columns.

Rows far from a pilot fit will stay on their side of it, so each side is summed into one row (Portnoy and Koenker).
That can only lower the loss, so a solution that leaves every summed row on its side is optimal for all rows.
"""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.linalg.columns import Columns, typical_size
from snakefit.linalg.influence import row_squares
from snakefit.linalg.interior import interior_point

# As shares of the target's typical size: the duality gap that is only rounding, and the residual that is.
_GAP, _ON_THE_FIT = 1e-15, 1e-11
# The band around a pilot reaches this many of its standard errors to each side.
_BAND = 3.0
# Below this many rows, summing some of them saves nothing.
_FEW_ROWS = 3_000
# The rows on the fit leave a direction free if they show less of it than this, which is rounding.
_FREE = 1e-13


@dataclass
class Solution:
    theta: Floats
    # Exactly zero for the rows on the fit.
    residuals: Floats
    converged: bool


def pinball(residuals: Floats, tau: float) -> Floats:
    return np.maximum(tau * residuals, (tau - 1) * residuals)


def solve_quantile(x: Columns, y: Floats, tau: float, start: Floats | None = None) -> Solution:
    """`start`, a fit to much the same rows, saves time and never changes the answer."""
    problem = _Problem(x, y, tau)
    # The band that a pilot on m rows needs holds about reach · n / √m rows. The two are made equal.
    reach = 2 * _BAND * np.sqrt(x.width * tau * (1 - tau))
    size = int(max((reach * x.n) ** (2 / 3), 10 * x.width / min(tau, 1 - tau)))
    if x.n < max(_FEW_ROWS, 3 * size):
        return problem.solution(*interior_point(x, y, tau, x.sums(y), problem.gap))
    if start is not None:
        found = problem.near(start, max(int(reach * np.sqrt(x.n) / 2), 10 * x.width))
        # Among several optima, the one reached would depend on the start.
        if is_unique(x, found.residuals):
            return found
    return problem.near(problem.pilot(size), size)


def is_unique(x: Columns, residuals: Floats) -> bool:
    """A solution amid several optima has too few rows on it to fix every direction."""
    return bool(np.linalg.eigvalsh(x.products((residuals == 0).astype(float)))[0] > _FREE)


class _Problem:
    def __init__(self, x: Columns, y: Floats, tau: float) -> None:
        self._x, self._y, self._tau, self._size = x, y, tau, typical_size(y)
        self.gap = _GAP * self._size

    def solution(self, theta: Floats, converged: bool) -> Solution:
        residuals = self._y - self._x.times(theta)
        residuals[np.abs(residuals) <= _ON_THE_FIT * self._size] = 0
        return Solution(theta, residuals, converged)

    def pilot(self, size: int) -> Floats:
        rows = np.sort(np.random.default_rng(0).choice(self._x.n, size, replace=False))
        return interior_point(self._x.take(rows), self._y[rows], self._tau, self._x.sums(self._y), self.gap)[0]

    def near(self, pilot: Floats, size: int) -> Solution:
        """Starts with a band of `size` rows. Rows that change sides join it, and if many do it is doubled."""
        residuals = self.solution(pilot, False).residuals
        # A row of high leverage moves further when the fit does.
        leverage = np.concatenate(list(self._x.map(lambda block, _: row_squares(block))))
        distances = np.divide(residuals**2, leverage, out=np.full(len(leverage), np.inf), where=leverage > 0)
        band = _smallest(distances, size)
        while True:
            above, below = ~band & (residuals > 0), ~band & (residuals < 0)
            found = self._summed(pilot, residuals, above, below)
            strayed = (above & (found.residuals < 0)) | (below & (found.residuals > 0))
            if not strayed.any():
                return found
            size = np.count_nonzero(band)
            band |= strayed if 4 * np.count_nonzero(strayed) < size else _smallest(distances, 2 * size)

    def _summed(self, pilot: Floats, residuals: Floats, above: Mask, below: Mask) -> Solution:
        rows = np.flatnonzero(~(above | below))
        x = self._x.take(rows)
        x.append(np.array([self._x.sums(side.astype(float)) for side in (above, below)]))
        y = np.append(residuals[rows], [residuals @ above, residuals @ below])
        step, converged = interior_point(x, y, self._tau, np.zeros(x.width), self.gap)
        return self.solution(pilot + step, converged)


def _smallest(values: Floats, count: int) -> Mask:
    last = min(count, len(values)) - 1
    return values <= np.partition(values, last)[last]
