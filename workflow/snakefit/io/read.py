"""Read a file into a stored table, in batches, whatever its size."""

import csv
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from snakefit import storage
from snakefit.arrays import Floats
from snakefit.config.dataset import Dataset
from snakefit.errors import SnakefitError, require_file, shortened, within
from snakefit.io.files import Cells, open_cells
from snakefit.io.header import tidy
from snakefit.io.spelling import MICROSECONDS_PER_DAY, Spelled, blank_codes, missing_cells
from snakefit.io.table import Coded, Column, Layout, StoredTable, Table, Values
from snakefit.io.totals import summary_rows

_BATCH_CELLS = 1 << 21
_SPELLED_CELLS = 1 << 23
_MAYBE_THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"


def read_table(dataset: Dataset, folder: Path) -> StoredTable:
    """Fill `folder`, which must not exist yet, with the typed columns of the dataset's file."""
    folder.mkdir(parents=True)
    with _opened(dataset, folder, header_only=False) as cells:
        layout = _Reader(cells, dataset, folder).read()
    table = StoredTable(folder, layout)
    layout.suspect_rows = summary_rows(table, dataset) if dataset.read.totals else {}
    (folder / "layout").write_bytes(storage.encode(layout))
    return table


def read_header(dataset: Dataset) -> Table:
    """A table without rows, which knows only the names of the file's columns."""
    with _opened(dataset, None, header_only=True) as cells:
        names = [tidy(name) or f"column {index + 1}" for index, name in enumerate(cells.names)]
        return Table(Layout(dataset.path, 0, {name: Column("number") for name in names}), {})


@contextmanager
def _opened(dataset: Dataset, folder: Path | None, header_only: bool) -> Iterator[Cells]:
    with within(dataset.path), tempfile.TemporaryDirectory(dir=folder) as scratch:
        require_file(path := Path(dataset.path))
        try:
            yield open_cells(path, dataset.read, Path(scratch), header_only)
        except (pl.exceptions.PolarsError, csv.Error) as error:
            reason = shortened(str(error).splitlines()[0], 200)
            raise SnakefitError(f"the file is damaged or not a table ({reason}). Save it again.") from None


