"""F tests between least-squares variants where one lies within the other."""

from collections.abc import Iterator

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import least_squares_fit
from snakefit.inference import sandwich, schemas
from snakefit.io.table import Rows
from snakefit.validation.variant import Variant

_MOST_TRIED = 10


def nested_tests(variants: list[Variant]) -> Iterator[tuple[str, schemas.Nested]]:
    """Each variant against the largest smaller one that it contains, on the rows that both fit."""
    usable = [v for v in variants if v.settings.method == "ols" and v.fit().status == "converged"]
    for large in usable:
        smaller = [
            small
            for small in usable
            if small.fit().edf < large.fit().edf
            and (small.design.target.expr, small.settings.weights) == (large.design.target.expr, large.settings.weights)
            and (small.settings.outliers, small.settings.errors) == (large.settings.outliers, large.settings.errors)
            and set(small.design.variables) <= set(large.design.variables)
        ]
        ordered = sorted(smaller, key=lambda small: -small.fit().edf)[:_MOST_TRIED]
        if test := next(filter(None, (_test(small, large) for small in ordered)), None):
            yield large.label, test


def _test(small: Variant, large: Variant) -> schemas.Nested | None:
    training, problem = large.training, large.problem
    if small.problem is problem and training.kept is None and small.training.kept is None:
        positions, factor, inner = None, training.final, small.training.final.x
    else:
        fitted = [v.problem.rows[v.training.fitted(v.training.everything)] for v in (small, large)]
        positions = np.searchsorted(problem.rows, np.intersect1d(fitted[0], fitted[1], assume_unique=True))
        if not len(positions):
            return None

        def side_by_side(part: Rows) -> Floats:
            others = small.training.weighted_block(np.searchsorted(small.problem.rows, problem.rows[part]))[0]
            return np.hstack([problem.weighted_block(part), others])

        matrix = problem.factor_of(side_by_side, positions)
        factor, inner = training.as_factor(matrix[:, : problem.width], len(positions)), matrix[:, problem.width :]
    found = factor.least_squares
    lengths = np.linalg.norm(inner, axis=0)
    inner = inner[:, lengths > 0] / lengths[lengths > 0]
    whitened = factor.x @ found.root
    coordinates = whitened.T @ inner
    if np.abs(inner - whitened @ coordinates).max(initial=0) > 1e-7:
        return None
    directions, values, _ = np.linalg.svd(coordinates)
    extra = directions[:, np.count_nonzero(values > 1e-10) :]
    uncertainty = sandwich.robust(training, least_squares_fit(training, factor), large.settings.errors, positions)
    test = uncertainty.f_test(uncertainty.wald(extra, found.effects), extra.shape[1])
    return schemas.Nested(small.label, factor.n, extra.shape[1], *test)
