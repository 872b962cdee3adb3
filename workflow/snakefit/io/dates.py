"""Dates and times as people write them, as days since 1970, in UTC where a zone is given."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snakefit.arrays import Floats, Mask
from snakefit.io.numbers import MICROSECONDS_PER_DAY

ORDERS = ("day_first", "month_first", "year_first")

_D, _M, _Y = r"(?<day>\d\d?)", r"(?<month>\d\d?)", r"(?<year>[1-9]\d{3})"
_SHORT, _ANY_YEAR = r"(?<year>\d\d)", r"(?<year>[1-9]\d{3}|\d\d)"
_NAME, _QUARTER, _NTH = r"(?<month>[a-z]{3,9})", r"(?<month>q[1-4])", r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_CLEAR = (
    rf"{_Y}[-/.]{_M}[-/.]{_D}",
    rf"{_D}\.{_M}\.{_Y}",
    rf"{_NTH}[-./ ]*{_NAME}[-.,/ ]*{_ANY_YEAR}",
    rf"{_NAME}[-./ ]+{_NTH}[-,/ ]+{_ANY_YEAR}",
    rf"{_Y}[-/ ]{_NAME}(?:[-/ ]{_D})?",
    rf"{_NAME}[-.,/ ]*{_Y}",
    rf"{_NAME}-{_SHORT}",
    rf"{_Y}[-/](?<month>\d\d)",
    rf"{_Y}m{_M}",
    rf"{_M}[-/]{_Y}",
    rf"{_Y}[- ]?{_QUARTER}",
    rf"{_QUARTER}[-/ ]?{_Y}",
)
# Parts between points need two digits each, since 1.2.10 is a version.
_POINTS = rf"(?<day>\d\d)\.(?<month>\d\d)\.{_SHORT}"
_ORDERED = {
    "day_first": (rf"{_D}/{_M}/{_ANY_YEAR}", rf"{_D}-{_M}-{_Y}", rf"(?<day>\d\d)-(?<month>\d\d)-{_SHORT}", _POINTS),
    "month_first": (rf"{_M}/{_D}/{_ANY_YEAR}", rf"{_M}-{_D}-{_Y}", rf"(?<month>\d\d)-(?<day>\d\d)-{_SHORT}"),
    "year_first": (rf"{_SHORT}[-/.](?<month>\d\d)[-/.](?<day>\d\d)",),
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:[t:]|,? +)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?)?"
)
_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {name[:size]: str(number) for number, name in enumerate(_NAMES, 1) for size in (3, 4, 9)}
_MONTHS |= {"q1": "1", "q2": "4", "q3": "7", "q4": "10"}
_PARTS = ("year", "month", "day", "hour", "minute", "second", "zone_hour", "zone_minute")
# Two-digit years that are as likely to be birthdays as due dates.
_OPEN_YEARS = range(40, 70)


@dataclass
class Dates:
    """The parts of each cell, NaN where it is no date. A year may still have two digits."""

    year: Floats
    month: Floats
    day: Floats
    time: Floats

    @property
    def open(self) -> Mask:
        """Which cells need to be told their century."""
        return np.isin(self.year, _OPEN_YEARS)

    def days(self, first_year: int | None) -> Floats:
        """Without a `first_year`, cells that are `open` are taken for 2040 to 2069."""
        first = first_year or 1900 + _OPEN_YEARS.stop
        year = np.where(self.year < 100, first + (self.year - first) % 100, self.year)
        months = np.nan_to_num(12 * (year - 1970) + self.month - 1).astype(int).astype("datetime64[M]")
        start, end = (month.astype("datetime64[D]").astype(float) for month in (months, months + 1))
        valid = (self.month >= 1) & (self.month <= 12) & (self.day >= 1) & (start + self.day <= end)
        return np.where(
            valid, ((start + self.day - 1) * MICROSECONDS_PER_DAY + self.time) / MICROSECONDS_PER_DAY, np.nan
        )

    def first_year(self, century: int) -> int:
        """The start of the hundred years that keep these dates closest together, with the open ones in `century`."""
        years = np.unique(self.year[self.year < 100]).astype(int)
        gaps = np.diff(years, append=years[0] + 100)
        start = years[gaps.argmax()] + (gaps.max() + 1) // 2
        anchor = int(self.year[self.open][0])
        return int(century + anchor - (anchor - start) % 100)


def parse_dates(cells: pl.Series, order: str | None) -> Dates:
    """`order` is one of ORDERS or a format. Dates that can be read in one way only are read whatever it is."""
    found = np.full((4, len(cells)), np.nan)
    if order and order not in ORDERS:
        found[:] = _formatted(cells, order)
    text = cells.str.to_lowercase()
    for shape in (*_CLEAR, *_ORDERED.get(order or "", ())):
        if not len(left := np.flatnonzero(np.isnan(found[0]))):
            break
        pattern = f"^{_WEEKDAY}{shape}{_TIME}$"
        if len(rows := left[text.gather(left).str.contains(pattern).fill_null(False).to_numpy()]):
            found[:, rows] = _parts(text.gather(rows).str.extract_groups(pattern).struct.unnest())
    return Dates(*found)


def iso_days(cells: pl.Series, first: str) -> pl.Series:
    """The quick way for the dates that programs write. Null where a cell is spelled unlike `first`."""
    time = f"{first[10]}%H:%M:%S%.f" if len(first) > 10 and first[10] in "T " else ""
    zone = "%#z" if time and (first[-1] == "Z" or "+" in first or "-" in first[10:]) else ""
    moments = cells.str.to_datetime(f"%Y-%m-%d{time}{zone}", strict=False, time_unit="us")
    # %Y would take the day of 03-04-24 for a year in antiquity.
    return (moments.dt.epoch("us") / MICROSECONDS_PER_DAY).set((moments.dt.year() < 1000).fill_null(False), None)


def _parts(groups: pl.DataFrame) -> list[Floats]:
    groups = groups.with_columns(pl.col("month").replace(_MONTHS))
    given = {name: groups.get_column(name, default=pl.Series([None] * len(groups))) for name in _PARTS}
    year, month, day, *clock = (cells.cast(pl.Float64, strict=False).to_numpy() for cells in given.values())
    hour, minute, second, zone_hour, zone_minute = np.nan_to_num(clock)
    half, sign = (groups[name].fill_null("").to_numpy() for name in ("half", "sign"))
    hour = np.select([half == "am", half == "pm"], [hour % 12, hour % 12 + 12], hour)
    ahead = np.where(sign == "-", -1, 1) * (60 * zone_hour + zone_minute)
    microseconds = np.round(1e6 * (60 * (60 * hour + minute - ahead) + second))
    return [np.where(np.isnan(month), np.nan, year), month, np.nan_to_num(day, nan=1), microseconds]


def _formatted(cells: pl.Series, pattern: str) -> list[Floats]:
    if not any(day in pattern for day in ("%d", "%e", "%j", "%F", "%D")):
        moments = (cells + " 1").str.to_datetime(f"{pattern} %d", strict=False, time_unit="us")
    else:
        moments = cells.str.to_datetime(pattern, strict=False, time_unit="us")
    # Without marks between its parts, nearly any number would fit a format, so its digits must come back the same.
    misfit = (cells.str.contains(r"^\d+$") & (moments.dt.strftime(pattern) != cells)) | (moments.dt.year() < 1000)
    parts = moments.set(misfit.fill_null(False), None).dt
    year = parts.year() % 100 if "%y" in pattern else parts.year()
    microseconds = parts.time().cast(pl.Int64) / 1000
    return [part.cast(pl.Float64).to_numpy() for part in (year, parts.month(), parts.day(), microseconds)]
