"""A few rows that stand for a whole training set."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.linalg.factors import lengths
from snakefit.linalg.least_squares import LeastSquares, rounding_noise, solve
from snakefit.parallel import cached_property


@dataclass
class Factor:
    """`ones`, `x` and `y` have the cross-products of the constant, the working columns and the target, weighted."""

    ones: Floats
    x: Floats
    y: Floats
    n: int
    x_offsets: Floats
    y_offset: float
    # The order in which columns are kept when they depend on each other.
    priority: Integers | None = None
    # The degrees of freedom of the effects that were taken out of the columns.
    absorbed: int = 0
    # Calls a function, unless an earlier job has left its result.
    remember: Callable[..., Any] = operator.call

    @cached_property
    def weight(self) -> float:
        return float(self.ones @ self.ones)

    @cached_property
    def x_lengths(self) -> Floats:
        return lengths(self.x)

    @cached_property
    def x_noise(self) -> Floats:
        return rounding_noise(self.x, np.sqrt(self.weight) * self.x_offsets)

    @cached_property
    def y_noise(self) -> float:
        return float(rounding_noise(self.y, np.sqrt(self.weight) * abs(self.y_offset)))

    @cached_property
    def least_squares(self) -> LeastSquares:
        return self.remember(solve, self.x, self.y, self.x_noise, self.y_noise, self.priority)

    @property
    def rank(self) -> int:
        return self.least_squares.rank

    def mean(self, columns: Floats) -> Floats:
        return self.ones @ columns / self.weight

    def centred(self, columns: Floats) -> Floats:
        # In the same memory order as the columns, which a wide design notices.
        means = np.empty_like(columns)
        np.multiply.outer(self.mean(columns), self.ones, out=means.T)
        return np.subtract(columns, means, out=means)

    def residual_noise(self, theta: Floats) -> Floats:
        """How long the residuals can be from rounding alone."""
        return self.y_noise + self.x_noise @ np.abs(theta)

    def rss(self, theta: Floats) -> Floats:
        """For one vector of coefficients, or for one in each column. What is only rounding noise becomes zero."""
        squares = np.sum(((self.x @ theta).T - self.y) ** 2, axis=-1)
        return np.where(np.sqrt(squares) <= self.residual_noise(theta), 0.0, squares)
