"""F tests between least-squares variants where one lies within the other."""

from collections.abc import Iterator

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.estimators.ols import least_squares_fit
from snakefit.fitting.training import Training
from snakefit.inference import sandwich, schemas
from snakefit.io.table import Rows
from snakefit.linalg.factors import lengths
from snakefit.validation.variant import Variant

_MOST_TRIED = 10
# For columns of length one: less than these outside the larger model, or outside the other columns, is rounding.
_OUTSIDE, _DEPENDENT = 1e-7, 1e-10
# Most pairs of models that are not nested show it on a sample of a long table.
_SAMPLE_ROWS, _CLEARLY_OUTSIDE = 10_000, 1e-4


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
        own = small.training.factor
        inner = own.x[:, own.least_squares.kept]
    else:
        fitted = [v.problem.rows[v.training.fitted] for v in (small, large)]
        common = np.intersect1d(fitted[0], fitted[1], assume_unique=True)
        if not len(common):
            return None
        step = len(common) // _SAMPLE_ROWS
        if step > 1 and _coordinates(*_side_by_side(small, large, common[::step]), _CLEARLY_OUTSIDE) is None:
            return None
        training, inner = _side_by_side(small, large, common)
    if (coordinates := _coordinates(training, inner, _OUTSIDE)) is None:
        return None
    factor, found = training.factor, training.factor.least_squares
    directions, values, _ = np.linalg.svd(coordinates)
    extra = directions[:, np.count_nonzero(values > _DEPENDENT) :]
    uncertainty = sandwich.robust(training, least_squares_fit(training), large.estimator, large.settings.errors)
    test = uncertainty.f_test(uncertainty.wald(extra, found.effects), extra.shape[1])
    return schemas.Nested(small.label, factor.n, extra.shape[1], *test)


def _side_by_side(small: Variant, large: Variant, rows: Integers) -> tuple[Training, Floats]:
    """The large model on these table rows, and the small one's independent columns in the terms of its factor."""
    other, training = (v.training.on_rows(np.isin(v.problem.rows, rows)) for v in (small, large))
    problem = training.problem

    def both(part: Rows) -> Floats:
        positions = np.searchsorted(other.problem.rows, problem.rows[part])
        return np.hstack([problem.weighted_block(part), other.weighted_block(positions)[0]])

    matrix = problem.factor_of(both, training.kept)
    training.factor = training.as_factor(matrix[:, : problem.width], training.n)
    return training, matrix[:, problem.width :][:, other.factor.least_squares.kept]


def _coordinates(training: Training, columns: Floats, tolerance: float) -> Floats | None:
    """Of the columns at length one, along the training set's whitened ones. None if they leave their span."""
    units, whitened = columns / lengths(columns), training.factor.x @ training.factor.least_squares.root
    coordinates = whitened.T @ units
    return coordinates if np.abs(units - whitened @ coordinates).max(initial=0) <= tolerance else None
