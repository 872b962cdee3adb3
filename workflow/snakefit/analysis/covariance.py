"""The uncertainty of a fit's coefficients: classical, heteroscedasticity-robust, clustered or Newey-West."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import fdtrc, ndtri, stdtrit

from snakefit.analysis.estimators import Fit
from snakefit.analysis.training import Training
from snakefit.arrays import Floats, Integers
from snakefit.config.keys import DependentErrors
from snakefit.solvers.influence import LEVERAGE_ONE, row_squares
from snakefit.tables.table import Coded, Rows

_NEGLIGIBLE = 1e-7


@dataclass
class Covariance:
    """In whitened coordinates, where coefficients are the fit's root times a vector of unit classical variance.

    There the covariance is spread · spreadᵀ, or sigma² without `spread`. `blind` holds the directions that rest on one
    row alone, whose variance no residual can show.
    """

    sigma: float
    df: float
    spread: Floats | None = None
    blind: Floats | None = None
    clusters: int | None = None

    def sd(self, whitened: Floats) -> Floats:
        """The standard error of each row of `whitened`, a contrast times the fit's root."""
        classical = np.sqrt(row_squares(whitened))
        if self.spread is None or not self.sigma > 0:
            return self.sigma * classical
        sd = np.sqrt(row_squares(whitened @ self.spread))
        unseen = sd < _NEGLIGIBLE * self.sigma * classical
        if self.blind is not None:
            unseen |= np.sqrt(row_squares(whitened @ self.blind)) > _NEGLIGIBLE * classical
        return np.where(unseen, np.nan, sd)

    def critical(self, level: float) -> float:
        return critical_value(level, self.df)

    def wald(self, basis: Floats, effects: Floats) -> float:
        """The statistic for the hypothesis that `effects` has no part along the orthonormal columns of `basis`."""
        along = effects @ basis
        if not self.sigma > 0 or np.isnan(self.sd(basis.T)).any():
            return np.nan
        if self.spread is None or not len(along):
            return float(along @ along / self.sigma**2)
        left, values, _ = np.linalg.svd(basis.T @ self.spread, full_matrices=False)
        singular = len(values) < len(along) or values[-1] < _NEGLIGIBLE * values[0]
        return np.nan if singular else float(np.sum((along @ left / values) ** 2))

    def f_test(self, wald: float, df: int) -> tuple[float, float]:
        return (wald / df, float(fdtrc(df, self.df, wald / df))) if df else (np.nan, np.nan)


def critical_value(level: float, df: float) -> float:
    return float(-(ndtri((1 - level) / 2) if np.isinf(df) else stdtrit(df, (1 - level) / 2)))


def classical(fit: Fit, rss: float | None = None) -> Covariance:
    if fit.noise_sd is not None:
        return Covariance(fit.noise_sd, np.inf)
    return Covariance(float(np.sqrt(rss / fit.df)) if rss is not None and fit.df else fit.sigma, fit.df)


def robust(training: Training, fit: Fit, errors: str | DependentErrors, positions: Integers | None) -> Covariance:
    """For a least-squares fit to these positions (None for all)."""
    result = classical(fit)
    if errors == "classical" or not result.sigma > 0:
        return result
    problem, rank = training.problem, fit.root.shape[1]
    power = {"hc2": 0.5, "hc3": 1.0}.get(errors, 0.0) if isinstance(errors, str) else 0.0
    blind: list[Floats] = []

    def scores(part: Rows) -> tuple[Floats, Floats]:
        x, y = training.weighted_block(part)
        whitened = whiten(x, fit.root)
        leverage = row_squares(whitened)
        alone = leverage >= LEVERAGE_ONE
        lone_rows = whitened[alone]
        whitened *= (np.where(alone, 0, y - x @ fit.theta) / np.where(alone, 1, 1 - leverage) ** power)[:, None]
        return whitened, lone_rows

    meat = np.zeros((rank, rank))
    if isinstance(errors, str):
        for products, lone_rows in problem.map(lambda part: ((s := scores(part))[0].T @ s[0], s[1]), positions):
            meat += products
            blind.append(lone_rows)
        meat *= fit.n / fit.df if errors == "hc1" else 1
    else:
        labels = _order_or_clusters(training, errors, positions)
        order = np.argsort(labels, kind="stable")
        ordered = order if positions is None else positions[order]
        sums = _ClusterSums(labels[order], rank) if errors.cluster else _WindowSums(errors.hac or 0, rank)
        for block, lone_rows in problem.map(scores, ordered):
            meat += (totals := sums.add(block)).T @ totals
            blind.append(lone_rows)
        meat += (totals := sums.finish()).T @ totals
        if errors.cluster:
            result.clusters = count = int(np.count_nonzero(np.diff(labels[order]))) + 1
            result.df = count - 1
            meat *= count / (count - 1) * (fit.n - 1) / fit.df if count > 1 else 0
    values, vectors = np.linalg.eigh(meat)
    # What rounding leaves in a direction without variance would pass for a small standard error.
    result.spread = vectors * np.sqrt(np.where(values > 1e-14 * values.max(initial=0), values, 0))
    result.blind = np.vstack(blind).T
    return result


def whiten(x: Floats, root: Floats) -> Floats:
    """x @ root in column-major order, in which sums along rows are fast."""
    return (root.T @ x.T).T


def _order_or_clusters(training: Training, errors: DependentErrors, positions: Integers | None) -> np.ndarray:
    problem = training.problem
    part = slice(None) if positions is None else positions
    if not (name := errors.cluster or problem.folds.validation.time):
        return np.zeros(problem.count(part), np.int8)
    values = problem.reader(part)(name)
    return values.codes if isinstance(values, Coded) else values


class _ClusterSums:
    """The total score of each cluster, from blocks of rows sorted by cluster."""

    def __init__(self, labels: np.ndarray, width: int) -> None:
        self._starts = np.append(True, labels[1:] != labels[:-1])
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
        window = len(self._tail)
        rows = np.vstack([self._tail, block])
        self._tail, running = rows[-window:], np.cumsum(rows, axis=0)
        return (running[window:] - running[:-window]) / np.sqrt(window)

    def finish(self) -> Floats:
        return self.add(np.zeros_like(self._tail))
