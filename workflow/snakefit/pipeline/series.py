"""What `init` makes of time: whether the rows form a series, and which parts of a date may matter."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.expressions import quoted
from snakefit.pipeline.screening import TIME_NAME, Candidate

_PART_OF_YEAR = re.compile(r"(?i)(.*[\W_])?(month|mon|quarter|qtr|week|season|period)")
_FEWEST_PERIODS = 20
_FEWEST_YEARS = 5
# Several units over fewer dates than this are a panel, whose new rows need not lie in the future.
_LONG_PANEL = 50
_DAYS_IN_A_YEAR = 365
_ROWS_FOR_A_LEVEL = 10


class Series(NamedTuple):
    time: str
    # Whether each row has a time of its own.
    single: bool


def find_series(columns: Sequence[Candidate]) -> Series | None:
    clocks = [column for column in columns if column.kind == "date"]
    clocks += [column for column in columns if column.kind == "number" and TIME_NAME.fullmatch(column.name)]
    for clock in clocks:
        if len(times := clock.filled) < len(clock.rows):
            continue
        dated, steps = clock.kind == "date", np.diff(times)
        years = not dated and times.min() > 1500 and times.max() < 2200
        in_order = bool(np.all(steps >= 0) or np.all(steps <= 0))
        regular = _is_regular(times) and (dated or years or in_order)
        if clock.distinct >= max(0.95 * len(times), _FEWEST_PERIODS) and (regular or (dated and in_order)):
            return Series(clock.name, single=clock.distinct == len(times))
        for other in columns if regular else ():
            seasons = years and clock.distinct >= _FEWEST_YEARS and _PART_OF_YEAR.fullmatch(other.name)
            units = dated and clock.distinct >= _LONG_PANEL and other.kind == "text"
            if (seasons or units) and clock.fills_a_grid(other):
                return Series(clock.name, single=False)
    return None


def date_parts(column: Candidate) -> list[str]:
    """The terms for a date's cycles. The date itself carries the trend."""
    days, name = np.unique(column.filled), quoted(column.name)
    whole = np.unique(np.floor(days))
    months = whole.astype(int).astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
    n_months, most_levels = len(np.unique(months)), len(column.filled) / _ROWS_FOR_A_LEVEL
    parts = {
        f"month({name})": np.ptp(days) > 1.5 * _DAYS_IN_A_YEAR and 2 < n_months <= most_levels,
        f"weekday({name})": len(whole) >= 14 and most_levels >= 7 and np.median(np.diff(whole)) < 7,
        f"hour({name})": len(whole) > 1 and len(np.unique(np.round(24 * (days % 1)))) > 2,
    }
    return [term for term, matters in parts.items() if matters]


def _is_regular(times: Floats) -> bool:
    """Whether most steps are the usual one, give or take the lengths of months."""
    gaps = np.diff(np.unique(times))
    return len(gaps) > 1 and np.mean(np.abs(gaps / np.quantile(gaps, 0.25) - 1) < 0.12) > 0.6
