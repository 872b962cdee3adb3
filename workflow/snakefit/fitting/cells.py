"""One pass over a design's rows that gives each cell of a partition its factor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.folds import Subset
from snakefit.fitting.rows import UsedRows
from snakefit.io.table import Rows
from snakefit.linalg.factors import Accumulator, from_products, merge, triangular
from snakefit.parallel import ordered_map

# With more columns, a block has too few rows of each cell to reduce them, so the cells are read one by one.
_MANY_COLUMNS = 300
# Cross-products add up at no cost. They are tried on more than a few blocks, if those of all cells are this small.
_FEW_BLOCKS, _PRODUCTS_CELLS = 4, 1 << 20
# A sample of this many rows for each column tells whether they are likely to keep their digits.
_SAMPLED_ROWS = 10


@dataclass
class Cells:
    """For each cell, the factor of its weighted rows [1 Z y]."""

    factors: list[Floats]

    def merged(self, subset: Subset) -> Floats:
        return merge([self.factors[cell] for cell in subset.cells])


def factor_cells(rows: UsedRows, read: Callable[[Rows], Floats], width: int, labels: Integers, count: int) -> Cells:
    """Of the rows with each label from 0 to `count` − 1. Those labelled -1 are skipped."""

    def of_cell(cell: int) -> Floats:
        return rows.factor_of(read, np.flatnonzero(labels == cell))

    def by_cell(part: Rows) -> list[Floats]:
        assert isinstance(part, slice)
        order = np.argsort(labels[part], kind="stable")
        edges = np.searchsorted(labels[part][order], np.arange(count + 1))
        return np.split(read(order[edges[0] :] + part.start), edges[1:-1] - edges[0])

    if width > _MANY_COLUMNS:
        return Cells(list(ordered_map(of_cell, range(count), "folds")))
    if len(rows.blocks()) > _FEW_BLOCKS and count * width**2 <= _PRODUCTS_CELLS:
        sample = read(np.arange(0, rows.n, max(rows.n // (_SAMPLED_ROWS * width), 1)))
        if from_products(sample.T @ sample) is not None:
            products = reduce(np.add, rows.map(lambda part: np.array([own.T @ own for own in by_cell(part)])))
            if len(factors := [factor for factor in map(from_products, products) if factor is not None]) == count:
                return Cells(factors)
    accumulators = [Accumulator() for _ in range(count)]
    for found in rows.map(lambda part: [triangular(own) for own in by_cell(part)]):
        for accumulator, piece in zip(accumulators, found, strict=True):
            accumulator.add(piece)
    return Cells([accumulator.factor() for accumulator in accumulators])
