"""Predictions and errors of the models of one training set, for any of the problem's rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.data.evaluate import numbers
from snakefit.data.folds import Subset
from snakefit.design import smearing
from snakefit.design.learnt import LearntBasis
from snakefit.estimators.base import Estimator, Fit, loss
from snakefit.fitting.scaling import whiten_all
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.linalg.influence import Leverages, row_squares
from snakefit.parallel import cached_property

_PIECE_CELLS = 1 << 18
# The residuals that a whole path of models is smeared with. It only serves to choose among them.
_PATH_RESIDUALS = 10_000
# An error below this share of the target's mean square is rounding.
_ROUNDING = 1e-28


@dataclass
class CommonRows:
    """The table rows on which models that use different rows or weights are compared."""

    rows: Mask
    weighted: bool


class Predictor:
    """`theta` is one model's vector, or has a column for each model of a path. Results take the same shape."""

    def __init__(
        self, training: Training, estimator: Estimator, theta: Floats, basis: LearntBasis | None = None
    ) -> None:
        self.training, self.estimator, self.theta, self.basis = training, estimator, theta, basis
        self.problem, self.target = training.problem, basis.target if basis else training.design.target
        self._models = 1 if theta.ndim == 1 else theta.shape[1]

    def linear(self, part: Rows) -> Floats:
        """The fit on the scale of the left side."""
        if self.basis:
            return self.basis.linear(self.problem.reader(part), self.problem.count(part))
        fitted = self.training.compact_block(part)[0] @ self.theta
        return np.add(fitted.T, self.problem.offset(part), out=fitted.T).T

    def residuals(self, part: Rows) -> Floats:
        if self.basis:
            return numbers(self.target.expr, self.problem.reader(part)) - self.linear(part)
        x, y = self.training.compact_block(part)
        return (y - (x @ self.theta).T).T

    @cached_property
    def smear(self) -> smearing.Smear | None:
        if not self.target.curves or not self.estimator.fits_mean:
            return None
        positions = self.training.kept
        if self._models > 1 and self.training.n > _PATH_RESIDUALS:
            positions = self.training.positions[:: -(-self.training.n // _PATH_RESIDUALS)]
        return smearing.smear_of(self.target, *self._to_smear(positions))

    def _to_smear(self, positions: Integers | None) -> tuple[Floats, Floats, float | None]:
        problem, rows = self.problem, slice(None) if positions is None else positions
        residuals = problem.gather(self.residuals, positions).reshape(-1, self._models)
        typical = np.full(self._models, np.median(numbers(self.target.expr, problem.reader(rows))))
        if not problem.weights_column:
            return residuals, typical, None
        return residuals * np.sqrt(problem.weights(rows))[:, None], typical, float(problem.weights(rows).mean())

    def predict(self, positions: Integers) -> Iterator[tuple[Rows, Floats]]:
        """Blocks of positions, with the predictions in the target's units."""
        smear = self.smear

        def block(part: Rows) -> tuple[Rows, Floats]:
            linear = self.linear(part)
            return part, smear.mean(self.target, linear, self.problem.weights(part)) if smear else self.target.undo(
                linear
            )

        # The values of a whole path of models should stay in the processor's cache.
        return self.problem.map(block, positions, max(_PIECE_CELLS // self._models, 1000))

    def errors(self, test: Subset, common: CommonRows | None = None, squared: bool = False) -> Floats:
        """Each model's mean loss, or mean squared error, in the target's units. NaN when there is nothing to score."""
        problem, quantile = self.problem, None if squared else self.estimator.quantile
        by_row = self.basis or self.target.steps or quantile or common or problem.sparse_rows is not None
        if not (by_row or self._has_unseen_level(test)):
            factor = self.training.as_factor(problem.merged(test), problem.size(test))
            return np.atleast_1d(factor.rss(self.theta)) / (factor.weight or np.nan)
        positions = problem.positions(test)
        if common:
            positions = positions[common.rows[problem.rows[positions]]]
        return self.errors_by_row(positions, quantile, weighted=not common or common.weighted)

    def errors_by_row(self, positions: Integers, quantile: float | None = None, weighted: bool = True) -> Floats:
        losses, total, size = np.zeros(self._models), 0.0, 0.0
        for part, predicted in self.predict(positions):
            observed = self.problem.observed(part)
            weights = self.problem.weights(part) if weighted else np.ones(len(observed))
            with np.errstate(over="ignore", invalid="ignore"):
                losses += loss(observed - predicted.T, quantile) @ np.ascontiguousarray(weights)
            total, size = total + weights.sum(), size + weights @ observed**2
        # An undefined prediction is as bad as can be, and an error at the level of rounding is none.
        losses[np.isnan(losses) & ~np.isnan(self.theta[0])] = np.inf
        losses[(losses < _ROUNDING * size) & (quantile is None)] = 0
        return losses / (total or np.nan)

    def _has_unseen_level(self, test: Subset) -> bool:
        categories = self.training.design.categories
        return any(
            self.problem.level_counts(categories[index], test)[~known].any()
            for index, known in self.training.known_levels.items()
        )


class FitPredictor(Predictor):
    """One fit, with the uncertainty of its predictions."""

    def __init__(self, training: Training, estimator: Estimator, fit: Fit) -> None:
        super().__init__(training, estimator, fit.theta, fit.basis)
        self.fit = fit

    @cached_property
    def _leverages(self) -> Leverages:
        return Leverages(self.fit.root, self.problem.n)

    def leverage(self, part: Rows) -> Floats:
        """Of fitted rows. For a shrunk fit it is the smoother's; NaN where absorbed effects make it too costly."""
        problem = self.problem
        if self.basis:
            return self.variance(part) * problem.weights(part)
        leverage = self._leverages(self.training.compact_block(part)[0]) * problem.weights(part)
        return leverage + problem.absorbed.leverage[part] if problem.absorbed else leverage

    def variance(self, part: Rows) -> Floats:
        """Of the fit at any rows, in units of the noise's variance."""
        training, fit = self.training, self.fit
        if self.basis:
            return self.basis.variance(self.problem.reader(part), self.problem.count(part), fit.root)
        if fit.unseen is None:
            return self._leverages(training.compact_block(part)[0])
        return row_squares(whiten_all(training.block(part)[0], fit.root, fit.unseen, training.expansion))

    @cached_property
    def capped(self) -> Integers:
        """The positions whose residuals smearing counts for less than they are."""
        if not self.smear:
            return np.zeros(0, int)
        over = smearing.capped(self.target, *self._to_smear(self.training.kept))
        return self.training.positions[over[:, 0]]
