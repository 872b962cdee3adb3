"""A lasso path from knot to knot, between which it is a straight line in λ. Each knot costs one pivot."""

import numpy as np
from scipy.linalg import blas

from snakefit.arrays import Floats

# A column that keeps less of its square beside the active ones would cost the pivots too many digits.
_INDEPENDENT = 1e-4
# At its own knot, as at the top of a list of λ, a column is still out.
_SAME_LAMBDA = 1 - 1e-13


def lasso_by_knots(gram: Floats, moments: Floats, l1: Floats, lambdas: Floats) -> Floats:
    """A row of coefficients for each of the falling λ, up to where the columns come close to depending on each other.

    `gram` is xᵀx and `moments` is xᵀy, for columns of about unit length. The penalties are λ·l1.
    """
    # At any λ, `level` − λ·`slope` is the coefficient of an active column, and the gradient of any other.
    tableau = np.asfortranarray(np.column_stack([gram, moments, np.zeros(len(l1))]))
    level, slope = tableau[:, -2], tableau[:, -1]
    signs, bounds = np.zeros(len(l1)), l1.copy()
    solutions, done, waiting = np.zeros((len(lambdas), len(l1))), 0, [*lambdas.tolist(), -np.inf]
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(4 * len(l1) + 1):
            # Where each gradient reaches its bound or each coefficient zero, unless it moves away from there.
            heading = np.sign(level)
            knots = np.where(heading == signs, 0, level / (slope + heading * bounds))
            column = int(knots.argmax())
            knot, first = float(knots[column]), done
            while waiting[done] >= knot * _SAME_LAMBDA:
                done += 1
            if done > first:
                solutions[first:done] = np.where(signs, level - lambdas[first:done, None] * slope, 0)
            if done == len(lambdas) or not tableau[column, column] > _INDEPENDENT:
                break
            if signs[column]:
                _pivot(tableau, column)
                slope[column] -= signs[column] * l1[column]
                signs[column], bounds[column] = 0, l1[column]
            else:
                signs[column], bounds[column] = heading[column], 0
                slope[column] += signs[column] * l1[column]
                _pivot(tableau, column)
    return solutions[:done]


def _pivot(tableau: Floats, index: int) -> None:
    """Exchanges one coefficient for its gradient, or back."""
    pivot = tableau[index, index]
    row, column = tableau[index] / pivot, tableau[:, index].copy()
    blas.dger(-1.0, column, row, a=tableau, overwrite_a=True)
    tableau[index] = row
    tableau[:, index] = column / -pivot
    tableau[index, index] = 1 / pivot
