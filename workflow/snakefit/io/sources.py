"""A table from a DataFrame or a file, for callers that keep no folder of their own."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from snakefit.config.dataset import Dataset
from snakefit.io.forks import with_polars
from snakefit.io.rules import Rules
from snakefit.io.table import Table, Used


def source_name(data: Any) -> str:
    """What messages call it."""
    return str(data) if _is_path(data) else "the data frame"


def open_table(data: Any, dataset: Dataset, used: Used | None = None) -> Table:
    if _is_path(data):
        from snakefit.io.read import read_table

        return _in_scratch(lambda folder: with_polars(read_table, dataset, folder, used))
    from snakefit.io.frames import from_frame

    return with_polars(from_frame, data, dataset, used)


def open_new_rows(data: Any, rules: Rules) -> Table:
    """The columns that `rules` name, read by them."""
    if _is_path(data):
        from snakefit.io.new import read_new_rows

        return _in_scratch(lambda folder: with_polars(read_new_rows, str(data), rules, folder))
    from snakefit.io.frames import new_frame

    return with_polars(new_frame, data, source_name(data), rules)


def _is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def _in_scratch(read: Callable[[Path], Table]) -> Table:
    """The folder goes when the table does."""
    folder = Path(tempfile.mkdtemp(prefix="snakefit-"))
    try:
        table = read(folder / "table")
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(table, shutil.rmtree, folder, ignore_errors=True)
    return table
