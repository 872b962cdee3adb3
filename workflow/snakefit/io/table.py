"""A typed table whose columns are in memory or on disk, and are read a few rows at a time."""

import dataclasses
import mmap
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from msgspec.structs import replace

from snakefit import limits, storage
from snakefit.arrays import Floats, Integers, Mask
from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, suggestion
from snakefit.io.distinct import distinct, number_labels
from snakefit.io.rules import Rule, Rules

_MAPPED_CELLS = 1 << 25
# Each mapping holds a file open, and some systems allow a process only 256.
_MAPPED_FILES = 128
# Columns up to this long are simply read.
_SHORT_ROWS = 4096

Rows: TypeAlias = Integers | slice
"""Positions in a table, from 0. Users see them counted from 1."""
Used: TypeAlias = Callable[[list[str]], Collection[str]]
"""Given the names of all of a table's columns, those that a study needs."""


@dataclass(frozen=True)
class Coded:
    """Text, as positions in `labels`. A missing value is -1."""

    codes: Integers
    labels: Sequence[str]

    @classmethod
    def from_numbers(cls, numbers: Floats) -> "Coded":
        values, codes = distinct(numbers)
        return cls(codes.astype(np.int32, copy=False), number_labels(values))

    def texts(self, rows: Rows = slice(None)) -> np.ndarray:
        """The labels of some rows, None where missing."""
        return np.array([*self.labels, None], object)[self.codes[rows]]


Values: TypeAlias = Floats | Coded


def is_missing(values: Values) -> Mask:
    return values.codes < 0 if isinstance(values, Coded) else np.isnan(values)


def is_moderate(values: Floats) -> bool:
    """One quick pass that ordinary columns get through. Unlike `@`, `dot` lets other threads run."""
    with np.errstate(all="ignore"):
        return bool(np.dot(values, values) < limits.MAGNITUDE**2)


@dataclass
class Column:
    """What is known about a column. Numbers are float64 with NaN for missing; dates are days since 1970."""

    # An unused column has no values.
    kind: Literal["number", "date", "text", "unused"]
    # The name of its files in a stored table.
    stem: str = ""
    # Faults stop only a study that uses the column, and `strays` only one that keeps the row.
    fault: str | None = None
    strays: dict[int, str] = field(default_factory=dict)
    rule: Rule = field(default_factory=Rule)
    # What a Stata, SPSS or SAS file calls it in words.
    label: str | None = None


@dataclass
class Layout:
    """A table without its cells."""

    source: str
    n_rows: int
    columns: dict[str, Column]
    # How the file was read, for the audit, such as {"separator": ";"}.
    reading: dict[str, str] = field(default_factory=dict)
    # Rows that must be excluded before the table is used, such as a row of totals, with what gives them away.
    suspect_rows: dict[int, str] = field(default_factory=dict)
    # The keys that would open another file like this one.
    read: Read = field(default_factory=Read)

    @property
    def used(self) -> list[str]:
        """The columns that have values."""
        return [name for name, column in self.columns.items() if column.kind != "unused"]


