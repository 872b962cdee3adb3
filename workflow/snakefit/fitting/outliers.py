"""The outlier rules: which rows each of several training sets drops."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import OutlierRule
from snakefit.data.folds import Subset
from snakefit.errors import SnakefitError
from snakefit.fitting.factor import Factor
from snakefit.fitting.problem import Problem
from snakefit.io.table import Rows
from snakefit.linalg.dummies import dense_column
from snakefit.linalg.influence import Leverages, cooks_distance, studentized


@dataclass
class Removed:
    positions: Integers
    statistics: Floats

    @classmethod
    def join(cls, parts: "list[Removed]") -> "Removed":
        parts = [cls(np.zeros(0, int), np.zeros(0)), *parts]
        return cls(np.concatenate([p.positions for p in parts]), np.concatenate([p.statistics for p in parts]))


def flag(
    rule: OutlierRule, problem: Problem, columns: Rows, subsets: list[Subset], factors: Iterable[Factor]
) -> list[Removed]:
    """`factors` are those of the subsets, which all have the same `problem`."""
    if rule.rule == "iqr":
        return [_beyond_fences(rule, problem, problem.positions(subset)) for subset in subsets]
    judges = [_Judge(rule, factor) for factor in factors]
    absorbed = problem.absorbed.leverage if problem.absorbed else np.broadcast_to(0.0, problem.n)
    if problem.absorbed and np.isnan(absorbed).any():
        raise SnakefitError(
            f"the {rule.rule} rule needs leverages, which take too long with so many absorbed levels. Use `iqr`."
        )
    labels = [problem.labels(subset.partition) for subset in subsets]
    # One fit's leverages bound the others'. Those of a design of dummies cost less than the bound would.
    screens = len(judges) > 1 and not problem.absorbed and problem.sparse_rows is None

    def flag_block(part: Rows) -> list[Removed]:
        assert isinstance(part, slice)
        block = problem.compact_weighted_block(part)
        x, y, found = block[:, columns], dense_column(block, -1), []
        reach = float(judges[0].leverages(x).max()) if screens else 1.0
        for judge, subset, cells in zip(judges, subsets, labels, strict=True):
            residuals = y - x @ judge.theta
            # Leverage costs far more than a residual, so it is found only for rows that could be flagged.
            bound = judge.leverage_bound(judges[0], reach) if screens else 1.0
            suspects = np.flatnonzero(np.abs(residuals) > judge.smallest_flagged(bound))
            suspects = suspects[subset.holds(cells[part][suspects])]
            leverage = judge.leverages(x[suspects]) + absorbed[part][suspects]
            statistics = judge.statistics(residuals[suspects], leverage)
            flagged = np.abs(statistics) > judge.cutoff
            found.append(Removed(suspects[flagged] + part.start, statistics[flagged]))
        return found

    return [Removed.join(list(parts)) for parts in zip(*problem.map(flag_block), strict=True)]


def bonferroni_cutoff(alpha: float, n: int, df: float) -> float:
    return float(-stdtrit(df - 1, alpha / (2 * n))) if df > 1 else np.inf


class _Judge:
    """A residual rule, for the least-squares fit of one training set."""

    def __init__(self, rule: OutlierRule, factor: Factor) -> None:
        fit = factor.least_squares
        self.theta, self.root, self._projection = fit.theta, fit.root, fit.projection
        self.leverages = Leverages(fit.root, factor.n)
        self._rss, self._rank = fit.rss, fit.rank + factor.absorbed
        self._df = factor.n - self._rank
        self._cooks = rule.rule == "cooks"
        self._stretch: float | None = None
        self.cutoff = bonferroni_cutoff(rule.alpha, factor.n, self._df) if rule.rule == "bonferroni" else rule.cutoff

    def statistics(self, residuals: Floats, leverage: Floats) -> Floats:
        if self._cooks:
            return cooks_distance(residuals, leverage, self._rss, self._df, self._rank)
        return studentized(residuals, leverage, self._rss, self._df)

    def leverage_bound(self, other: "_Judge", reach: float) -> float:
        """No leverage here exceeds this, given that none under the `other` fit exceeds `reach`."""
        if other._rank < len(self.theta):
            return 1.0
        if self._stretch is None:
            stretch = np.abs(other._projection @ self.root)
            self._stretch = float(stretch.sum(axis=0).max(initial=0) * stretch.sum(axis=1).max(initial=0))
        return min(reach * self._stretch, 1.0)

    def smallest_flagged(self, leverage: float) -> float:
        """The size below which no residual with at most this leverage is flagged."""
        if not self._rss or self._df < 2 or not np.isfinite(self.cutoff):
            return np.inf
        if self._cooks:
            share = self.cutoff * self._rank / self._df * (1 - leverage) ** 2 / max(leverage, np.finfo(float).tiny)
        else:
            share = (1 - leverage) / (1 + (self._df - 1) / min(self.cutoff, 1e100) ** 2)
        return 0.999 * float(np.sqrt(share * self._rss))


def _beyond_fences(rule: OutlierRule, problem: Problem, positions: Integers) -> Removed:
    """The statistic is the distance beyond the nearer quartile, in interquartile ranges."""
    worst = np.zeros(len(positions))
    read = problem.reader(positions)
    for values in (np.asarray(read(name)) for name in rule.columns) if rule.columns else [problem.observed(positions)]:
        low, high = np.quantile(values, [0.25, 0.75]) if len(values) else (0, 0)
        # With no spread between the quartiles, as in most 0/1 columns, there are no fences.
        if high > low:
            beyond = (values - np.clip(values, low, high)) / (high - low)
            worst = np.where(np.abs(beyond) > np.abs(worst), beyond, worst)
    flagged = np.abs(worst) > rule.cutoff
    return Removed(positions[flagged], worst[flagged])
