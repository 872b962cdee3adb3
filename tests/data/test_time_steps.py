import numpy as np
import pandas as pd
import pytest

from designs import table_of
from snakefit.data.time_steps import time_steps

KEPT = [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 50, 51, 52]


@pytest.mark.parametrize(
    "times",
    [
        1950 + 5.0 * np.arange(60),
        np.round(2000 + np.arange(60) / 12, 3),
        [100 * (2020 + month // 12) + month % 12 + 1 for month in range(60)],
        [(100 * (2020 + month // 12) + month % 12 + 1) / 100 for month in range(60)],
        *([(10 * (2020 + quarter // 4) + quarter % 4 + 1) / by for quarter in range(60)] for by in (1, 10)),
        *(pd.date_range("2019-12-25", periods=60, freq=f).strftime("%Y%m%d").astype(int) for f in ("D", "B", "ME")),
        20191225 + np.arange(60),
        2000 + np.arange(60) / 10,
        *(pd.date_range("2019-11-01", periods=60, freq=freq) for freq in ("D", "B", "W", "28D", "45D", "h")),
        *(pd.date_range("2019-11-01", periods=60, freq=freq) for freq in ("MS", "ME", "BME", "QE", "YS")),
        pd.date_range("2020-01-01", periods=60, freq="MS") + pd.to_timedelta(np.resize([1, 26], 60), "D"),
        pd.date_range("2020-01-03", periods=60, freq="7D") - pd.to_timedelta(1 * (np.arange(60) == 4), "D"),
    ],
)
def test_steps_keep_the_gaps_whatever_the_spacing_and_order(times):
    rows = np.random.default_rng(0).permutation(KEPT * 2)
    assert time_steps(table_of(pd.DataFrame({"t": times})), "t", rows).tolist() == rows.tolist()


def test_one_time_is_step_zero():
    assert time_steps(table_of(pd.DataFrame({"t": [7.0, 7.0]})), "t", slice(None)).tolist() == [0, 0]
