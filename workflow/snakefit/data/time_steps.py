"""A column of times as whole steps, so that rows on both sides of a gap are not neighbours."""

from typing import Literal, TypeAlias

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data import dates
from snakefit.errors import SnakefitError
from snakefit.io.distinct import distinct
from snakefit.io.table import Coded, Rows, Table

Clock: TypeAlias = Literal["plain", "days", "months", "working days", "yyyymm", "yyyyq", "yyyy.q", "yyyy.mm"]

# Numbers that spell a year and its period, such as 202412 or 2024.4: the year's place, the period's, and how many.
_PERIODS: dict[Clock, tuple[int, float, int]] = {
    "yyyymm": (100, 1, 12),
    "yyyyq": (10, 1, 4),
    "yyyy.q": (1, 0.1, 4),
    "yyyy.mm": (1, 0.01, 12),
}
_FIRST_YEAR, _LAST_YEAR = 1500, 2500
# Enough to undo the rounding of a decimal fraction to binary.
_DECIMALS = 6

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
        if self.clock in _PERIODS:
            years, periods = _years_and_periods(times, self.clock)
            return _PERIODS[self.clock][2] * years + periods
        match self.clock:
            case "days":
                return _as_days(times)
            case "months":
                return dates.months_since_1970(_as_days(times))
            case "working days":
                return dates.working_days_since_1970(_as_days(times))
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
    return "working days" if daily and dates.weekday(days).max() <= 5 else "days"


def _number_clock(times: Floats) -> Clock:
    for clock, (place, _, count) in _PERIODS.items():
        in_range = _FIRST_YEAR * place < times[0] and times[-1] < _LAST_YEAR * place
        if in_range and np.isin(_years_and_periods(times, clock)[1], np.arange(1, count + 1)).all():
            return clock
    days = _as_days(times)
    return _date_clock(days) if np.all(days != times) else "plain"


def _years_and_periods(times: Floats, clock: Clock) -> tuple[Floats, Floats]:
    year_place, period_place, _ = _PERIODS[clock]
    return times // year_place, np.round(times % year_place / period_place, _DECIMALS)


def _as_days(times: Floats) -> Floats:
    """Numbers such as 20241231 become the dates that they spell. No count of days since 1970 is that large."""
    year, month, day = times // 10_000, times // 100 % 100, times % 100
    is_date = (year >= _FIRST_YEAR) & (year < _LAST_YEAR) & np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))
    months = np.where(is_date, 12 * (year - 1970) + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    return np.where(is_date, months.astype("datetime64[D]").astype(np.int64) + day - 1, times)
