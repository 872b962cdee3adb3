"""Read a file of new rows, batch by batch, the way the training table was read."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
from snakefit.io.rules import Rules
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
    with within(path), _opened(Path(path), rules, keep) as cells:
        keys = {name: key for key, name in column_names(cells).items()}
        wanted = {name: keys[name] for name in rules.columns if name in keys}
        n_rows = 0
        for batch, done in cells.batches({*wanted.values(), *(keys[name] for name in keep)}):
            table = Table(Layout(path, len(batch), {}), values := {})
            for name, key in wanted.items():
                table.layout.columns[name], values[name] = follow(
                    batch[key], rules.columns[name], cells.value_labels.get(key)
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


@contextmanager
def _opened(path: Path, rules: Rules, keep: Collection[str]) -> Iterator[Cells]:
    """New rows may come as a plain table, or laid out like the training file, with its sheet, titles or names."""
    trained = rules.read
    plain = Read(decimal=trained.decimal, labels=trained.labels)
    try:
        with ExitStack() as stack:
            try:
                cells = _complete(stack.enter_context(open_cells(path, plain, trained.encoding)), rules, keep)
            except SnakefitError:
                with suppress(SnakefitError):
                    alike = stack.enter_context(open_cells(path, replace(trained, encoding=None), trained.encoding))
                    cells = _complete(alike, rules, keep)
                    plain = trained
                if plain is not trained:
                    raise
            yield cells
    except LayoutError as error:
        raise SnakefitError(f"{error.problem} {_REMEDY}") from None


def _complete(cells: Cells, rules: Rules, keep: Collection[str]) -> Cells:
    names = column_names(cells)
    rules.require(list(names.values()), keep)
    for key, fault in cells.faults.items():
        if names.get(key) in rules.columns:
            raise SnakefitError(f"column '{names[key]}': {fault}")
    return cells
