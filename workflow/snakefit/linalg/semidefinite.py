"""The Cholesky factor of cross-products whose columns are either clearly independent or exactly dependent."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from snakefit.arrays import Floats, Integers

# A column that keeps this share of its square beside the others loses no more digits than refinement restores. Below
# the second share it is taken to depend on them, which the rows then have to confirm.
_WELL_CONDITIONED, _DEPENDENT = 1e-6, 1e-11
# What rounding leaves of an exact dependency among columns of length one.
VANISHED = 1e-12


@dataclass
class Semidefinite:
    """`triangle` is the factor of the columns `kept`. `null` combines each `dependent` one with them into zero."""

    triangle: Floats
    kept: Integers
    dependent: Integers
    null: Floats

    @classmethod
    def of(cls, products: Callable[[], Floats]) -> "Semidefinite | None":
        """`products` makes a matrix to overwrite, for columns no longer than one. None if they are neither."""
        triangle, failed = lapack.dpotrf(products(), overwrite_a=True)
        size = len(triangle)
        if not failed and _is_clear(triangle):
            return cls(triangle, np.arange(size), np.arange(0), np.zeros((size, 0)))
        triangle, pivots, rank, _ = lapack.dpstrf(products(), tol=_DEPENDENT, overwrite_a=True)
        triangle, others = np.tril(triangle[:rank, :rank].T).T, triangle[:rank, rank:]
        if not rank or not _is_clear(triangle):
            return None
        null = np.vstack([-solve_triangular(triangle, others), np.eye(size - rank)])
        return cls(triangle, pivots[:rank] - 1, pivots[rank:] - 1, null[np.argsort(pivots)])

    @property
    def rank(self) -> int:
        return len(self.kept)

    def solve(self, vector: Floats) -> Floats:
        solution = np.zeros(len(vector))
        solution[self.kept] = lapack.dpotrs(self.triangle, vector[self.kept])[0]
        return solution

    def whiten(self, rows: Floats) -> Floats:
        return solve_triangular(self.triangle, rows[:, self.kept].T, "T", overwrite_b=True, check_finite=False).T


def _is_clear(triangle: Floats) -> bool:
    return bool(triangle.diagonal().min() ** 2 >= _WELL_CONDITIONED)


def unit_columns(products: sparse.csr_array) -> sparse.csr_array:
    """The matrix that drops the columns of zeros, and gives the others length one."""
    used = np.flatnonzero(squares := products.diagonal())
    return sparse.csr_array((squares[used] ** -0.5, (used, np.arange(len(used)))), (len(squares), len(used)))