class Table:
    """Columns in memory."""

    def __init__(self, layout: Layout, cells: dict[str, Values]) -> None:
        self.layout = layout
        self._cells = cells
        self._ordinary: dict[str, bool] = {}

    def whole(self, name: str) -> Values:
        return self._cells[name]

    def read(self, name: str, rows: Rows) -> Values:
        values = self.whole(name)
        if isinstance(values, Coded):
            return Coded(values.codes[rows], values.labels)
        return values[rows] if isinstance(rows, slice) or not values.flags.contiguous else values.take(rows)

    def is_ordinary(self, name: str) -> bool:
        """Whether the column holds a number of moderate size in every row."""
        if name not in self._ordinary:
            self._ordinary[name] = not isinstance(values := self.whole(name), Coded) and is_moderate(values)
        return self._ordinary[name]

    def ranks(self, name: str, rows: Rows) -> Integers:
        """Each row's place among the distinct values that these rows have. NaN comes last."""
        values = self.read(name, rows)
        numbers = values.codes if isinstance(values, Coded) else values
        found, ranks = distinct(numbers)
        ranks[ranks < 0] = len(found)
        return ranks

    def rules(self, names: Iterable[str], optional: Iterable[str | None] = ()) -> Rules:
        """How to read these columns in new rows, which may come without the `optional` ones."""
        names = list(names)
        extra = tuple(name for name in optional if name and name not in names)
        columns = {name: self.layout.columns[name] for name in (*names, *extra)}
        return Rules({name: replace(c.rule, kind=c.kind) for name, c in columns.items()}, extra, self.layout.read)

    def without_strays(self) -> "Table":
        """The same cells, with stray text taken as missing."""
        columns = {name: dataclasses.replace(column, strays={}) for name, column in self.layout.columns.items()}
        return _View(self, dataclasses.replace(self.layout, columns=columns))

    def require(self, names: Iterable[str]) -> None:
        """Refuse columns that do not exist or cannot be trusted."""
        source = self.layout.source
        for name in names:
            column = self.layout.columns.get(name)
            if column is None:
                raise SnakefitError(f"{source} has no column '{name}'. {self._column_hint(name)}")
            if column.fault:
                raise SnakefitError(f"{source}, column '{name}': {column.fault}")

    def _column_hint(self, name: str) -> str:
        names = list(self.layout.columns)
        hint = suggestion(name, names)
        unsplit = len(names) == 1 or any(";" in other or "\t" in other for other in names)
        if "data starts on line" in self.layout.reading and (unsplit or not hint.startswith("Did you mean")):
            return f"{hint} If the header was misread, set `separator` or `skip_rows` under `read`."
        return hint

    def complete(self, names: Sequence[str], rows: Integers) -> Mask:
        """Which of `rows` have a value in all these columns. Stray text in such a row is refused."""
        self.require(names)
        complete = np.ones(self.layout.n_rows, bool)
        for name in names:
            values = self.whole(name)
            with np.errstate(all="ignore"):
                if isinstance(values, Coded) or np.isnan(values.sum()):
                    missing = is_missing(values)
                    missing[list(self.layout.columns[name].strays)] = False
                    complete &= ~missing
        for name in names:
            if strays := self.layout.columns[name].strays:
                for row in np.intersect1d(list(strays), rows[complete[rows]])[:1]:
                    raise SnakefitError(self._stray_message(name, row))
        return complete if len(rows) == len(complete) else complete[rows]

    def _stray_message(self, name: str, row: int) -> str:
        column = self.layout.columns[name]
        return (
            f"{self.layout.source}, row {row + 1}, column '{name}': '{column.strays[row]}' is not a {column.kind}, "
            "unlike most of the column. Correct the cell, list its spelling under `missing`, leave the row out with "
            f"`exclude: [{row + 1}]`, or list the column under `categorical`."
        ) + (" If the header is this row, set `read: {skip_rows: ...}`." if row < 2 else "")


class _View(Table):
    def __init__(self, base: Table, layout: Layout) -> None:
        super().__init__(layout, {})
        self._base = base

    def whole(self, name: str) -> Values:
        return self._base.whole(name)


class ColumnFiles:
    """A new folder of columns. `<stem>.cells` holds raw float64, or int32 codes into the list in `<stem>.labels`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder = folder

    def append(self, stem: str, cells: np.ndarray) -> None:
        with open(f"{self._folder}/{stem}.cells", "ab") as file:  # noqa: PTH123  (pathlib would double the time)
            file.write(cells.data)

    def codes(self, stem: str) -> Integers:
        return np.fromfile(self._folder / f"{stem}.cells", np.int32)

    def remove(self, stem: str) -> None:
        (self._folder / f"{stem}.cells").unlink(missing_ok=True)

    def replace(self, stem: str, values: Values) -> None:
        self.remove(stem)
        self.append(stem, values.codes if isinstance(values, Coded) else values)
        if isinstance(values, Coded):
            self.write_labels(stem, values.labels)

    def write_labels(self, stem: str, labels: Sequence[str]) -> None:
        (self._folder / f"{stem}.labels").write_bytes(storage.encode(labels))


class StoredTable(Table):
    """Columns in a folder of ColumnFiles."""

    def __init__(self, folder: Path, layout: Layout | None = None) -> None:
        super().__init__(layout or storage.decode((folder / "layout").read_bytes(), Layout), {})
        self._folder = folder
        self._labels: dict[str, list[str]] = {}
        self._small = self.layout.n_rows * len(self.layout.used) <= _MAPPED_CELLS
        self._short = self.layout.n_rows <= _SHORT_ROWS

    def save_layout(self) -> None:
        (self._folder / "layout").write_bytes(storage.encode(self.layout))

    def whole(self, name: str) -> Values:
        if name in self._cells:
            return self._cells[name]
        values = self._map(name)
        # A large table is mapped anew each time, so that its pages leave this process's memory with the array.
        if self._small and (self._short or len(self._cells) < _MAPPED_FILES):
            self._cells[name] = values
        return values

    def _map(self, name: str) -> Values:
        column = self.layout.columns[name]
        with open(f"{self._folder}/{column.stem}.cells", "rb", buffering=0) as file:  # noqa: PTH123
            cells = file.read() if self._short else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if column.kind != "text":
            return np.frombuffer(cells, np.float64)
        if name not in self._labels:
            self._labels[name] = storage.decode((self._folder / f"{column.stem}.labels").read_bytes(), list[str])
        return Coded(np.frombuffer(cells, np.int32), self._labels[name])
