"""A training set as the descent solvers want it: a scaled objective, and rows in a seeded order."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import Experiment
from snakefit.estimators.base import Fit
from snakefit.fitting.scaling import Scaled
from snakefit.fitting.training import Training
from snakefit.linalg.descent import Epochs, Objective, descend
from snakefit.linalg.influence import row_squares

_STRIPE = 256
_HELD_CELLS = 1 << 25


def descend_from_zero(fit: Fit, scaled: Scaled, optimum: Floats, training: Training, settings: Experiment) -> None:
    """Replace the exact `fit`'s coefficients with those that the descent reaches."""
    free = int(scaled.free_intercept)
    objective = descent_objective(scaled, fit.penalty or 0.0)
    rows = None
    if settings.solver in ("stochastic", "minibatch"):
        batch_size = settings.batch_size if settings.solver == "minibatch" else 1
        rows = Shuffler(scaled, training, np.flatnonzero(training.fitted), batch_size).rows()
    options = (settings.learning_rate, settings.epochs, settings.tolerance)
    fit.descent = descend(objective, np.pad(optimum, (free, 0)), settings.solver == "newton", rows, *options)
    if fit.descent.status == "diverged":
        fit.theta = fit.beta = np.full(len(fit.theta), np.nan)
        fit.rss = fit.optimality = np.nan
        return
    solution = fit.descent.theta[free:]
    fit.theta = scaled.working(solution[:, None])[:, 0]
    fit.theta[0] += free * fit.descent.theta[0] * scaled.y_scale
    if fit.penalty is None and len(scaled.factor.least_squares.aliased):
        # The same fitted values, with the aliased coefficients at zero in the user's basis too.
        fit.theta = fit.root @ (scaled.factor.least_squares.projection @ fit.theta)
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


class Shuffler:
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
