"""The training sets of one design under one outlier rule, each as a factor."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.config.experiment import OutlierRule
from snakefit.data.folds import Subset
from snakefit.design.design import Design
from snakefit.design.expansion import Expansion
from snakefit.errors import SnakefitError
from snakefit.fitting import outliers
from snakefit.fitting.factor import Factor
from snakefit.fitting.memo import stage
from snakefit.fitting.outliers import Removed
from snakefit.fitting.problem import Cells, Problem
from snakefit.io.table import Rows
from snakefit.linalg.factors import merge

_JUDGE_CELLS = 1 << 24


class Training:
    """`columns` are the design's places in the problem, which may be wider and shared with other designs."""

    def __init__(self, key: str, design: Design, problem: Problem, columns: Integers, rule: OutlierRule) -> None:
        self.key, self.memo, self.design, self.problem, self.rule = key, problem.memo, design, problem, rule
        in_a_run = np.array_equal(columns, columns[0] + np.arange(len(columns)))
        self.columns: Rows = slice(columns[0], columns[-1] + 1) if in_a_run else columns
        self.places, self.expansion = columns, Expansion(design)
        self.everything = problem.folds.everything
        # For each prepared subset: the rows it drops, its cells without any doubtful row, and those of them it keeps.
        self._trimmed: dict[Subset, tuple[Removed, Cells, Integers]] = {}

    def as_factor(self, matrix: Floats, n: int) -> Factor:
        return Factor(
            matrix[:, 0], matrix[:, self.columns], matrix[:, -1], n, self.design.offsets, self.design.target.shift
        )

    def factor_of(self, positions: Integers | None) -> Factor:
        """For any positions (None for all), at the cost of a pass over them."""
        n = self.problem.n if positions is None else len(positions)
        return self.as_factor(self.problem.factor_of(self.problem.weighted_block, positions), n)

    def untrimmed(self, subset: Subset) -> Factor:
        return self.as_factor(*self.problem.merged(subset))

    def factor(self, subset: Subset) -> Factor:
        """Without the subset's outliers."""
        return self.final if subset == self.everything else self.as_factor(*self._merged(subset))

    @cached_property
    def final(self) -> Factor:
        return self.as_factor(*self.final_rows()[:2])

    @stage
    def final_rows(self) -> tuple[Floats, int, Removed]:
        matrix, n = self._merged(self.everything)
        if not n:
            raise SnakefitError(f"the {self.rule.rule} rule leaves no row. Raise its `threshold` under `outliers`.")
        return matrix, n, self._removed(self.everything)

    def removed(self, subset: Subset) -> Removed:
        return self.final_rows()[2] if subset == self.everything else self._removed(subset)

    def size(self, subset: Subset) -> int:
        return self.problem.size(subset) - len(self.removed(subset).positions)

    def fitted(self, subset: Subset) -> Mask:
        """Which positions a fit on the subset uses."""
        mask = subset.holds(self.problem.labels(subset.partition))
        mask[self.removed(subset).positions] = False
        return mask

    @cached_property
    def kept(self) -> Integers | None:
        """The positions of the final fit, or None for all."""
        return np.flatnonzero(self.fitted(self.everything)) if len(self.removed(self.everything).positions) else None

    @property
    def kept_rows(self) -> Rows:
        """`kept`, as an index."""
        return slice(None) if self.kept is None else self.kept

    def prepare(self, subsets: Iterable[Subset]) -> None:
        """Find the outliers of many subsets in one pass over the rows, instead of one pass each."""
        if self.rule.rule == "keep":
            return
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self._trimmed]
        step = max(_JUDGE_CELLS // self.problem.width**2, 1)
        for partition in dict.fromkeys(subset.partition for subset in new):
            alike = [subset for subset in new if subset.partition == partition]
            for start in range(0, len(alike), step):
                self._trim(partition, alike[start : start + step])

    def _trim(self, partition: str, subsets: list[Subset]) -> None:
        # Subtracting a gross outlier from a factor would cancel every digit, so cells are factored again without it.
        problem, labels = self.problem, self.problem.labels(partition)
        found = outliers.flag(self.rule, problem, self.columns, subsets, self.untrimmed)
        doubtful = np.unique(np.concatenate([removed.positions for removed in found]))
        cells = problem.cells(partition)
        if len(doubtful):
            cleared = labels.copy()
            cleared[doubtful] = -1
            cells = problem.reduce(cleared, len(cells.factors))
        for subset, removed in zip(subsets, found, strict=True):
            spared = np.setdiff1d(doubtful[subset.holds(labels[doubtful])], removed.positions, assume_unique=True)
            self._trimmed[subset] = (removed, cells, spared)

    def _removed(self, subset: Subset) -> Removed:
        self.prepare([subset])
        return self._trimmed[subset][0] if subset in self._trimmed else Removed.join([])

    def _merged(self, subset: Subset) -> tuple[Floats, int]:
        if not len(self._removed(subset).positions):
            return self.problem.merged(subset)
        _, cells, spared = self._trimmed[subset]
        matrix, n = cells.merged(subset)
        for part in self.problem.blocks(spared):
            matrix = merge([matrix, self.problem.weighted_block(part)])
        return matrix, n + len(spared)

    def level_counts(self, index: int, subset: Subset) -> Integers:
        by_cell = self.problem.level_counts(self.design.categories[index], subset.partition)
        return by_cell[list(subset.cells)].sum(axis=0)

    def known_levels(self, subset: Subset) -> dict[int, Mask]:
        """For each category that lacks a level in the subset's fit, which levels it has."""
        known = {}
        removed = self.removed(subset).positions
        for index, category in self.design.categories.items():
            counts = self.level_counts(index, subset)
            if len(removed):
                counts -= np.bincount(self.problem.codes(category)[removed], minlength=len(counts))
            if not counts.all():
                known[index] = counts > 0
        return known

    def block(self, positions: Rows, known: dict[int, Mask] | None = None) -> tuple[Floats, Floats]:
        """The design's working columns and the shifted target, not weighted."""
        if known:
            features = self.problem.design.features
            known = {features.index(self.design.features[index]): levels for index, levels in known.items()}
        block = self.problem.block(positions, known)
        return block[:, self.columns], block[:, -1]

    def weighted_block(self, positions: Rows) -> tuple[Floats, Floats]:
        block = self.problem.weighted_block(positions)
        return block[:, self.columns], block[:, -1]
