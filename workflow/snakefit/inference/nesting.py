"""F tests between least-squares variants where one lies within the other."""

from collections.abc import Iterator

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.ols import least_squares_fit
from snakefit.inference import sandwich, schemas
from snakefit.io.table import Rows
from snakefit.linalg.factors import lengths
from snakefit.validation.variant import Variant

_MOST_TRIED = 10
# For columns of length one: less than these outside the larger model, or outside the other columns, is rounding.
_OUTSIDE, _DEPENDENT = 1e-7, 1e-10


def nested_tests(variants: list[Variant]) -> Iterator[tuple[str, schemas.Nested]]:
    """Each variant against the largest smaller one that it contains, on the rows that both fit."""
    usable = [v for v in variants if v.estimator.least_squares and v.fit().status == "converged"]
    for large in usable:
        smaller = [
            small
            for small in usable
            if small.fit().edf < large.fit().edf
            and (small.design.target.expr, small.settings.weights) == (large.design.target.expr, large.settings.weights)
            and (small.settings.outliers, small.settings.errors) == (large.settings.outliers, large.settings.errors)
            and [e.expr for e in small.design.absorbed] == [e.expr for e in large.design.absorbed]
            and set(small.design.variables) <= set(large.design.variables)
        ]
        ordered = sorted(smaller, key=lambda small: -small.fit().edf)[:_MOST_TRIED]
        if test := next(filter(None, (_test(small, large) for small in ordered)), None):
            yield large.label, test


def _test(small: Variant, large: Variant) -> schemas.Nested | None:
    training = large.training
    if small.problem is large.problem and training.kept is None and small.training.kept is None:
        factor, own = training.factor, small.training.factor
        inner = own.x[:, own.least_squares.kept]
    else:
        fitted = [v.problem.rows[v.training.fitted] for v in (small, large)]
        common = np.intersect1d(fitted[0], fitted[1], assume_unique=True)
        if not len(common):
            return None
        other, training = (v.training.on_rows(np.isin(v.problem.rows, common)) for v in (small, large))
        problem = training.problem

        def side_by_side(part: Rows) -> Floats:
            positions = np.searchsorted(other.problem.rows, problem.rows[part])
            return np.hstack([problem.weighted_block(part), other.weighted_block(positions)[0]])

        matrix = problem.factor_of(side_by_side, training.kept)
        training.factor = factor = training.as_factor(matrix[:, : problem.width], training.n)
        inner = matrix[:, problem.width :][:, other.factor.least_squares.kept]
    found = factor.least_squares
    inner = inner / lengths(inner)
    whitened = factor.x @ found.root
    coordinates = whitened.T @ inner
    if np.abs(inner - whitened @ coordinates).max(initial=0) > _OUTSIDE:
        return None
    directions, values, _ = np.linalg.svd(coordinates)
    extra = directions[:, np.count_nonzero(values > _DEPENDENT) :]
    uncertainty = sandwich.robust(training, least_squares_fit(training), large.estimator, large.settings.errors)
    test = uncertainty.f_test(uncertainty.wald(extra, found.effects), extra.shape[1])
    return schemas.Nested(small.label, factor.n, extra.shape[1], *test)
