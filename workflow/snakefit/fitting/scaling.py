"""A training set's columns, centred and scaled for a penalty, a prior or a descent, and the way back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from snakefit.arrays import Floats
from snakefit.config.experiment import Experiment
from snakefit.design.expansion import Expansion
from snakefit.fitting.factor import Factor
from snakefit.fitting.training import Training
from snakefit.linalg.factors import column_squares, lengths
from snakefit.linalg.influence import whiten
from snakefit.linalg.penalized import Penalized, Penalty
from snakefit.linalg.sparse_penalized import SparsePenalized

# With fewer, the dense solvers are quicker even on dummies.
_MANY_COLUMNS = 400
# The share of a column's square that must be left once it is centred.
_LEAST_SPREAD = 1e-3


@dataclass
class Unseen:
    """The directions that no training row shows, where only a prior limits the coefficients.

    They are held as what is left beside the `seen` ones, because a wide design has thousands.
    """

    means: Floats
    scales: Floats
    seen: Floats

    def whiten(self, x: Floats, expansion: Expansion) -> Floats:
        """Further columns of x @ root."""
        scaled = expansion.user_columns(x - x[:, :1] * self.means)[:, -len(self.scales) :] * self.scales
        return scaled - scaled @ self.seen @ self.seen.T


def whiten_all(x: Floats, root: Floats, unseen: Unseen | None, expansion: Expansion) -> Floats:
    """As `whiten`, for rows that may leave the span of the training rows."""
    return whiten(x, root) if unseen is None else np.hstack([whiten(x, root), unseen.whiten(x, expansion)])


class Scaling(ABC):
    """`problem` holds the user's columns but for a free intercept. Its squared residual is a mean squared error."""

    problem: Penalty

    def __init__(self, training: Training, factor: Factor, settings: Experiment, ridge_share: float | None) -> None:
        """`ridge_share` is None for least squares."""
        self.factor, self._expansion, design = factor, training.expansion, training.design
        # A penalty acts on the user's columns. Least squares descends best on the working ones.
        self._shrinks = ridge_share is not None
        self._to_working = training.expansion.to_working if self._shrinks else eye_array(len(design.names))
        self.free_intercept = design.intercept and not (settings.penalize_intercept and self._shrinks)
        self.slopes = slice(int(self.free_intercept), None)
        self._shift, self._standardize = design.target.shift, settings.standardize

    @property
    def _x_noise(self) -> Floats:
        return (self.factor.x_noise @ abs(self._to_working))[self.slopes]

    def _scale(self, x_lengths: Floats, y_length: Floats) -> tuple[Floats, Floats]:
        """Sets the scales, and returns the factors of the squared and the absolute penalty."""
        size = np.sqrt(self.factor.weight)
        self.x_scale, self.y_scale = x_lengths / size, float(y_length / size)
        units = np.ones(len(x_lengths)) if self._standardize else 1 / self.x_scale
        return units**2, units if self._standardize else units / self.y_scale

    def path(self, lambdas: Floats, start: tuple[float, Floats] | None = None) -> Floats:
        """Scaled solutions for falling `lambdas`, going on from a λ and its solution if that is no smaller."""
        if start is None or start[0] < lambdas[0]:
            return self.problem.path(lambdas)
        return self.problem.path(np.append(start[0], lambdas), start[1][:, None])[:, 1:]

    def directions(self, scaled: Floats) -> Floats:
        """Working coefficients for scaled ones in each column, leaving out the target's mean."""
        user = np.zeros((self.factor.x.shape[1], scaled.shape[1]))
        user[self.slopes] = scaled / self.x_scale[:, None]
        theta = self._to_working @ user
        if self.free_intercept:
            theta[0] = -self.factor.mean(self.factor.x)[1:] @ theta[1:]
        return theta

    def working(self, scaled: Floats) -> Floats:
        theta = self.directions(scaled * self.y_scale)
        theta[0] += self.factor.mean(self.factor.y) if self.free_intercept else -self._shift
        return theta

    def user(self, scaled: Floats, theta: Floats) -> Floats:
        """The user's coefficients, with exact zeros where `scaled` has them."""
        beta = self._expansion.coefficients(theta)
        if self._shrinks:
            beta[self.slopes] = scaled * self.y_scale / self.x_scale + 0.0
        return beta

    @abstractmethod
    def smoother(self, scaled: Floats, penalty: float) -> tuple[float, Floats, Unseen | None]:
        """The effective degrees of freedom, a root of the scaled covariance, and the directions that it lacks."""


