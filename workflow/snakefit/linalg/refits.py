"""Least squares on a training set of a wide design, without the inverse that a full solution has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from snakefit.arrays import Floats, Integers
from snakefit.linalg.factors import column_squares, lengths
from snakefit.linalg.influence import row_squares, whiten
from snakefit.linalg.least_squares import LeastSquares, independent
from snakefit.linalg.semidefinite import VANISHED, Semidefinite, unit_columns

Matrix: TypeAlias = Floats | sparse.csr_array

# With a larger variance inflation, rounding could hide a direction that only the rows taken out show.
_MOST_INFLATION = 1e8
# A column with a smaller share in a dependency has it by rounding.
_NO_SHARE = 1e-8
# At the optimum, no column has a larger cosine with the residuals.
_OPTIMAL = 1e-9


@dataclass
class Refit:
    """One solution, and in the columns of `null` the changes to it that fit as well."""

    theta: Floats
    rank: int
    null: Floats
    # Rows times a root of the covariance, which has `width` columns.
    whiten: Callable[[Floats], Floats]
    width: int

    @property
    def root(self) -> LinearOperator:
        def transposed(rows: Floats) -> Floats:
            return self.whiten(np.atleast_2d(rows.T)).T

        return LinearOperator((len(self.theta), self.width), None, transposed, rmatmat=transposed, dtype=float)

    def verified_rss(self, pieces: Sequence[Matrix], columns: Integers, sizes: Floats) -> float | None:
        """On rows that end with their target. None if they show that digits cancelled or a dependency is inexact."""
        combinations = np.zeros((pieces[0].shape[1], 1 + self.null.shape[1]))
        combinations[columns] = np.column_stack([-self.theta, self.null / lengths(self.null * sizes[:, None])])
        combinations[-1, 0] = 1
        rss, (gradient, squares) = 0.0, np.zeros((2, len(combinations)))
        for piece in pieces:
            residuals, *vanishing = (piece @ combinations).T
            if np.abs(vanishing).max(initial=0) > VANISHED:
                return None
            rss += residuals @ residuals
            gradient += residuals @ piece
            squares += column_squares(piece)
        return float(rss) if np.all((np.abs(gradient) <= _OPTIMAL * np.sqrt(squares * rss))[columns]) else None

    def keeping_earlier(self, sizes: Floats, priority: Integers) -> "Refit":
        """The solution that `least_squares.solve` picks, for columns of these lengths."""
        if not self.null.size:
            return self
        shares = np.linalg.qr(self.null * sizes[:, None])[0].T
        involved = priority[lengths(shares)[priority] > _NO_SHARE]
        aliased = independent(shares, np.full(len(sizes), _NO_SHARE), involved[::-1])
        null = shares / np.where(sizes > 0, sizes, 1)
        moves = np.linalg.solve(null[:, aliased], null).T
        moves[aliased] = np.eye(len(aliased))

        def whitened(x: Floats) -> Floats:
            moved = x.copy()
            moved[:, aliased] -= x @ moves
            return self.whiten(moved)

        return Refit(self.theta - moves @ self.theta[aliased], self.rank, self.null[:, :0], whitened, self.width)


def without_rows(whole: LeastSquares, sizes: Floats, x: Matrix, y: Floats) -> Refit | None:
    """Take a few rows out of a fit on columns of these lengths, by Woodbury's identity. None if that is inexact."""
    if np.max(row_squares(whole.root) * sizes**2) > _MOST_INFLATION:
        return None
    rows = whiten(x, whole.root) if isinstance(x, np.ndarray) else x @ whole.root
    if not (slack := Semidefinite.of(lambda: (np.eye(len(rows)) - rows @ rows.T).T)):
        return None

    def whitened(new: Floats) -> Floats:
        before = whiten(new, whole.root)
        return np.hstack([before, slack.whiten(before @ rows.T)])

    theta = whole.theta - whole.root @ (slack.solve(y - x @ whole.theta) @ rows)
    null = whole.root @ (rows.T @ slack.null)
    return Refit(theta, whole.rank - null.shape[1], null, whitened, whole.rank + slack.rank)


def from_sparse(x: sparse.csr_array, y: Floats) -> Refit | None:
    """By one Cholesky factor of the cross-products. None if that is inexact."""
    products = sparse.csr_array(x.T @ x)
    units = unit_columns(products)
    scaled = units.T @ products @ units
    if not (found := Semidefinite.of(lambda: scaled.toarray(order="F"))):
        return None
    theta = units @ found.solve(y @ x @ units)
    return Refit(theta, found.rank, units @ found.null, lambda new: found.whiten(new @ units), found.rank)
