"""Values as levels: distinct numbers, intervals of a number, and combinations of other levels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.io.table import Coded, Values, number_label

# Whole numbers are counted rather than sorted when that takes at most this many counters for each of them.
_COUNTERS_PER_VALUE = 4
# Up to here, a whole number's label has no exponent.
_PLAIN_WHOLE = 1e15


def distinct(numbers: Floats) -> tuple[Floats, Integers]:
    """The distinct numbers in order, and each row's position among them, or -1 for NaN."""
    low, high = numbers.min(initial=np.inf), numbers.max(initial=-np.inf)
    if -_PLAIN_WHOLE < low <= high < min(low + _COUNTERS_PER_VALUE * len(numbers), _PLAIN_WHOLE):
        whole = numbers.astype(np.intp)
        if np.array_equal(whole, numbers):
            whole -= int(low)
            present = np.zeros(int(high - low) + 1, bool)
            present[whole] = True
            return np.flatnonzero(present) + low, (np.cumsum(present, dtype=np.int32) - 1).take(whole)
    values, positions = np.unique(numbers, return_inverse=True)
    return values[~np.isnan(values)], np.where(np.isnan(numbers), -1, positions)


def number_labels(numbers: Floats) -> list[str]:
    if np.all(np.abs(numbers) < _PLAIN_WHOLE) and not np.any(numbers % 1):
        return list(map(str, numbers.astype(np.int64).tolist()))
    return list(map(number_label, numbers.tolist()))


def coded(values: Values) -> Coded:
    if isinstance(values, Coded):
        return values
    numbers, codes = distinct(values)
    return Coded(codes, number_labels(numbers))


def compacted(values: Coded) -> Coded:
    """Without the labels that no row has."""
    present = np.zeros(len(values.labels) + 1, bool)
    present[values.codes] = True
    if present[:-1].all():
        return values
    kept = np.flatnonzero(present[:-1])
    positions = np.full(len(present), -1, np.int32)
    positions[kept] = np.arange(len(kept))
    return Coded(positions[values.codes], [values.labels[code] for code in kept.tolist()])


def on_common_labels(first: Coded, second: Coded) -> tuple[Coded, Coded]:
    labels = sorted({*first.labels, *second.labels})
    positions = {label: position for position, label in enumerate(labels)}

    def recoded(side: Coded) -> Coded:
        return Coded(np.array([*map(positions.get, side.labels), -1])[side.codes], labels)

    return recoded(first), recoded(second)


def combined(first: Coded, second: Coded) -> Coded:
    """One level, `a:b`, for each pair that occurs."""
    count = len(second.labels)
    pairs = np.where((first.codes < 0) | (second.codes < 0), np.nan, first.codes * float(count) + second.codes)
    numbers, codes = distinct(pairs)
    lefts, rights = (side.tolist() for side in np.divmod(numbers.astype(np.int64), max(count, 1)))
    return Coded(codes, [f"{first.labels[i]}:{second.labels[j]}" for i, j in zip(lefts, rights, strict=True)])


def intervals(x: Floats, breaks: Floats, right: bool, include_lowest: bool) -> Integers:
    """The interval that holds each number, or -1, as R's `cut`."""
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    if include_lowest:
        codes[x == breaks[0]], codes[x == breaks[-1]] = 0, len(breaks) - 2
    return np.where(codes < len(breaks) - 1, codes, -1)


def interval_labels(breaks: Sequence[float], right: bool, include_lowest: bool) -> list[str]:
    """With the fewest digits, from three, that tell the breaks apart."""
    spellings = ([f"{value + 0.0:.{digits}g}".replace("inf", "Inf") for value in breaks] for digits in range(3, 18))
    ends = next(texts for texts in spellings if len(set(texts)) == len(texts))
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if include_lowest and right:
        labels[0] = f"[{labels[0][1:]}"
    elif include_lowest:
        labels[-1] = f"{labels[-1][:-1]}]"
    return labels
