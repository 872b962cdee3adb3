"""A pandas DataFrame as a table, without copying its numbers."""

import numpy as np
import pandas as pd
import polars as pl

from snakefit.config.keys import Dataset
from snakefit.errors import SnakefitError
from snakefit.tables.spelling import Spelled, blank_codes
from snakefit.tables.table import Coded, Column, Layout, Table, Values


def from_frame(frame: pd.DataFrame, dataset: Dataset) -> Table:
    if not len(frame):
        raise SnakefitError(f"{dataset.path} has no rows.")
    columns: dict[str, Column] = {}
    cells = {}
    for label, series in frame.items():
        name = str(label)
        column, cells[name] = _typed(series, name, dataset)
        if name in columns:
            column.fault = "two columns have this name. Rename one."
        columns[name] = column
    return Table(Layout(dataset.path, len(frame), columns), cells)


def _typed(series: pd.Series, name: str, dataset: Dataset) -> tuple[Column, Values]:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return Column("text"), Coded(series.cat.codes.to_numpy(np.int32), list(map(str, series.cat.categories)))
    if name not in dataset.categorical:
        if series.dtype.kind == "M":
            days = (series - pd.Timestamp(0, tz=series.dt.tz and "UTC")) / pd.Timedelta(days=1)
            return Column("date"), days.to_numpy(np.float64)
        long_identifiers = series.dtype.kind in "iu" and (series.abs() >= 2**53).any()
        if series.dtype.kind in "biuf" and not long_identifiers:
            numbers = series.to_numpy() if series.dtype == np.float64 else series.to_numpy(np.float64, na_value=np.nan)
            return Column("number"), blank_codes(numbers, name, dataset)
    spelled = Spelled.of(pl.Series(series.astype("str"), dtype=pl.String), name, dataset)
    return spelled.settle(dataset, None, semicolons=False)
