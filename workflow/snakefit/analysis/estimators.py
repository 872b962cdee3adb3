"""One fit of one method to one training set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from snakefit.analysis.factor import Factor
from snakefit.analysis.scaling import Scaled
from snakefit.analysis.training import Training
from snakefit.arrays import Floats, Integers
from snakefit.config.keys import Experiment
from snakefit.solvers.descent import Descent, Epochs, Objective, descend
from snakefit.solvers.influence import row_squares
from snakefit.solvers.least_squares import right_inverse
from snakefit.solvers.ridge import maximise_evidence
from snakefit.tables.folds import Subset

_OPTIMAL = 1e-8
_STRIPE = 256
_HELD_CELLS = 1 << 25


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
            optimum = (training.expansion.to_user @ fit.theta)[scaled.slopes] * scaled.x_scale / scaled.y_scale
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
        user = found.projection @ expansion.to_working
        shift = np.zeros(len(theta))
        shift[0] = training.design.target.shift
        if minimum_norm:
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


def shrunk_fit(scaled: Scaled, solution: Floats, penalty: float, with_prior: bool = False) -> Fit:
    factor = scaled.factor
    theta = scaled.working(solution[:, None])[:, 0]
    edf, inner = scaled.problem.smoother(solution, penalty, with_prior)
    root = scaled.directions(inner)
    if scaled.free_intercept:
        root = np.column_stack([np.eye(len(theta), 1), root])
    optimality = scaled.problem.optimality(solution, penalty)
    fit = Fit(theta, root / np.sqrt(factor.weight), factor.n, float(factor.rss(theta)), edf, optimality)
    fit.edf, fit.beta, fit.penalty = edf + scaled.free_intercept, scaled.user(solution, theta), penalty
    return fit


def _bayesian(scaled: Scaled, settings: Experiment) -> Fit:
    factor, spectrum = scaled.factor, scaled.problem.spectrum
    # The flat prior of a free intercept uses up one observation.
    df = max(factor.n - scaled.free_intercept, 1)
    unit = factor.weight * scaled.y_scale**2
    noise = settings.noise_sd and settings.noise_sd**2 / unit
    prior = settings.prior_sd and (settings.prior_sd / scaled.y_scale) ** 2
    evidence = maximise_evidence(spectrum, df, noise, prior)
    fit = shrunk_fit(scaled, spectrum.solutions(np.array([evidence.penalty]))[:, 0], evidence.penalty, with_prior=True)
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
        rows = _Shuffler(scaled, training, np.flatnonzero(training.fitted(subset)), batch_size).rows()
    options = (settings.learning_rate, settings.epochs, settings.tolerance)
    fit.descent = descend(objective, np.pad(optimum, (free, 0)), settings.solver == "newton", rows, *options)
    if fit.descent.status == "diverged":
        fit.theta = fit.beta = np.full(len(fit.theta), np.nan)
        fit.rss = fit.optimality = np.nan
        return
    solution = fit.descent.theta[free:]
    fit.theta = scaled.working(solution[:, None])[:, 0]
    fit.theta[0] += free * fit.descent.theta[0] * scaled.y_scale
    fit.beta = scaled.user(solution, fit.theta)
    fit.rss = float(scaled.factor.rss(fit.theta)) if fit.rss or fit.status != "converged" else 0.0
    fit.optimality = scaled.problem.optimality(solution, fit.penalty or 0.0)


def descent_objective(scaled: Scaled, penalty: float) -> Objective:
    """The scaled problem, with a free intercept as its first coefficient."""
    problem, front = scaled.problem, (int(scaled.free_intercept), 0)
    x = block_diag(np.eye(front[0]), problem.x) if front[0] else problem.x
    return Objective(
        x, np.pad(problem.y, front), np.pad(problem.l1(penalty), front), np.pad(problem.l2(penalty), front)
    )


class _Shuffler:
    """A training set's scaled rows, in a new seeded order for each epoch."""

    def __init__(self, scaled: Scaled, training: Training, positions: Integers, batch_size: int) -> None:
        self._problem, self._positions = training.problem, positions
        self._batch_size = min(batch_size, len(positions))
        self._random = np.random.default_rng(self._problem.folds.validation.seed)
        row_map = scaled.row_map() / np.sqrt(scaled.factor.weight / scaled.factor.n)
        self._map = np.zeros((self._problem.width, row_map.shape[1]))
        np.add.at(self._map, [0, *training.places, -1], row_map)
        self._size = max(self._problem.block_rows // 4 // self._batch_size, 1) * self._batch_size
        self._whole = None
        if len(positions) * row_map.shape[1] <= _HELD_CELLS:
            self._whole = np.empty((len(positions), row_map.shape[1]))
            for start in range(0, len(positions), self._size):
                self._whole[start : start + self._size] = self._scaled(positions[start : start + self._size])

    def rows(self) -> Epochs:
        blocks = self._problem.map(self._scaled, self._positions) if self._whole is None else [self._whole]
        longest = max(float(row_squares(block[:, :-1]).max()) for block in blocks)
        return Epochs(self._epoch, len(self._positions), longest, self._batch_size)

    def _scaled(self, positions: Integers | slice) -> Floats:
        return self._problem.weighted_block(positions) @ self._map

    def _epoch(self) -> Iterator[Floats]:
        if self._whole is not None:
            order = self._random.permutation(len(self._whole))
            for start in range(0, len(order), self._size):
                yield self._whole.take(order[start : start + self._size], axis=0)
            return
        # Too many to hold: short runs are shuffled across the file, and rows within a block, so that reads stay local.
        runs = self._random.permutation(-(-len(self._positions) // _STRIPE))
        order = (runs[:, None] * _STRIPE + np.arange(_STRIPE)).ravel()
        order = order[order < len(self._positions)]
        for start in range(0, len(order), self._size):
            block = self._scaled(self._positions[order[start : start + self._size]])
            yield block.take(self._random.permutation(len(block)), axis=0)
