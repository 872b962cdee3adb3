"""Categories with too many levels for a column each. Their effects are shrunken means of the residuals."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.design.features import Category
from snakefit.estimators.additive.rows import Rows
from snakefit.linalg.evidence import LEAST_VARIANCE
from snakefit.parallel import cached_property

# Categories get a column for each level, the smaller ones first, while they have no more than this in all.
_MOST_LEVELS = 500
# One with no more levels than this always gets columns.
_FEW_LEVELS = 20
# One gets none if this share of new rows will have a new level.
_OFTEN_NEW = 0.05
# Levels that explain all but everything would leave the other predictors nothing to say about a new level.
# So their variance is at most this many times the noise's, over the share of rows with new levels.
_MOST_RATIO = 1.5
# Rounds of backfitting when there are several such categories, and updates of a variance in each tuning.
_SWEEPS = 10
_STEPS = 20


def large_categories(rows: Rows) -> list[int]:
    """The largest first."""
    counts = {i: int(np.count_nonzero(a.shares)) for i, a in enumerate(rows.axes) if isinstance(a.feature, Category)}

    def is_large(axis: int) -> bool:
        up_to_it = sum(count for count in counts.values() if count <= counts[axis])
        return counts[axis] > _FEW_LEVELS and (up_to_it > _MOST_LEVELS or rows.new_level_rate(axis) > _OFTEN_NEW)

    return sorted(filter(is_large, counts), key=lambda axis: -counts[axis])


@dataclass
class Levels:
    """One category on some rows. `ratio` is the variance of its effects over that of the noise."""

    axis: int
    size: int
    codes: Integers
    weights: Floats
    ratio: float
    new_level_rate: float

    @classmethod
    def of(cls, rows: Rows, axis: int, ratio: float = 0.3) -> "Levels":
        codes = rows.axes[axis].place(rows.reader(rows.positions)).lower
        return cls(axis, rows.axes[axis].size, codes, rows.weights, ratio, rows.new_level_rate(axis))

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.size)

    @property
    def variances(self) -> Floats:
        """Of each effect given the rest of the model, over that of the noise."""
        return 1 / (self.totals + 1 / self.ratio)

    @property
    def edf(self) -> float:
        return float(self.totals @ self.variances)

    def effects(self, residuals: Floats) -> Floats:
        return np.bincount(self.codes, self.weights * residuals, self.size) * self.variances

    def tune(self, residuals: Floats, df: float) -> None:
        """By the evidence, for residuals of the rest of the model that have `df` degrees of freedom."""
        for _ in range(_STEPS):
            effects = self.effects(residuals)
            noise = self.weights @ (residuals - effects[self.codes]) ** 2 / max(df - self.edf, 1)
            self.ratio = (effects @ effects / self.edf + LEAST_VARIANCE) / (noise + LEAST_VARIANCE)
            if self.new_level_rate:
                self.ratio = min(self.ratio, _MOST_RATIO / self.new_level_rate)


def backfit(categories: list[Levels], residuals: Floats) -> tuple[list[Floats], Floats]:
    """The effects of each category, and the residuals that they leave."""
    effects = [np.zeros(levels.size) for levels in categories]
    for _ in range(_SWEEPS if len(categories) > 1 else 1):
        for index, levels in enumerate(categories):
            residuals = residuals + effects[index][levels.codes]
            effects[index] = levels.effects(residuals)
            residuals = residuals - effects[index][levels.codes]
    return effects, residuals
