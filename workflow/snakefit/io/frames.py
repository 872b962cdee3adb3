"""A pandas DataFrame as a table, without copying its numbers."""

import numpy as np
import pandas as pd
import polars as pl

from snakefit.config.dataset import Dataset
from snakefit.errors import SnakefitError
from snakefit.io.spelling import Spelled, blank_codes, missing_cells
from snakefit.io.table import Coded, Column, Layout, Table, Values, number_label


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
        return Column("text"), _declared_levels(series, name, dataset)
    if name not in dataset.categorical:
        if series.dtype.kind == "M":
            moments = pd.to_datetime(series, utc=True).dt.tz_convert(None).to_numpy("datetime64[us]")
            return Column("date"), (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        if series.dtype.kind == "m":
            return Column("number"), series.to_numpy("timedelta64[us]") / np.timedelta64(1, "D")
        long_identifiers = series.dtype.kind in "iu" and (series.abs() >= 2**53).any()
        if series.dtype.kind in "biuf" and not long_identifiers:
            numbers = series.to_numpy() if series.dtype == np.float64 else series.to_numpy(np.float64, na_value=np.nan)
            return Column("number"), blank_codes(numbers, name, dataset)
    # astype would try to decode bytes.
    text = series.map(str, na_action="ignore") if series.dtype == object else series
    spelled = Spelled.of(pl.Series(text.astype("str"), dtype=pl.String), name, dataset)
    return spelled.settle(dataset, None, semicolons=False)


def _declared_levels(series: pd.Series, name: str, dataset: Dataset) -> Coded:
    """The frame's own order of levels, spelled as they would be if read from a file."""
    levels = series.cat.categories
    labels = [number_label(level) if isinstance(level, float | bool) else str(level) for level in levels.tolist()]
    missing = missing_cells(pl.Series(labels, dtype=pl.String), name, dataset).to_numpy()
    codes = series.cat.codes.to_numpy(np.int32)
    return Coded(np.where(np.append(missing, True)[codes], np.int32(-1), codes), labels)
