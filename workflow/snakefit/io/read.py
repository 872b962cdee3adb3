"""Read a file into a stored table, in batches, whatever its size."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

from snakefit.arrays import Floats
from snakefit.config.dataset import Dataset
from snakefit.errors import SnakefitError, within
from snakefit.io.cells import Cells
from snakefit.io.dates import iso_days
from snakefit.io.formats import open_cells
from snakefit.io.interpret import Interpreter, Mark, fits_format
from snakefit.io.numbers import LONG_INTEGER, blank_codes, is_date, missing_cells, plain_numbers
from snakefit.io.rules import Rule
from snakefit.io.spelled import Spelled, Spellings, as_text
from snakefit.io.table import Column, ColumnFiles, Layout, StoredTable, Used
from snakefit.io.totals import labelled_rows, summary_rows

# Up to these sizes every column is read, whether it is used or not, so that the audit shows them all.
_SMALL_BYTES = 10_000_000
_SMALL_COLUMNS = 1000
# Of a larger file's unused columns, the first few are searched for labels such as Total, and for a decimal mark.
_LABEL_COLUMNS = 3
_GLANCE_COLUMNS = 100
_GLANCE_ROWS = 100
_MAYBE_THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def read_table(dataset: Dataset, folder: Path, used: Used | None = None) -> StoredTable:
    """Fill `folder`, which must not exist yet, with the typed columns of the dataset's file."""
    path = Path(dataset.path)
    with within(dataset.path):
        cells = open_cells(path, dataset.read)
        names = column_names(cells)
        small = path.stat().st_size <= _SMALL_BYTES and len(names) <= _SMALL_COLUMNS
        wanted = set(names.values() if small or not used else used([names[k] for k in names if cells.names[k]]))
        # Whether a column without a name is one at all shows only in its cells.
        keys = [key for key, name in names.items() if name in wanted or not cells.names[key]]
        reader = _Reader(cells, dataset, ColumnFiles(folder), keys)
        layout = reader.read()
    table = StoredTable(folder, layout)
    layout.suspect_rows = summary_rows(table, dataset, reader.labelled) if dataset.read.totals else {}
    table.save_layout()
    return table


def column_names(cells: Cells) -> dict[str, str]:
    return {key: name or f"column {int(key) + 1}" for key, name in cells.names.items()}


