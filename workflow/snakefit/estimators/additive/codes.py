"""Numbers that are really labels, as a person's in a panel: rows with the same value share a residual."""

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader, numbers
from snakefit.data.expressions import Expr
from snakefit.design.axes import Axis
from snakefit.design.features import Category
from snakefit.io.distinct import distinct

# In sds of the test's statistic, which is far beyond chance among any number of columns.
_CLEARLY = 5
# The share of the residuals' variance that a code must explain to be worth its levels.
_LEAST_GAIN = 0.02
_MOST_CODES = 2
# A number with no repeat among this many rows is a measurement.
_GLANCE = 5000


def hidden_codes(axes: list[Axis], read: Reader, residuals: Floats) -> list[Expr]:
    """The numbers that need an effect for each value beside their curve. `residuals` are of even weight."""
    candidates = [found for axis in axes if (found := _repeated_values(axis, read))]
    codes: list[Expr] = []
    while candidates and len(codes) < _MOST_CODES:
        effects = [_shared_part(groups, residuals) for _, groups in candidates]
        gains = [np.sum(effect**2) for effect in effects]
        best = int(np.argmax(gains))
        if gains[best] <= _LEAST_GAIN * np.sum(residuals**2):
            break
        codes.append(candidates.pop(best)[0])
        residuals = residuals - effects[best]
    return codes


def _repeated_values(axis: Axis, read: Reader) -> tuple[Expr, Integers] | None:
    """A number and each row's group, if its values repeat and the curve has no knot for each."""
    if isinstance(axis.feature, Category):
        return None
    column = numbers(axis.feature.expr, read)
    glance = column[:_GLANCE]
    if len(np.unique(glance, equal_nan=False)) == len(glance):
        return None
    values, groups = distinct(np.where(np.isinf(column), np.nan, column))
    repeats = len(axis.knots) < len(values) <= np.count_nonzero(groups >= 0) / 2
    return (axis.feature.expr, groups + 1) if repeats else None


def _shared_part(groups: Integers, residuals: Floats) -> Floats:
    """Each row's shrunken group mean, or zeros unless residuals in a group clearly go together."""
    counts = np.maximum(np.bincount(groups), 1)
    sums, squares, fourths = (np.bincount(groups, residuals**power) for power in (1, 2, 4))
    # Of the residuals of two different rows. Each group counts by its rows, and not by their square.
    products = np.sum((sums**2 - squares) / counts)
    sd = np.sqrt(2 * np.sum(np.maximum(squares**2 - fourths, 0) / counts**2))
    if products <= _CLEARLY * sd:
        return np.zeros(len(groups))
    between = products / np.sum(counts - 1)
    within = max(np.mean(residuals**2) - between, 0)
    return (sums / (counts + within / between))[groups]
