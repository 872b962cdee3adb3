"""Reduce many rows to a few with the same cross-products. Such factors merge by stacking."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from snakefit.arrays import Floats

# Cross-products lose about log10 of the largest variance inflation in digits; past this, Householder QR is used.
_MOST_INFLATION = 1e4
_CHEAP_WORK = 200_000


def householder(rows: Floats) -> Floats:
    """The upper triangle R of a QR factorisation."""
    size = min(rows.shape)
    if size == 0:
        return rows[:0]
    return np.triu(lapack.dgeqrt(min(size, 32), rows)[0][:size])


def triangular(rows: Floats) -> Floats:
    """A matrix F with FᵀF = rowsᵀrows, and no more rows than columns."""
    count, width = rows.shape
    if count <= width:
        return np.array(rows)
    if count * width**2 > _CHEAP_WORK and (factor := _cholesky(rows.T @ rows)) is not None:
        return factor
    return householder(rows)


def merge(factors: Sequence[Floats]) -> Floats:
    return triangular(np.concatenate(factors))


def _cholesky(products: Floats) -> Floats | None:
    """None unless the columns that are not all zero are well conditioned."""
    norms = np.sqrt(products.diagonal())
    used = np.flatnonzero(norms)
    if not len(used):
        return None
    inner = products if len(used) == len(norms) else products[np.ix_(used, used)]
    triangle, failed = lapack.dpotrf(inner / norms[used] / norms[used, None])
    if failed or triangle.diagonal().min() ** 2 < 1 / _MOST_INFLATION:
        return None
    inverse = lapack.dtrtri(triangle)[0]
    if not np.einsum("ij,ij->i", inverse, inverse).max() < _MOST_INFLATION:
        return None
    factor = np.zeros((len(used), len(norms)))
    factor[:, used] = triangle * norms[used]
    return factor


class Accumulator:
    """The factor of all the rows added, in memory that does not grow with them."""

    def __init__(self) -> None:
        self._pieces: list[Floats] = []
        self._added = 0

    def add(self, piece: Floats) -> None:
        self._pieces.append(piece)
        self._added += len(piece)
        if self._added > max(6 * piece.shape[1], 1000):
            self._pieces, self._added = [self.factor()], 0

    def factor(self) -> Floats:
        return merge(self._pieces)
