"""What each row adds to a fit's estimating equations, from which sandwich covariances are built."""

from functools import cached_property, reduce

import numpy as np

from snakefit.arrays import Floats, Integers, sums_by
from snakefit.config.experiment import DependentErrors
from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.whitened import sparse_columns, weighted_target
from snakefit.fitting.training import Training
from snakefit.inference.meat import Meat, meat
from snakefit.io.table import Rows
from snakefit.linalg.influence import LEVERAGE_ONE, Leverages, row_squares, whiten

# A unit with this share of a direction's leverage has all of it.
_ALL_OF_IT, _NEARLY_ALL = 1 - 1e-9, 1 - 1e-6


class Scores:
    """Each fitted row's whitened columns times its residual, or an M-estimator's score. Leverages are noted."""

    def __init__(self, training: Training, fit: Fit, estimator: Estimator, power: float = 0.0) -> None:
        self.training, self.fit, self._power, problem = training, fit, power, training.problem
        self.equations, self._sparse = None, sparse_columns(training)
        # Of the fitted rows. It only tells where to look for directions that one row or unit has to itself.
        self._leverage = np.zeros(training.n, np.float32)
        self._leverages = Leverages(fit.root, fit.n)
        if not estimator.least_squares:
            self.equations = estimator.equations(training, fit, problem.gather(self._residuals, training.kept))

    def _residuals(self, part: Rows) -> Floats:
        if self._sparse is not None:
            return self._sparse_residuals[part]
        x, y = self.training.weighted_block(part)
        return y - x @ self.fit.theta

    @cached_property
    def _sparse_residuals(self) -> Floats:
        assert self._sparse is not None
        return self._by_position(weighted_target(self.training)) - self._sparse @ self.fit.theta

    def _by_position(self, values: Floats) -> Floats:
        if self.training.kept is None:
            return values
        spread = np.zeros(self.training.problem.n)
        spread[self.training.kept_rows] = values
        return spread

    def _among_fitted(self, part: Rows) -> Rows:
        kept = self.training.kept
        return part if kept is None or isinstance(part, slice) else np.searchsorted(kept, part.astype(kept.dtype))

    def whitened(self, part: Rows) -> Floats:
        if self._sparse is not None:
            return self._sparse[part] @ self.fit.root
        return whiten(self.training.weighted_block(part)[0], self.fit.root)

    def rows(self, part: Rows) -> Floats:
        x, y = self.training.weighted_block(part)
        whitened = whiten(x, self.fit.root)
        whitened *= self._corrected(part, row_squares(whitened), y - x @ self.fit.theta)[:, None]
        return whitened

    def _sparse_scores(self, part: Rows) -> Floats:
        assert self._sparse is not None
        return self._corrected(part, self._leverages(self._sparse[part]), self._residuals(part))

    def _corrected(self, part: Rows, leverage: Floats, residuals: Floats) -> Floats:
        """Each row's residual or score, enlarged by its leverage if the kind of errors asks for that."""
        own = self._among_fitted(part)
        self._leverage[own] = leverage
        scores = self.equations.scores[own] if self.equations else residuals
        if not self._power:
            return scores
        if absorbed := self.training.problem.absorbed:
            leverage = leverage + absorbed.leverage[part]
        return scores / np.where(leverage >= LEVERAGE_ONE, np.inf, 1 - leverage) ** self._power

    def meat(self, errors: str | DependentErrors) -> Meat:
        """The cross-products of all `rows`, or of their sums where they depend on each other."""
        problem, kept, held, root = self.training.problem, self.training.kept, self._sparse, self.fit.root
        if isinstance(errors, str):
            if held is None:
                return Meat(reduce(np.add, problem.map(lambda part: (rows := self.rows(part)).T @ rows, kept)))
            return Meat(self._weighted_products(problem.gather(self._sparse_scores, kept) ** 2))
        if held is None:
            return meat(self.rows, root.shape[1], problem, errors, kept)
        # Rows of dummies are added up first, and whitened afterwards.
        found = meat(lambda part: held[part] * self._sparse_scores(part)[:, None], len(root), problem, errors, kept)
        found.matrix = root.T @ found.matrix @ root
        return found

    def _weighted_products(self, weights: Floats) -> Floats:
        """Σ weight · zzᵀ over the fitted rows."""
        if (held := self._sparse) is not None:
            return self.fit.root.T @ (held.T @ (held * self._by_position(weights)[:, None]) @ self.fit.root)
        blocks = self.training.problem.map(
            lambda part: ((z := self.whitened(part)).T * weights[self._among_fitted(part)]) @ z, self.training.kept
        )
        return reduce(np.add, blocks)

    @cached_property
    def _curvature(self) -> tuple[Floats, Floats] | None:
        """The eigenvalues and vectors of Σ slope · zzᵀ, which for least squares is the identity."""
        if not self.equations:
            return None
        values, vectors = np.linalg.eigh(self._weighted_products(self.equations.slopes))
        return np.where(values > (1 - _ALL_OF_IT) * values.max(initial=0), values, np.inf), vectors

    @property
    def bread(self) -> Floats | None:
        """What takes a sum of scores to whitened coefficients. None stands for the identity."""
        if not self._curvature:
            return None
        values, vectors = self._curvature
        return vectors / values @ vectors.T

    @property
    def flat(self) -> Floats:
        """The directions in which the loss has no curvature."""
        if not self._curvature:
            return np.zeros((0, self.fit.root.shape[1]))
        values, vectors = self._curvature
        return vectors.T[np.isinf(values)]

    def confined(self, units: Integers | None) -> Floats:
        """The directions that lie within one row or unit, such as its own dummy. Residuals add to zero along them."""
        kept = self.training.kept
        if units is None:
            high = np.flatnonzero(self._leverage > _NEARLY_ALL)
            whitened = self.whitened(high if kept is None else kept[high])
            return whitened[row_squares(whitened) >= LEVERAGE_ONE]
        heavy = sums_by(units, self._leverage) > _NEARLY_ALL
        members = np.flatnonzero(heavy[units]) if heavy.any() else np.zeros(0, int)
        members = members[np.argsort(units[members], kind="stable")]
        directions = [np.zeros((0, self.fit.root.shape[1]))]
        for own in np.split(members, np.flatnonzero(np.diff(units[members])) + 1) if len(members) else ():
            factor = self._factor_of(own if kept is None else kept[own])
            shares, mixes = np.linalg.eigh(factor @ factor.T)
            directions.append(mixes[:, shares > _ALL_OF_IT].T @ factor)
        return np.vstack(directions)

    def _factor_of(self, positions: Integers) -> Floats:
        """Of some whitened rows. Those of one unit use few of the dummies."""
        problem, held = self.training.problem, self._sparse
        if held is None:
            return problem.factor_of(self.whitened, positions)
        used = np.unique(held[positions].indices)
        return problem.factor_of(lambda part: held[part][:, used].toarray(), positions) @ self.fit.root[used]
