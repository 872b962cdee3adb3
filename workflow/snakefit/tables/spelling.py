"""What a column of text means: numbers and dates as people write them, or categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from snakefit.arrays import Floats, Integers
from snakefit.config.keys import Dataset
from snakefit.errors import shortened
from snakefit.tables.table import Coded, Column, Values

_DEFAULT_MISSING = ("na", "n/a", "#n/a", "nan", "null")
_MOST_STRAYS = 10_000
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"
_TIMES = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M %p", " %I:%M:%S %p")
_CLEAR_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y", "%d-%b-%y", "%d-%b-%Y")
_ORDERED_DATES = {
    "day_first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"),
    "month_first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"),
}
MICROSECONDS_PER_DAY = 86_400e6


def missing_cells(cells: pl.Series, name: str, dataset: Dataset) -> pl.Series:
    """Which of some trimmed cells spell a missing value."""
    spellings = missing_spellings(name, dataset)
    named = cells.str.to_lowercase().is_in(_DEFAULT_MISSING) if spellings is None else cells.is_in(spellings)
    return (named | (cells == "")).fill_null(True)


def missing_spellings(name: str, dataset: Dataset) -> tuple[str, ...] | None:
    return dataset.missing.get(name) if isinstance(dataset.missing, dict) else dataset.missing


def blank_codes(numbers: Floats, name: str, dataset: Dataset) -> Floats:
    """Replace numbers that stand for a missing value, such as -999."""
    if not (spellings := missing_spellings(name, dataset)):
        return numbers
    codes = pl.Series(spellings).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return np.where(np.isin(numbers, codes.to_numpy()), np.nan, numbers)


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a number with this decimal mark."""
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


@dataclass
class Spelled:
    """A column's distinct trimmed cells in sorted order, and each row's position among them (-1 for missing)."""

    name: str
    labels: pl.Series
    codes: Integers

    @classmethod
    def of(cls, cells: pl.Series, name: str, dataset: Dataset) -> "Spelled":
        cells = cells.str.strip_chars().str.normalize("NFC")
        cells = cells.set(missing_cells(cells, name, dataset), None)
        codes = cells.rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
        return cls(name, cells.drop_nulls().unique().sort(), codes)

    def share(self, parsed: pl.Series) -> float:
        """The share of filled cells that were understood."""
        codes = self.codes[self.codes >= 0]
        return float(parsed.is_not_null().to_numpy()[codes].mean()) if len(codes) else 1.0

    def settle(self, dataset: Dataset, file_mark: str | None, semicolons: bool) -> tuple[Column, Values]:
        """The column's type and values. `file_mark` is the decimal mark that the file's other columns show."""
        named_category = self.name in dataset.categorical
        truth = self.labels[:7].str.to_lowercase()
        if len(truth) and truth.is_in(["true", "false"]).all() and not named_category:
            return self._typed(Column("number"), (truth == "true").cast(pl.Float64))
        mark = dataset.read.decimal or self.decimal_mark or file_mark
        numbers = self._readings[mark or "."]
        if named_category or self._are_long_identifiers(numbers):
            return self._category(numbers)
        if self.share(numbers) < 0.5:
            return self._dates(dataset) or self._category(numbers)
        column, values = self._typed(Column("number"), numbers)
        # Outside semicolon files, 1.234 is what it seems.
        if not mark and (semicolons or self.labels.str.contains(",").any()) and self.doubtful:
            column.fault = (
                f"{self.doubtful} is ambiguous: its mark may separate thousands or decimals. Name the decimal mark "
                'with `read: {decimal: "."}` or `read: {decimal: ","}`.'
            )
        return column, blank_codes(values, self.name, dataset)

    @cached_property
    def _readings(self) -> dict[str, pl.Series]:
        return {mark: parse_numbers(self.labels, mark) for mark in ".,"}

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark under which more of the cells are numbers."""
        with_point, with_comma = (self.share(self._readings[mark]) for mark in ".,")
        if with_point == with_comma or max(with_point, with_comma) < 0.5:
            return None
        return "." if with_point > with_comma else ","

    @cached_property
    def doubtful(self) -> str | None:
        """The first cell whose value depends on a decimal mark that this column does not show."""
        return None if self.decimal_mark else self._first(self._readings["."].ne_missing(self._readings[","]))

    def _first(self, chosen: pl.Series) -> str | None:
        rows = np.flatnonzero(np.isin(self.codes, chosen.arg_true().to_numpy()))
        return f"'{self.labels[int(self.codes[rows[0]])]}' in row {rows[0] + 1}" if len(rows) else None

    def _are_long_identifiers(self, numbers: pl.Series) -> bool:
        """Whether the cells are whole numbers too long for floating point to tell apart."""
        return numbers.n_unique() < len(numbers) and bool(self.labels.str.contains(r"^\d{16,}$").all())

    def _category(self, numbers: pl.Series) -> tuple[Column, Values]:
        if numbers.null_count() == 0 and not self._are_long_identifiers(numbers):
            return Column("text"), Coded.from_numbers(self._typed(Column("number"), numbers)[1])
        return Column("text"), Coded(self.codes, self.labels.to_list())

    def _dates(self, dataset: Dataset) -> tuple[Column, Values] | None:
        if self.labels.str.contains(r"\d[-/. ]\w+[-/., ]+\d|\d, \d{4}|^\d{4}-\d\d$").sum() * 2 < len(self.labels):
            return None
        orders = [dataset.read.dates] if dataset.read.dates else list(_ORDERED_DATES)
        readings = [_parse_dates(self.labels, _ORDERED_DATES[order]) for order in orders]
        best, other = max(readings, key=self.share), min(readings[::-1], key=self.share)
        if self.share(best) < 0.5:
            return None
        column = Column("date")
        if self.share(best) == self.share(other) and (cell := self._first(best.ne_missing(other))):
            column.fault = (
                f"{cell} may have the day or the month first. Say which with `read: {{dates: day_first}}` or "
                "`month_first`."
            )
        return self._typed(column, best)

    def _typed(self, column: Column, parsed: pl.Series) -> tuple[Column, Floats]:
        failed = np.append(parsed.is_null().to_numpy(), False)
        rows = np.flatnonzero(failed[self.codes])
        column.strays = {row: shortened(self.labels[int(self.codes[row])]) for row in rows[:_MOST_STRAYS].tolist()}
        if len(rows) > _MOST_STRAYS:
            column.fault = (
                f"{len(rows):,} cells are not {column.kind}s, such as {self._first(parsed.is_null())}. List their "
                "spellings under `missing`, or the column under `categorical`."
            )
        return column, np.append(parsed.to_numpy(), np.nan)[self.codes]


def _parse_dates(cells: pl.Series, ordered_formats: tuple[str, ...]) -> pl.Series:
    """Days since 1970, in UTC where a zone is given."""
    text = pl.col("text").str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.replace("Z$", "+00:00")
    formats = [day + time for day in (*ordered_formats, *_CLEAR_DATES) for time in _TIMES]
    formats += [f"%Y-%m-%d{time}%#z" for time in _TIMES[1:3]]
    parsed = pl.Series(dtype=pl.Float64).extend_constant(None, len(cells))
    for pattern in formats:
        # %Y would read the day of 03-04-2024, or a two-digit year, as a year in antiquity.
        moment = text.str.to_datetime(pattern, strict=False, time_unit="us")
        days = pl.when(moment.dt.year() >= 1000).then(moment.dt.epoch("us") / MICROSECONDS_PER_DAY)
        parsed = parsed.fill_null(pl.DataFrame({"text": cells}).select(days).to_series())
        if not parsed.has_nulls():
            break
    return parsed
