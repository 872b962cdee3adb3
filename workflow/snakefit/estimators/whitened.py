"""A training set's rows for iterative methods, in coordinates that are well conditioned and leave nothing aliased."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import numbers
from snakefit.estimators.base import Fit
from snakefit.estimators.ols import least_squares_fit
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.linalg.columns import Columns
from snakefit.linalg.influence import row_squares, whiten

# Cross-products lose about as many digits as this variance inflation has.
_MOST_INFLATION = 1e6


def whitened_columns(training: Training, root: Floats, multipliers: Floats | None = None) -> Columns:
    """The weighted columns times `root`, and each row times the multiplier at its position."""

    def read(part: Integers) -> Floats:
        # A run of rows is read without gathering them.
        rows = slice(part[0], part[-1] + 1) if part[-1] - part[0] < len(part) else part
        x = whiten(training.weighted_block(rows)[0], root)
        return x if multipliers is None else x * multipliers[rows, None]

    return Columns(read, training.positions, root.shape[1])


def weighted_target(training: Training) -> Floats:
    problem, target = training.problem, training.design.target

    def of_block(part: Rows) -> Floats:
        return (numbers(target.expr, problem.reader(part)) - target.shift) * np.sqrt(problem.weights(part))

    return problem.gather(of_block, training.kept)


class Whitened:
    """The columns are orthonormal, or stay sparse with a length of 1. Rows also take their `multipliers`, if any."""

    def __init__(self, training: Training, multipliers: Floats | None = None) -> None:
        self._factor, self._least_squares = training.factor, least_squares_fit(training)
        found, self.y = self._factor.least_squares, weighted_target(training)
        if multipliers is not None:
            self.y = self.y * multipliers[training.kept_rows]
        # The columns in orthonormal coordinates, if those are not their own.
        self._triangle: Floats | None = None
        if (held := sparse_columns(training)) is None:
            self.x = whitened_columns(training, self._least_squares.root, multipliers)
        else:
            lengths = self._factor.x_lengths[found.kept]
            unit = held[:, found.kept] / lengths
            rows = sparse.csr_array(unit if multipliers is None else unit * multipliers[:, None])
            self.x = Columns(lambda part: rows[part], training.positions, found.rank, is_sparse=True)
            self._triangle = found.projection[:, found.kept] / lengths

    def coordinates(self, theta: Floats | None = None) -> Floats:
        """Of working coefficients, or by default of those of least squares."""
        found = self._factor.least_squares
        effects = found.effects if theta is None else found.projection @ theta
        if self._triangle is None:
            return effects
        return (found.root @ effects * self._factor.x_lengths)[found.kept]

    def fit(self, coordinates: Floats, converged: bool, scale: float | None = None) -> Fit:
        theta = self._least_squares.root @ (coordinates if self._triangle is None else self._triangle @ coordinates)
        rss = float(self._factor.rss(theta))
        return replace(self._least_squares, theta=theta, rss=rss, optimality=np.nan, converged=converged, scale=scale)


def sparse_columns(training: Training) -> sparse.csr_array | None:
    """The weighted columns at every position, if they are mostly dummies whose cross-products keep enough digits."""
    if (rows := training.problem.sparse_rows) is None:
        return None
    factor = training.factor
    inflation = row_squares(factor.least_squares.root) * factor.x_lengths**2
    return rows[:, training.columns] if inflation.max() < _MOST_INFLATION else None
