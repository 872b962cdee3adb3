"""The matrices of a small study, for working its fit by hand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from snakefit.arrays import Floats
from snakefit.errors import SnakefitError
from snakefit.estimators.descent import unscaled_objective
from snakefit.results.registry import table
from snakefit.results.squares import Squares, scaled_problem
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results

_MOST_COLUMNS, _MOST_ROWS = 12, 50
# An entry below this share of the largest in its row and column is what rounding left of a zero.
_ROUNDING = 1e-13


class Entry(Struct):
    matrix: str
    row: str
    column: str
    value: float


@table("matrices", Entry, rule="fit")
def matrices(results: Results, variant: Variant) -> Iterator[Entry]:
    if "matrices" not in variant.settings.teach.show:
        return
    training, design, fit, estimator = variant.training, variant.design, variant.fit(), variant.estimator
    if not isinstance(estimator, Squares) or design.absorbed or len(design.names) > _MOST_COLUMNS:
        raise SnakefitError(
            f"`matrices` under `teach` needs a squared-error method, no `|` and at most {_MOST_COLUMNS} coefficients. "
            "Change that, or remove `matrices` from `show`."
        )
    names, positions = design.names, np.flatnonzero(training.fitted)[:_MOST_ROWS]
    rows = [str(row + 1) for row in variant.problem.rows[positions]]
    working, y = training.block(positions)
    x = working @ training.expansion.to_working
    yield from _entries("X", np.column_stack([x, y + design.target.shift]), rows, [*names, design.target.label])
    objective = unscaled_objective(scaled_problem(variant), training, fit.penalty or 0.0)
    weight = training.factor.weight
    moments = weight * objective.x.T @ objective.y
    yield from _entries("XtX", np.column_stack([weight * objective.x.T @ objective.x, moments]), names, [*names, "Xᵀy"])
    if objective.l1.any():
        return
    if objective.l2.any():
        yield from _entries("penalty", weight * np.diag(objective.l2), names, names)
    if objective.l2.any() or not len(training.factor.least_squares.aliased):
        inverse = objective.inverse_root @ objective.inverse_root.T / weight
        theta = objective.newton_step(np.zeros(len(names)), 1.0)
        yield from _entries("inverse", np.column_stack([inverse, theta]), names, [*names, "θ"])
    if variant.settings.solver == "pinv" and training.n <= _MOST_ROWS and not variant.settings.weights:
        yield from _entries("pseudo_inverse", np.linalg.pinv(x, _ROUNDING).T, rows, names)


def _entries(matrix: str, values: Floats, rows: Sequence[str], columns: Sequence[str]) -> Iterator[Entry]:
    sizes = np.abs(values)
    values = np.where(sizes < _ROUNDING * np.minimum.outer(sizes.max(axis=1), sizes.max(axis=0)), 0.0, values)
    for row, numbers in zip(rows, values.tolist(), strict=True):
        yield from (Entry(matrix, row, column, number) for column, number in zip(columns, numbers, strict=True))
