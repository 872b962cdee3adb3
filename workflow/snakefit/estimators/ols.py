"""Least squares: θ minimises ‖y − Xθ‖²."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.descent import descend_to
from snakefit.fitting.factor import Factor
from snakefit.fitting.scaling import Scaled
from snakefit.fitting.training import Training
from snakefit.linalg.least_squares import right_inverse


class LeastSquares(Estimator):
    title = "least squares"
    least_squares = True
    uncertainty = "sampling"

    def fit(self, training: Training, penalty: float = 0.0) -> Fit:
        fit = least_squares_fit(training, self.settings.solver == "pinv")
        if self.settings.descends:
            scaled = self.scaled(training)
            optimum = training.factor.least_squares.theta[scaled.slopes] * scaled.x_scale / scaled.y_scale
            descend_to(fit, scaled, optimum, training, self.settings)
        return fit

    def scaled(self, training: Training) -> Scaled:
        return Scaled(training, self.settings, ridge_share=None)


def least_squares_fit(training: Training, minimum_norm: bool = False) -> Fit:
    factor, expansion = training.factor, training.expansion
    found = factor.least_squares
    theta, root, beta = found.theta, found.root, None
    if found.rank < len(theta) and found.rank:
        # Any solution of `projection` @ theta = effects fits equally well; which one depends on the user's basis.
        if minimum_norm:
            user, shift = found.projection @ expansion.to_working, np.zeros(len(theta))
            shift[0] = training.design.target.shift
            inverse = right_inverse(user)
            beta = inverse @ (found.effects + user @ shift)
            theta, root = expansion.to_working @ (beta - shift), expansion.to_working @ inverse
        elif (leak := expansion.to_user[found.aliased] @ root).any():
            null = found.null_vectors()
            root = root - null @ np.linalg.lstsq((expansion.to_user @ null)[found.aliased], leak)[0]
            theta = root @ found.effects
    edf = found.rank + factor.absorbed
    return Fit(theta, root, factor.n, found.rss, edf, _gradient_size(factor, theta), beta=beta)


def _gradient_size(factor: Factor, theta: Floats) -> float:
    scales = factor.x_lengths * np.linalg.norm(factor.y)
    return float(np.max(np.abs((factor.y - factor.x @ theta) @ factor.x) / np.where(scales > 0, scales, 1)))


estimator = LeastSquares