class _Reader:
    """One quick pass stores the columns of plain numbers. The others are then interpreted whole, a few at a time."""

    def __init__(self, cells: Cells, dataset: Dataset, folder: Path) -> None:
        self._cells, self._folder = cells, folder
        self._names = {str(index): tidy(name) for index, name in enumerate(cells.names)}
        self._kinds = cells.frame.collect_schema()
        declared = [name for key, name in self._names.items() if self._kinds[key] in (pl.Categorical, pl.Enum)]
        self._dataset = msgspec.structs.replace(dataset, categorical=(*dataset.categorical, *declared))
        self._plain = {key for key, name in self._names.items() if name not in self._dataset.categorical}
        self._columns: dict[str, Column] = {}
        self._filled: set[str] = set()
        # The mark first seen in each plain column, and the columns in which it cannot be a thousands separator.
        self._marks: dict[str, str] = {}
        self._proven: set[str] = set()
        self._n_rows = 0

    def read(self) -> Layout:
        for batch in self._batches():
            self._store_plain(batch)
            self._n_rows += len(batch)
        if not self._n_rows:
            raise SnakefitError("there are no rows below the header. Check the file, or `read: {skip_rows: ...}`.")
        decimal: str | None = self._dataset.read.decimal
        self._plain -= {
            key for key, mark in self._marks.items() if (mark != decimal if decimal else key not in self._proven)
        }
        decimal = self._store_spelled(decimal)
        reading = self._cells.reading | ({"decimal mark": decimal} if decimal else {})
        # pandas and R save their row labels as a first column with no name.
        if "0" in self._filled and not self._names["0"]:
            self._filled.remove("0")
            reading["ignored"] = "the first column, which has no name"
        return Layout(self._dataset.path, self._n_rows, self._named_columns(), reading)

    def _batches(self) -> Iterator[pl.DataFrame]:
        """The rows that are not empty."""
        seen, width = 0, len(self._names)
        for batch in self._cells.frame.collect_batches(chunk_size=max(_BATCH_CELLS // len(self._kinds), 256)):
            if self._cells.reading["format"] != "Parquet":
                if batch.select(_is_blank(pl.first()).any()).item():
                    batch = batch.filter(~pl.all_horizontal(_is_blank(pl.all())))
                spare = batch[:, width:].select(
                    pl.concat_str(pl.all(), separator=" ", ignore_nulls=True).str.strip_chars()
                )
                for row in (spare.to_series() != "").arg_true()[:1]:
                    raise SnakefitError(
                        f"row {seen + row + 1} has more cells than the header's {width}, such as "
                        f"'{shortened(spare.item(row, 0))}'. Quote cells that hold the separator, or set `separator`, "
                        "`skip_rows` or `names` under `read`."
                    )
            seen += len(batch)
            yield batch

    def _store_plain(self, batch: pl.DataFrame) -> None:
        keys = [key for key in self._names if key in self._plain]
        for key in keys:
            if key not in self._proven and self._kinds[key] == pl.String:
                self._note_mark(key, batch[key])
        parsed = batch.select(_as_number(key, self._kinds[key], self._marks.get(key)) for key in keys)
        for key in keys:
            numbers = self._plain_numbers(key, batch[key], parsed[key])
            if numbers is None:
                self._plain.remove(key)
                continue
            self._columns.setdefault(
                key, Column("date" if self._kinds[key] in (pl.Date, pl.Datetime) else "number", key)
            )
            if key not in self._filled and not np.isnan(numbers).all():
                self._filled.add(key)
            with (self._folder / f"{key}.cells").open("ab") as file:
                file.write(numbers.data)

    def _note_mark(self, key: str, cells: pl.Series) -> None:
        # The first cells nearly always tell.
        for part in (cells[:100], cells):
            marked = part.filter(part.str.contains(r"\d[.,]|[.,]\d"))
            if len(marked):
                self._marks.setdefault(key, "," if "," in marked[0] else ".")
                if not marked.str.contains(_MAYBE_THOUSANDS).all():
                    self._proven.add(key)
                    return

    def _plain_numbers(self, key: str, cells: pl.Series, parsed: pl.Series) -> Floats | None:
        """None unless every cell is missing, or a number that floating point can hold."""
        if parsed.null_count() > cells.null_count():
            cells = cells.cast(pl.String).str.strip_chars()
            parsed = cells.to_frame().select(_as_number(key, cells.dtype, self._marks.get(key))).to_series()
            if not missing_cells(cells.filter(parsed.is_null()), self._names[key], self._dataset).all():
                return None
        numbers = parsed.to_numpy()
        if not cells.dtype.is_float() and key not in self._proven and (np.abs(numbers) >= 2.0**53).any():
            return None
        return blank_codes(numbers, self._names[key], self._dataset)

    def _spelled(self, keys: list[str]) -> Iterator[tuple[str, Spelled]]:
        step = max(1, _SPELLED_CELLS // self._n_rows)
        for group in (keys[start : start + step] for start in range(0, len(keys), step)):
            cells = pl.concat(batch.select(group).cast(pl.String) for batch in self._batches())
            yield from ((key, Spelled.of(cells[key], self._names[key], self._dataset)) for key in group)

    def _store_spelled(self, decimal: str | None) -> str | None:
        """Returns the file's decimal mark, where its cells show one."""
        # A workbook's true numbers say nothing about those that were typed as text.
        witnesses = self._proven & self._plain if self._cells.reading["format"] == "text" else ()
        marks: set[str | None] = {self._marks[key] for key in witnesses}
        semicolons = self._cells.reading.get("separator") == ";"
        waiting = []
        for key, spelled in self._spelled([key for key in self._names if key not in self._plain]):
            if spelled.name not in self._dataset.categorical:
                marks.add(spelled.decimal_mark)
            if spelled.doubtful and not decimal:
                waiting.append(key)
            else:
                self._store(key, *spelled.settle(self._dataset, None, semicolons))
        marks.discard(None)
        decimal = decimal or (marks.pop() if len(marks) == 1 else None)
        for key, spelled in self._spelled(waiting):
            self._store(key, *spelled.settle(self._dataset, decimal, semicolons))
        return decimal

    def _store(self, key: str, column: Column, values: Values) -> None:
        column.stem = key
        self._columns[key] = column
        self._filled.add(key)
        if isinstance(values, Coded):
            (self._folder / f"{key}.labels").write_bytes(storage.encode(values.labels))
        (self._folder / f"{key}.cells").write_bytes((values.codes if isinstance(values, Coded) else values).data)

    def _named_columns(self) -> dict[str, Column]:
        names = {
            key: name or f"column {int(key) + 1}" for key, name in self._names.items() if name or key in self._filled
        }
        counts = Counter(names.values())
        columns = {name: self._columns[key] for key, name in names.items()}
        for name, column in columns.items():
            if counts[name] > 1:
                column.fault = (
                    "two columns have this name. Rename one in the file, or name them all with `read: {names: [...]}`."
                )
        return columns


def _is_blank(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().fill_null("") == ""


def _as_number(key: str, kind: pl.DataType, mark: str | None) -> pl.Expr:
    """Null where a cell is not a plain number. Dates and durations count days."""
    cells = pl.col(key)
    if kind in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us") / MICROSECONDS_PER_DAY
    if kind == pl.Duration:
        return cells.dt.total_microseconds() / MICROSECONDS_PER_DAY
    if kind == pl.Time:
        cells = cells.cast(pl.String)
    if mark == ",":
        cells = pl.when(~cells.str.contains(".", literal=True)).then(cells.str.replace(",", ".", literal=True))
    return cells.cast(pl.Float64, strict=False)
