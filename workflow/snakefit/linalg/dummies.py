"""Designs that are mostly dummies, which should cost by their rows and not by their levels squared."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from snakefit.arrays import Floats

_FEWEST_COLUMNS, _MOST_DENSITY, _ROWS_SAMPLED = 150, 0.06, 8
# A column that keeps this share of its square beside the others loses no more digits than refinement restores. Below
# the second share it is taken to depend on them, which the rows then have to confirm.
_WELL_CONDITIONED, _DEPENDENT = 1e-6, 1e-11


def mostly_zero(x: Floats) -> bool:
    sample = x[:: max(len(x) // _ROWS_SAMPLED, 1)]
    return x.shape[1] >= _FEWEST_COLUMNS and np.count_nonzero(sample) < _MOST_DENSITY * sample.size


def compressed(x: Floats) -> sparse.csr_array:
    by_columns = abs(x.strides[0]) < abs(x.strides[1])
    stored = x.T if by_columns else x
    major, minor = np.divmod(np.flatnonzero(stored != 0), stored.shape[1])
    return sparse.csr_array((stored[major, minor], (minor, major) if by_columns else (major, minor)), x.shape)


def from_products(products: sparse.csr_array, vanish: Callable[[Floats], bool]) -> Floats | None:
    """A factor with these cross-products, or None if it would be inexact.

    `vanish` tells whether the rows times some coefficients (columns), made for columns of length one, are all zero.
    """
    used = np.flatnonzero(products.diagonal())
    if not len(used):
        return np.zeros((0, products.shape[1]))
    lengths = np.sqrt(products.diagonal()[used])
    units = sparse.csr_array((1 / lengths, (used, np.arange(len(used)))), (products.shape[1], len(used)))
    scaled = (units.T @ products @ units).toarray(order="F")
    triangle, failed = lapack.dpotrf(scaled)
    if failed or triangle.diagonal().min() ** 2 < _WELL_CONDITIONED:
        pivoted, pivots, rank, _ = lapack.dpstrf(scaled, tol=_DEPENDENT)
        triangle, places = np.triu(pivoted[:rank]), np.argsort(pivots)
        null = np.vstack([-solve_triangular(triangle[:, :rank], triangle[:, rank:]), np.eye(len(used) - rank)])
        if triangle.diagonal().min() ** 2 < _WELL_CONDITIONED or not vanish(units @ null[places]):
            return None
        triangle = triangle[:, places]
    factor = np.zeros((len(triangle), products.shape[1]), order="F")
    factor[:, used] = triangle * lengths
    return factor
