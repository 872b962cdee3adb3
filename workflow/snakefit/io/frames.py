"""A DataFrame as a table. Its numbers are not copied, and columns that are not used are not touched."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from msgspec.structs import replace

from snakefit.config.dataset import Dataset
from snakefit.errors import SnakefitError, within
from snakefit.io.follow import follow
from snakefit.io.interpret import Interpreter, fits_format
from snakefit.io.numbers import LONG_INTEGER, blank_codes, is_date, plain_numbers
from snakefit.io.rules import Rule, Rules
from snakefit.io.spelled import Spelled, as_text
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
    names, n_rows, series = _columns(frame, source)
    with within(source):
        rules.require(names)
    table = Table(Layout(source, n_rows, {}), cells := {})
    for position, name in enumerate(names):
        if name in rules.columns:
            table.layout.columns[name], cells[name] = follow(_cells(series(position)), rules.columns[name])
    return table


def _columns(frame: Any, source: str) -> tuple[list[str], int, Callable[[int], pd.Series]]:
    """The names, the number of rows, and the column at a position. A frame of Polars or Arrow will do."""
    foreign = hasattr(type(frame), "to_pandas")
    frame = pa.table(frame) if foreign else pd.DataFrame(frame, copy=False)
    if not len(frame):
        raise SnakefitError(f"{source} has no rows.")
    if foreign:
        return frame.column_names, len(frame), lambda position: frame[position].to_pandas()
    return list(map(str, frame.columns)), len(frame), lambda position: frame.iloc[:, position]


def _typed(series: pd.Series, name: str, dataset: Dataset) -> tuple[Column, Values]:
    rule, categorical = Rule.declared(name, dataset), name in dataset.categorical
    if series.dtype == np.float64 and not categorical and not rule.dates:
        return Column("number", rule=rule), blank_codes(series.to_numpy(), rule)
    if isinstance(series.dtype, pd.CategoricalDtype):
        # The frame's own order of levels, spelled as they would be if read from a file.
        levels = _cells(pd.Series(series.cat.categories))
        spellings = as_text(levels.cast(pl.Int8) if levels.dtype == pl.Boolean else levels)
        rule = replace(rule, value_labels={level: level for level in spellings.str.strip_chars()})
        spelled = Spelled.tidied(spellings, series.cat.codes.to_numpy(), rule)
        return Interpreter(spelled, rule, dataset.read, True, levels.dtype != pl.String).settle()
    cells = _cells(series)
    typed = cells.dtype != pl.String
    if typed and not categorical:
        values = cells.to_frame("cells").select(plain_numbers("cells", cells.dtype)).to_series().to_numpy()
        if is_date(cells.dtype):
            return Column("date", rule=rule), values
        long_identifiers = cells.dtype.is_integer() and (np.abs(values) >= LONG_INTEGER).any()
        if not long_identifiers and not fits_format(as_text(cells.drop_nulls()[:100]), rule.dates):
            return Column("number", rule=rule), blank_codes(values, rule)
    return Interpreter(Spelled.of(cells, rule), rule, dataset.read, categorical, typed).settle()


def _cells(series: pd.Series) -> pl.Series:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = pl.Series(series.cat.codes.to_numpy())
        return _cells(pd.Series(series.cat.categories)).gather(codes.set(codes < 0, None))
    series = series.infer_objects()
    if series.dtype.kind == "M":
        return pl.Series(pd.to_datetime(series, utc=True).dt.tz_convert(None).to_numpy("datetime64[us]"))
    if series.dtype.kind == "m":
        return pl.Series(series.to_numpy("timedelta64[us]"))
    if series.dtype.kind in "biuf":
        return pl.Series(series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series)
    # astype would try to decode bytes.
    text = series.map(str, na_action="ignore") if series.dtype == object else series
    return pl.Series(text.astype("string"), dtype=pl.String)
