"""Read a file into a stored table, in batches, whatever its size."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from snakefit import storage
from snakefit.arrays import Floats
from snakefit.config.keys import Dataset
from snakefit.errors import SnakefitError, require_file, shortened, within
from snakefit.tables.files import Cells, open_cells
from snakefit.tables.header import tidy
from snakefit.tables.spelling import MICROSECONDS_PER_DAY, Spelled, blank_codes, missing_cells
from snakefit.tables.table import Coded, Column, Layout, StoredTable, Table, Values

_BATCH_CELLS = 1 << 21
_SPELLED_CELLS = 1 << 23
_THOUSANDS_WITH_POINT = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"
_SUMMARY_LABEL = re.compile(r"(grand |sub-?)?(totals?|totale|sum|suma|summe|soma|gesamt|mean|average):?", re.IGNORECASE)


def read_table(dataset: Dataset, folder: Path) -> StoredTable:
    """Fill `folder`, which must not exist yet, with the typed columns of the dataset's file."""
    folder.mkdir(parents=True)
    with _opened(dataset, folder, header_only=False) as cells:
        layout = _Reader(cells, dataset, folder).read()
    table = StoredTable(folder, layout)
    layout.suspect_rows = _summary_rows(table)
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
        self._cells, self._dataset, self._folder = cells, dataset, folder
        self._names = {str(index): tidy(name) for index, name in enumerate(cells.names)}
        self._plain = {key for key, name in self._names.items() if name not in dataset.categorical}
        self._columns: dict[str, Column] = {}
        self._filled: set[str] = set()
        # Columns in which a point has been seen, and those in which it cannot be a thousands separator.
        self._pointed: set[str] = set()
        self._proven: set[str] = set()
        self._n_rows = 0

    def read(self) -> Layout:
        for batch in self._batches():
            self._store_plain(batch)
            self._n_rows += len(batch)
        if not self._n_rows:
            raise SnakefitError("there are no rows below the header. Check the file, or `read: {skip_rows: ...}`.")
        decimal = self._dataset.read.decimal
        self._plain -= self._pointed if decimal == "," else set() if decimal else self._pointed - self._proven
        decimal = self._store_spelled(decimal)
        reading = self._cells.reading | ({"decimal mark": decimal} if decimal else {})
        return Layout(self._dataset.path, self._n_rows, self._named_columns(), reading)

    def _batches(self) -> Iterator[pl.DataFrame]:
        """The rows that are not empty."""
        seen = 0
        for batch in self._cells.frame.collect_batches(chunk_size=max(_BATCH_CELLS // len(self._names), 256)):
            if self._cells.reading["format"] != "Parquet":
                empty = pl.all().str.strip_chars().fill_null("") == ""
                if (batch.to_series().str.strip_chars().fill_null("") == "").any():
                    batch = batch.filter(~pl.all_horizontal(empty))
                spare = batch.drop_in_place(str(len(self._names))).str.strip_chars()
                for row in (spare != "").arg_true()[:1]:
                    raise SnakefitError(
                        f"row {seen + row + 1} has more cells than the header's {len(self._names)}, such as "
                        f"'{shortened(spare[row])}'. Quote cells that hold the separator, or set `separator` and "
                        "`skip_rows` under `read`."
                    )
            seen += len(batch)
            yield batch

    def _store_plain(self, batch: pl.DataFrame) -> None:
        keys = [key for key in batch.columns if key in self._plain]
        parsed = batch.select(_as_number(key, batch.schema[key]) for key in keys)
        for key in keys:
            cells = batch[key]
            numbers = self._plain_numbers(key, cells, parsed[key])
            if numbers is None:
                self._plain.remove(key)
                continue
            self._columns.setdefault(key, Column("date" if cells.dtype in (pl.Date, pl.Datetime) else "number", key))
            if key not in self._filled and not np.isnan(numbers).all():
                self._filled.add(key)
            with (self._folder / f"{key}.cells").open("ab") as file:
                file.write(numbers.data)

    def _plain_numbers(self, key: str, cells: pl.Series, parsed: pl.Series) -> Floats | None:
        if not (cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean):
            cells = cells.cast(pl.String)
            if parsed.null_count() > cells.null_count():
                cells = cells.str.strip_chars()
                parsed = cells.cast(pl.Float64, strict=False)
                if not missing_cells(cells.filter(parsed.is_null()), self._names[key], self._dataset).all():
                    return None
            for part in (cells[:100], cells):
                if key not in self._proven and len(pointed := part.filter(part.str.contains(".", literal=True))):
                    self._pointed.add(key)
                    if not pointed.str.contains(_THOUSANDS_WITH_POINT).all():
                        self._proven.add(key)
        if not cells.dtype.is_float() and key not in self._proven and (parsed.abs() >= 2.0**53).any():
            return None
        return blank_codes(parsed.to_numpy(), self._names[key], self._dataset)

    def _spelled(self, keys: list[str]) -> Iterator[tuple[str, Spelled]]:
        step = max(1, _SPELLED_CELLS // self._n_rows)
        for group in (keys[start : start + step] for start in range(0, len(keys), step)):
            cells = pl.concat(batch.select(group).cast(pl.String) for batch in self._batches())
            yield from ((key, Spelled.of(cells[key], self._names[key], self._dataset)) for key in group)

    def _store_spelled(self, decimal: str | None) -> str | None:
        """Returns the file's decimal mark, where its cells show one."""
        marks: set[str | None] = {"."} if self._proven else set()
        semicolons = self._cells.reading.get("separator") == ";"
        waiting = []
        for key, spelled in self._spelled([key for key in self._names if key not in self._plain]):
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
        # pandas and R save their row labels as a first column with no name.
        names = {
            key: name or f"column {int(key) + 1}"
            for key, name in self._names.items()
            if name or (key in self._filled and key != "0")
        }
        counts = Counter(names.values())
        for key, name in names.items():
            if counts[name] > 1:
                self._columns[
                    key
                ].fault = (
                    "two columns have this name. Rename one in the file, or name them all with `read: {names: [...]}`."
                )
        return {name: self._columns[key] for key, name in names.items()}


def _as_number(key: str, kind: pl.DataType) -> pl.Expr:
    if kind in (pl.Date, pl.Datetime):
        return pl.col(key).dt.epoch("us") / MICROSECONDS_PER_DAY
    direct = kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean
    return (pl.col(key) if direct else pl.col(key).cast(pl.String)).cast(pl.Float64, strict=False)


def _summary_rows(table: Table) -> dict[int, str]:
    """Rows at the end that are labelled as totals or means, or that add up the rows above."""
    layout = table.layout
    last = layout.n_rows - 1
    found = {}
    sums = []
    for name, column in layout.columns.items():
        values = table.whole(name)
        for row in range(max(last - 2, 2), last + 1):
            label = column.strays.get(row, "")
            if isinstance(values, Coded) and values.codes[row] >= 0:
                label = values.labels[values.codes[row]]
            if _SUMMARY_LABEL.fullmatch(label) and not (
                isinstance(values, Coded) and np.count_nonzero(values.codes == values.codes[row]) > 1
            ):
                found[row] = f"is labelled '{label}'"
        if column.kind == "number" and not isinstance(values, Coded) and np.isfinite(values[last]) and all(sums):
            above = values[:last][np.isfinite(values[:last])]
            sums.append(np.count_nonzero(above) > 2 and np.isclose(above.sum(), values[last], rtol=1e-6, atol=0))
    if all(sums) and len(sums) >= min(2, len(layout.columns)):
        found.setdefault(last, "is the sum of the rows above")
    return found
