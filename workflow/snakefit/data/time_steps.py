"""A column of times as whole steps, so that rows on both sides of a gap are not neighbours."""

from typing import Literal, TypeAlias

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data import dates
from snakefit.data.levels import distinct
from snakefit.errors import SnakefitError
from snakefit.io.table import Coded, Rows, Table

Clock: TypeAlias = Literal["plain", "months", "working days", "yyyymm"]

# The usual spacing is this quantile of the gaps: low enough to pass over holes, high enough to ignore a few odd times.
_USUAL_QUANTILE = 0.25
# Times typed as rounded fractions, such as 2020.083, miss their step by less than this share of it.
_ROUNDING = 0.02


class Spacing(msgspec.Struct, frozen=True):
    """How time is read, and the size of one step on that clock."""

    clock: Clock
    size: float

    @classmethod
    def of(cls, times: Floats, are_dates: bool) -> "Spacing":
        times = distinct(times)[0]
        if len(times) < 2:
            return cls("plain", 1.0)
        clock = _date_clock(times) if are_dates else _number_clock(times)
        gaps = np.diff(cls(clock, 1.0).readings(times))
        usual = np.quantile(gaps, _USUAL_QUANTILE, method="lower")
        return cls(clock, float(gaps[np.round(gaps / usual) == 1].mean()))

    def readings(self, times: Floats) -> Floats:
        match self.clock:
            case "months":
                return dates.months_since_1970(times)
            case "working days":
                return dates.working_days_since_1970(times)
            case "yyyymm":
                return 12 * (times // 100) + times % 100
        return times

    def gaps(self, ordered: Floats) -> Integers:
        """The whole steps from each time to the next."""
        return np.round(np.minimum(np.diff(self.readings(ordered)) / self.size, 2**31)).astype(np.int64)

    def steps(self, times: Floats) -> Integers:
        """From 0 for the earliest. Different times never share a step."""
        ordered, positions = distinct(times)
        return np.append(0, np.cumsum(np.maximum(self.gaps(ordered), 1)))[positions]

    def since(self, starts: Floats, times: Floats) -> Floats:
        """Whole steps after the start: 0 for the first time at or after it, and -1 for the last one before."""
        return np.floor((self.readings(times) - self.readings(starts)) / self.size + _ROUNDING)


def time_steps(table: Table, column: str, rows: Rows) -> Integers:
    """The step of each of these rows, all of which have a time."""
    times = read_times(table, column, rows)
    return Spacing.of(times, table.layout.columns[column].kind == "date").steps(times)


def read_times(table: Table, column: str, rows: Rows) -> Floats:
    if isinstance(times := table.read(column, rows), Coded):
        raise SnakefitError(
            f"{table.layout.source}, column '{column}': `time` needs numbers or dates such as 2024-12-31, not text."
        )
    return times


def _date_clock(days: Floats) -> Clock:
    gaps = np.diff(days)
    if np.any(gaps % gaps.min()) and np.diff(dates.months_since_1970(days)).all():
        return "months"
    daily = np.diff(np.floor(days)).all() and np.quantile(gaps, _USUAL_QUANTILE, method="lower") < 2
    return "working days" if daily and dates.weekday(days).max() <= 5 else "plain"


def _number_clock(times: Floats) -> Clock:
    in_range = 1500_00 < times[0] < times[-1] < 2500_00
    return "yyyymm" if in_range and np.isin(times % 100, np.arange(1, 13)).all() else "plain"
