"""Double-double arithmetic: a number as the unrounded sum of two floats, good for about 31 digits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snakefit.arrays import Floats, Integers

_SPLITTER = 2.0**27 + 1


@dataclass(frozen=True)
class Double:
    high: Any
    low: Any = 0.0

    # Makes `array * double` come to __rmul__ instead of looping over the array.
    __array_ufunc__ = None

    @staticmethod
    def of(value: "Double | Floats | float") -> "Double":
        return value if isinstance(value, Double) else Double(np.asarray(value, float))

    def __add__(self, value: "Double | Floats | float") -> "Double":
        other = Double.of(value)
        high, low = _exact_sum(self.high, other.high)
        return Double(*_exact_sum(high, low + (self.low + other.low)))

    def __mul__(self, value: "Double | Floats | float") -> "Double":
        other = Double.of(value)
        high = self.high * other.high
        (a, a_rest), (b, b_rest) = _halves(self.high), _halves(other.high)
        error = ((a * b - high) + a * b_rest + a_rest * b) + a_rest * b_rest
        return Double(high, error + (self.high * other.low + self.low * other.high))

    __rmul__ = __mul__

    def totals(self, places: int | Integers, count: int) -> "Double":
        """A vector's sums by place, without those at -1. Its leading bits are cut to a grid, where they add exactly."""
        grid = 2.0 ** np.frexp(np.abs(self.high).max() * 2 * len(self.high))[1]
        leading = (self.high + grid) - grid
        parts = leading, (self.high - leading) + self.low
        if isinstance(places, int):
            return Double(*(np.bincount([places], [part.sum()], count) for part in parts))
        return Double(*(np.bincount(places + 1, part, count + 1)[1:] for part in parts))


def _exact_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    b_seen = total - a
    return total, (a - (total - b_seen)) + (b - b_seen)


def _halves(value: Floats) -> tuple[Floats, Floats]:
    scaled = _SPLITTER * value
    leading = scaled - (scaled - value)
    return leading, value - leading
