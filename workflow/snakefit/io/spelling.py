"""What a column of text means: numbers and dates as people write them, or categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from snakefit.arrays import Floats, Integers
from snakefit.config.dataset import Dataset
from snakefit.errors import shortened
from snakefit.io.table import Coded, Column, Values

INVISIBLE = "[\0\u200b\ufeff]"
DEFAULT_MISSING = ("na", "n/a", "#n/a", "nan", "null")
_MOST_STRAYS = 10_000
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"
_TIMES = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M %p", " %I:%M:%S %p")
_CLEAR_DATES = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%B %d, %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
)
_ORDERED_DATES = {
    "day_first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"),
    "month_first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"),
}
MICROSECONDS_PER_DAY = 86_400e6


def missing_cells(cells: pl.Series, name: str, dataset: Dataset) -> pl.Series:
    """Which of some trimmed cells spell a missing value."""
    spellings = missing_spellings(name, dataset)
    named = cells.str.to_lowercase().is_in(DEFAULT_MISSING) if spellings is None else cells.is_in(spellings)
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


@dataclass
class Spelled:
    """A column's distinct trimmed cells in sorted order, and each row's position among them (-1 for missing)."""

    name: str
    labels: pl.Series
    codes: Integers

    @classmethod
    def of(cls, cells: pl.Series, name: str, dataset: Dataset) -> "Spelled":
        cells = cells.str.replace_all(INVISIBLE, "").str.strip_chars().str.normalize("NFC")
        cells = cells.set(missing_cells(cells, name, dataset), None)
        codes = cells.rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
        # Any one row of each code gives its label, which saves a second sort.
        rows = np.zeros(codes.max() + 2, np.int64)
        rows[codes] = np.arange(len(codes))
        return cls(name, cells.gather(rows[:-1]), codes)

    def share(self, parsed: pl.Series) -> float:
        """The share of filled cells that were understood."""
        codes = self.codes[self.codes >= 0]
        return float(parsed.is_not_null().to_numpy()[codes].mean()) if len(codes) else 1.0

    def _mostly(self, parsed: pl.Series) -> bool:
        """Counting distinct cells too keeps a column numeric however often it says '-' or '<0.1'."""
        return self.share(parsed) >= 0.5 or 2 * parsed.count() > len(parsed)

    def settle(self, dataset: Dataset, file_mark: str | None, semicolons: bool) -> tuple[Column, Values]:
        """The column's type and values. `file_mark` is the decimal mark that the file's other columns show."""
        mark = dataset.read.decimal or self.decimal_mark or file_mark
        numbers = self._readings[mark or "."]
        truth = self.labels[:7].str.to_lowercase()
        if len(truth) == len(self.labels) and truth.is_in(["true", "false"]).all():
            numbers = (truth == "true").cast(pl.Float64)
        if self.name in dataset.categorical or self._are_long_identifiers(numbers):
            return Column("text"), self._levels(numbers, dataset)
        if not self._mostly(numbers):
            return self._dates(dataset) or (Column("text", fault=self._unit_fault()), self._levels(numbers, dataset))
        column, values = self._typed(Column("number", fault=self._mixed_units_fault(numbers)), numbers)
        if not mark and self.doubtful and (semicolons or self._may_group_thousands()):
            column.fault = (
                f"{self.doubtful} is ambiguous: its mark may separate thousands or decimals. Name the decimal mark "
                'with `read: {decimal: "."}` or `read: {decimal: ","}`.'
            )
        return column, blank_codes(values, self.name, dataset)

    def _may_group_thousands(self) -> bool:
        """1.234 is what it seems, unless 1.230 stands beside 987: no program pads only some of its decimals."""
        comma, padded, whole = (self.labels.str.contains(pattern).any() for pattern in (",", r"\.\d\d0$", r"^\d+$"))
        return comma or (padded and whole)

    def _unit_fault(self) -> str | None:
        units = self.labels.str.extract(r"^[-+]?\d[\d.,]*\s?([\p{L}°][\p{L}/²³]*)$")
        if units.count() < max(3, len(units) / 2) or units.drop_nulls().n_unique() > 2:
            return None
        return (
            f"{self._first(units.is_not_null())} is a number with a unit. Move the unit to the header, or list the "
            "column under `categorical`."
        )

    def _mixed_units_fault(self, numbers: pl.Series) -> str | None:
        signs, nonzero = self.labels.str.extract("([%$€£¥₹])"), (numbers != 0).fill_null(False)
        # 7 among dollars is dollars, but among percentages it could be 7% or 700%.
        signs = signs.fill_null("") if (signs == "%").any() else signs
        if len(used := signs.filter(nonzero).drop_nulls().unique(maintain_order=True)) < 2:
            return None
        one, other = (self._first(nonzero & (signs == sign)) for sign in used[:2])
        return (
            f"{one} and {other} are in different units. Write them all in one, or list the column under `categorical`."
        )

    @cached_property
    def _readings(self) -> dict[str, pl.Series]:
        return {mark: parse_numbers(self.labels, mark) for mark in ".,"}

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark under which more of the cells are numbers."""
        with_point, with_comma = (self.share(self._readings[mark]) for mark in ".,")
        if with_point == with_comma or not any(map(self._mostly, self._readings.values())):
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
        return numbers.n_unique() < len(numbers) and self._has_long_digits and self.labels.str.contains(r"^\d+$").all()

    @cached_property
    def _has_long_digits(self) -> bool:
        return self.labels.str.contains(r"^\d{16,}$").any()

    def _levels(self, numbers: pl.Series, dataset: Dataset) -> Coded:
        """Numbers sort by value and 2.0 is the level 2, unless that would merge codes such as 1.1 and 1.10."""
        if not numbers.has_nulls() and not self._has_long_digits:
            spellings = self.labels.str.to_lowercase().str.replace(r"[.,]0+$", "")
            if numbers.n_unique() == spellings.n_unique():
                return Coded.from_numbers(blank_codes(self._by_row(numbers), self.name, dataset))
        return Coded(self.codes, self.labels.to_list())

    def _by_row(self, parsed: pl.Series) -> Floats:
        return np.append(parsed.to_numpy(), np.nan)[self.codes]

    def _dates(self, dataset: Dataset) -> tuple[Column, Values] | None:
        if self.labels.str.contains(r"\d[-/. ]\w+[-/., ]+\d|\w,? \d{4}|^\d{4}-\d\d$").sum() * 2 < len(self.labels):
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
        return column, self._by_row(parsed)


