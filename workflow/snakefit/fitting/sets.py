"""The training sets of one design under one outlier rule."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.config.experiment import OutlierRule
from snakefit.data.folds import Subset
from snakefit.errors import SnakefitError
from snakefit.fitting import outliers
from snakefit.fitting.cells import Cells
from snakefit.fitting.factor import Factor
from snakefit.fitting.memo import stage
from snakefit.fitting.outliers import Removed
from snakefit.fitting.training import Columns, Training
from snakefit.linalg import refits
from snakefit.linalg.dummies import dense_column
from snakefit.linalg.factors import lengths
from snakefit.linalg.refits import Matrix, Refit
from snakefit.parallel import cached_property

_JUDGE_CELLS = 1 << 24
# With fewer, a fit through the factor takes no time.
_MANY_COLUMNS = 300


@dataclass
class _Trimmed:
    """A subset's outliers. `cells` lack every row that some subset removes, and `spared` are those that this keeps."""

    removed: Removed
    cells: Cells | None
    spared: Integers


class TrainingSets:
    def __init__(self, key: str, columns: Columns, rule: OutlierRule) -> None:
        self.key, self.columns, self.rule, self.problem = key, columns, rule, columns.learner.placed
        self.memo, self.everything = self.problem.memo, self.problem.folds.everything
        self._trimmed: dict[Subset, _Trimmed] = {}

    def __getitem__(self, subset: Subset) -> Training:
        """Without the subset's outliers. Only the final set is kept, as each holds a factor."""
        return self.final if subset == self.everything else _Union(self, subset, trimmed=True)

    @cached_property
    def final(self) -> Training:
        return _Union(self, self.everything, trimmed=True)

    def size(self, subset: Subset) -> int:
        return self.problem.size(subset) - len(self.removed(subset).positions)

    def removed(self, subset: Subset) -> Removed:
        if self.rule.rule == "keep":
            return Removed.join([])
        return self._final_removed() if subset == self.everything else self._trim(subset).removed

    @stage
    def _final_removed(self) -> Removed:
        removed = self._trim(self.everything).removed
        if len(removed.positions) == self.problem.n:
            raise SnakefitError(f"the {self.rule.rule} rule leaves no row. Raise its `threshold` under `outliers`.")
        return removed

    @stage
    def final_factor(self) -> Floats:
        return self.reduce(self.final, self.everything)

    def reduce(self, training: Training, subset: Subset) -> Floats:
        problem = training.problem
        if problem.absorbed:
            found = problem.absorbed.factor()
            return problem.factor_of(problem.weighted_block, training.kept) if found is None else found
        if not len(training.removed.positions):
            return problem.merged(subset)
        if (trimmed := self._trim(subset)).cells:
            return problem.merged_with(trimmed.cells, subset, trimmed.spared)
        return problem.factor_at(training.kept)

    def prepare(self, subsets: Iterable[Subset]) -> None:
        """Find the outliers of many subsets in one pass over the rows, instead of one pass each."""
        if self.rule.rule == "keep":
            return
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self._trimmed]
        step = 1 if self.columns.learner.learns else max(_JUDGE_CELLS // self.problem.width**2, 1)
        for partition in dict.fromkeys(subset.partition for subset in new):
            alike = [subset for subset in new if subset.partition == partition]
            for start in range(0, len(alike), step):
                self._judge(partition, alike[start : start + step])

    def _trim(self, subset: Subset) -> _Trimmed:
        self.prepare([subset])
        return self._trimmed[subset]

    def _judge(self, partition: str, subsets: list[Subset]) -> None:
        first, labels = _Union(self, subsets[0], trimmed=False), self.problem.labels(partition)
        factors = (first.factor if s == subsets[0] else _Union(self, s, trimmed=False).factor for s in subsets)
        found = outliers.flag(self.rule, first.problem, self.columns.index, subsets, factors)
        doubtful = np.unique(np.concatenate([removed.positions for removed in found]))
        # Subtracting a gross outlier from a factor would cancel every digit, so cells are factored again without it.
        shared = len(doubtful) and not self.columns.learner.learns and self.problem.sparse_rows is None
        cells = self.problem.cells_without(partition, doubtful) if shared else None
        for subset, removed in zip(subsets, found, strict=True):
            spared = np.setdiff1d(doubtful[subset.holds(labels[doubtful])], removed.positions, assume_unique=True)
            self._trimmed[subset] = _Trimmed(removed, cells, spared)


class _Union(Training):
    """A union of cells, whose factor and counts are theirs merged."""

    def __init__(self, sets: TrainingSets, subset: Subset, trimmed: bool) -> None:
        super().__init__(sets.columns)
        self._sets, self._subset, self._is_trimmed = sets, subset, trimmed

    @cached_property
    def removed(self) -> Removed:
        return self._sets.removed(self._subset) if self._is_trimmed else Removed.join([])

    @cached_property
    def fitted(self) -> Mask:
        mask = self._subset.holds(self._placed.labels(self._subset.partition))
        mask[self.removed.positions] = False
        return mask

    @cached_property
    def n(self) -> int:
        size = self._placed.n if self._subset == self._sets.everything else self._placed.size(self._subset)
        return size - len(self.removed.positions)

    @cached_property
    def factor(self) -> Factor:
        if self is not self._sets.final:
            return self.as_factor(self._sets.reduce(self, self._subset), self.n)
        factor = self.as_factor(self._sets.final_factor(), self.n)
        factor.remember = partial(self._sets.memo.get, f"{self._sets.key}/least_squares")
        return factor

    def shortcut(self) -> tuple[Refit, float] | None:
        if not _MANY_COLUMNS < len(self.places) < self.n:
            return None
        problem, held = self.problem, self.problem.sparse_rows
        pieces: list[Matrix] = [] if held is None else [held[self.kept_rows]]
        if others := self._few_others():
            whole = self._sets.final.factor
            rows = problem.merged(others) if held is None else held[problem.positions(others)]
            pieces = pieces or [problem.cells(others.partition).factors[cell] for cell in self._subset.cells]
            sizes = whole.x_lengths
            refit = refits.without_rows(whole.least_squares, sizes, rows[:, self.columns], dense_column(rows, -1))
        elif pieces:
            x = pieces[0][:, self.columns]
            sizes, refit = lengths(x), refits.from_sparse(x, dense_column(pieces[0], -1))
        else:
            return None
        if not refit or (rss := refit.verified_rss(pieces, self.places, sizes)) is None:
            return None
        return refit.keeping_earlier(sizes, self._columns.priority), rss

    def _few_others(self) -> Subset | None:
        """All other rows, if the final fit differs only by them and taking them out costs less than a new fit."""
        if self._sets.rule.rule != "keep" or self._columns.learner.learns:
            return None
        problem, partition = self._placed, self._subset.partition
        cells = range(problem.folds.cell_count(partition))
        others = Subset(partition, tuple(cell for cell in cells if cell not in self._subset.cells))
        count = problem.n - self.n
        most = self.n / 3 if problem.sparse_rows is None else min(self.n, problem.width) / 2
        return others if 0 < count <= most and problem.size(others) == count else None

    def level_counts(self, index: int) -> Integers:
        category = self._columns.design.categories[index]
        counts = self._placed.level_counts(category, self._subset)
        return counts - np.bincount(self._placed.codes(category)[self.removed.positions], minlength=len(counts))
