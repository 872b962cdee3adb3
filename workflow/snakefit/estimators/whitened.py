"""A training set's rows in the coordinates where least squares has orthonormal columns, for iterative methods."""

from dataclasses import replace

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import numbers
from snakefit.estimators.base import Fit
from snakefit.estimators.ols import least_squares_fit
from snakefit.fitting.training import Training
from snakefit.linalg.columns import Columns


class Whitened:
    """Aliased columns are left out. Rows are multiplied by the roots of their weights, and by `multipliers`."""

    def __init__(self, training: Training, multipliers: Floats | None = None) -> None:
        self._factor, self._least_squares = training.factor, least_squares_fit(training)
        root, problem = self._least_squares.root, training.problem

        def read(part: Integers) -> Floats:
            # A run of rows is read without gathering them.
            rows = slice(part[0], part[-1] + 1) if part[-1] - part[0] < len(part) else part
            x = (root.T @ training.weighted_block(rows)[0].T).T
            return x if multipliers is None else x * multipliers[rows, None]

        self.x = Columns(read, np.flatnonzero(training.fitted), root.shape[1])
        target = training.design.target
        y = (numbers(target.expr, problem.reader()) - target.shift) * np.sqrt(problem.weights())
        self.y = (y if multipliers is None else y * multipliers)[training.kept_rows]

    def coordinates(self, theta: Floats) -> Floats:
        return self._factor.least_squares.projection @ theta

    @property
    def start(self) -> Floats:
        """The least-squares fit."""
        return self._factor.least_squares.effects

    def fit(self, coordinates: Floats, converged: bool, scale: float | None = None) -> Fit:
        theta = self._least_squares.root @ coordinates
        rss = float(self._factor.rss(theta))
        return replace(self._least_squares, theta=theta, rss=rss, optimality=np.nan, converged=converged, scale=scale)
