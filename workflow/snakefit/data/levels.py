"""Values as levels: distinct numbers, intervals of a number, and combinations of other levels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.io.distinct import distinct
from snakefit.io.table import Coded, Values


def coded(values: Values) -> Coded:
    return values if isinstance(values, Coded) else Coded.from_numbers(values)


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
