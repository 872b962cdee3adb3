"""Read a file into a stored table, in batches, whatever its size."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from snakefit.config.dataset import Dataset
from snakefit.errors import SnakefitError, within
from snakefit.io.cells import Cells
from snakefit.io.formats import open_cells
from snakefit.io.interpret import Interpreter, Mark
from snakefit.io.plain import GLANCE_ROWS, PlainColumn
from snakefit.io.rules import Rule
from snakefit.io.spelled import Spelled, Spellings
from snakefit.io.table import Column, ColumnFiles, Layout, StoredTable, Used
from snakefit.io.totals import labelled_rows, summary_rows

# Up to these sizes every column is read, whether it is used or not, so that the audit shows them all.
_SMALL_BYTES = 10_000_000
_SMALL_COLUMNS = 1000
# Of a larger file's unused columns, the first few are searched for labels such as Total, and for a decimal mark.
_LABEL_COLUMNS = 3
_GLANCE_COLUMNS = 100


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
        self._plain = {key: PlainColumn(self._rules[key]) for key in keys if key not in self._categories}
        self._spellings = {key: Spellings() for key in keys if key in self._categories}
        self._columns: dict[str, Column] = {}
        self._glance = pl.DataFrame()
        self._n_rows = 0
        # For unused columns, the rows labelled like totals.
        self.labelled: dict[str, dict[int, str]] = {}

    def read(self) -> Layout:
        self._store_batches()
        declared = self._dataset.read.decimal
        self._plain = {key: column for key, column in self._plain.items() if column.agrees_with(declared)}
        self._spell_again([key for key in self._keys if key not in self._plain and key not in self._spellings])
        decimal = self._interpret(declared)
        facts = self._cells.facts | ({"decimal mark": decimal} if decimal else {})
        for key, plain in self._plain.items():
            rule = replace(plain.rule, decimal=plain.mark or decimal or ".")
            if plain.filled or self._cells.names[key]:
                self._columns[key] = Column(plain.kind or "number", rule=rule)
        # pandas and R save their row labels as a first column with no name.
        if not self._cells.names["0"] and "0" in self._columns:
            del self._columns["0"]
            facts["ignored"] = "the first column, which has no name"
        return Layout(self._dataset.path, self._n_rows, self._named_columns(), facts, read=self._cells.options)

    def _store_batches(self) -> None:
        # Where every cell has to be split anyway, the first columns come along.
        free = list(self._names)[: _GLANCE_COLUMNS if "data starts on line" in self._cells.facts else 1]
        numbers: set[str] = set()
        for batch, _ in self._cells.batches(list(dict.fromkeys([*free, *self._keys])), numbers):
            if not self._n_rows:
                self._glance = batch.head(GLANCE_ROWS)
            self._store_plain(batch)
            for key, spellings in self._spellings.items():
                self._files.append(key, spellings.codes(batch[key]))
            for key in free[:_LABEL_COLUMNS]:
                if key not in self._rules and batch[key].dtype == pl.String:
                    self.labelled.setdefault(self._names[key], {}).update(labelled_rows(batch[key], self._n_rows))
            self._n_rows += len(batch)
            numbers.clear()
            numbers.update(key for key, column in self._plain.items() if column.parses_directly)
        if not self._n_rows:
            raise SnakefitError("there are no rows below the header. Check the file, or `read: {skip_rows: ...}`.")

    def _store_plain(self, batch: pl.DataFrame) -> None:
        cells = batch.to_dict()
        unparsed = [key for key in self._plain if cells[key].dtype != pl.Float64]
        parsed = cells | batch.select(self._plain[key].parser(cells[key]) for key in unparsed).to_dict()
        for key, column in list(self._plain.items()):
            if (values := column.values(cells[key], parsed[key])) is not None:
                self._files.append(key, values)
                continue
            del self._plain[key]
            if not self._n_rows:
                self._spellings[key] = Spellings()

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
        witnesses = self._plain.values() if self._cells.facts["format"] == "text" else ()
        marks = {column.mark for column in witnesses if column.proven}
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
        self._files.replace(key, values)

    def _named_columns(self) -> dict[str, Column]:
        names = {key: name for key, name in self._names.items() if self._cells.names[key] or key in self._columns}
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
