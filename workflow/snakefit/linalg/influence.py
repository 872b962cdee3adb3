"""Closed forms for what leaving out one row would do. They are NaN where only rounding noise would be left."""

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.sparse.linalg import LinearOperator

from snakefit.arrays import Floats
from snakefit.linalg.dummies import compressed, mostly_zero
from snakefit.linalg.factors import column_squares
from snakefit.parallel import cached_property

# Within rounding of 1, and of a sum of squares that has cancelled to nothing.
LEVERAGE_ONE, _CANCELLED = 1 - 1e-12, 1e-14
_PANEL = 400
# How many times quicker a dense product is than a sparse one of as many operations.
_BLAS_ADVANTAGE = 10
# With this many rows for each column, even a fold's share of them repays a root's matrix.
_ROWS_TO_SPELL_OUT = 20
_MOST_CANCELLATION = 1e5


def row_squares(matrix: Floats) -> Floats:
    return np.einsum("ij,ij->i", matrix, matrix)


def whiten(x: Floats | csr_array, root: Floats) -> Floats:
    """x @ root. Unless x is mostly dummies, it is in column-major order, in which sums along rows are fast."""
    if isinstance(root, LinearOperator):
        return (root.T @ (x if isinstance(x, np.ndarray) else x.toarray()).T).T
    if issparse(x) or mostly_zero(x):
        product = (x if issparse(x) else compressed(x)) @ root
        return product.toarray() if issparse(product) else product
    if not isinstance(root, np.ndarray) or root.shape[1] < 2 * _PANEL:
        return (root.T @ x.T).T
    # A root is usually a triangle, whose zeros are half of the work.
    product = np.empty((root.shape[1], len(x)))
    for start in range(0, root.shape[1], _PANEL):
        panel = slice(start, start + _PANEL)
        used = len(root) if root[panel.stop :, panel].any() else panel.stop
        np.matmul(root[:used, panel].T, x.T[:used], out=product[panel])
    return product.T


class Leverages:
    """The squared lengths of rows times a root, for about this many `rows` in all."""

    def __init__(self, root: Floats, rows: int) -> None:
        if isinstance(root, LinearOperator) and rows > _ROWS_TO_SPELL_OUT * root.shape[0]:
            root = np.ascontiguousarray(whiten(np.eye(root.shape[0]), root))
        self._root, self._rows = root, rows

    @cached_property
    def _covariance(self) -> Floats:
        return self._root @ self._root.T

    def __call__(self, x: Floats | csr_array) -> Floats:
        root = self._root
        if isinstance(x, np.ndarray) or not x.nnz:
            return row_squares(whiten(x, root))
        if issparse(root):
            return column_squares((x @ root).T)
        count, slots = x.shape[0], int((filled := np.diff(x.indptr)).max())
        if not isinstance(root, np.ndarray) or _BLAS_ADVANTAGE * self._rows * slots < root.size:
            return row_squares(whiten(x, root))
        # A row of a few values needs only a few entries of the covariance, however many levels there are.
        used = np.arange(slots) < filled[:, None]
        values, columns = np.zeros((slots, count)), np.zeros((slots, count), int)
        values.T[used], columns.T[used] = x.data, x.indices
        found, covariance = np.zeros(count), self._covariance
        for slot in range(slots):
            terms = covariance.take(columns[slot] * len(root) + columns[: slot + 1]) * values[: slot + 1]
            found += values[slot] * (2 * terms.sum(axis=0) - terms[slot])
        # The root keeps the digits that this sum cancels, and those that tell a leverage from 1.
        largest = (abs(x) @ np.sqrt(covariance.diagonal())) ** 2
        doubtful = np.flatnonzero((largest > _MOST_CANCELLATION * found) | (found > 0.5))
        found[doubtful] = row_squares(x[doubtful] @ root)
        return found


def slack(leverage: Floats) -> Floats:
    return np.where(leverage < LEVERAGE_ONE, 1 - leverage, np.nan)


def studentized(residuals: Floats, leverage: Floats, rss: float, df: float) -> Floats:
    """Externally studentized. Infinite for the one row that spoils an otherwise perfect fit."""
    if not rss or df <= 1:
        return np.full(len(residuals), np.nan)
    standardized = residuals / np.sqrt(slack(leverage))
    remaining = rss - standardized**2
    with np.errstate(divide="ignore"):
        return standardized / np.sqrt(np.where(remaining < _CANCELLED * rss, 0, remaining) / (df - 1))


def cooks_distance(residuals: Floats, leverage: Floats, rss: float, df: float, rank: float) -> Floats:
    if not rss or df <= 0 or not rank:
        return np.full(len(residuals), np.nan)
    return (residuals / slack(leverage)) ** 2 * leverage * (df / rss / rank)
