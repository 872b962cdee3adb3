"""Numbers as people write them, and as typed formats store them."""

import numpy as np
import polars as pl

from snakefit.arrays import Floats
from snakefit.io.rules import DEFAULT_MISSING, Rule

MICROSECONDS_PER_DAY = 86_400e6
UNIT = "([%$€£¥₹])"
# From here on, floating point cannot tell neighbouring whole numbers apart.
LONG_INTEGER = 2.0**53
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"


def missing_cells(cells: pl.Series, rule: Rule) -> pl.Series:
    """Which of some trimmed cells spell a missing value."""
    named = cells.str.to_lowercase().is_in(DEFAULT_MISSING) if rule.missing is None else cells.is_in(rule.missing)
    return (named | (cells == "")).fill_null(True)


def blank_codes(numbers: Floats, rule: Rule) -> Floats:
    """Replace numbers that stand for a missing value, such as -999."""
    if not rule.missing:
        return numbers
    codes = pl.Series(rule.missing).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return np.where(np.isin(numbers, codes.to_numpy()), np.nan, numbers)


def is_date(kind: pl.DataType) -> bool:
    return kind in (pl.Date, pl.Datetime)


def plain_numbers(key: str, kind: pl.DataType, decimal: str | None = None) -> pl.Expr:
    """Null where a cell is not simply a number. Dates and durations count days."""
    cells = pl.col(key)
    if is_date(kind):
        return cells.dt.epoch("us") / MICROSECONDS_PER_DAY
    if kind in (pl.Duration, pl.Time):
        return cells.cast(pl.Duration("us")).dt.total_microseconds() / MICROSECONDS_PER_DAY
    if kind in (pl.Float32, pl.Float16):
        # By way of its digits, 4.3 in single precision stays 4.3 instead of becoming 4.300000190734863.
        cells = cells.cast(pl.String)
    elif kind == pl.String and decimal == ",":
        cells = pl.when(~cells.str.contains(".", literal=True)).then(cells.str.replace(",", ".", literal=True))
    return cells.cast(pl.Float64, strict=False)


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a number with this decimal mark."""
    # A column of names or identifiers is spared the work below.
    hopeful = cells.str.contains(r"^\W*(?:[A-Z]{1,2}\$\W*)?\d|(?i)^[-+]?inf")
    if not hopeful.any():
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    mark, group = (r"\.", "[, '’]") if decimal == "." else (",", "[. '’]")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+{group}\d{{3}})"
    text = (
        cells.str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
        .str.replace(rf"^([-+]?){_CURRENCY} ?| ?{_CURRENCY}$", "${1}")
    )
    valid = text.str.contains(
        rf"^[-+]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+| ?%)?$|(?i)^[-+]?inf(inity)?$"
    )
    digits = text.str.replace_all(group, "").str.replace(",", ".", literal=True).str.replace("%", "e-2", literal=True)
    return digits.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None)


def parse_truths(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None, return_dtype=pl.Float64)


def parse_durations(cells: pl.Series) -> pl.Series:
    """Days, from a spreadsheet's 26:30:00 or pandas' 1 days 02:30:00."""
    pattern = r"^(?:(-?\d+) days? \+?)?(-?)(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"
    days, sign, *clock = cells.str.extract_groups(pattern).struct.unnest()
    hours, minutes, seconds = (part.cast(pl.Float64) for part in clock)
    time = (3600 * hours + 60 * minutes + seconds) / 86_400
    return days.cast(pl.Float64).fill_null(0) + time.zip_with((sign == "").fill_null(True), -time)
