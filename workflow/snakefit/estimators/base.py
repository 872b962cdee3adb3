"""One fit of one method to one training set."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.config.experiment import Experiment
from snakefit.data.folds import Subset
from snakefit.estimators.descent import Shuffler, descent_objective
from snakefit.fitting.factor import Factor
from snakefit.fitting.scaling import Scaled, Unseen
from snakefit.fitting.training import Training
from snakefit.linalg.descent import Descent, descend
from snakefit.linalg.least_squares import right_inverse
from snakefit.linalg.ridge import maximise_evidence

_OPTIMAL = 1e-8


@dataclass
class Fit:
    """`theta` is in the working basis, and the covariance of a fit is sigma² · root · rootᵀ."""

    theta: Floats
    root: Floats
    n: int
    rss: float
    edf: float
    optimality: float
    # The user's coefficients, where converting `theta` would blur exact zeros.
    beta: Floats | None = None
    penalty: float | None = None
    noise_sd: float | None = None
    prior_sd: float | None = None
    log_evidence: float | None = None
    descent: Descent | None = None
    unseen: Unseen | None = None

    @property
    def df(self) -> float:
        return max(round(self.n - self.edf, 9), 0.0)

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.rss / self.df)) if self.df else np.nan

    @property
    def status(self) -> str:
        if self.descent:
            return self.descent.status
        return "converged" if self.penalty is None or self.optimality <= _OPTIMAL else "not_converged"


def estimate(training: Training, subset: Subset, settings: Experiment, penalty: float = 0.0) -> Fit:
    factor = training.factor(subset)
    if settings.method == "ols":
        fit = least_squares_fit(training, factor, settings.solver == "pinv")
        if settings.descends:
            scaled = Scaled(training, factor, settings)
            optimum = factor.least_squares.theta[scaled.slopes] * scaled.x_scale / scaled.y_scale
            _descend(fit, scaled, optimum, training, subset, settings)
        return fit
    scaled = Scaled(training, factor, settings)
    if settings.method == "bayesian":
        return _bayesian(scaled, settings)
    optimum = scaled.problem.path(np.array([penalty]))[:, 0]
    fit = shrunk_fit(scaled, optimum, penalty)
    if settings.descends:
        _descend(fit, scaled, optimum, training, subset, settings)
    return fit


def least_squares_fit(training: Training, factor: Factor, minimum_norm: bool = False) -> Fit:
    found, expansion = factor.least_squares, training.expansion
    theta, root, beta = found.theta, found.root, None
    if found.rank < len(theta) and found.rank:
        # Any solution of `projection` @ theta = effects fits equally well; which one depends on the user's basis.
        if minimum_norm:
            user, shift = found.projection @ expansion.to_working, np.zeros(len(theta))
            shift[0] = training.design.target.shift
            inverse = right_inverse(user)
            beta = inverse @ (found.effects + user @ shift)
            theta, root = expansion.to_working @ (beta - shift), expansion.to_working @ inverse
        elif (leak := (expansion.to_user @ root)[found.aliased]).any():
            null = found.null_vectors()
            root = root - null @ np.linalg.lstsq((expansion.to_user @ null)[found.aliased], leak)[0]
            theta = root @ found.effects
    return Fit(theta, root, factor.n, found.rss, found.rank, _gradient_size(factor, theta), beta)


def _gradient_size(factor: Factor, theta: Floats) -> float:
    scales = np.linalg.norm(factor.x, axis=0) * np.linalg.norm(factor.y)
    return float(np.max(np.abs((factor.y - factor.x @ theta) @ factor.x) / np.where(scales > 0, scales, 1)))


def shrunk_fit(scaled: Scaled, solution: Floats, penalty: float) -> Fit:
    factor = scaled.factor
    theta = scaled.working(solution[:, None])[:, 0]
    edf, inner = scaled.problem.smoother(solution, penalty)
    root = scaled.directions(inner)
    if scaled.free_intercept:
        edf, root = edf + 1, np.column_stack([np.eye(len(theta), 1), root])
    optimality = scaled.problem.optimality(solution, penalty)
    fit = Fit(theta, root / np.sqrt(factor.weight), factor.n, float(factor.rss(theta)), edf, optimality)
    fit.beta, fit.penalty, fit.unseen = scaled.user(solution, theta), penalty, scaled.unseen(penalty)
    return fit


def _bayesian(scaled: Scaled, settings: Experiment) -> Fit:
    factor, spectrum = scaled.factor, scaled.problem.spectrum
    # The flat prior of a free intercept uses up one observation.
    df = max(factor.n - scaled.free_intercept, 1)
    unit = factor.weight * scaled.y_scale**2
    noise = settings.noise_sd and settings.noise_sd**2 / unit
    prior = settings.prior_sd and (settings.prior_sd / scaled.y_scale) ** 2
    evidence = maximise_evidence(spectrum, df, noise, prior)
    fit = shrunk_fit(scaled, spectrum.solutions(np.array([evidence.penalty]))[:, 0], evidence.penalty)
    variance = evidence.noise_variance * unit
    fit.noise_sd = settings.noise_sd or float(np.sqrt(variance)) * bool(fit.rss or settings.prior_sd)
    fit.prior_sd = settings.prior_sd or float(np.sqrt(variance / factor.weight / evidence.penalty))
    if fit.noise_sd:
        fit.log_evidence = (
            evidence.log_evidence - (df * np.log(unit) + scaled.free_intercept * np.log(factor.weight)) / 2
        )
    return fit


def _descend(
    fit: Fit, scaled: Scaled, optimum: Floats, training: Training, subset: Subset, settings: Experiment
) -> None:
    """Replace the exact `fit`'s coefficients with those that the descent reaches."""
    free = int(scaled.free_intercept)
    objective = descent_objective(scaled, fit.penalty or 0.0)
    rows = None
    if settings.solver in ("stochastic", "minibatch"):
        batch_size = settings.batch_size if settings.solver == "minibatch" else 1
        rows = Shuffler(scaled, training, np.flatnonzero(training.fitted(subset)), batch_size).rows()
    options = (settings.learning_rate, settings.epochs, settings.tolerance)
    fit.descent = descend(objective, np.pad(optimum, (free, 0)), settings.solver == "newton", rows, *options)
    if fit.descent.status == "diverged":
        fit.theta = fit.beta = np.full(len(fit.theta), np.nan)
        fit.rss = fit.optimality = np.nan
        return
    solution = fit.descent.theta[free:]
    fit.theta = scaled.working(solution[:, None])[:, 0]
    fit.theta[0] += free * fit.descent.theta[0] * scaled.y_scale
    if settings.method == "ols" and fit.edf < len(fit.theta):
        # The same fitted values, with the aliased coefficients at zero in the user's basis too.
        fit.theta = fit.root @ (scaled.factor.least_squares.projection @ fit.theta)
    fit.beta = scaled.user(solution, fit.theta)
    fit.rss = float(scaled.factor.rss(fit.theta)) if fit.rss or fit.status != "converged" else 0.0
    fit.optimality = scaled.problem.optimality(solution, fit.penalty or 0.0)