class _Reader:
    """Plain numbers and dates are stored batch by batch. Other columns are stored as codes, and interpreted whole."""

    def __init__(self, cells: Cells, dataset: Dataset, files: ColumnFiles, keys: list[str]) -> None:
        self._cells, self._dataset, self._files, self._keys = cells, dataset, files, keys
        self._names = column_names(cells)
        self._rules = {key: Rule.declared(self._names[key], dataset) for key in keys}
        for key in set(keys) & set(cells.value_labels):
            self._rules[key] = replace(self._rules[key], value_labels=cells.value_labels[key])
        self._categories = {key for key in keys if key in cells.categories or self._names[key] in dataset.categorical}
        self._plain = dict.fromkeys(key for key in keys if key not in self._categories)
        self._spellings = {key: Spellings() for key in self._categories}
        self._columns: dict[str, Column] = {}
        self._filled: set[str] = set()
        # The mark first seen in each plain column, and the columns in which it cannot be a thousands separator.
        self._marks: dict[str, Mark] = {}
        self._proven: set[str] = set()
        self._glance = pl.DataFrame()
        self._n_rows = 0
        # For unused columns, the rows labelled like totals.
        self.labelled: dict[str, dict[int, str]] = {}

    def read(self) -> Layout:
        # Where every cell has to be split anyway, the first columns come along.
        free = list(self._names)[: _GLANCE_COLUMNS if "data starts on line" in self._cells.facts else 1]
        for batch, _ in self._cells.batches(list(dict.fromkeys([*free, *self._keys]))):
            self._store_batch(batch)
        if not self._n_rows:
            raise SnakefitError("there are no rows below the header. Check the file, or `read: {skip_rows: ...}`.")
        decimal = self._dataset.read.decimal
        for key, mark in self._marks.items():
            if mark != decimal if decimal else key not in self._proven:
                self._plain.pop(key, None)
        self._spell_again([key for key in self._keys if key not in self._plain and key not in self._spellings])
        decimal = self._interpret(decimal)
        facts = self._cells.facts | ({"decimal mark": decimal} if decimal else {})
        for key in self._plain:
            self._columns[key].rule = replace(self._rules[key], decimal=self._marks.get(key) or decimal or ".")
        # pandas and R save their row labels as a first column with no name.
        if "0" in self._filled and not self._cells.names["0"]:
            self._filled.remove("0")
            facts["ignored"] = "the first column, which has no name"
        return Layout(self._dataset.path, self._n_rows, self._named_columns(), facts, read=self._cells.options)

    def _store_batch(self, batch: pl.DataFrame) -> None:
        kinds = batch.schema
        if not self._n_rows:
            self._glance = batch.head(_GLANCE_ROWS)
        for key in self._plain:
            if key not in self._proven and kinds[key] == pl.String:
                self._note_mark(key, batch[key])
        parsed = batch.select(plain_numbers(key, kinds[key], self._marks.get(key)) for key in self._plain)
        for key in list(self._plain):
            if (values := self._plain_values(key, batch[key], parsed[key])) is not None:
                self._files.append(key, values)
                if key not in self._filled and not np.isnan(values).all():
                    self._filled.add(key)
                continue
            del self._plain[key]
            if not self._n_rows:
                self._spellings[key] = Spellings()
        for key, spellings in self._spellings.items():
            self._files.append(key, spellings.codes(batch[key]))
        for key in map(str, range(_LABEL_COLUMNS)):
            if key not in self._rules and kinds.get(key) == pl.String:
                self.labelled.setdefault(self._names[key], {}).update(labelled_rows(batch[key], self._n_rows))
        self._n_rows += len(batch)

    def _note_mark(self, key: str, cells: pl.Series) -> None:
        # The first cells nearly always tell.
        for part in (cells[:_GLANCE_ROWS], cells):
            marked = part.filter(part.str.contains_any([".", ","]))
            if (
                len(marked)
                and not _ISO_DATE.match(marked[0])
                and len(marked := marked.filter(marked.str.contains(r"\d")))
            ):
                self._marks.setdefault(key, "," if "," in marked[0] else ".")
                if not marked.str.contains(_MAYBE_THOUSANDS).all():
                    self._proven.add(key)
                    return

    def _plain_values(self, key: str, cells: pl.Series, parsed: pl.Series) -> Floats | None:
        """None unless every cell is missing, a date as programs write it, or a number that floating point can hold."""
        rule, dates = self._rules[key], is_date(cells.dtype)
        if rule.dates and not dates and fits_format(as_text(cells.drop_nulls()[:_GLANCE_ROWS]), rule.dates):
            return None
        if parsed.null_count() > cells.null_count():
            cells = cells.str.strip_chars()
            first = next(iter(cells[:_GLANCE_ROWS].filter(~missing_cells(cells[:_GLANCE_ROWS], rule))), "")
            if dates := bool(_ISO_DATE.match(first)):
                parsed = iso_days(cells, first)
            else:
                parsed = cells.to_frame().select(plain_numbers(key, cells.dtype, self._marks.get(key))).to_series()
            if not missing_cells(cells.filter(parsed.is_null()), rule).all():
                return None
            if rule.missing:
                parsed = parsed.set(missing_cells(cells, rule), None)
        values = parsed.to_numpy()
        if not cells.dtype.is_float() and key not in self._proven and (np.abs(values) >= LONG_INTEGER).any():
            return None
        kind = self._columns.setdefault(key, Column("date" if dates else "number")).kind
        if (kind == "date") != dates and parsed.count():
            return None
        return values if dates else blank_codes(values, rule)

    def _spell_again(self, keys: list[str]) -> None:
        """Go back for the columns that seemed plain at first."""
        for key in keys:
            self._files.remove(key)
            self._spellings[key] = Spellings()
        for batch, _ in self._cells.batches(keys) if keys else ():
            for key in keys:
                self._files.append(key, self._spellings[key].codes(batch[key]))

    def _interpreters(self, keys: Collection[str]) -> Iterator[tuple[str, Interpreter]]:
        for key in keys:
            spelled = Spelled.tidied(self._spellings[key].known, self._files.codes(key), self._rules[key])
            typed = self._glance[key].dtype != pl.String
            yield key, Interpreter(spelled, self._rules[key], self._dataset.read, key in self._categories, typed)

    def _interpret(self, decimal: Mark | None) -> Mark | None:
        """Returns the file's decimal mark, where its cells show one."""
        # A workbook's true numbers say nothing about those that were typed as text.
        witnesses = self._proven & set(self._plain) if self._cells.facts["format"] == "text" else ()
        marks: set[Mark | None] = {self._marks[key] for key in witnesses}
        semicolons = self._cells.facts.get("separator") == ";"
        waiting = []
        for key, interpreter in self._interpreters(self._spellings):
            if not interpreter.categorical:
                marks.add(interpreter.decimal_mark)
            if interpreter.doubtful and not decimal:
                waiting.append(key)
            else:
                self._store(key, interpreter, None, semicolons)
        marks.update(self._unused_marks() if waiting else ())
        marks.discard(None)
        decimal = decimal or (marks.pop() if len(marks) == 1 else None)
        for key, interpreter in self._interpreters(waiting):
            self._store(key, interpreter, decimal, semicolons)
        return decimal

    def _unused_marks(self) -> Iterator[Mark | None]:
        unused = [cells for cells in self._glance if cells.name not in self._rules]
        for cells in unused if self._cells.facts["format"] == "text" else ():
            yield Interpreter(Spelled.of(cells, Rule()), Rule(), self._dataset.read).decimal_mark

    def _store(self, key: str, interpreter: Interpreter, mark: Mark | None, semicolons: bool) -> None:
        self._columns[key], values = interpreter.settle(mark, semicolons)
        self._filled.add(key)
        self._files.replace(key, values)

    def _named_columns(self) -> dict[str, Column]:
        names = {key: name for key, name in self._names.items() if self._cells.names[key] or key in self._filled}
        counts, columns = Counter(names.values()), {}
        for key, name in names.items():
            column = columns[name] = self._columns.get(key) or Column("unused")
            column.stem, column.label = key, self._cells.labels.get(key)
            column.fault = self._cells.faults.get(key, column.fault)
            if counts[name] > 1:
                column.fault = (
                    "two columns have this name. Rename one in the file, or name them all with `read: {names: [...]}`."
                )
        return columns
