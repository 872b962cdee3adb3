"""The fitted rows, or a sample of very many, on which the checks ask what further columns would explain."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from snakefit.arrays import Floats, Integers
from snakefit.checks.finding import ALPHA
from snakefit.checks.residuals import LEAST_REST, Residuals
from snakefit.checks.structure import CORRELATION_IN_FILE
from snakefit.data.evaluate import numbers
from snakefit.data.expressions import Expr
from snakefit.design.features import Category

# Enough to see a departure that explains 1% of the residual variance.
_ROWS = 20_000
_MOST_PREDICTORS = 200
# With more levels than this, a sample of rows would leave many alone in theirs, so whole levels are drawn.
_MANY_LEVELS = 1000
# The second test, which holds under unequal variance, has less power and need only agree.
_ROBUST_ALPHA = 0.02
# A direction that keeps less than this share of the added columns' length is rounding.
_SPANNED = 1e-6
# A predictor that varies by less than this share of its size is constant but for rounding.
_CONSTANT = 1e-12


@dataclass
class Gain:
    """What some columns add: their share of the residual variance, and its p-value by two tests."""

    share: float
    p_value: float
    robust_p_value: float

    def among(self, tries: int) -> "Gain":
        """With Bonferroni's allowance for being one of several."""
        return replace(self, p_value=min(self.p_value * tries, 1.0))

    @property
    def sure(self) -> bool:
        return self.p_value < ALPHA and self.robust_p_value < _ROBUST_ALPHA


class Sample:
    def __init__(self, residuals: Residuals) -> None:
        self.residuals, self.variant = residuals, residuals.variant
        self.positions = self._draw(np.arange(residuals.problem.n, dtype=np.int32)[residuals.informative])
        self.n, self.read = len(self.positions), residuals.problem.reader(self.positions)

    def _draw(self, positions: Integers) -> Integers:
        if len(positions) <= _ROWS:
            return positions
        random = np.random.default_rng(0)
        finest = max(self.variant.design.absorbed, key=lambda factor: len(factor.levels), default=None)
        if finest and len(finest.levels) > _MANY_LEVELS:
            drawn = random.random(len(finest.levels)) < _ROWS / len(positions)
            return positions[drawn[self.residuals.problem.codes(finest)[positions]]]
        return np.sort(random.choice(positions, _ROWS, replace=False))

    @cached_property
    def predictors(self) -> dict[Expr | None, Floats]:
        """The fitted values (under None) and the numeric predictors that vary, with the median in any gap."""
        features = [feature for feature in self.variant.design.features if not isinstance(feature, Category)]
        expressions = list(dict.fromkeys(feature.expr for feature in features))[:_MOST_PREDICTORS]
        found: dict[Expr | None, Floats] = {None: self.residuals.fitted(self.positions)}
        for expr in expressions:
            values = numbers(expr, self.read)
            if (gaps := np.isnan(values)).any() and not gaps.all():
                values = np.where(gaps, np.median(values[~gaps]), values)
            found[expr] = values
        return {key: values for key, values in found.items() if np.ptp(values) > _CONSTANT * np.abs(values).max()}

    @cached_property
    def _units(self) -> Integers | None:
        if not self.residuals.structure.declared:
            earlier, later = self.residuals.series.pairs
            if earlier @ later <= CORRELATION_IN_FILE * (later @ later):
                return None
        return self.residuals.structure.units(self.positions)

    def design_effect(self, scores: Floats) -> float:
        """How much more the sum of these scores varies than it would if the rows were independent."""
        if self._units is None or (count := self._units.max() + 1) < 2 or not scores.any():
            return 1.0
        centred = scores - scores.mean()
        totals = np.bincount(self._units, centred)
        return max(float(totals @ totals / (centred @ centred) * count / (count - 1)), 1.0)

    def gain(self, added: Floats, size: float, errors: Floats, df: float) -> Gain | None:
        """`added` and `errors` are free of the model, which leaves `df`. `size` is the former's length before that."""
        basis, lengths, _ = np.linalg.svd(added, full_matrices=False)
        basis = basis[:, lengths > _SPANNED * size]
        count, total = basis.shape[1], float(errors @ errors)
        if not count or df <= count or not total:
            return None
        along = errors @ basis
        explained, rest = float(along @ along), errors - basis @ along
        dependence = self._dependence(basis @ along, errors, rest)
        statistic = explained / count / max(rest @ rest, LEAST_REST * total) * (df - count)
        robust = np.linalg.lstsq(basis * errors[:, None], np.ones(self.n))[0] @ along
        p_values = fdtrc(count, df - count, statistic / dependence), chdtrc(count, robust / dependence)
        return Gain(explained / total, *map(float, p_values))

    def _dependence(self, direction: Floats, errors: Floats, rest: Floats) -> float:
        """The design effect as the scores show it or, since few units show little, by Moulton's formula."""
        if self._units is None or not direction.any():
            return 1.0
        if not self.residuals.structure.declared:
            # In a file sorted by a predictor, the missing curve itself would pass for dependence in Moulton's formula.
            return self.design_effect(direction * rest)
        sizes = np.bincount(self._units)
        error_excess, direction_excess = (
            np.sum(np.bincount(self._units, values) ** 2) / (values @ values) - 1 for values in (errors, direction)
        )
        moulton = 1 + max(error_excess, 0) * direction_excess / max(sizes @ sizes / self.n - 1, 1)
        return max(self.design_effect(direction * rest), float(moulton))
