"""Sandwich covariances: heteroscedasticity-robust, clustered and Newey-West, for least squares and M-estimators."""

from functools import cached_property, reduce

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import DependentErrors
from snakefit.estimators.base import Estimator, Fit
from snakefit.fitting.training import Training
from snakefit.inference.covariance import Covariance, classical
from snakefit.inference.meat import meat
from snakefit.io.table import Rows
from snakefit.linalg.absorb import is_nested
from snakefit.linalg.influence import LEVERAGE_ONE, row_squares, whiten

# A unit with this share of a direction's leverage has all of it.
_ALL_OF_IT = 1 - 1e-9
# What rounding leaves in a direction without variance would pass for a small standard error.
_NO_VARIANCE = 1e-14
_POWERS = {"hc2": 0.5, "hc3": 1.0}


def robust(
    training: Training, fit: Fit, estimator: Estimator, errors: str | DependentErrors, power: float | None = None
) -> Covariance:
    """Residuals are divided by (1 − leverage) to the `power`, which by default is that of the kind of errors."""
    result = classical(fit)
    if not result.sigma > 0:
        return result
    scores = Scores(training, fit, estimator, _POWERS.get(str(errors), 0.0) if power is None else power)
    if equations := scores.equations:
        typical = np.sqrt(np.mean(equations.scores**2)) / (np.mean(equations.slopes) or np.nan)
        result.sigma = float(typical if equations.sigma is None else equations.sigma)
    if not result.sigma > 0 or (errors == "classical" and not (equations and equations.sigma is None)):
        return result
    found = meat(scores.rows, fit.root.shape[1], training.problem, errors, training.kept)
    if not np.isfinite(found.matrix).all():
        return Covariance(np.nan, result.df)
    result.df, result.clusters = result.df if found.df is None else found.df, found.clusters
    matrix = found.matrix * (fit.n / fit.df if errors == "hc1" else 1)
    if found.clusters:
        matrix *= (fit.n - 1) / (fit.df + nested_coefficients(training, found.units))
    if scores.bread is not None:
        matrix = scores.bread @ matrix @ scores.bread
    result.spread = _two_way_root(training, fit, matrix) if len(found.clusters) == 2 else _root(matrix)
    confined = [scores.confined(units) for units in found.units] or [scores.confined(None)]
    result.blind = np.vstack([scores.flat, *confined]).T
    return result


def nested_coefficients(training: Training, clusters: list[Integers]) -> int:
    """The dummies and absorbed effects whose levels each lie in one cluster. fixest does not count them."""
    problem, design, nested = training.problem, training.design, 0
    if problem.absorbed:
        nested = problem.absorbed.df + 1 - problem.absorbed.absorber.parameters(clusters)
    kept = [design.monomials[column] for column in training.factor.least_squares.kept]
    for index, category in design.categories.items():
        dummies = sum(len(monomial) == 1 and monomial[0][0] == index for monomial in kept)
        if dummies and any(is_nested(problem.codes(category)[training.kept_rows], codes) for codes in clusters):
            # One of them may stand for the intercept.
            nested += min(dummies, int(np.count_nonzero(training.level_counts(index))) - 1)
    return int(nested)


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.where(values > _NO_VARIANCE * values.max(initial=0), values, 0))


def _two_way_root(training: Training, fit: Fit, matrix: Floats) -> Floats:
    """A difference of covariances may not be one. As in fixest, negative eigenvalues in the user's units become 0."""
    first = 1 if training.problem.absorbed else 0
    slopes, values = matrix[first:, first:], np.linalg.eigvalsh(matrix[first:, first:])
    if values.min(initial=0) >= -_NO_VARIANCE * values.max(initial=0):
        return np.pad(_root(slopes), ((first, 0), (0, 0)))
    to_user = (training.expansion.to_user @ fit.root)[training.factor.least_squares.kept][first:, first:]
    return np.pad(np.linalg.solve(to_user, _root(to_user @ slopes @ to_user.T)), ((first, 0), (0, 0)))


class Scores:
    """Each fitted row's whitened columns times its residual, or an M-estimator's score. Leverages are noted."""

    def __init__(self, training: Training, fit: Fit, estimator: Estimator, power: float = 0.0) -> None:
        self.training, self.fit, self._power, problem = training, fit, power, training.problem
        self.equations, self._leverage = None, np.zeros(problem.n)
        if not estimator.least_squares:
            self.equations = estimator.equations(training, fit, problem.gather(self._residuals, training.kept))

    def _residuals(self, part: Rows) -> Floats:
        x, y = self.training.weighted_block(part)
        return y - x @ self.fit.theta

    def _by_position(self, values: Floats) -> Floats:
        spread = np.zeros(self.training.problem.n)
        spread[self.training.kept_rows] = values
        return spread

    @cached_property
    def _scores(self) -> Floats | None:
        return self._by_position(self.equations.scores) if self.equations else None

    def whitened(self, part: Rows) -> Floats:
        return whiten(self.training.weighted_block(part)[0], self.fit.root)

    def rows(self, part: Rows) -> Floats:
        x, y = self.training.weighted_block(part)
        whitened, absorbed = whiten(x, self.fit.root), self.training.problem.absorbed
        self._leverage[part] = leverage = row_squares(whitened)
        scores = y - x @ self.fit.theta if self._scores is None else self._scores[part]
        if self._power:
            leverage = leverage + absorbed.leverage[part] if absorbed else leverage
            scores = scores / np.where(leverage >= LEVERAGE_ONE, np.inf, 1 - leverage) ** self._power
        whitened *= scores[:, None]
        return whitened

    @cached_property
    def _curvature(self) -> tuple[Floats, Floats] | None:
        """The eigenvalues and vectors of Σ slope · zzᵀ, which for least squares is the identity."""
        if not self.equations:
            return None
        slopes = self._by_position(self.equations.slopes)
        blocks = self.training.problem.map(
            lambda part: ((z := self.whitened(part)).T * slopes[part]) @ z, self.training.kept
        )
        values, vectors = np.linalg.eigh(reduce(np.add, blocks))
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
        problem, kept = self.training.problem, self.training.kept
        if units is None:
            return self.whitened(np.flatnonzero(self._leverage >= LEVERAGE_ONE))
        heavy = np.bincount(units, self._leverage[self.training.kept_rows]) > _ALL_OF_IT
        members = np.flatnonzero(heavy[units]) if heavy.any() else np.zeros(0, int)
        members = members[np.argsort(units[members], kind="stable")]
        directions = [np.zeros((0, self.fit.root.shape[1]))]
        for own in np.split(members, np.flatnonzero(np.diff(units[members])) + 1) if len(members) else ():
            factor = problem.factor_of(self.whitened, own if kept is None else kept[own])
            shares, mixes = np.linalg.eigh(factor @ factor.T)
            directions.append(mixes[:, shares > _ALL_OF_IT].T @ factor)
        return np.vstack(directions)
