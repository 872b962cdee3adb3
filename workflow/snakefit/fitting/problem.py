"""A design on the rows that it can use, read a block at a time and reduced to one factor per cell."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader, numbers
from snakefit.data.folds import Folds, Subset
from snakefit.design.design import Design, Products
from snakefit.design.features import Category
from snakefit.fitting.memo import Memo, stage
from snakefit.io.table import Rows
from snakefit.linalg.factors import Accumulator, merge, triangular
from snakefit.parallel import ordered_map

Result = TypeVar("Result")

BLOCK_CELLS = 1 << 20


@dataclass
class Cells:
    """For each cell, the factor of its weighted rows [1 Z y], and how many there are."""

    factors: list[Floats]
    counts: Integers

    def merged(self, subset: Subset) -> tuple[Floats, int]:
        return merge([self.factors[cell] for cell in subset.cells]), int(self.counts[list(subset.cells)].sum())


class Problem:
    """Positions count the rows in use; `rows` gives the table row at each position."""

    def __init__(self, key: str, memo: Memo, design: Design, folds: Folds, rows: Integers, weights: str | None) -> None:
        self.key, self.memo, self.design, self.folds, self.rows = key, memo, design, folds, rows
        self.table, self.weights_column = folds.table, weights
        self.n = len(rows)
        # The constant is always there, even without an intercept, because it gives totals and means.
        self.monomials = [(), *design.monomials[design.intercept :]]
        self.width = len(self.monomials) + 1
        self.block_rows = max(min(BLOCK_CELLS // min(self.width, 64), 4 * BLOCK_CELLS // self.width), 1)
        self._labels: dict[str, Integers] = {}
        self._cells: dict[str, Cells] = {}
        self._codes: dict[Category, Integers] = {}
        self._level_counts: dict[tuple[Category, str], Integers] = {}
        self._merged: dict[Subset, tuple[Floats, int]] = {}

    def table_rows(self, positions: Rows) -> Rows:
        return positions if self.n == self.table.layout.n_rows else self.rows[positions]

    def reader(self, positions: Rows = slice(None)) -> Reader:
        return partial(self.table.read, rows=self.table_rows(positions))

    def count(self, positions: Rows) -> int:
        return len(self.rows[positions]) if isinstance(positions, slice) else len(positions)

    @cached_property
    def _weights(self) -> Floats:
        if self.weights_column is None:
            return np.broadcast_to(1.0, self.n)
        return np.array(self.reader()(self.weights_column))

    def weights(self, positions: Rows = slice(None)) -> Floats:
        return self._weights[positions] if self.weights_column else self._weights[: self.count(positions)]

    def observed(self, positions: Rows = slice(None)) -> Floats:
        """The target in its own units."""
        return numbers(self.design.target.original, self.reader(positions))

    def ranks(self, name: str, positions: Rows) -> Integers:
        return self.table.ranks(name, self.table_rows(positions))

    def labels(self, partition: str) -> Integers:
        if partition not in self._labels:
            self._labels[partition] = self.folds.labels(partition)[self.table_rows(slice(None))]
        return self._labels[partition]

    def positions(self, subset: Subset) -> Integers:
        return np.flatnonzero(subset.holds(self.labels(subset.partition)))

    def block(self, positions: Rows, known: dict[int, np.ndarray] | None = None, spare: int = 0) -> Floats:
        """The rows [1 Z y] in the working basis, not weighted, and then `spare` columns for the caller to fill."""
        read, target = self.reader(positions), self.design.target
        out = np.empty((self.count(positions), self.width + spare), order="F")
        Products(self.design.features, read, known).fill(self.monomials, out)
        np.subtract(numbers(target.expr, read), target.shift, out=out[:, self.width - 1])
        return out

    def weighted_block(self, positions: Rows) -> Floats:
        block = self.block(positions)
        if self.weights_column:
            block *= np.sqrt(self.weights(positions))[:, None]
        return block

    def blocks(self, positions: Integers | None = None, size: int | None = None) -> list[Rows]:
        """All positions, or the given ones, in pieces of bounded size."""
        size = min(size or self.block_rows, self.block_rows)
        pieces = [
            slice(start, start + size) for start in range(0, self.n if positions is None else len(positions), size)
        ]
        return list(pieces) if positions is None else [positions[piece] for piece in pieces]

    def map(
        self, function: Callable[[Rows], Result], positions: Integers | None = None, size: int | None = None
    ) -> Iterator[Result]:
        return ordered_map(function, self.blocks(positions, size), "blocks of rows")

    def reduce(self, labels: Integers, count: int) -> Cells:
        """One pass that factors the rows with each label from 0 to `count` − 1, and skips those labelled -1."""

        def pieces(part: Rows) -> list[Floats]:
            assert isinstance(part, slice)
            order = np.argsort(labels[part], kind="stable")
            edges = np.searchsorted(labels[part][order], np.arange(count + 1))
            block = self.weighted_block(order[edges[0] :] + part.start)
            return [triangular(rows) for rows in np.split(block, edges[1:-1] - edges[0])]

        accumulators = [Accumulator() for _ in range(count)]
        for found in self.map(pieces):
            for accumulator, piece in zip(accumulators, found, strict=True):
                accumulator.add(piece)
        factors = [accumulator.factor() for accumulator in accumulators]
        return Cells(factors, np.bincount(labels + 1, minlength=count + 1)[1:])

    def factor_of(self, rows_of: Callable[[Rows], Floats], positions: Integers | None) -> Floats:
        accumulator = Accumulator()
        for piece in self.map(lambda part: triangular(rows_of(part)), positions):
            accumulator.add(piece)
        return accumulator.factor()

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
        return self.reduce(self.labels(partition), self.folds.cell_count(partition))

    def size(self, subset: Subset) -> int:
        return int(self.cells(subset.partition).counts[list(subset.cells)].sum())

    def merged(self, subset: Subset) -> tuple[Floats, int]:
        """The factor of a subset's rows, and their number. Small ones are kept for the other variants."""
        found = self._merged.get(subset) or self.cells(subset.partition).merged(subset)
        if (len(self._merged) + 1) * found[0].size < 4 * BLOCK_CELLS:
            self._merged[subset] = found
        return found

    def codes(self, category: Category) -> Integers:
        if category not in self._codes:
            self._codes[category] = category.codes(self.reader()).astype(np.int16)
        return self._codes[category]

    def level_counts(self, category: Category, partition: str) -> Integers:
        """The number of rows in each cell (rows) with each level (columns)."""
        if (category, partition) not in self._level_counts:
            levels, cells = len(category.levels), self.folds.cell_count(partition)
            pairs = (self.labels(partition).astype(int) + 1) * levels + self.codes(category)
            counts = np.bincount(pairs, minlength=(cells + 1) * levels)
            self._level_counts[category, partition] = counts.reshape(-1, levels)[1:]
        return self._level_counts[category, partition]
