"""A training set as the descent solvers want it: an objective, and rows in a seeded order."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from snakefit.arrays import Floats
from snakefit.config.experiment import Experiment
from snakefit.errors import SnakefitError, listing
from snakefit.estimators.base import Fit
from snakefit.fitting.scaling import Scaled
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.linalg.descent import Epochs, descend
from snakefit.linalg.influence import row_squares
from snakefit.linalg.objective import Objective

_STRIPE = 256
_HELD_CELLS = 1 << 25
_RECORDED_STEPS, _MOST_RECORDED_TERMS = 300, 12


def descend_to(fit: Fit, scaled: Scaled, optimum: Floats, training: Training, settings: Experiment) -> None:
    """Replace the exact `fit`'s coefficients with those that the descent reaches. `optimum` is its scaled solution."""
    scales, free, names = settings.descent.scales, int(scaled.free_intercept), training.design.names
    if (start := settings.descent.start) and len(start) != len(names):
        raise SnakefitError(f"`start` under `descent` needs {len(names)} numbers, for {listing(names)}.")
    penalty = fit.penalty or 0.0
    final = training.n + len(training.removed.positions) == training.problem.n
    fit.descent = descent = descend(
        scaled_objective(scaled, penalty) if scales else unscaled_objective(scaled, training, penalty),
        np.pad(optimum, (free, 0)) if scales else training.expansion.coefficients(fit.theta),
        newton=settings.solver == "newton",
        rows=Shuffler(scaled, training, settings).rows() if settings.solver in ("stochastic", "minibatch") else None,
        rate=settings.learning_rate,
        epochs=settings.epochs,
        tolerance=settings.tolerance,
        start=np.array(start) if start else None,
        recorded=_RECORDED_STEPS if final and len(names) <= _MOST_RECORDED_TERMS else 0,
    )
    descent.errors *= scaled.y_scale**2 if scales else 1
    if descent.status == "diverged":
        fit.theta = fit.beta = np.full(len(fit.theta), np.nan)
        fit.rss = fit.optimality = np.nan
        return
    if scales:
        solution = descent.theta[free:]
        fit.theta = scaled.working(solution[:, None])[:, 0]
        fit.theta[0] += free * descent.theta[0] * scaled.y_scale
    else:
        fit.theta = training.expansion.to_working @ (
            descent.theta - training.design.target.shift * np.eye(1, len(names))[0]
        )
        solution = (fit.theta if fit.penalty is None else descent.theta)[free:] * scaled.x_scale / scaled.y_scale
    if fit.penalty is None and len(scaled.factor.least_squares.aliased):
        # The same fitted values, with the aliased coefficients at zero in the user's basis too.
        fit.theta = fit.root @ (scaled.factor.least_squares.projection @ fit.theta)
    fit.beta = scaled.user(solution, fit.theta)
    fit.rss = float(scaled.factor.rss(fit.theta)) if fit.rss or fit.status != "converged" else 0.0
    fit.optimality = scaled.problem.optimality(solution, penalty)


def scaled_objective(scaled: Scaled, penalty: float) -> Objective:
    """The scaled problem, with a free intercept as its first coefficient."""
    problem, front = scaled.problem, (int(scaled.free_intercept), 0)
    x = block_diag(np.eye(front[0]), problem.x) if front[0] else problem.x
    return Objective(x, *(np.pad(part, front) for part in (problem.y, problem.l1(penalty), problem.l2(penalty))))


def unscaled_objective(scaled: Scaled, training: Training, penalty: float) -> Objective:
    """The same problem in the user's columns and units."""
    factor, problem, front = scaled.factor, scaled.problem, (int(scaled.free_intercept), 0)
    return Objective(
        factor.x @ training.expansion.to_working / np.sqrt(factor.weight),
        (factor.y + training.design.target.shift * factor.ones) / np.sqrt(factor.weight),
        np.pad(problem.l1(penalty) * scaled.x_scale * scaled.y_scale, front),
        np.pad(problem.l2(penalty) * scaled.x_scale**2, front),
    )


def _unscaled_row_map(training: Training) -> Floats:
    """Takes a row [1, working columns, y] to the user's columns and the left side."""
    matrix = np.pad(block_diag(training.expansion.to_working.toarray(), 1), ((1, 0), (0, 0)))
    matrix[0, -1] = training.design.target.shift
    return matrix


class Shuffler:
    """A training set's rows as the objective has them, in a new seeded order for each epoch."""

    def __init__(self, scaled: Scaled, training: Training, settings: Experiment) -> None:
        self._problem, self._positions = training.problem, np.flatnonzero(training.fitted)
        self._batch_size = min(settings.batch_size if settings.solver == "minibatch" else 1, training.n)
        seed = self._problem.folds.validation.seed
        self._order = np.random.default_rng(seed).permutation if settings.descent.shuffle else np.arange
        row_map = scaled.row_map() if settings.descent.scales else _unscaled_row_map(training)
        self._map = np.zeros((self._problem.width, row_map.shape[1]))
        np.add.at(self._map, [0, *training.places, -1], row_map / np.sqrt(scaled.factor.weight / training.n))
        self._size = max(self._problem.block_rows // 4 // self._batch_size, 1) * self._batch_size
        self._whole = None
        if training.n * row_map.shape[1] <= _HELD_CELLS:
            self._whole = np.empty((training.n, row_map.shape[1]))
            for start in range(0, training.n, self._size):
                self._whole[start : start + self._size] = self._mapped(self._positions[start : start + self._size])

    def rows(self) -> Epochs:
        blocks = self._problem.map(self._mapped, self._positions) if self._whole is None else [self._whole]
        longest = max(float(row_squares(block[:, :-1]).max()) for block in blocks)
        return Epochs(self._epoch, len(self._positions), longest, self._batch_size)

    def _mapped(self, positions: Rows) -> Floats:
        return self._problem.weighted_block(positions) @ self._map

    def _epoch(self) -> Iterator[Floats]:
        if self._whole is not None:
            order = self._order(len(self._whole))
            for start in range(0, len(order), self._size):
                yield self._whole.take(order[start : start + self._size], axis=0)
            return
        # Too many to hold: short runs are shuffled across the file, and rows within a block, so that reads stay local.
        runs = self._order(-(-len(self._positions) // _STRIPE))
        order = (runs[:, None] * _STRIPE + np.arange(_STRIPE)).ravel()
        order = order[order < len(self._positions)]
        for start in range(0, len(order), self._size):
            block = self._mapped(self._positions[order[start : start + self._size]])
            yield block.take(self._order(len(block)), axis=0)
