"""Read a file of new rows, batch by batch, the way the training table was read."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, within
from snakefit.io.cells import Cells, LayoutError
from snakefit.io.follow import follow
from snakefit.io.formats import open_cells
from snakefit.io.read import column_names
from snakefit.io.rules import Rule, Rules
from snakefit.io.spelled import as_text
from snakefit.io.table import Coded, Column, ColumnFiles, Layout, StoredTable, Table

_REMEDY = "Save the new rows alone as a UTF-8 CSV, with one header line and quotes around cells that hold a comma."


class NewRows(NamedTuple):
    table: Table
    # Further columns, as the file spells them.
    kept: pl.DataFrame
    # The share of the file that has been read.
    done: float


def new_batches(path: str, rules: Rules, keep: Sequence[str] = ()) -> Iterator[NewRows]:
    with within(path), _without_keys():
        cells = _opened(Path(path), rules, keep)
        keys = {name: key for key, name in column_names(cells).items()}
        wanted = {name: keys[name] for name in rules.columns if name in keys}
        columns, n_rows = _adapted(rules, cells.options.separator), 0
        for batch, done in cells.batches({"0", *wanted.values(), *(keys[name] for name in keep)}):
            table = Table(Layout(path, len(batch), {}), values := {})
            for name, key in wanted.items():
                table.layout.columns[name], values[name] = follow(
                    batch[key], columns[name], cells.value_labels.get(key)
                )
            n_rows += len(batch)
            yield NewRows(table, pl.DataFrame({name: as_text(batch[keys[name]]) for name in keep}), done)
        if not n_rows:
            raise SnakefitError("there are no rows below the header.")


def read_new_rows(path: str, rules: Rules, folder: Path) -> StoredTable:
    """All of the batches as one table, in `folder`, which must not exist yet."""
    files, layout = ColumnFiles(folder), Layout(path, 0, {})
    levels: dict[str, dict[str, int]] = {}
    for table, *_ in new_batches(path, rules):
        for position, (name, part) in enumerate(table.layout.columns.items()):
            column = layout.columns.setdefault(name, Column(part.kind, str(position)))
            column.strays |= {layout.n_rows + row: text for row, text in part.strays.items()}
            values = table.whole(name)
            if isinstance(values, Coded):
                known = levels.setdefault(column.stem, {})
                codes = [known.setdefault(label, len(known)) for label in values.labels]
                values = np.array([*codes, -1], np.int32)[values.codes]
            files.append(column.stem, values)
        layout.n_rows += table.layout.n_rows
    for stem, known in levels.items():
        files.write_labels(stem, list(known))
    return StoredTable(folder, layout)


def _adapted(rules: Rules, separator: str | None) -> dict[str, Rule]:
    """Semicolons that the training file did not have suggest decimal commas, and so make 1.500 doubtful."""
    if separator != ";" or rules.read.separator == ";":
        return rules.columns
    return {
        name: replace(rule, decimal=",") if rule.kind == "number" and not rule.grouped else rule
        for name, rule in rules.columns.items()
    }


@contextmanager
def _without_keys() -> Iterator[None]:
    """No key describes a file of new rows, so the remedy lies in the file."""
    try:
        yield
    except LayoutError as error:
        raise SnakefitError(f"{error.problem} {_REMEDY}") from None


def _opened(path: Path, rules: Rules, keep: Collection[str]) -> Cells:
    """New rows may come as a plain table, or laid out like the training file, with its sheet, titles or names."""
    try:
        return _complete(path, Read(decimal=rules.read.decimal, labels=rules.read.labels), rules, keep)
    except SnakefitError:
        with suppress(SnakefitError):
            return _complete(path, replace(rules.read, encoding=None), rules, keep)
        raise


def _complete(path: Path, options: Read, rules: Rules, keep: Collection[str]) -> Cells:
    cells = open_cells(path, options, rules.read.encoding)
    names = column_names(cells)
    rules.require(list(names.values()), keep)
    for key, fault in cells.faults.items():
        if names.get(key) in rules.columns:
            raise SnakefitError(f"column '{names[key]}': {fault}")
    return cells
