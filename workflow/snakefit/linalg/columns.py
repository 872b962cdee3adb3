"""A tall matrix for solvers that pass over its rows many times, in memory that does not grow with rows × columns."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from snakefit.arrays import Floats, Integers, joined
from snakefit.parallel import ordered_map

Result = TypeVar("Result")

_BLOCK_CELLS = 1 << 19
# Blocks past this many cells are read anew on every pass. Of many times as much, none is worth its memory.
_KEPT_CELLS, _MOST_TO_KEEP_SOME = 1 << 24, 1 << 26
# Rounding in a matrix of cross-products, as a share of its diagonal.
_ROUNDING = 1e-15


class Columns:
    """`read` gives the rows at any of the `positions`. Vectors have one entry for each position."""

    def __init__(
        self, read: Callable[[Integers], Floats], positions: Integers, width: int, is_sparse: bool = False
    ) -> None:
        self._read, self._positions, self.n, self.width = read, positions, len(positions), width
        self.is_sparse = is_sparse
        size = max(self.n, 1) if is_sparse else max(_BLOCK_CELLS // max(width, 1), width)
        self._parts = [slice(start, min(start + size, self.n)) for start in range(0, self.n, size)]
        self._kept: dict[int, Floats] = {}

    def take(self, rows: Integers) -> "Columns":
        return Columns(self._read, self._positions[rows], self.width, self.is_sparse)

    def append(self, rows: Floats) -> None:
        self._kept[self.n] = rows
        self._parts.append(slice(self.n, self.n + len(rows)))
        self.n += len(rows)

    def map(self, function: Callable[[Floats, slice], Result]) -> Iterator[Result]:
        return ordered_map(lambda part: function(self._block(part), part), self._parts)

    def _block(self, part: slice) -> Floats:
        if (block := self._kept.get(part.start)) is None:
            block = self._read(self._positions[part])
            fits = part.stop * self.width <= _KEPT_CELLS and self.n * self.width <= _MOST_TO_KEEP_SOME
            if self.is_sparse or fits:
                self._kept[part.start] = block
        return block

    def times(self, theta: Floats) -> Floats:
        """xθ"""
        return joined(self.map(lambda block, _: block @ theta), self.n)

    def sums(self, values: Floats) -> Floats:
        """xᵀv"""
        return sum(self.map(lambda block, part: values[part] @ block), np.zeros(self.width))

    def products(self, weights: Floats) -> Floats:
        """xᵀWx, at the cost of the rows whose weight is not zero."""
        pieces = self.map(lambda block, part: weighted_products(block, weights[part]))
        return sum(pieces, np.zeros((self.width, self.width)))


def weighted_products(block: Floats, weights: Floats) -> Floats:
    if sparse.issparse(block):
        return sparse.csr_array(block.T @ (block * weights[:, None])).toarray()
    roots = np.sqrt(weights)
    if 2 * len(used := np.flatnonzero(roots > 0)) < len(roots):
        block, roots = block.T.take(used, axis=1).T, roots[used]
    scaled = block * roots[:, None]
    return scaled.T @ scaled


def damped_solver(products: Floats) -> Callable[[Floats], Floats]:
    """Solves with cross-products that may be singular. A direction that they do not show hardly moves."""
    if not products.size:
        return np.copy
    damping = _ROUNDING * (products.diagonal().max() or 1.0)
    while True:
        triangle, failed = lapack.dpotrf(products + damping * np.eye(len(products)))
        if not failed:
            return lambda right: lapack.dpotrs(triangle, right)[0]
        damping *= 100


def typical_size(values: Floats) -> float:
    """What rounding in `values` is relative to, whatever a few wild ones are."""
    sample = values[:: 1 + len(values) // 1000]
    sizes = np.abs(sample[sample != 0] if sample.any() else values[values != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0