class Scaled(Scaling):
    """From the training set's factor."""

    problem: Penalized

    def __init__(self, training: Training, settings: Experiment, ridge_share: float | None) -> None:
        super().__init__(training, factor := training.factor, settings, ridge_share)
        centred_x, centred_y = factor.centred(factor.x), factor.centred(factor.y)
        if self._shrinks:
            centred_x = self._expansion.user_columns(centred_x, centred=True)
        x = centred_x = centred_x[:, self.slopes]
        y = centred_y
        if not self.free_intercept:
            x, y = factor.x @ self._to_working, factor.y + self._shift * factor.ones
        x_lengths, self._present = _lengths(centred_x, x, self._x_noise)
        y_length, y_present = _lengths(centred_y, y, factor.y_noise)
        if not self._shrinks:
            self._present[np.isin(np.arange(factor.x.shape[1]), factor.least_squares.aliased)[self.slopes]] = False
        self.problem = Penalized(
            1.0 if ridge_share is None else ridge_share,
            *self._scale(x_lengths, y_length),
            np.multiply(x, self._present / x_lengths, order="F"),
            y * (y_present / y_length),
        )

    def smoother(self, scaled: Floats, penalty: float) -> tuple[float, Floats, Unseen | None]:
        return *self.problem.smoother(scaled, penalty), self._unseen(penalty)

    def _unseen(self, penalty: float) -> Unseen | None:
        if self.problem.ridge_share < 1 or not penalty:
            return None
        seen = self.problem.spectrum.directions
        scales = 1 / (self.x_scale * np.sqrt(self.problem.squared * penalty * self.factor.weight))
        means = self.factor.mean(self.factor.x) * self.free_intercept
        return Unseen(means, scales, seen) if seen.shape[1] < len(scales) else None

    def row_map(self) -> Floats:
        """The matrix that takes a row [1, working columns, y] to [1 for a free intercept, scaled columns, scaled y]."""
        columns = self.directions(np.diag(self._present.astype(float)))
        matrix = np.zeros((len(columns) + 2, len(columns) + 1))
        matrix[1:-1, self.slopes.start : -1] = columns
        matrix[0, 0] += self.free_intercept
        matrix[0, -1] = (-self.factor.mean(self.factor.y) if self.free_intercept else self._shift) / self.y_scale
        matrix[-1, -1] = 1 / self.y_scale
        return matrix


class SparseScaled(Scaling):
    """From rows that are mostly dummies, which centring would fill."""

    problem: SparsePenalized
    _dense: Callable[[], Scaled]

    @classmethod
    def of(cls, training: Training, settings: Experiment, ridge_share: float) -> "SparseScaled | None":
        """None for other rows or few columns, without a free intercept, or if centring would cost digits."""
        if len(training.places) < _MANY_COLUMNS or (factor := training.sparse_factor) is None:
            return None
        found = cls(training, factor, settings, ridge_share)
        if not found.free_intercept:
            return None
        # Centring takes out the constant's part of each column anyway.
        x = factor.x[:, 1:] @ found._to_working[1:, 1:]
        y, sums, squares = factor.centred(factor.y), factor.ones @ x / np.sqrt(factor.weight), column_squares(x)
        if np.any(squares - sums**2 < _LEAST_SPREAD * squares):
            return None
        spreads = np.sqrt(squares - sums**2)
        present = spreads > found._x_noise
        x_lengths, (y_length, y_present) = np.where(present, spreads, 1.0), _lengths(y, y, factor.y_noise)
        x = x @ diags_array(present / x_lengths)
        found._dense = dense = cache(lambda: Scaled(training, settings, ridge_share))
        found.problem = SparsePenalized(
            ridge_share,
            *found._scale(x_lengths, y_length),
            products=csr_array(x.T @ x),
            means=sums * present / x_lengths,
            moments=y @ x * (y_present / y_length),
            dense=lambda: dense().problem,
        )
        return found

    def smoother(self, scaled: Floats, penalty: float) -> tuple[float, Floats, Unseen | None]:
        found = self.problem.smoother(scaled, penalty)
        return (*found, None) if found else self._dense().smoother(scaled, penalty)


def _lengths(centred: Floats, columns: Floats, noise: Floats | float) -> tuple[Floats, np.ndarray]:
    """Each column's spread, or for a constant its size, and whether it holds more than noise."""
    spread = lengths(centred)
    size = spread if columns is centred else lengths(columns)
    return np.where(spread > noise, spread, np.where(size > noise, size, 1.0)), size > noise
