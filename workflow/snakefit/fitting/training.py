"""One training set: its rows, what it taught the design, and its factor."""

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers, Mask, sums_by
from snakefit.design.design import Design
from snakefit.design.expansion import Expansion
from snakefit.fitting.factor import Factor
from snakefit.fitting.learning import Learner
from snakefit.fitting.outliers import Removed
from snakefit.fitting.problem import Problem
from snakefit.io.table import Rows
from snakefit.linalg.dummies import dense_column
from snakefit.linalg.refits import Refit
from snakefit.parallel import cached_property


class Columns:
    """A design's places in a problem, which may be wider and shared with other designs."""

    def __init__(self, design: Design, learner: Learner, places: Integers) -> None:
        self.design, self.learner, self.places, self.expansion = design, learner, places, Expansion(design)
        in_a_run = np.array_equal(places, places[0] + np.arange(len(places)))
        self.index: Rows = slice(places[0], places[-1] + 1) if in_a_run else places

    @cached_property
    def priority(self) -> Integers:
        """Of columns that depend on each other, the earlier in this order are kept.

        The dummies of units come first, so that a term that is constant within the units gets no estimate.
        """
        levels = np.zeros(len(self.places))
        for column, monomial in enumerate(self.design.monomials):
            if not monomial:
                levels[column] = np.inf
            elif len(monomial) == 1 and (category := self.design.categories.get(monomial[0][0])):
                levels[column] = len(category.levels) if len(category.levels) > 2 else 0
        return np.argsort(-levels, kind="stable")


class Training:
    """Any rows of a problem. `sets.TrainingSets` gives those of the folds at less cost."""

    def __init__(self, columns: Columns, fitted: Mask | None = None) -> None:
        self._columns, self._placed = columns, columns.learner.placed
        self.columns, self.places = columns.index, columns.places
        if fitted is not None:
            self.fitted = fitted

    def on_rows(self, fitted: Mask | None) -> "Training":
        """The same design on other positions, or on all, with no outlier rule."""
        return Training(self._columns, fitted)

    @cached_property
    def fitted(self) -> Mask:
        """Which positions a fit uses."""
        return np.ones(self._placed.n, bool)

    @cached_property
    def removed(self) -> Removed:
        return Removed.join([])

    @cached_property
    def n(self) -> int:
        return int(np.count_nonzero(self.fitted))

    @cached_property
    def kept(self) -> Integers | None:
        """The fitted positions, or None for all."""
        return None if self.n == self._placed.n else np.arange(self._placed.n, dtype=np.int32)[self.fitted]

    @property
    def positions(self) -> Integers:
        """`kept`, also when that is all."""
        return np.arange(self.n, dtype=np.int32) if self.kept is None else self.kept

    @property
    def kept_rows(self) -> Rows:
        """`kept`, as an index."""
        return slice(None) if self.kept is None else self.kept

    @cached_property
    def problem(self) -> Problem:
        learner = self._columns.learner
        return learner.problem(self.kept) if learner.learns else self._placed

    @cached_property
    def design(self) -> Design:
        placed, learnt = self._columns.design, self.problem.design
        if learnt is self._placed.design:
            return placed
        return msgspec.structs.replace(placed.with_fills(learnt.fills), target=learnt.target)

    @cached_property
    def expansion(self) -> Expansion:
        shared = self.design.target == self._columns.design.target
        return self._columns.expansion if shared else Expansion(self.design)

    @cached_property
    def factor(self) -> Factor:
        return self.as_factor(self.problem.factor_at(self.kept), self.n)

    @cached_property
    def sparse_factor(self) -> Factor | None:
        """The rows themselves, if they are mostly dummies. It has no `least_squares`, and `x` is not to be centred."""
        held = self.problem.sparse_rows
        return None if held is None else self.as_factor(held[self.kept_rows], self.n)

    def shortcut(self) -> tuple[Refit, float] | None:
        """Least squares and its RSS at less cost than through `factor`, if there is such a way."""
        return None

    def as_factor(self, matrix: Floats, n: int) -> Factor:
        """From a factor of some of the problem's rows."""
        design, absorbed = self.design, self.problem.absorbed
        parts = dense_column(matrix, 0), matrix[:, self.columns], dense_column(matrix, -1)
        factor = Factor(*parts, n, design.offsets, design.target.shift, self._columns.priority)
        if absorbed:
            factor.absorbed = absorbed.df
            factor.x_noise = factor.x_noise + np.append(0, absorbed.noise)[:-1][self.columns]
            factor.y_noise += absorbed.noise[-1]
        return factor

    def level_counts(self, index: int) -> Integers:
        """The number of fitted rows with each level of one of the design's categories."""
        category = self.design.categories[index]
        return sums_by(self.problem.codes(category)[self.kept_rows], count=len(category.levels))

    @cached_property
    def known_levels(self) -> dict[int, Mask]:
        """For each category that lacks a level here, which levels it has."""
        counts = {index: self.level_counts(index) for index in self.design.categories}
        return {index: count > 0 for index, count in counts.items() if not count.all()}

    @cached_property
    def _known_in_problem(self) -> dict[int, Mask]:
        features, own = self._placed.design.features, self._columns.design.features
        return {features.index(own[index]): levels for index, levels in self.known_levels.items()}

    def block(self, positions: Rows) -> tuple[Floats, Floats]:
        """The working columns and the target less its offset, not weighted. A level not fitted is the reference."""
        block = self.problem.block(positions, self._known_in_problem)
        return block[:, self.columns], block[:, -1]

    def compact_block(self, positions: Rows) -> tuple[Floats, Floats]:
        """As `block`, with the columns as a sparse matrix where they are mostly dummies."""
        rows = self.problem.compact_block(positions, self._known_in_problem)
        return rows[:, self.columns], dense_column(rows, -1)

    def weighted_block(self, positions: Rows) -> tuple[Floats, Floats]:
        block = self.problem.weighted_block(positions)
        return block[:, self.columns], block[:, -1]
