"""Sandwich covariances: heteroscedasticity-robust, clustered and Newey-West."""

from functools import reduce

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import DependentErrors
from snakefit.estimators.base import Fit
from snakefit.fitting.training import Training
from snakefit.inference.covariance import Covariance, classical, whiten
from snakefit.io.table import Rows
from snakefit.linalg.influence import LEVERAGE_ONE, row_squares

_ALL_OF_IT = 1 - 1e-9


def robust(
    training: Training, fit: Fit, errors: str | DependentErrors, positions: Integers | None, clip: float = np.inf
) -> Covariance:
    """For a fit to these positions (None for all), with residuals beyond ±`clip` cut off as a Huber loss does."""
    result = classical(fit)
    if errors == "classical" or not result.sigma > 0:
        return result
    scores = _Scores(training, fit, {"hc2": 0.5, "hc3": 1.0}.get(str(errors), 0.0), clip)
    if isinstance(errors, str):
        meat = reduce(np.add, training.problem.map(scores.products, positions))
        meat *= fit.n / fit.df if errors == "hc1" else 1
        alone = np.flatnonzero(scores.leverage >= LEVERAGE_ONE)
        result.blind = scores.whitened(alone).T
    else:
        meat = _dependent(scores, errors, np.arange(training.problem.n) if positions is None else positions, result)
    values, vectors = np.linalg.eigh(meat)
    # What rounding leaves in a direction without variance would pass for a small standard error.
    result.spread = vectors * np.sqrt(np.where(values > 1e-14 * values.max(initial=0), values, 0))
    return result


class _Scores:
    """Each row's whitened columns times its residual. Leverages are noted on the way."""

    def __init__(self, training: Training, fit: Fit, power: float, clip: float) -> None:
        self.training, self.fit, self._power, self._clip = training, fit, power, clip
        self.leverage = np.zeros(training.problem.n)

    def whitened(self, part: Rows) -> Floats:
        return whiten(self.training.weighted_block(part)[0], self.fit.root)

    def rows(self, part: Rows) -> Floats:
        x, y = self.training.weighted_block(part)
        whitened = whiten(x, self.fit.root)
        self.leverage[part] = leverage = row_squares(whitened)
        residuals = np.clip(y - x @ self.fit.theta, -self._clip, self._clip)
        whitened *= (residuals / np.where(leverage < LEVERAGE_ONE, 1 - leverage, np.inf) ** self._power)[:, None]
        return whitened

    def products(self, part: Rows) -> Floats:
        rows = self.rows(part)
        return rows.T @ rows


def _dependent(scores: _Scores, errors: DependentErrors, positions: Integers, result: Covariance) -> Floats:
    """The middle of the sandwich. Rows of one cluster, or of one time, are added up first."""
    problem, fit = scores.training.problem, scores.fit
    name = errors.cluster or problem.folds.validation.time
    units = problem.ranks(name, positions) if name else np.arange(len(positions))
    order = np.argsort(units, kind="stable")
    positions, units, count = positions[order], units[order], int(units.max()) + 1
    rank = fit.root.shape[1]
    totals, windows, meat = _UnitSums(units, rank), _WindowSums(errors.hac or 0, rank), np.zeros((rank, rank))
    for block in problem.map(scores.rows, positions):
        meat += (sums := windows.add(totals.add(block))).T @ sums
    meat += (sums := np.vstack([windows.add(totals.finish()), windows.finish()])).T @ sums
    if errors.cluster or count < fit.n:
        result.df = count - 1
    if errors.cluster:
        result.clusters = count
        meat *= count / max(count - 1, 1) * (fit.n - 1) / fit.df
    # Residuals add to zero along a direction that lies within one unit, such as its own dummy, and so show nothing.
    edges = np.searchsorted(units, np.arange(count + 1))
    blind = [np.zeros((0, rank))]
    for unit in np.flatnonzero(np.bincount(units, scores.leverage[positions]) > _ALL_OF_IT):
        factor = problem.factor_of(scores.whitened, positions[edges[unit] : edges[unit + 1]])
        shares, mixes = np.linalg.eigh(factor @ factor.T)
        blind.append(mixes[:, shares > _ALL_OF_IT].T @ factor)
    result.blind = np.vstack(blind).T
    return meat


class _UnitSums:
    """The total of each unit, from blocks of rows sorted by unit."""

    def __init__(self, units: Integers, width: int) -> None:
        self._starts = np.append(True, units[1:] != units[:-1])
        self._open = np.zeros(width)

    def add(self, block: Floats) -> Floats:
        groups, self._starts = np.cumsum(self._starts[: len(block)]), self._starts[len(block) :]
        totals = sparse.csr_array((np.ones(len(block)), (groups, np.arange(len(block))))) @ block
        totals[0] += self._open
        self._open = totals[-1]
        return totals[:-1]

    def finish(self) -> Floats:
        return self._open[None]


class _WindowSums:
    """Sums over every window of lags + 1 rows. Their cross-products carry exactly Bartlett's weights."""

    def __init__(self, lags: int, width: int) -> None:
        self._tail = np.zeros((lags + 1, width))

    def add(self, block: Floats) -> Floats:
        if (window := len(self._tail)) == 1:
            return block
        rows = np.vstack([self._tail, block])
        self._tail, running = rows[-window:], np.cumsum(rows, axis=0)
        return (running[window:] - running[:-window]) / np.sqrt(window)

    def finish(self) -> Floats:
        return self.add(np.zeros_like(self._tail))
