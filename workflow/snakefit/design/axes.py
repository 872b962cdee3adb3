"""A predictor as a row of nodes. A number lies between two knots, and a level is a node of its own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.data.evaluate import Reader, numbers
from snakefit.design.features import Category, Feature, Numeric

# Knots follow the quantiles, but partly the values too, so that a long tail gets some.
_EVEN_SHARE = 0.3
# A trend goes on for this share of the training range beyond each end, and then stops.
_REACH = 0.1
# An extreme value is absurd when the gap before it is this many times the range of all the values up to it.
_ABSURD_GAP = 2
# More rows than this at one end are a part of the data, however far out.
_ABSURD_ROWS, _ABSURD_SHARE = 5, 0.01
# A number whose values have this many rows each, such as a code, gets a knot at every one. A byte counts them.
_REPEATS, _MOST_VALUES = 4, 250
# To place a few dozen knots.
_ENOUGH_VALUES = 10_000


class Place(NamedTuple):
    """For each row, the node below it and how far it is towards the next."""

    lower: Integers
    fraction: Floats


class Axis(msgspec.Struct):
    """`shares` are the training rows' at each node. The last node stands for a missing number or a new level."""

    feature: Numeric | Category
    # Empty for a category. The first and the last lie beyond the training range.
    knots: Floats
    shares: Floats
    # A number beyond these counts as missing. They are finite on a side where training values were absurd.
    limits: tuple[float, float] = (-math.inf, math.inf)

    @property
    def size(self) -> int:
        return len(self.shares)

    def place(self, read: Reader) -> Place:
        if isinstance(self.feature, Category):
            return Place(codes := self.feature.codes(read) % self.size, np.broadcast_to(0.0, len(codes)))
        return _place(numbers(self.feature.expr, read), self.knots, self.limits)

    def outside(self, read: Reader) -> Mask:
        values = numbers(self.feature.expr, read)
        beyond = (values < self.knots[1]) | (values > self.knots[-2])
        return beyond if self.shares[-1] else beyond | np.isnan(values)


def _place(values: Floats, knots: Floats, limits: tuple[float, float]) -> Place:
    missing = np.flatnonzero(~((limits[0] <= values) & (values <= limits[1])))
    values = np.clip(values, knots[0], knots[-1])
    # Counting the few knots below each value is several times faster than a binary search.
    lower = np.zeros(len(values), np.uint8)
    for knot in knots[1:-1]:
        lower += (values >= knot).view(np.uint8)
    lower = lower.astype(np.intp)
    fraction = (values - knots.take(lower)) / np.diff(knots).take(lower)
    lower[missing], fraction[missing] = len(knots), 0
    return Place(lower, fraction)


def learn_axis(feature: Feature, read: Reader, most_knots: int) -> Axis:
    if isinstance(feature, Category):
        size = len(feature.levels) + 1
        counts = np.bincount(feature.codes(read) % size, minlength=size)
        return Axis(feature, np.empty(0), counts / counts.sum())
    values = numbers(feature.expr, read)
    distinct, counts = _thinned(*np.unique(values, return_counts=True))
    finite = distinct[known := np.isfinite(distinct)]
    low, high = plausible_range(finite, counts[known]) if len(finite) else (0.0, 0.0)
    # Halfway across the gaps.
    limits = (
        (low + finite[finite < low].max(initial=-np.inf)) / 2,
        (high + finite[finite > high].min(initial=np.inf)) / 2,
    )
    plausible = (low <= distinct) & (distinct <= high)
    knots = _knots(distinct[plausible], counts[plausible], most_knots) if len(finite) else np.arange(-1.0, 2)
    shares = tabulate([_place(distinct, knots, limits)], (len(knots) + 1,), counts / len(values))
    return Axis(Numeric(feature.expr), knots, shares, limits)


def _thinned(distinct: Floats, counts: Integers) -> tuple[Floats, Integers]:
    """Runs of neighbouring values as their middle one, if there are many. The extremes, and NaN, stay as they are."""
    step, ends = len(distinct) // _ENOUGH_VALUES, _ABSURD_ROWS + 2
    if step < 2:
        return distinct, counts
    starts = np.r_[:ends, ends : len(distinct) - ends : step, len(distinct) - ends : len(distinct)]
    return distinct[(starts + np.append(starts[1:], len(distinct))) // 2], np.add.reduceat(counts, starts)


def _knots(knots: Floats, counts: Integers, most: int) -> Floats:
    """From the distinct values."""
    low, high = knots[0], knots[-1]
    repeated = len(knots) <= min(_MOST_VALUES, counts.sum() / _REPEATS)
    if len(knots) > most and not repeated:
        ranks = np.cumsum(counts) - counts / 2
        blend = (1 - _EVEN_SHARE) * (ranks - ranks[0]) / np.ptp(ranks) + _EVEN_SHARE * (knots - low) / (high - low)
        knots = np.unique([low, *np.interp(np.linspace(0, 1, most)[1:-1], blend, knots), high])
    reach = _REACH * (high - low or abs(high) or 1)
    return np.concatenate([[low - reach], knots, [high + reach]])


def plausible_range(distinct: Floats, counts: Integers) -> tuple[float, float]:
    """The range of sorted distinct values without the few that lie far from all others, as 9999 among ages."""
    rare = np.clip(_ABSURD_SHARE * counts.sum(), 1, _ABSURD_ROWS)
    first = np.count_nonzero(np.cumsum(counts[:_ABSURD_ROWS]) <= rare)
    last = len(distinct) - 1 - np.count_nonzero(np.cumsum(counts[::-1][:_ABSURD_ROWS]) <= rare)
    if first >= last:
        return distinct[0], distinct[-1]
    low = -_last_plausible(-distinct[first::-1], -distinct[last])
    return low, _last_plausible(distinct[last:], distinct[first])


def _last_plausible(tail: Floats, other_end: float) -> float:
    absurd = np.diff(tail) > _ABSURD_GAP * (tail[:-1] - other_end)
    return tail[absurd.argmax()] if absurd.any() else tail[-1]


def interpolate(places: Sequence[Place], table: Floats) -> Floats:
    """A table whose last dimensions are the nodes of the places' axes, at each row."""
    first = table.ndim - len(places)
    cells = _cells(places, table.shape[first:])

    def along(table: Floats, axis: int) -> Floats:
        if axis == len(places):
            return table.reshape(*table.shape[:first], -1).take(cells, axis=-1)
        values = along(np.diff(table, axis=first + axis, append=0), axis + 1)
        values *= places[axis].fraction
        values += along(table, axis + 1)
        return values

    return along(table, 0)


def tabulate(places: Sequence[Place], shape: tuple[int, ...], values: Floats) -> Floats:
    """The transpose of `interpolate`: each row's value, shared among the nodes around it and summed."""
    cells = _cells(places, shape)

    def along(values: Floats, axis: int) -> Floats:
        if axis == len(places):
            return np.bincount(cells, values, math.prod(shape)).reshape(shape)
        passed_on = along(values * places[axis].fraction, axis + 1)
        return along(values, axis + 1) - passed_on + np.roll(passed_on, 1, axis)

    return along(values, 0)


def _cells(places: Sequence[Place], shape: tuple[int, ...]) -> Integers:
    return places[0].lower if len(places) == 1 else places[0].lower * shape[1] + places[1].lower
