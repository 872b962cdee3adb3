"""What a column of a DataFrame holds."""

import numpy as np
import pandas as pd
import polars as pl
from msgspec.structs import replace

from snakefit.config.dataset import Read
from snakefit.io.interpret import Interpreter, fits_format
from snakefit.io.numbers import LONG_INTEGER, blank_codes, is_date, plain_numbers
from snakefit.io.rules import Rule
from snakefit.io.spelled import Spelled, as_text
from snakefit.io.table import Column, Values


def typed_column(series: pd.Series, rule: Rule, read: Read, categorical: bool) -> tuple[Column, Values]:
    if isinstance(series.dtype, pd.CategoricalDtype):
        # The frame's own order of levels, spelled as they would be if read from a file.
        levels = cells_of(pd.Series(series.cat.categories))
        spellings = as_text(levels.cast(pl.Int8) if levels.dtype == pl.Boolean else levels)
        rule = replace(rule, value_labels={level: level for level in spellings.str.strip_chars()})
        spelled = Spelled.tidied(spellings, series.cat.codes.to_numpy(), rule)
        return Interpreter(spelled, rule, read, True, levels.dtype != pl.String).settle()
    cells = cells_of(series)
    typed = cells.dtype != pl.String
    if typed and not categorical:
        values = cells.to_frame("cells").select(plain_numbers("cells", cells.dtype)).to_series().to_numpy()
        if is_date(cells.dtype):
            return Column("date", rule=rule), values
        long_identifiers = cells.dtype.is_integer() and (np.abs(values) >= LONG_INTEGER).any()
        if not long_identifiers and not fits_format(as_text(cells.drop_nulls()[:100]), rule.dates):
            return Column("number", rule=rule), blank_codes(values, rule)
    return Interpreter(Spelled.of(cells, rule), rule, read, categorical, typed).settle()


def cells_of(series: pd.Series) -> pl.Series:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = pl.Series(series.cat.codes.to_numpy())
        return cells_of(pd.Series(series.cat.categories)).gather(codes.set(codes < 0, None))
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
