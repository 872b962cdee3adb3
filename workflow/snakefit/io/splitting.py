"""Lines of text as rows of cells, split as a spreadsheet would split them."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from snakefit.errors import SnakefitError, shortened
from snakefit.io.cells import LayoutError

_LONGEST_CELL = 1 << 24
_WIDE = 1000
_WORD = re.compile(r'"(?:[^"]|"")*"|\S+')


@dataclass
class Block:
    """Whole lines of a file."""

    text: str
    first_line: int

    @cached_property
    def content(self) -> bytes:
        return self.text.encode()

    @property
    def lines(self) -> int:
        """Five times as fast as str.count."""
        return int(np.count_nonzero(np.frombuffer(self.content, np.uint8) == ord("\n")))


@dataclass
class Splitter:
    separator: str
    # The header's number of cells, and its line.
    width: int = 0
    header: str = ""

    def sample(self, block: Block, least: int) -> tuple[list[list[str]], list[int]]:
        """The rows, and for each the number of lines above it. Of very wide rows, the `least` number will do."""
        rows, ends = list[list[str]](), [0]
        for row, lines in self._rows(block):
            if len(rows) >= least and len(row) > _WIDE:
                break
            rows.append(row)
            ends.append(ends[-1] + len(lines))
        return rows, ends

    def frame(self, block: Block, numbers: Collection[str] = ()) -> pl.DataFrame:
        """At least `width` columns, called "0", "1" and so on. Those among `numbers` may come parsed."""
        self._refuse_cut_off(block)
        if not self._is_regular(block.content):
            return frame_of([row for row, _ in self._rows(block)], self.width)
        # Two spare columns catch rows with too many cells.
        schema: dict[str, Any] = {str(position): pl.String for position in range(self.width + 2)}
        read = partial(
            pl.read_csv,
            block.content,
            has_header=False,
            separator=self.separator,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        with suppress(pl.exceptions.ComputeError):
            return read(schema=schema | dict.fromkeys(numbers, pl.Float64))
        return read(schema=schema)

    def _is_regular(self, content: bytes) -> bool:
        """Whether each line is a row whose quotes only wrap whole cells, which Polars splits ten times as fast."""
        if self.separator == " " or b'"' not in content:
            return self.separator != " "
        mark = f"\\x{ord(self.separator):02x}"
        cell = f'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
        return pl.Series([content]).cast(pl.String).str.contains(f"^{cell}(?:[{mark}\n]{cell})*$").item()

    def _rows(self, block: Block) -> Iterator[tuple[list[str], list[str]]]:
        """Each row with its lines. A stray quote may not swallow the lines that follow it."""
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        separator, lines = self.separator, []

        def remembered() -> Iterator[str]:
            for line in io.StringIO(block.text):
                lines.append(line)
                yield line.rstrip("\n " if separator == " " else "\n") + "\n"

        reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                if len(lines) > 1 or (row and row[-1].endswith("\n")):
                    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
                    # Two ditto marks pair up as quotes, but leave every line with a full row's separators.
                    ditto = any(cell.startswith((separator, "\n")) for cell in row)
                    if ditto and all(line.count(separator) == len(row) - 1 for line in lines):
                        raise csv.Error
                if separator == " " and 0 < len(row) < self.width:
                    row = self._aligned(row, lines[0], block.first_line + reader.line_num - 1)
                yield row, lines.copy()
                lines.clear()
        except csv.Error:
            start = block.first_line + reader.line_num - len(lines)
            raise SnakefitError(f"line {start} opens a quote that is not closed. Close or remove it.") from None

    def _aligned(self, row: list[str], line: str, number: int) -> list[str]:
        """Between spaces a blank cell leaves no trace, so each cell goes to the name that it stands under."""
        names = [word.span() for word in _WORD.finditer(self.header)]
        under = [
            [column for column, (start, end) in enumerate(names) if word.start() < end and start < word.end()]
            for word in _WORD.finditer(line)
        ]
        columns = [candidates[0] for candidates in under if len(candidates) == 1]
        padded = "  " in self.header + line
        if not padded or len(set(columns)) != len(row):
            raise SnakefitError(
                f"line {number} has {len(row)} cells where the header has {self.width}, and its spaces do not show "
                "which are blank. Write NA in the blank cells."
            )
        cells = dict(zip(columns, row, strict=True))
        return [cells.get(column, "") for column in range(len(names) - self.width, len(names))]

    def _refuse_cut_off(self, block: Block) -> None:
        """An interrupted copy stops in the middle of a line, which then has fewer cells than those above."""
        if block.text.endswith("\n"):
            return
        *above, last = block.text.rsplit("\n", 4)[-4:]
        # An odd quote may end a cell of several lines; if not, the check of quotes finds it.
        if last.strip(f" {self.separator}") and last.count('"') % 2 == 0:
            lines = [line.strip(" ") for line in (*above, last) if line.strip()]
            *widths, width = (
                len(next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))) for line in lines
            )
            if width < min(widths, default=0):
                raise SnakefitError(
                    f"the file seems cut off: its last line, '{shortened(last)}', lacks cells and a line end. Copy the "
                    "file again or, if it is whole, end that line."
                )


def frame_of(rows: Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    columns = list(itertools.zip_longest(*rows, [None] * width))
    return pl.DataFrame([pl.Series(str(key), cells[:-1], pl.String) for key, cells in enumerate(columns)])


def filled_rows(frame: pl.DataFrame, width: int, rows_above: int = 0) -> pl.DataFrame:
    """The rows that are not empty. One with more than `width` cells is refused."""
    first = frame.to_series()
    if width == 1:
        # Programs write "" for the missing value of a lone column, to tell it from an empty line.
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    elif first.has_nulls() or (first.dtype == pl.String and (first.str.strip_chars() == "").any()):
        filled = pl.col(pl.String).str.strip_chars().fill_null("") != "", pl.col(pl.Float64).is_not_null()
        frame = frame.filter(pl.any_horizontal(*filled))
    if spare := [cells for cells in frame[:, width:] if cells.count()]:
        extra = pl.select(pl.concat_str(spare, separator=" ", ignore_nulls=True).str.strip_chars()).to_series()
        for row in (extra != "").arg_true()[:1]:
            raise LayoutError(
                f"row {rows_above + row + 1} has more cells than the header's {width}, such as "
                f"'{shortened(extra[row])}'.",
                "Quote cells that hold the separator, or set `separator`, `skip_rows` or `names` under `read`.",
            )
    return frame
