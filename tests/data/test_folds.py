import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, TimeSeriesSplit, train_test_split

from snakefit.config.dataset import Dataset, Validation
from snakefit.data.folds import Folds
from snakefit.io.frames import from_frame
from support import quick


def folds_of(values, **keys):
    table = from_frame(pd.DataFrame({"key": values}), Dataset(path="frame"))
    return Folds(table, np.arange(len(values)), Validation(**keys))


def sides(folds, split):
    return [np.flatnonzero(side.holds(folds.labels(side.partition))).tolist() for side in (split.train, split.test)]


@quick(40)
@given(st.integers(12, 200), st.integers(2, 12), st.integers(0, 999), st.floats(0.05, 0.6))
def test_folds_and_holdout_are_those_of_scikit_learn(n, count, seed, share):
    folds, rows = folds_of(np.zeros(n), folds=count, repeats=2, seed=seed, holdout=share), np.arange(n)
    expected = [pair for i in (0, 1) for pair in KFold(count, shuffle=True, random_state=seed + i).split(rows)]
    assert [sides(folds, split) for split in folds.outer] == [[list(a), list(b)] for a, b in expected]
    assert sides(folds, folds.holdout) == [
        sorted(part) for part in train_test_split(rows, test_size=share, random_state=seed)
    ]


def test_distinct_times_are_cut_as_by_time_series_split():
    folds = folds_of(np.arange(103), folds=4, time="key")
    expected = [[list(a), list(b)] for a, b in TimeSeriesSplit(4).split(np.arange(103))]
    assert [sides(folds, split) for split in folds.outer] == expected


@quick(60)
@given(st.lists(st.integers(0, 15), min_size=4, max_size=80), st.integers(2, 6), st.sampled_from(["group", "time"]))
def test_no_group_or_time_is_split_at_any_depth(values, count, kind):
    values = np.array(values)
    folds = folds_of(values, folds=count, holdout=0.3, **{kind: "key"})
    assert len(folds.outer) == min(count, len(set(values)) - (kind == "time")) or len(set(values)) == 1
    for outer in folds.scored:
        for split in (outer, *folds.inner(outer.train)):
            train, test = sides(folds, split)
            assert not set(values[train]) & set(values[test])
            assert kind == "group" or values[train].max() < values[test].min()
            assert split is outer or set(train + test) <= set(sides(folds, outer)[0])
