"""Designs that are mostly dummies, which should cost by their rows and not by their levels squared."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from snakefit.arrays import Floats
from snakefit.linalg.factors import triangular
from snakefit.linalg.least_squares import solve

_FEWEST_COLUMNS, _MOST_DENSITY, _ROWS_SAMPLED = 150, 0.06, 8
# A column that keeps this share of its square beside the others loses no more digits than refinement restores. Below
# the second share it is taken to depend on them, which the rows then have to confirm.
_WELL_CONDITIONED, _DEPENDENT = 1e-6, 1e-11


def mostly_zero(x: Floats) -> bool:
    sample = x[:: max(len(x) // _ROWS_SAMPLED, 1)]
    return x.shape[1] >= _FEWEST_COLUMNS and int(np.count_nonzero(sample)) < _MOST_DENSITY * sample.size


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
    scaled = units.T @ products @ units
    triangle, failed = lapack.dpotrf(scaled.toarray(order="F"), overwrite_a=True)
    if failed or triangle.diagonal().min() ** 2 < _WELL_CONDITIONED:
        pivoted, pivots, rank, _ = lapack.dpstrf(scaled.toarray(order="F"), tol=_DEPENDENT, overwrite_a=True)
        triangle, places = np.triu(pivoted[:rank]), np.argsort(pivots)
        null = np.vstack([-solve_triangular(triangle[:, :rank], triangle[:, rank:]), np.eye(len(used) - rank)])
        if triangle.diagonal().min() ** 2 < _WELL_CONDITIONED or not vanish(units @ null[places]):
            return None
        triangle = triangle[:, places]
    triangle *= lengths
    if len(used) == products.shape[1]:
        return triangle
    factor = np.zeros((len(triangle), products.shape[1]), order="F")
    factor[:, used] = triangle
    return factor


def solve_within_levels(
    dummies: sparse.csr_array, others: Floats, y: Floats, noise: Floats, y_noise: float
) -> tuple[Floats, sparse.csr_array, float]:
    """Least squares on one category's dummies and then a few other columns: coefficients, their root, and the RSS.

    No two dummies share a row, so they are taken out of the other columns level by level.
    """
    totals = dummies.power(2).sum(axis=0)
    present = np.flatnonzero(totals)
    columns = np.column_stack([others, y])
    effects = dummies.T @ columns / np.where(totals > 0, totals, 1)[:, None]
    factor = triangular(columns - dummies @ effects)
    found = solve(factor[:, :-1], factor[:, -1], noise, y_noise)
    own = sparse.csr_array((totals[present] ** -0.5, (present, np.arange(len(present)))), (len(totals), len(present)))
    root = sparse.block_array(
        [[own, -effects[:, :-1] @ found.root], [None, sparse.csr_array(found.root)]], format="csr"
    )
    return np.concatenate([effects[:, -1] - effects[:, :-1] @ found.theta, found.theta]), root, found.rss
