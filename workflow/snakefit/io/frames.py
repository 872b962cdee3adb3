"""A DataFrame as a table. Its numbers are not copied, and columns that are not used are not touched."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from snakefit.config.dataset import Dataset
from snakefit.errors import SnakefitError, within
from snakefit.io.rules import Rule, Rules
from snakefit.io.table import Column, Layout, Table, Used, Values


def from_frame(frame: Any, dataset: Dataset, used: Used | None = None) -> Table:
    names, n_rows, series = _columns(frame, dataset.path)
    wanted, counts = set(used(names) if used else names), Counter(names)
    table = Table(Layout(dataset.path, n_rows, {}, read=dataset.read), cells := {})
    for position, name in enumerate(names):
        column = Column("unused")
        if name in wanted:
            column, cells[name] = _typed(series(position), name, dataset)
        if counts[name] > 1:
            column.fault = "two columns have this name. Rename one."
        table.layout.columns[name] = column
    return table


def new_frame(frame: Any, source: str, rules: Rules) -> Table:
    from snakefit.io.follow import follow
    from snakefit.io.series import cells_of

    names, n_rows, series = _columns(frame, source)
    with within(source):
        rules.require(names)
    table = Table(Layout(source, n_rows, {}), cells := {})
    for position, name in enumerate(names):
        if name in rules.columns:
            table.layout.columns[name], cells[name] = follow(cells_of(series(position)), rules.columns[name])
    return table


def _columns(frame: Any, source: str) -> tuple[list[str], int, Callable[[int], pd.Series]]:
    """The names, the number of rows, and the column at a position. A frame of Polars or Arrow will do."""
    foreign = hasattr(type(frame), "to_pandas")
    frame = pa.table(frame) if foreign else pd.DataFrame(frame, copy=False)
    if not len(frame):
        raise SnakefitError(f"{source} has no rows.")
    if foreign:
        return frame.column_names, len(frame), lambda position: frame[position].to_pandas()
    columns = [series for _, series in frame.items()]
    return list(map(str, frame.columns)), len(frame), columns.__getitem__


def _typed(series: pd.Series, name: str, dataset: Dataset) -> tuple[Column, Values]:
    rule, categorical = Rule.declared(name, dataset), name in dataset.categorical
    if series.dtype == np.float64 and not (categorical or rule.dates or rule.missing):
        return Column("number", rule=rule), series.to_numpy()
    # Importing Polars takes longer than most fits, and a frame of floats is spared it.
    from snakefit.io.series import typed_column

    return typed_column(series, rule, dataset.read, categorical)
