"""Least squares: θ minimises ‖y − Xθ‖²."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.descent import descend_to
from snakefit.fitting.factor import Factor
from snakefit.fitting.scaling import Scaled
from snakefit.fitting.training import Training
from snakefit.linalg.dummies import solve_within_levels
from snakefit.linalg.least_squares import right_inverse, rounding_noise

_FEW_COLUMNS = 100


class LeastSquares(Estimator):
    name = "least squares"
    least_squares = True
    uncertainty = "sampling"

    def fit(self, training: Training, penalty: float = 0.0) -> Fit:
        fit = least_squares_fit(training, self.settings.solver == "pinv")
        if self.settings.descends:
            scaled = self.scaled(training)
            optimum = training.factor.least_squares.theta[scaled.slopes] * scaled.x_scale / scaled.y_scale
            descend_to(fit, scaled, optimum, training, self.settings)
        return fit

    def fit_to_predict(self, training: Training, penalty: float = 0.0) -> Fit:
        if self.settings.solver != "exact":
            return self.fit(training)
        return _within_levels(training) or _by_shortcut(training) or self.fit(training)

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


def _within_levels(training: Training) -> Fit | None:
    """For a design that is one large category and few other columns, at a cost that goes by its rows."""
    design, held = training.design, training.problem.sparse_rows
    if held is None or not design.categories:
        return None
    largest = max(design.categories, key=lambda index: len(design.categories[index].levels))
    is_dummy = np.array([len(monomial) == 1 and monomial[0][0] == largest for monomial in design.monomials])
    if design.categories[largest].sum_coded or np.count_nonzero(~is_dummy) > _FEW_COLUMNS:
        return None
    rows = held[training.kept_rows]
    ones, y = rows[:, [0, -1]].toarray().T
    others, size = rows[:, training.places[~is_dummy]].toarray(), np.linalg.norm(ones)
    noise = rounding_noise(others, size * design.offsets[~is_dummy])
    y_noise = float(rounding_noise(y, size * abs(design.target.shift)))
    theta, root, rss = solve_within_levels(rows[:, training.places[is_dummy]], others, y, noise, y_noise)
    order = np.argsort(np.argsort(~is_dummy, kind="stable"))
    return Fit(theta[order], root[order], training.n, rss, root.shape[1], optimality=0.0)


def _by_shortcut(training: Training) -> Fit | None:
    if not (found := training.shortcut()):
        return None
    refit, rss = found
    return Fit(refit.theta, refit.root, training.n, rss, refit.rank, optimality=0.0)


def _gradient_size(factor: Factor, theta: Floats) -> float:
    scales = factor.x_lengths * np.linalg.norm(factor.y)
    return float(np.max(np.abs((factor.y - factor.x @ theta) @ factor.x) / np.where(scales > 0, scales, 1)))


estimator = LeastSquares
