"""Quantile regression at its exact optimum, on columns that are about orthonormal.

Rows far from a pilot fit will stay on their side of it, so each side is summed into one row (Portnoy and Koenker).
That can only lower the loss, so a solution that leaves every summed row on its side is optimal for all rows.
"""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.linalg.columns import Columns, damped_solver, typical_size
from snakefit.linalg.interior import interior_point

# As shares of the target's typical size: the duality gap that is only rounding, and the residual that is.
_GAP, _ON_THE_FIT = 1e-15, 1e-11
# The band around a pilot reaches this many of its standard errors to each side.
_BAND = 3.0
# Below this many rows, summing some of them saves nothing.
_FEW_ROWS = 3_000
# A pilot needs this many rows beyond the quantile for each column.
_ROWS_PER_COLUMN = 10
# The rows on the fit leave a direction free if they show less of it than this share of another.
_FREE = 1e-13
# A relative slope or step that is only rounding.
_LEVEL = 1e-8
_MOST_STEPS = 100


@dataclass
class Solution:
    theta: Floats
    residuals: Floats
    converged: bool


def solve_quantile(x: Columns, y: Floats, tau: float, start: Floats, pilot: Floats | None = None) -> Solution:
    """From a rough `start`. A `pilot` close to the answer saves time, and never changes it."""
    problem = _Problem(x, y, tau)
    if not (size := pilot_rows(x.n, x.width, tau)):
        found = problem.solution(*interior_point(x, y, tau, start, problem.gap))
    elif pilot is None:
        found = problem.near(problem.pilot(size, start), size)
    else:
        found = problem.near(pilot, max(int(_reach(x.width, tau) * np.sqrt(x.n) / 2), _ROWS_PER_COLUMN * x.width))
    return problem.centred(found)


def pilot_rows(n: int, width: int, tau: float) -> int:
    """As many rows for a pilot as its band will hold, or 0 where that would save nothing."""
    size = int(max((_reach(width, tau) * n) ** (2 / 3), _ROWS_PER_COLUMN * width / min(tau, 1 - tau)))
    return size if n >= max(_FEW_ROWS, 3 * size) else 0


def _reach(width: int, tau: float) -> float:
    """The band around a pilot on m of n rows holds about this times n / √m rows."""
    return 2 * _BAND * float(np.sqrt(width * tau * (1 - tau)))


def zeroed(residuals: Floats, y: Floats) -> Floats:
    """With exact zeros for the rows on the fit."""
    return np.where(np.abs(residuals) <= _ON_THE_FIT * typical_size(y), 0, residuals)


class _Problem:
    def __init__(self, x: Columns, y: Floats, tau: float) -> None:
        self._x, self._y, self._tau, self.gap = x, y, tau, _GAP * typical_size(y)

    def solution(self, theta: Floats, converged: bool) -> Solution:
        return Solution(theta, zeroed(self._y - self._x.times(theta), self._y), converged)

    def pilot(self, size: int, start: Floats) -> Floats:
        rows = np.sort(np.random.default_rng(0).choice(self._x.n, size, replace=False))
        return interior_point(self._x.take(rows), self._y[rows], self._tau, start, self.gap)[0]

    def near(self, pilot: Floats, size: int) -> Solution:
        """Starts with a band of `size` rows. Rows that change sides join it, and if many do it is doubled."""
        residuals = self.solution(pilot, converged=False).residuals
        # A row of high leverage moves further when the fit does.
        leverage = self._x.quadratic()
        distances = np.divide(residuals**2, leverage, out=np.full(len(leverage), np.inf), where=leverage > 0)
        band = _smallest(distances, size)
        while True:
            above, below = ~band & (residuals > 0), ~band & (residuals < 0)
            found = self._summed(pilot, residuals, above, below)
            strayed = (above & (found.residuals < 0)) | (below & (found.residuals > 0))
            if not strayed.any():
                return found
            size = int(band.sum())
            band |= strayed if 4 * np.count_nonzero(strayed) < size else _smallest(distances, 2 * size)

    def _summed(self, pilot: Floats, residuals: Floats, above: Mask, below: Mask) -> Solution:
        rows = np.flatnonzero(~(above | below))
        x = self._x.take(rows)
        x.append(np.array([self._x.sums(side.astype(float)) for side in (above, below)]))
        y = np.append(residuals[rows], [residuals @ above, residuals @ below])
        step, converged = interior_point(x, y, self._tau, np.zeros(x.width), self.gap)
        return self.solution(pilot + step, converged)

    def centred(self, found: Solution) -> Solution:
        """Of several optima, the one with the largest product of residuals, which no start or order of rows affects."""
        x, theta, residuals = self._x, found.theta, found.residuals
        shown, directions = np.linalg.eigh(x.products((residuals == 0).astype(float)))
        free = directions[:, shown <= _FREE * shown.max(initial=0)]
        if not free.size:
            return found
        slopes = x.sums(np.where(residuals < 0, self._tau - 1, self._tau)) @ free
        if np.abs(slopes).max() > _LEVEL * np.sqrt(x.quadratic().max()):
            return found
        for _ in range(_MOST_STEPS):
            inverses = np.divide(1, residuals, out=np.zeros(x.n), where=found.residuals != 0)
            step = -free @ damped_solver(free.T @ x.products(inverses**2) @ free)(x.sums(inverses) @ free)
            change = x.times(step)
            # Newton's step, shortened so that no residual changes its sign.
            share = np.abs(change * inverses).max()
            theta, residuals = theta + step / (1 + share), residuals - change / (1 + share)
            if share < _LEVEL:
                break
        return self.solution(theta, found.converged)


def _smallest(values: Floats, count: int) -> Mask:
    last = min(count, len(values)) - 1
    return values <= np.partition(values, last)[last]
