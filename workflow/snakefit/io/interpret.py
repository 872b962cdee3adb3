"""What a whole column of text means: numbers, dates or levels, by a rule that new rows can follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from msgspec.structs import replace

from snakefit.arrays import Floats, Mask
from snakefit.config.dataset import Read
from snakefit.io.dates import ORDERS, Dates, parse_dates
from snakefit.io.numbers import UNIT, blank_codes, parse_durations, parse_numbers, parse_truths
from snakefit.io.rules import Rule
from snakefit.io.spelled import Spelled, relabelled
from snakefit.io.table import Coded, Column, Values

Mark = Literal[".", ","]

_MOST_STRAYS = 10_000
_HINT_OF_DATES = r"^\W*\d|(?i)^(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|q[1-4]).*\d\d"
_ORDER_WORDS = {"day_first": "day", "month_first": "month", "year_first": "year"}


@dataclass
class Interpreter:
    """`rule` holds what was declared of the column. `typed` cells were spelled by us, not by a person."""

    cells: Spelled
    rule: Rule
    read: Read
    categorical: bool = False
    typed: bool = False

    def settle(self, file_mark: Mark | None = None, semicolons: bool = False) -> tuple[Column, Values]:
        """The column's type and values. `file_mark` is the decimal mark that the file's other columns show."""
        labels = self.cells.labels
        mark = "." if self.typed else self.read.decimal or self.decimal_mark or file_mark
        numbers = self._readings[mark or "."]
        if len(labels) < 7 and not (truths := parse_truths(labels)).has_nulls():
            numbers = truths.to_numpy()
        if mark and not self.typed:
            grouped = self.rule.grouped or labels.str.contains("," if mark == "." else ".", literal=True).any()
            self.rule = replace(self.rule, decimal=mark, grouped=grouped)
        if self.categorical or self._are_long_identifiers(numbers):
            return self._levels(numbers)
        if fits_format(labels, self.read.dates) or not self._mostly(numbers):
            return self._dates() or self._durations() or self._levels(numbers, self._unit_fault())
        units = labels.str.extract(UNIT).drop_nulls()
        self.rule = replace(self.rule, unit=units[0] if len(units) else None)
        column, values = self._typed("number", numbers, self._mixed_units_fault(numbers))
        if not mark and self.doubtful and (semicolons or self._may_group_thousands()):
            column.fault = (
                f"{self.doubtful} is ambiguous: its mark may separate thousands or decimals. Name the decimal mark "
                'with `read: {decimal: "."}` or `read: {decimal: ","}`.'
            )
        return column, blank_codes(values, self.rule)

    @cached_property
    def _readings(self) -> dict[str, Floats]:
        return {mark: parse_numbers(self.cells.labels, mark).to_numpy() for mark in ".,"}

    @cached_property
    def decimal_mark(self) -> Mark | None:
        """The mark under which more of the cells are numbers."""
        with_point, with_comma = (self._share(self._readings[mark]) for mark in ".,")
        if self.typed or with_point == with_comma or not any(map(self._mostly, self._readings.values())):
            return None
        return "." if with_point > with_comma else ","

    @cached_property
    def doubtful(self) -> str | None:
        """The first cell whose value depends on a decimal mark that this column does not show."""
        return None if self.decimal_mark else self.cells.first(_differ(*self._readings.values()))

    def _share(self, parsed: Floats) -> float:
        return self.cells.share(~np.isnan(parsed))

    def _mostly(self, parsed: Floats) -> bool:
        """Counting distinct cells too keeps a column numeric however often it says '-' or '<0.1'."""
        return self._share(parsed) >= 0.5 or np.isnan(parsed).mean() < 0.5

    def _any(self, pattern: str) -> bool:
        return self.cells.labels.str.contains(pattern).any()

    def _may_group_thousands(self) -> bool:
        """1.234 is what it seems, unless 1.230 stands beside 987: no program pads only some of its decimals."""
        return self._any(",") or (self._any(r"\.\d\d0$") and self._any(r"^\d+$"))

    def _unit_fault(self) -> str | None:
        units = self.cells.labels.str.extract(r"^[-+]?\d[\d.,]*\s?([\p{L}°][\p{L}/²³]*)$")
        if units.count() < max(3, len(units) / 2) or units.drop_nulls().n_unique() > 2:
            return None
        return (
            f"{self.cells.first(units.is_not_null().to_numpy())} is a number with a unit. Move the unit to the header, "
            "or list the column under `categorical`."
        )

    def _mixed_units_fault(self, numbers: Floats) -> str | None:
        signs, nonzero = self.cells.labels.str.extract(UNIT), np.nan_to_num(numbers) != 0
        # 7 among dollars is dollars, but among percentages it could be 7% or 700%.
        signs = signs.fill_null("") if (signs == "%").any() else signs
        if len(used := signs.filter(nonzero).drop_nulls().unique(maintain_order=True)) < 2:
            return None
        one, other = (self.cells.first(nonzero & signs.eq_missing(sign).to_numpy()) for sign in used[:2])
        return (
            f"{one} and {other} are in different units. Write them all in one, or list the column under `categorical`."
        )

    def _are_long_identifiers(self, numbers: Floats) -> bool:
        """Whether the cells are whole numbers too long for floating point to tell apart."""
        return self._any(r"^\d{16,}$") and not self._any(r"\D") and len(np.unique(numbers)) < len(numbers)

    def _levels(self, numbers: Floats, fault: str | None = None) -> tuple[Column, Values]:
        """Numbers sort by value and 2.0 is the level 2, unless that would merge codes such as 1.1 and 1.10."""
        numbered = not np.isnan(numbers).any() and not self._any(r"^\d{16,}$")
        if numbered:
            spellings = self.cells.labels.str.to_lowercase().str.replace(r"[.,]0+$", "")
            numbered = len(np.unique(numbers)) == spellings.n_unique()
        if numbered:
            by_value = Coded.from_numbers(blank_codes(numbers, self.rule))
            values = Coded(np.append(by_value.codes, np.int32(-1))[self.cells.codes], by_value.labels)
        else:
            values = self.cells.coded()
        column = Column("text", fault=fault, rule=replace(self.rule, numbered=numbered))
        return column, relabelled(values, self.rule.value_labels, self.rule)

    def _durations(self) -> tuple[Column, Values] | None:
        if not self._any(r"\d:\d\d:"):
            return None
        days = parse_durations(self.cells.labels).to_numpy()
        return self._typed("number", days) if self._share(days) >= 0.5 else None

    def _dates(self) -> tuple[Column, Values] | None:
        labels = self.cells.labels
        if not self.read.dates and labels.str.contains(_HINT_OF_DATES).sum() * 2 < len(labels):
            return None
        orders = [self.read.dates] if self.read.dates else ORDERS
        dates = {order: parse_dates(labels, order) for order in orders}
        days = {order: parts.days(None) for order, parts in dates.items()}
        order = max(orders, key=lambda each: self._share(days[each]))
        if self._share(days[order]) < 0.5:
            return None
        fault = self._order_fault(order, days) or self._century(dates[order])
        # Dates that read the same in any order say nothing about the order of new ones.
        if any(_differ(days[order], other).any() for other in days.values()):
            self.rule = replace(self.rule, dates=order)
        return self._typed("date", dates[order].days(self.rule.first_year), fault)

    def _order_fault(self, order: str, days: dict[str, Floats]) -> str | None:
        for other, rival in days.items():
            if self._share(rival) < self._share(days[order]) or not (differ := _differ(days[order], rival)).any():
                continue
            if other != "year_first" or self._may_start_with_years(days[order], rival):
                return (
                    f"{self.cells.first(differ)} may have the {_ORDER_WORDS[order]} or the {_ORDER_WORDS[other]} "
                    f"first. Say which with `read: {{dates: {order}}}` or `{other}`."
                )
        return None

    def _may_start_with_years(self, usual: Floats, rival: Floats) -> bool:
        """Nearly every 15/03/24 could start with its year. It matters where that reading looks the more natural."""
        closer = np.nanmax(rival) - np.nanmin(rival) < np.nanmax(usual) - np.nanmin(usual)
        steps_back = [np.count_nonzero(np.diff(self.cells.by_row(days)) < 0) for days in (rival, usual)]
        first_of_months = not self._any(r"[-/.](0[2-9]|[1-9]\d)$")
        return bool(closer or 2 * steps_back[0] < steps_back[1] or first_of_months)

    def _century(self, dates: Dates) -> str | None:
        """Settle the hundred years that two digits stand for, or return the fault."""
        if not dates.open.any():
            return None
        if not self.read.century:
            return (
                f"{self.cells.first(dates.open)} has a year that may lie in either century. Say which with "
                "`read: {century: 1900}` or `2000`."
            )
        self.rule = replace(self.rule, first_year=dates.first_year(self.read.century))
        return None

    def _typed(
        self, kind: Literal["number", "date"], parsed: Floats, fault: str | None = None
    ) -> tuple[Column, Floats]:
        strays = self.cells.strays(parsed, _MOST_STRAYS + 1)
        if len(strays) > _MOST_STRAYS:
            fault = (
                f"over {_MOST_STRAYS:,} cells are not {kind}s, such as {self.cells.first(np.isnan(parsed))}. List "
                "their spellings under `missing`, or the column under `categorical`."
            )
        return Column(kind, fault=fault, strays=strays, rule=self.rule), self.cells.by_row(parsed)


def fits_format(cells: pl.Series, dates: str | None) -> bool:
    """Whether `dates` is a format that all these cells follow, though they may look like numbers, as 20240331 does."""
    return bool(dates and dates not in ORDERS and len(cells) and not np.isnan(parse_dates(cells, dates).year).any())


def _differ(one: Floats, other: Floats) -> Mask:
    return (one != other) & ~(np.isnan(one) & np.isnan(other))
