"""Reduce many rows to a few with the same cross-products. Such factors merge by stacking."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import aslinearoperator, svds

from snakefit.arrays import Floats

# Cross-products lose about log10 of the largest variance inflation in digits. Past the first limit they are
# taken twice, and past the second Householder QR, which is several times slower, takes over.
_MOST_INFLATION, _MOST_INFLATION_TWICE = 1e4, 1e11
_CHEAP_WORK = 200_000
_DENSE_COLUMNS = 200
# svds squares this, and a singular value is far more exact than its vector.
_SINGULAR_TOLERANCE = 1e-4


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
    if count * width**2 <= _CHEAP_WORK:
        return householder(rows)
    products = rows.T @ rows
    used = np.flatnonzero(products.diagonal())
    triangle, inverse, inflation = cholesky(products if len(used) == width else products[np.ix_(used, used)])
    if not inflation < _MOST_INFLATION_TWICE:
        return householder(rows)
    factor = np.zeros((len(used), width))
    if inflation > _MOST_INFLATION:
        # The first factor makes the columns nearly orthonormal, and a second round on those loses nothing.
        factor[:, used] = inverse.T
        whitened = factor @ rows.T
        triangle = blas.dtrsm(1.0, inverse, cholesky(whitened @ whitened.T)[0], side=1)
    factor[:, used] = triangle
    return factor


def from_products(products: Floats) -> Floats | None:
    """The factor of rows with these cross-products, or None if they have lost too many digits."""
    used = np.flatnonzero(products.diagonal())
    triangle, _, inflation = cholesky(products[np.ix_(used, used)])
    if not inflation <= _MOST_INFLATION:
        return None
    factor = np.zeros((len(used), len(products)))
    factor[:, used] = triangle
    return factor


def merge(factors: Sequence[Floats]) -> Floats:
    stacked = np.concatenate(factors)
    return stacked if len(stacked) <= stacked.shape[1] else triangular(stacked)


def cholesky(products: Floats) -> tuple[Floats, Floats, float]:
    """The upper triangle, its inverse, and the largest variance inflation among the columns."""
    triangle, failed = lapack.dpotrf(products) if len(products) else (products, True)
    if failed:
        return triangle, triangle, np.inf
    inverse = lapack.dtrtri(triangle)[0]
    return triangle, inverse, float(np.max(np.einsum("ij,ij->i", inverse, inverse) * products.diagonal()))


def orthonormal(columns: Floats) -> Floats:
    """The Q of a QR factorisation of independent columns, up to signs."""
    if len(columns) * columns.shape[1] ** 2 > _CHEAP_WORK:
        _, inverse, inflation = cholesky(columns.T @ columns)
        if inflation < _MOST_INFLATION:
            return blas.dtrmm(1.0, inverse, columns, side=1)
    return np.linalg.qr(columns)[0]


def column_squares(columns: Floats | sparse.csr_array) -> Floats:
    if isinstance(columns, np.ndarray):
        return np.einsum("i...,i...->...", columns, columns)
    return columns.power(2).sum(axis=0)


def lengths(columns: Floats | sparse.csr_array) -> Floats:
    """The length of a vector, or of each column of a matrix."""
    return np.sqrt(column_squares(columns))


def largest_singular_value(left: Floats | sparse.csr_array, right: Floats | sparse.csr_array) -> float:
    """Of a product of two matrices, which is not formed if it is large."""
    if (size := min(left.shape[0], right.shape[1])) <= _DENSE_COLUMNS:
        return float(np.linalg.norm(left @ right, 2))
    product = aslinearoperator(left) @ aslinearoperator(right)
    return float(svds(product, 1, v0=np.ones(size), tol=_SINGULAR_TOLERANCE, return_singular_vectors=False)[0])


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
