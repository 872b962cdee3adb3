"""The distinct numbers of a column, and their spelling as labels."""

import numpy as np

from snakefit.arrays import Floats, Integers

# Whole numbers are counted rather than sorted when that takes at most this many counters for each of them.
_COUNTERS_PER_VALUE = 4
# Up to here, a whole number's label has no exponent.
_PLAIN_WHOLE = 1e15


def distinct(numbers: Floats) -> tuple[Floats, Integers]:
    """The distinct numbers in order, and each row's position among them, or -1 for NaN."""
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (np.inf, -np.inf)
    if -_PLAIN_WHOLE < low <= high < min(low + _COUNTERS_PER_VALUE * len(numbers), _PLAIN_WHOLE):
        whole = numbers.astype(np.intp)
        if np.array_equal(whole, numbers):
            whole -= int(low)
            present = np.zeros(int(high - low) + 1, bool)
            present[whole] = True
            return np.flatnonzero(present) + low, (np.cumsum(present, dtype=np.int32) - 1).take(whole)
    values, positions = np.unique(numbers, return_inverse=True)
    return values[~np.isnan(values)], np.where(np.isnan(numbers), -1, positions)


def number_label(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def number_labels(numbers: Floats) -> list[str]:
    if np.all(np.abs(numbers) < _PLAIN_WHOLE) and not np.any(numbers % 1):
        return list(map(str, numbers.astype(np.int64).tolist()))
    return list(map(number_label, numbers.tolist()))
