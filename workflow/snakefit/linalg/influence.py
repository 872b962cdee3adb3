"""Closed forms for what leaving out one row would do. They are NaN where only rounding noise would be left."""

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from snakefit.arrays import Floats
from snakefit.linalg.dummies import compressed, mostly_zero

# Within rounding of 1, and of a sum of squares that has cancelled to nothing.
LEVERAGE_ONE, _CANCELLED = 1 - 1e-12, 1e-14
_PANEL = 400


def row_squares(matrix: Floats) -> Floats:
    return np.einsum("ij,ij->i", matrix, matrix)


def whiten(x: Floats, root: Floats) -> Floats:
    """x @ root. Unless x is mostly dummies, it is in column-major order, in which sums along rows are fast."""
    if mostly_zero(x) and not isinstance(root, LinearOperator):
        product = compressed(x) @ root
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
