"""A training set's columns, centred and scaled for a penalty, a prior or a descent, and the way back."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import eye_array

from snakefit.arrays import Floats
from snakefit.config.experiment import Experiment
from snakefit.design.expansion import Expansion
from snakefit.fitting.training import Training
from snakefit.linalg.factors import lengths
from snakefit.linalg.influence import whiten
from snakefit.linalg.penalized import Penalized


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


class Scaled:
    """`problem` holds the user's columns but for a free intercept. Its squared residual is a mean squared error."""

    def __init__(self, training: Training, settings: Experiment, ridge_share: float | None) -> None:
        """`ridge_share` is None for least squares."""
        self.factor = factor = training.factor
        self._expansion, design = training.expansion, training.design
        # A penalty acts on the user's columns. Least squares descends best on the working ones.
        self._shrinks = ridge_share is not None
        self._to_working = to_working = training.expansion.to_working if self._shrinks else eye_array(len(design.names))
        self.free_intercept = design.intercept and not (settings.penalize_intercept and self._shrinks)
        self.slopes = slice(int(self.free_intercept), None)
        self._shift = design.target.shift
        centred_x, centred_y = factor.centred(factor.x), factor.centred(factor.y)
        centred_x = (self._expansion.user_columns(centred_x, centred=True) if self._shrinks else centred_x)[
            :, self.slopes
        ]
        x, y = centred_x, centred_y
        if not self.free_intercept:
            x, y = factor.x @ to_working, factor.y + self._shift * factor.ones
        x_lengths, x_present = _lengths(centred_x, x, (factor.x_noise @ abs(to_working))[self.slopes])
        y_length, y_present = _lengths(centred_y, y, factor.y_noise)
        if not self._shrinks:
            x_present[np.isin(np.arange(factor.x.shape[1]), factor.least_squares.aliased)[self.slopes]] = False
        self.x_scale, self.y_scale = x_lengths / np.sqrt(factor.weight), float(y_length / np.sqrt(factor.weight))
        units = np.ones(len(x_lengths)) if settings.standardize else 1 / self.x_scale
        absolute = units if settings.standardize else units / self.y_scale
        self.problem = Penalized(
            np.multiply(x, x_present / x_lengths, order="F"),
            y * (y_present / y_length),
            1.0 if ridge_share is None else ridge_share,
            units**2,
            absolute,
        )
        self._present = x_present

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
            theta[0] = -self.factor.mean(self.factor.x[:, 1:]) @ theta[1:]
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

    def unseen(self, penalty: float) -> Unseen | None:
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


def _lengths(centred: Floats, columns: Floats, noise: Floats | float) -> tuple[Floats, np.ndarray]:
    """Each column's spread, or for a constant its size, and whether it holds more than noise."""
    spread = lengths(centred)
    size = spread if columns is centred else lengths(columns)
    return np.where(spread > noise, spread, np.where(size > noise, size, 1.0)), size > noise
