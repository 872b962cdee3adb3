"""A column of numbers or dates as programs write them, which can be stored batch by batch."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from snakefit.arrays import Floats
from snakefit.io.dates import iso_days
from snakefit.io.interpret import Mark, fits_format
from snakefit.io.numbers import LONG_INTEGER, blank_codes, is_date, missing_cells, plain_numbers
from snakefit.io.rules import Rule
from snakefit.io.spelled import as_text

# The first cells nearly always tell what the others would.
GLANCE_ROWS = 100
_MAYBE_THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_DECIMAL_POINT = re.compile(r"-?\d+\.\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class PlainColumn:
    """What the batches so far have shown."""

    rule: Rule
    kind: Literal["number", "date"] | None = None
    # The mark first seen, and whether some cell shows that it does not separate thousands.
    mark: Mark | None = None
    proven: bool = False
    filled: bool = False
    # Whether any cell needed more than a parser of numbers.
    untidy: bool = False

    @property
    def parses_directly(self) -> bool:
        return self.proven and self.mark == "." and not self.untidy

    def agrees_with(self, decimal: Mark | None) -> bool:
        """Whether its numbers stand, given the decimal mark that the config names."""
        if self.mark is None:
            return True
        return self.mark == decimal if decimal else self.proven

    def parser(self, cells: pl.Series) -> pl.Expr:
        if cells.dtype == pl.String and not self.proven and self.kind != "date":
            self._note_mark(cells)
        return plain_numbers(cells.name, cells.dtype, self.mark)

    def values(self, cells: pl.Series, parsed: pl.Series) -> Floats | None:
        """None unless every cell is missing, a date, or a number that floating point can hold."""
        dates = is_date(cells.dtype)
        if self.rule.dates and not dates and fits_format(as_text(cells.drop_nulls()[:GLANCE_ROWS]), self.rule.dates):
            return None
        if parsed.null_count() > cells.null_count():
            self.untidy = True
            cells = cells.str.strip_chars()
            first = next(iter(cells[:GLANCE_ROWS].filter(~missing_cells(cells[:GLANCE_ROWS], self.rule))), "")
            dates = bool(_ISO_DATE.match(first))
            parsed = iso_days(cells, first) if dates else cells.to_frame().select(self.parser(cells)).to_series()
            if not missing_cells(cells.filter(parsed.is_null()), self.rule).all():
                return None
            if self.rule.missing:
                parsed = parsed.set(missing_cells(cells, self.rule), None)
        values = parsed.to_numpy()
        if not cells.dtype.is_float() and not self.proven and (np.abs(values) >= LONG_INTEGER).any():
            return None
        if self.filled and parsed.count() and dates != (self.kind == "date"):
            return None
        if not self.filled:
            self.kind, self.filled = "date" if dates else "number", not np.isnan(values).all()
        return values if dates else blank_codes(values, self.rule)

    def _note_mark(self, cells: pl.Series) -> None:
        # Among thousands of columns it pays to settle the usual case without a query.
        first = cells[0] or ""
        if self.mark is None and _DECIMAL_POINT.fullmatch(first) and not re.match(_MAYBE_THOUSANDS, first):
            self.mark, self.proven = ".", True
            return
        for part in (cells[:GLANCE_ROWS], cells):
            marked = part.filter(part.str.contains_any([".", ","]))
            # A lone point may spell a missing value, and a time may have fractions of a second.
            marked = marked.filter(marked.str.contains(r"^[^:]*\d[^:]*$"))
            if len(marked):
                self.mark = self.mark or ("," if "," in marked[0] else ".")
                if not marked.str.contains(_MAYBE_THOUSANDS).all():
                    self.proven = True
                    return
