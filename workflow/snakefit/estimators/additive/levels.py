"""Categories with too many levels for a column each. Their effects are shrunken means of the residuals."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.design.axes import Axis
from snakefit.design.features import Category
from snakefit.estimators.additive.rows import Rows
from snakefit.linalg.evidence import LEAST_VARIANCE
from snakefit.parallel import cached_property

# Categories get a column for each level, the smaller ones first, while they have no more than this in all.
_MOST_LEVELS = 500
# One with no more levels than this always gets columns.
_FEW_LEVELS = 20
# Rounds of backfitting when there are several such categories, and updates of a variance in each tuning.
_SWEEPS = 10
_STEPS = 20


def large_categories(axes: list[Axis]) -> list[int]:
    """The largest first."""
    counts = {i: np.count_nonzero(axis.shares) for i, axis in enumerate(axes) if isinstance(axis.feature, Category)}
    return [
        index
        for index, count in sorted(counts.items(), key=lambda item: -item[1])
        if count > _FEW_LEVELS and sum(other for other in counts.values() if other <= count) > _MOST_LEVELS
    ]


@dataclass
class Levels:
    """One category on some rows. `ratio` is the variance of its effects over that of the noise."""

    axis: int
    size: int
    codes: Integers
    weights: Floats
    ratio: float

    @classmethod
    def of(cls, rows: Rows, axis: int, ratio: float = 0.3) -> "Levels":
        codes = rows.axes[axis].place(rows.reader(rows.positions)).lower
        return cls(axis, rows.axes[axis].size, codes, rows.weights, ratio)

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


def backfit(categories: list[Levels], residuals: Floats) -> tuple[list[Floats], Floats]:
    """The effects of each category, and the residuals that they leave."""
    effects = [np.zeros(levels.size) for levels in categories]
    for _ in range(_SWEEPS if len(categories) > 1 else 1):
        for index, levels in enumerate(categories):
            residuals = residuals + effects[index][levels.codes]
            effects[index] = levels.effects(residuals)
            residuals = residuals - effects[index][levels.codes]
    return effects, residuals
