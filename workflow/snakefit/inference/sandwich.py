"""Sandwich covariances: heteroscedasticity-robust, clustered and Newey-West, for least squares and M-estimators."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import DependentErrors
from snakefit.estimators.base import Estimator, Fit
from snakefit.fitting.training import Training
from snakefit.inference.covariance import Covariance, classical
from snakefit.inference.scores import Scores
from snakefit.linalg.absorb import is_nested
from snakefit.linalg.factors import lengths

# What rounding leaves in a direction without variance would pass for a small standard error.
_NO_VARIANCE = 1e-14
_MANY_COLUMNS = 200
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
        typical = lengths(equations.scores) / np.sqrt(fit.n) / (np.mean(equations.slopes) or np.nan)
        result.sigma = float(typical if equations.sigma is None else equations.sigma)
    if not result.sigma > 0 or (errors == "classical" and not (equations and equations.sigma is None)):
        return result
    found = scores.meat(errors)
    if not np.isfinite(found.matrix).all():
        return Covariance(np.nan, result.df)
    result.df, result.clusters = result.df if found.df is None else found.df, found.clusters
    matrix = found.matrix * (fit.n / fit.df if errors == "hc1" else 1)
    if found.clusters:
        matrix *= (fit.n - 1) / (fit.df + nested_coefficients(training, found.units))
    if scores.bread is not None:
        matrix = scores.bread @ matrix @ scores.bread
    result.spread = _two_way_root(training, fit, matrix, found.units) if len(found.clusters) == 2 else _root(matrix)
    confined = [scores.confined(units) for units in found.units] or [scores.confined(None)]
    result.blind = np.vstack([scores.flat, *confined]).T
    return result


def nested_coefficients(training: Training, clusters: list[Integers]) -> int:
    """The dummies and absorbed effects whose levels each lie in one cluster. fixest does not count them."""
    absorbed, nested = training.problem.absorbed, 0
    if absorbed:
        nested = absorbed.df + 1 - absorbed.absorber.parameters(clusters)
    for index, dummies in _nested_dummies(training, clusters):
        # One of them may stand for the intercept.
        nested += min(len(dummies), int(np.count_nonzero(training.level_counts(index))) - 1)
    return nested


def _nested_dummies(training: Training, clusters: list[Integers]) -> Iterator[tuple[int, list[int]]]:
    """Each category whose levels each lie in one cluster, with its columns that are not aliased."""
    problem, design = training.problem, training.design
    kept = [(column, design.monomials[column]) for column in training.factor.least_squares.kept.tolist()]
    for index, category in design.categories.items():
        dummies = [column for column, monomial in kept if len(monomial) == 1 and monomial[0][0] == index]
        if dummies and any(is_nested(problem.codes(category)[training.kept_rows], codes) for codes in clusters):
            yield index, dummies


def _root(matrix: Floats) -> Floats:
    """R, with RRᵀ the matrix. On many columns, pivoted Cholesky takes a tenth of the time of eigenvectors."""
    if len(matrix) < _MANY_COLUMNS:
        return _eigen_root(matrix)
    triangle, pivots, rank, _ = lapack.dpstrf(matrix, tol=_NO_VARIANCE * len(matrix) * matrix.diagonal().max())
    return np.triu(triangle[:rank]).T[np.argsort(pivots)]


def _eigen_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.where(values > _NO_VARIANCE * values.max(initial=0), values, 0))


def _two_way_root(training: Training, fit: Fit, matrix: Floats, clusters: list[Integers]) -> Floats:
    """A difference of covariances may not be one. As in fixest, negative eigenvalues in the user's units become 0.

    The clusters' own effects have no errors, and are left out so that mending them cannot change the slopes'.
    """
    effects = [column for _, dummies in _nested_dummies(training, clusters) for column in dummies]
    if training.problem.absorbed or (effects and training.design.intercept):
        effects.append(0)
    to_user = (training.expansion.to_user @ fit.root)[np.setdiff1d(training.factor.least_squares.kept, effects)]
    basis, triangle = np.linalg.qr(to_user.T)
    slopes = basis.T @ matrix @ basis
    values = np.linalg.eigvalsh(slopes)
    if values.min(initial=0) >= -_NO_VARIANCE * values.max(initial=0):
        return basis @ _root(slopes)
    return basis @ np.linalg.solve(triangle.T, _eigen_root(triangle.T @ slopes @ triangle))
