"""The rows that a design can use, read a block at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from snakefit.arrays import Floats, Integers, joined
from snakefit.data.evaluate import Reader
from snakefit.data.folds import Folds, Subset
from snakefit.design.features import Category
from snakefit.io.table import Rows, Table
from snakefit.linalg.factors import Accumulator, triangular
from snakefit.parallel import Result, ordered_map

_FEW_LEVELS = 1000


class UsedRows:
    """Positions count the rows in use; `rows` gives the table row at each position."""

    def __init__(self, folds: Folds, table: Table, rows: Integers, weights: str | None, block_rows: int) -> None:
        self.folds, self.table, self.rows, self.n = folds, table, rows, len(rows)
        self.weights_column, self.block_rows = weights, block_rows
        self._weights = np.array(self.reader()(weights)) if weights else np.broadcast_to(1.0, self.n)
        self._labels: dict[str, Integers] = {}
        self._codes: dict[Category, Integers] = {}
        # The absorbed effects of training sets, by the hash of their positions.
        self.learnt: dict[bytes, tuple[list[Floats], Floats, Floats]] = {}
        self._counts: dict[tuple[Category | None, str], Integers] = {}

    def table_rows(self, positions: Rows) -> Rows:
        return positions if self.n == self.table.layout.n_rows else self.rows[positions]

    def reader(self, positions: Rows = slice(None)) -> Reader:
        return partial(self.table.read, rows=self.table_rows(positions))

    def count(self, positions: Rows) -> int:
        return len(self.rows[positions]) if isinstance(positions, slice) else len(positions)

    def weights(self, positions: Rows = slice(None)) -> Floats:
        return self._weights[positions] if self.weights_column else self._weights[: self.count(positions)]

    def ranks(self, name: str, positions: Rows) -> Integers:
        return self.table.ranks(name, self.table_rows(positions))

    def labels(self, partition: str) -> Integers:
        if partition not in self._labels:
            self._labels[partition] = self.folds.labels(partition)[self.table_rows(slice(None))]
        return self._labels[partition]

    def positions(self, subset: Subset) -> Integers:
        return np.flatnonzero(subset.holds(self.labels(subset.partition)))

    def size(self, subset: Subset) -> int:
        return int(self.level_counts(None, subset)[0])

    def codes(self, category: Category) -> Integers:
        if category not in self._codes:
            # Matching the levels is done anew for each block, which only pays while they are few.
            few = len(category.levels) < _FEW_LEVELS
            parts = self.blocks() if few else [slice(None)]
            kind = np.int16 if few else np.int32
            self._codes[category] = joined((category.codes(self.reader(part)).astype(kind) for part in parts), self.n)
        return self._codes[category]

    def level_counts(self, category: Category | None, subset: Subset) -> Integers:
        """The number of the subset's rows with each level. Without a category, all rows have one level."""
        key = category, subset.partition
        if key not in self._counts:
            labels, levels = self.labels(subset.partition), len(category.levels) if category else 1
            counts = np.zeros((self.folds.cell_count(subset.partition) + 1, levels), int)
            for part in self.blocks():
                pairs = (labels[part].astype(int) + 1) * levels + (self.codes(category)[part] if category else 0)
                counts += np.bincount(pairs, minlength=counts.size).reshape(counts.shape)
            self._counts[key] = counts[1:]
        return self._counts[key][list(subset.cells)].sum(axis=0)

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

    def gather(self, function: Callable[[Rows], Floats], positions: Integers | None = None) -> Floats:
        """The function's values on every block, one after another."""
        if not (count := self.n if positions is None else len(positions)):
            return function(np.zeros(0, int))
        return joined(self.map(function, positions), count)

    def factor_of(self, rows_of: Callable[[Rows], Floats], positions: Integers | None) -> Floats:
        accumulator = Accumulator()
        for piece in self.map(lambda part: triangular(rows_of(part)), positions):
            accumulator.add(piece)
        return accumulator.factor() if positions is None or len(positions) else rows_of(positions)
