"""A design on the rows that it can use, reduced to one factor for each cell of the folds."""

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers, Mask
from snakefit.data.evaluate import numbers
from snakefit.data.folds import Folds, Subset
from snakefit.design.design import Design
from snakefit.design.products import Products
from snakefit.fitting.absorbed import AbsorbedEffects
from snakefit.fitting.cells import Cells, factor_cells
from snakefit.fitting.memo import Memo, stage
from snakefit.fitting.rows import UsedRows
from snakefit.io.table import Rows
from snakefit.linalg.dummies import mostly_zero, sparse_factor
from snakefit.linalg.factors import merge
from snakefit.parallel import cached_property

BLOCK_CELLS = 1 << 20
# Up to this many cells, or rows for each column, the design's rows are built once and held.
_HELD_CELLS, _HELD_ROWS = 1 << 23, 5
# Each column of a block costs as much as some thousand of its rows, so a wider design hands its rows to later jobs.
_MANY_COLUMNS, _ROWS_BUILT = 300, 2000
# Up to this many values that are not zero, the rows of a design of dummies are held too.
_HELD_VALUES = 1 << 25


class Problem(UsedRows):
    """The design as it was placed. `learning.LearntProblem` is the same with what one training set taught."""

    absorbed: AbsorbedEffects | None = None
    # The column that orders the rows in time, if any.
    time: str | None = None

    def __init__(self, key: str, memo: Memo, design: Design, folds: Folds, rows: Integers, weights: str | None) -> None:
        self.key, self.memo, self.design = key, memo, design
        # The constant is always there, even without an intercept, because it gives totals and means.
        self.monomials = [(), *design.monomials[design.intercept :]]
        self.width = len(self.monomials) + 1
        # A method that learns its own basis has features, but no columns here.
        cells = self.width if design.terms else max(self.width, 4 * len(design.features))
        block_rows = max(min(BLOCK_CELLS // min(cells, 32), 4 * BLOCK_CELLS // cells), 1)
        super().__init__(folds, design.with_lags(folds.table, folds.rows), rows, weights, block_rows)
        self._cells: dict[str, Cells] = {}
        self._merged: dict[Subset, Floats] = {}
        self.holds_rows = self.n * self.width <= _HELD_CELLS or self.width > max(_MANY_COLUMNS, self.n / _HELD_ROWS)

    def observed(self, positions: Rows = slice(None)) -> Floats:
        """The target in its own units."""
        return numbers(self.design.target.original, self.reader(positions))

    def block(self, positions: Rows, known: dict[int, Mask] | None = None) -> Floats:
        """The rows [1 Z y] in the working basis, not weighted. A level that is not `known` is the reference."""
        if self._sparse is None and not self.holds_rows:
            block = self._build(positions, known)
        else:
            block = self._copy_of_held(positions)
            if len(rows := self._unknown(positions, known or {})):
                block[rows] = self._build(np.arange(self.n)[positions][rows], known)
        if self.absorbed:
            self.absorbed.remove(block[:, 1:], positions)
        return block

    def compact_block(self, positions: Rows, known: dict[int, Mask]) -> Floats | sparse.csr_array:
        """The same, as a sparse matrix where the design is mostly dummies."""
        if self._sparse is None:
            return self.block(positions, known)
        if not len(rows := self._unknown(positions, known)):
            return self._sparse[positions]
        return self.rebuilt(self._sparse[positions], rows, np.arange(self.n)[positions][rows], known)

    def _unknown(self, positions: Rows, known: dict[int, Mask]) -> Integers:
        """Which of these rows have a level that is not known."""
        categories = self.design.categories
        unknown = [~levels[self.codes(categories[index])[positions]] for index, levels in known.items()]
        return np.flatnonzero(np.any(unknown, axis=0))

    def _build(self, positions: Rows, known: dict[int, Mask] | None = None) -> Floats:
        read, target = self.reader(positions), self.design.target
        block = np.empty((self.count(positions), self.width), order="F")
        Products(self.design.features, read, known).fill(self.monomials, block)
        np.subtract(numbers(target.expr, read), target.shift, out=block[:, -1])
        return block

    @cached_property
    def _held(self) -> Floats:
        return self.memo.get(f"{self.key}/rows", self._all_rows) if self.width > _MANY_COLUMNS else self._all_rows()

    def _all_rows(self) -> Floats:
        """Row by row, so that picking rows is quick."""
        held, size = np.empty((self.n, self.width)), max(self.block_rows, _ROWS_BUILT)
        for start in range(0, self.n, size):
            held[start : start + size] = self._build(slice(start, start + size))
        return held

    def _copy_of_held(self, positions: Rows) -> Floats:
        if self._sparse is not None:
            return self._sparse[positions].toarray()
        return self._held[positions].copy() if isinstance(positions, slice) else self._held.take(positions, axis=0)

    @cached_property
    def _sparse(self) -> sparse.csr_array | None:
        """The rows, if they are mostly dummies and so few values that they can be held."""
        parts = self._sparse_parts() if self.design.categories else None
        return sparse.csr_array(parts, (self.n, self.width)) if parts else None

    @stage
    def _sparse_parts(self) -> tuple[Floats, Integers, Integers] | None:
        sample = self._build(np.arange(0, self.n, -(-self.n // 8)))
        if not mostly_zero(sample) or np.count_nonzero(sample) / len(sample) * self.n > _HELD_VALUES:
            return None
        rows = self._compressed()
        return rows.data, rows.indices, rows.indptr

    def _compressed(self, positions: Integers | None = None, known: dict[int, Mask] | None = None) -> sparse.csr_array:
        def built(part: Rows) -> sparse.csr_array:
            read, target = self.reader(part), self.design.target
            y = numbers(target.expr, read) - target.shift
            return Products(self.design.features, read, known).sparse(self.monomials, y)

        return sparse.vstack(list(self.map(built, positions)), format="csr")

    def rebuilt(
        self, rows: sparse.csr_array, which: Integers, positions: Integers, known: dict[int, Mask] | None = None
    ) -> sparse.csr_array:
        """Sparse rows, with some of them built anew from these positions."""
        sources = np.arange(rows.shape[0])
        sources[which] = len(sources) + np.arange(len(which))
        return sparse.vstack([rows, self._compressed(positions, known)], format="csr")[sources]

    @cached_property
    def sparse_rows(self) -> sparse.csr_array | None:
        """The weighted rows [1 Z y] of a design that is mostly dummies, or None."""
        if self._sparse is None or not self.weights_column:
            return self._sparse
        return sparse.csr_array(self._sparse * np.sqrt(self.weights())[:, None])

    def weighted_block(self, positions: Rows) -> Floats:
        block = self.block(positions)
        if self.weights_column:
            block *= np.sqrt(self.weights(positions))[:, None]
        return block

    def compact_weighted_block(self, positions: Rows) -> Floats | sparse.csr_array:
        return self.weighted_block(positions) if self.sparse_rows is None else self.sparse_rows[positions]

    def offset(self, positions: Rows) -> Floats | float:
        """What a block's y lacks of the formula's left side."""
        return self.design.target.shift + (self.absorbed.of_target(positions) if self.absorbed else 0.0)

    def labels(self, partition: str) -> Integers:
        if partition not in self._labels and partition.startswith("repeat"):
            self._labels[partition] = self._outer_labels(partition)
        return super().labels(partition)

    @stage
    def _outer_labels(self, partition: str) -> Integers:
        return super().labels(partition)

    def cells_without(self, partition: str, positions: Integers) -> Cells:
        labels = self.labels(partition).copy()
        labels[positions] = -1
        return factor_cells(self, self.weighted_block, self.width, labels, self.folds.cell_count(partition))

    def cells(self, partition: str) -> Cells:
        """Only the outer folds' are worth handing to later jobs."""
        if partition not in self._cells:
            outer = partition.startswith("repeat")
            self._cells[partition] = self._outer_cells(partition) if outer else self._reduce_partition(partition)
        return self._cells[partition]

    @stage
    def _outer_cells(self, partition: str) -> Cells:
        return self._reduce_partition(partition)

    def _reduce_partition(self, partition: str) -> Cells:
        return self.cells_without(partition, np.zeros(0, int))

    def merged(self, subset: Subset) -> Floats:
        """The factor of a subset's rows. Small ones are kept for the other variants."""
        if subset in self._merged:
            return self._merged[subset]
        found = self.from_sparse_rows(subset)
        if found is None:
            found = self.cells(subset.partition).merged(subset)
        if (len(self._merged) + 1) * found.size < 4 * BLOCK_CELLS:
            self._merged[subset] = found
        return found

    def from_sparse_rows(self, which: Subset | Rows) -> Floats | None:
        """The factor of some rows, if they are held as a sparse matrix and that gives it exactly."""
        if self.sparse_rows is None:
            return None
        rows = self.sparse_rows[self.positions(which) if isinstance(which, Subset) else which]
        return rows.toarray() if rows.shape[0] <= 2 * self.width else sparse_factor(rows)

    def factor_at(self, positions: Integers | None) -> Floats:
        """The factor of any rows, or of all."""
        found = self.from_sparse_rows(slice(None) if positions is None else positions)
        return self.factor_of(self.weighted_block, positions) if found is None else found

    def merged_with(self, cells: Cells, subset: Subset, positions: Integers) -> Floats:
        """The factor of a subset's cells and of some rows that those lack."""
        return merge([cells.merged(subset), self.factor_of(self.weighted_block, positions)])
