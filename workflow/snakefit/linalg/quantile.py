"""Quantile regression at its exact optimum, on columns that are about orthonormal.

Rows far from a pilot fit will stay on their side of it, so each side is summed into one row (Portnoy and Koenker).
That can only lower the loss, so a solution that leaves every summed row on its side is optimal for all rows.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from snakefit.arrays import Floats, Integers, Mask, joined
from snakefit.linalg.columns import Columns, damped_solver, typical_size, weighted_products
from snakefit.linalg.factors import lengths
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
    """`sides` are the residuals' signs, with 0 for the rows on the fit."""

    theta: Floats
    sides: Integers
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


def on_the_fit(residuals: Floats, y: Floats) -> Mask:
    least = _ON_THE_FIT * typical_size(y)
    return (-least <= residuals) & (residuals <= least)


class _Problem:
    def __init__(self, x: Columns, y: Floats, tau: float) -> None:
        size = typical_size(y)
        self._x, self._y, self._tau, self.gap, self._least = x, y, tau, _GAP * size, _ON_THE_FIT * size

    def _residuals(self, theta: Floats, block: Floats, part: slice) -> Floats:
        """With exact zeros for the rows on the fit."""
        residuals = self._y[part] - block @ theta
        return np.where(np.abs(residuals) <= self._least, 0, residuals)

    def solution(self, theta: Floats, converged: bool) -> Solution:
        signs = self._x.map(lambda block, part: np.sign(self._residuals(theta, block, part)).astype(np.int8))
        return Solution(theta, joined(signs, self._x.n), converged)

    def pilot(self, size: int, start: Floats) -> Floats:
        rows = np.sort(np.random.default_rng(0).choice(self._x.n, size, replace=False))
        return interior_point(self._x.take(rows), self._y[rows], self._tau, start, self.gap)[0]

    def near(self, pilot: Floats, size: int) -> Solution:
        """Starts with a band of `size` rows. Rows that change sides join it, and if many do it is doubled."""
        sides, distances = np.empty(self._x.n, np.int8), np.full(self._x.n, np.inf, np.float32)

        def measure(block: Floats, part: slice) -> None:
            # A row of high leverage moves further when the fit does.
            residuals, reach = self._residuals(pilot, block, part), self._least * lengths(block.T)
            sides[part] = np.sign(residuals)
            with np.errstate(over="ignore"):
                np.divide(np.abs(residuals), reach, out=distances[part], where=reach > 0, casting="unsafe")

        list(self._x.map(measure))
        sides[_smallest(distances, size)] = 0
        while True:
            found = self._summed(pilot, sides)
            strayed = sides * found.sides < 0
            if not strayed.any():
                return found
            size = len(sides) - int(np.count_nonzero(sides))
            sides[strayed if 4 * np.count_nonzero(strayed) < size else strayed | _smallest(distances, 2 * size)] = 0

    def _summed(self, pilot: Floats, sides: Integers) -> Solution:
        """The optimum, if the rows keep these sides of the fit. Those with 0 are free."""

        def sums(block: Floats, part: slice) -> tuple[Floats, Floats]:
            members = np.array([sides[part] > 0, sides[part] < 0], float)
            residuals = self._residuals(pilot, block, part)
            return np.column_stack([members @ block, members @ residuals]), residuals[sides[part] == 0]

        totals, free = zip(*self._x.map(sums), strict=True)
        x, summed = self._x.take(np.flatnonzero(sides == 0)), np.sum(totals, axis=0)
        x.append(summed[:, :-1])
        y = np.concatenate([*free, summed[:, -1]])
        step, converged = interior_point(x, y, self._tau, np.zeros(x.width), self.gap)
        return self.solution(pilot + step, converged)

    def centred(self, found: Solution) -> Solution:
        """Of several optima, the one with the largest product of residuals, which no start or order of rows affects."""
        x, theta, exact = self._x, found.theta, np.flatnonzero(found.sides == 0)
        shown, directions = np.linalg.eigh(x.take(exact).products(np.ones(len(exact))))
        free = directions[:, shown <= _FREE * shown.max(initial=0)]
        if not free.size:
            return found
        slopes = sum(x.map(lambda block, part: np.where(found.sides[part] < 0, self._tau - 1, self._tau) @ block))
        if np.abs(slopes @ free).max() > _LEVEL * max(x.map(lambda block, _: lengths(block.T).max())):
            return found

        def inverses(block: Floats, part: slice) -> Floats:
            return 1 / np.where(found.sides[part], self._y[part] - block @ theta, np.inf)

        def derivatives(block: Floats, part: slice) -> Floats:
            weights = inverses(block, part)
            return np.vstack([weights @ block, weighted_products(block, weights**2)])

        def largest_share(step: Floats, block: Floats, part: slice) -> float:
            return float(np.abs(block @ step * inverses(block, part)).max())

        for _ in range(_MOST_STEPS):
            sums = reduce(np.add, x.map(derivatives)) @ free
            step = -free @ damped_solver(free.T @ sums[1:])(sums[0])
            # Newton's step, shortened so that no residual changes its sign.
            share = max(x.map(partial(largest_share, step)))
            theta = theta + step / (1 + share)
            if share < _LEVEL:
                break
        return self.solution(theta, found.converged)


def _smallest(values: Floats, count: int) -> Mask:
    last = min(count, len(values)) - 1
    return values <= np.partition(values, last)[last]