def _parse_dates(cells: pl.Series, ordered_formats: tuple[str, ...]) -> pl.Series:
    """Days since 1970, in UTC where a zone is given."""
    text = (
        cells.str.replace(r"^\d{4}-\d\d$", "${0}-01")
        .str.replace(r"^[A-Za-z]+ \d{4}$", "1 ${0}")
        .str.replace("(Z| UTC)$", "+00:00")
        .str.replace(r"^(\d\.\d+|\d+\.\d)\.\d\d?$", "")  # 1.2.10 is a version.
    )
    formats = [day + time for day in (*_CLEAR_DATES, *ordered_formats) for time in _TIMES]
    formats[len(_TIMES) : len(_TIMES)] = [f"%Y-%m-%d{time}%#z" for time in _TIMES[1:5]]
    days = np.full(len(cells), np.nan)
    for pattern in formats:
        if not len(left := np.flatnonzero(np.isnan(days))):
            break
        moment = pl.lit(text.gather(left)).str.to_datetime(pattern, strict=False, time_unit="us")
        # %Y would read the day of 03-04-2024, or a two-digit year, as a year in antiquity.
        parsed = pl.when(moment.dt.year() >= 1000).then(moment.dt.epoch("us"))
        days[left] = pl.select(parsed).to_series().to_numpy() / MICROSECONDS_PER_DAY
    return pl.Series(days, nan_to_null=True)
