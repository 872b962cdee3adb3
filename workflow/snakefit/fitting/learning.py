"""The part of a design that each training set learns for itself: fill values, a scaled target, absorbed effects."""

import msgspec
import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers
from snakefit.data import expressions
from snakefit.data.folds import Subset
from snakefit.design.design import Design
from snakefit.design.placing import Placer
from snakefit.design.target import Target, place_target
from snakefit.fitting.absorbed import AbsorbedEffects
from snakefit.fitting.cells import Cells
from snakefit.fitting.problem import Problem
from snakefit.io.table import is_missing
from snakefit.parallel import cached_property


class Learner:
    """Gives a placed problem as each training set would have made it."""

    def __init__(self, placed: Problem) -> None:
        self.placed = placed
        self._complete_cells: dict[str, Cells] = {}

    @cached_property
    def learns(self) -> bool:
        return self.changes_all_rows or bool(self._filled)

    @cached_property
    def changes_all_rows(self) -> bool:
        return bool(self.placed.design.absorbed) or self._scales_target

    @cached_property
    def _scales_target(self) -> bool:
        target = self.placed.design.target
        return target.expr.kind != "column" and any(call in target.label for call in self.placed.design.centres)

    @cached_property
    def _filled(self) -> list[str]:
        return [name for name in self.placed.design.gaps if name in self.placed.design.fills]

    @cached_property
    def incomplete(self) -> Integers:
        read, incomplete = self.placed.reader(), np.zeros(self.placed.n, bool)
        for name in self._filled:
            incomplete |= is_missing(read(name))
        return np.flatnonzero(incomplete)

    def problem(self, kept: Integers | None) -> Problem:
        """For a fit on these positions, or on all."""
        placed = self.placed
        if not self.learns or (kept is not None and not len(kept)) or (kept is None and not placed.design.absorbed):
            return placed
        return LearntProblem(self, placed.design if kept is None else self._design(kept), kept)

    def _design(self, kept: Integers) -> Design:
        design, read = self.placed.design, self.placed.reader(kept)
        if self._filled:
            design = design.with_fills(design.medians(read))
        return msgspec.structs.replace(design, target=self._target(kept)) if self._scales_target else design

    def _target(self, kept: Integers) -> Target:
        design, placer = self.placed.design, Placer(self.placed.table, self.placed.rows[kept])
        target = place_target(expressions.parse(design.target.label), placer, design.intercept)
        # Scaling that cannot be undone is part of what is to be predicted, and the same in every fold.
        return target if target.original == design.target.original else design.target

    def merged(self, problem: Problem, subset: Subset) -> Floats:
        """A learnt problem's factor. Rows without gaps are the same in every training set, and are factored once."""
        if self.changes_all_rows:
            return problem.factor_of(problem.weighted_block, problem.positions(subset))
        if (found := problem.from_sparse_rows(subset)) is not None:
            return found
        if subset.partition not in self._complete_cells:
            self._complete_cells[subset.partition] = self.placed.cells_without(subset.partition, self.incomplete)
        filled = self.incomplete[subset.holds(problem.labels(subset.partition)[self.incomplete])]
        return problem.merged_with(self._complete_cells[subset.partition], subset, filled)


class LearntProblem(Problem):
    def __init__(self, learner: Learner, design: Design, kept: Integers | None) -> None:
        # The rows are the placed problem's, and so is all that it remembers about them.
        vars(self).update(vars(learner.placed))
        self._learner, self.design = learner, design
        for name in ("_sparse", "sparse_rows"):
            vars(self).pop(name, None)
        self.holds_rows &= design is learner.placed.design
        if design.absorbed:
            # They hold the placed rows and not these, since a cycle would keep every fold's vectors in memory.
            self.absorbed = AbsorbedEffects(design.absorbed, learner.placed, kept, lambda part: self.block(part)[:, 1:])

    @cached_property
    def _held(self) -> Floats:
        return self._learner.placed._held

    @cached_property
    def _sparse(self) -> sparse.csr_array | None:
        rows = None if self._learner.changes_all_rows else self._learner.placed._sparse
        filled = self._learner.incomplete
        return rows if rows is None or not len(filled) else self.rebuilt(rows, filled, filled)

    def merged(self, subset: Subset) -> Floats:
        return self._learner.merged(self, subset)
