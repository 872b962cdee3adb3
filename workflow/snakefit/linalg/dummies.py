"""Designs that are mostly dummies, which should cost by their rows and not by their levels squared."""

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.linalg.factors import column_squares, triangular
from snakefit.linalg.least_squares import solve
from snakefit.linalg.semidefinite import VANISHED, Semidefinite, unit_columns

_FEWEST_COLUMNS, _MOST_DENSITY, _ROWS_SAMPLED = 150, 0.06, 8


def mostly_zero(x: Floats) -> bool:
    sample = x[:: max(len(x) // _ROWS_SAMPLED, 1)]
    return x.shape[1] >= _FEWEST_COLUMNS and int(np.count_nonzero(sample)) < _MOST_DENSITY * sample.size


def compressed(x: Floats) -> sparse.csr_array:
    by_columns = abs(x.strides[0]) < abs(x.strides[1])
    stored = x.T if by_columns else x
    major, minor = np.divmod(np.flatnonzero(stored != 0), stored.shape[1])
    return sparse.csr_array((stored[major, minor], (minor, major) if by_columns else (major, minor)), x.shape)


def dense_column(x: Floats | sparse.csr_array, index: int) -> Floats:
    return x[:, index] if isinstance(x, np.ndarray) else x[:, [index]].toarray()[:, 0]


def sparse_factor(rows: sparse.csr_array) -> Floats | None:
    """A factor from the rows' cross-products, or None if it would be inexact."""
    products = sparse.csr_array(rows.T @ rows)
    units = unit_columns(products)
    if not units.nnz:
        return np.zeros((0, rows.shape[1]))
    scaled = units.T @ products @ units
    found = Semidefinite.of(lambda: scaled.toarray(order="F"))
    if not found or np.abs(rows @ (units @ found.null)).max(initial=0) > VANISHED:
        return None
    factor = found.triangle
    if found.rank < rows.shape[1]:
        used, factor = units.nonzero()[0], np.zeros((found.rank, rows.shape[1]), order="F")
        factor[:, used[found.kept]] = found.triangle
        factor[:, used[found.dependent]] = -found.triangle @ found.null[found.kept]
    factor *= np.sqrt(products.diagonal())
    return factor


def solve_within_levels(
    dummies: sparse.csr_array, others: Floats, y: Floats, noise: Floats, y_noise: float
) -> tuple[Floats, sparse.csr_array, float]:
    """Least squares on one category's dummies and then a few other columns: coefficients, their root, and the RSS.

    No two dummies share a row, so they are taken out of the other columns level by level.
    """
    totals = column_squares(dummies)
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
