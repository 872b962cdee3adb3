"""An axis's limits and ticks, and where values fall between its ends."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from numpy.typing import ArrayLike

from snakefit.arrays import Floats
from snakefit.report import rounding
from snakefit.report.figures import lettering
from snakefit.report.figures.marks import Axis, extent

_MOST_TICKS = 7
_GAP = 8.0
# Rasterisers overflow on coordinates far outside the picture.
_FAR = 1e3
# Rounding can put a tick at an axis's very end this share of its length outside.
_EDGE = 1e-9
_SECONDS_PER_DAY = 86_400
_STEPS = {"s": (1, 5, 15), "m": (1, 5, 15, 60, 180, 360), "D": (1, 2, 7, 14), "M": (1, 3, 6)}
_CALENDAR_STEPS = [(unit, step) for unit, steps in _STEPS.items() for step in steps]
_CALENDAR_STEPS += [("Y", digit * 10**power) for power in range(4) for digit in (1, 2, 5)]


class Scale:
    def __init__(self, axis: Axis, values: Sequence[ArrayLike], downwards: bool = False) -> None:
        self.axis = axis
        if axis.names:
            self.low, self.high = (len(axis.names) - 0.4, -0.6) if downwards else (-0.6, len(axis.names) - 0.4)
        elif axis.limits:
            self.low, self.high = extent([self._stretched(axis.limits)], margin=0)
        else:
            self.low, self.high = extent([self._stretched(part) for part in values])

    def _stretched(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, float)
        if self.axis.kind != "log":
            return values
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0))

    def shares(self, values: ArrayLike) -> Floats:
        """0 at the axis's start and 1 at its end."""
        with np.errstate(over="ignore"):
            return np.clip((self._stretched(values) - self.low) / (self.high - self.low), -_FAR, _FAR)

    def ticks(self, length: float, across: bool) -> list[tuple[float, str]]:
        """Each tick's distance from the start, and its text: as many as fit in `length` points without touching."""
        for count in range(_MOST_TICKS, 0, -1):
            values, texts = self._candidates(count)
            places = (self.shares(values) * length).tolist()
            sizes = [lettering.width(text) if across else lettering.LEADING for text in texts]
            neighbours = itertools.pairwise(zip(places, sizes, strict=True))
            if all(abs(b - a) >= (first + second) / 2 + _GAP for (a, first), (b, second) in neighbours):
                return list(zip(places, texts, strict=True))
        return list(zip(places, texts, strict=True))[:1]

    def _candidates(self, count: int) -> tuple[Floats, list[str]]:
        if self.axis.kind == "log" and self.high - self.low >= 1:
            subs = (1, 2, 5) if 3 * (self.high - self.low) <= count else (1,)
            step = int(np.ceil((self.high - self.low) / count)) if len(subs) == 1 else 1
            decades = np.arange(np.floor(self.low / step) * step, self.high, step)
            values = self._inside(np.outer(10**decades, subs).ravel())
            return values, [rounding.number(value, 1) for value in values]
        if self.axis.kind == "date":
            return self._dates(count)
        ends = 10 ** np.array([self.low, self.high]) if self.axis.kind == "log" else (self.low, self.high)
        locator = ticker.MaxNLocator(count, steps=[1, 2, 5, 10], integer=self.axis.kind == "integer")
        values = self._inside(locator.tick_values(*ends))
        return values, rounding.ticks(values.tolist())

    def _dates(self, count: int) -> tuple[Floats, list[str]]:
        """Days since 1970, at the finest calendar step that gives no more than `count` of them."""
        ends = np.round(np.array([self.low, self.high]) * _SECONDS_PER_DAY).astype("datetime64[s]")
        spans = {unit: ends.astype(f"datetime64[{unit}]").astype(int) for unit, _ in _CALENDAR_STEPS}
        fitting = ((unit, step) for unit, step in _CALENDAR_STEPS if np.ptp(spans[unit]) <= count * step)
        unit, step = next(fitting, _CALENDAR_STEPS[-1])
        first, last = spans[unit]
        # Years are counted from 1970, but should be round from year 0.
        start = first - (first + (1970 if unit == "Y" else 0)) % step
        moments = np.arange(start, last + 1, step).astype(f"datetime64[{unit}]")
        days = moments.astype("datetime64[s]").astype(float) / _SECONDS_PER_DAY
        inside = np.isin(days, self._inside(days))
        return days[inside], [str(moment).replace("T", " ") for moment in moments[inside]]

    def _inside(self, values: ArrayLike) -> Floats:
        return np.asarray(values)[np.abs(self.shares(values) - 0.5) <= 0.5 + _EDGE]
