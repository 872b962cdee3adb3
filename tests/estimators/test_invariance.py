"""What must not change a result, for every method."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import snakefit
from snakefit.config.methods import takes
from support import METHODS, every_table, quick, simulated

FORMULA = "y ~ powers(a, 2) + b + g"
EVERY_METHOD = pytest.mark.parametrize("method", METHODS)
SEEDS = st.integers(0, 999)


def fit(frame, method, **keys):
    if not takes(METHODS[method].get("method", "ols"), "outliers"):
        keys.pop("outliers", None)
    return snakefit.fit(frame, FORMULA, validation={"folds": 4, "shuffle": False}, **METHODS[method], **keys)


@EVERY_METHOD
@quick(4)
@given(SEEDS)
def test_row_order_within_folds(method, seed):
    frame = simulated(seed)
    order = np.random.default_rng(seed).permuted(np.arange(120).reshape(4, 30), axis=1).ravel()
    first, second = (fit(data, method, outliers="bonferroni") for data in (frame, frame.iloc[order]))
    assert_allclose(first.coefficients["estimate"], second.coefficients["estimate"], atol=1e-6)
    assert_allclose(first.folds["mse"], second.folds["mse"], rtol=1e-6)


@EVERY_METHOD
@quick(5)
@given(SEEDS, st.sampled_from([1e-9, 1e-3, 1e9]), st.sampled_from([0, -50, 1e6]))
def test_units_and_origin(method, seed, unit, origin):
    frame = simulated(seed)
    moved = frame.assign(a=(frame["a"] + origin) * unit, b=frame["b"] / unit, y=(frame["y"] - origin) * unit)
    first, second = fit(frame, method), fit(moved, method)
    assert_allclose(first.folds["mse"], second.folds["mse"] / unit**2, rtol=1e-5)
    columns = ["fit", "ci_low", "pi_high"]
    assert_allclose(first.predict(frame)[columns], second.predict(moved)[columns] / unit + origin, rtol=1e-5)


@EVERY_METHOD
def test_block_size(method, monkeypatch):
    frame, keys = simulated(), {"outliers": {"rule": "studentized", "threshold": 2}, "weights": "w"}
    whole = every_table(fit(frame, method, **keys))
    monkeypatch.setattr("snakefit.fitting.problem.BLOCK_CELLS", 200)
    for name, table in every_table(fit(frame, method, **keys)).items():
        if name not in ("accuracy", "trace"):
            pd.testing.assert_frame_equal(table, whole[name], rtol=1e-5, atol=1e-7, obj=name)


@EVERY_METHOD
def test_thread_count_changes_no_bit(method, monkeypatch):
    monkeypatch.setattr("snakefit.fitting.problem.BLOCK_CELLS", 2000)
    monkeypatch.setattr("snakefit.validation.tuning._THREADED_CELLS", 0)
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(every_table(fit(simulated(n=900), method, outliers="bonferroni")))
    for name, table in results[0].items():
        pd.testing.assert_frame_equal(table, results[1][name], check_exact=True, obj=name)


@quick(15)
@given(SEEDS, st.sampled_from([0, 2000, 1.7e9]))
def test_training_error_never_rises_with_degree(seed, origin):
    frame = simulated(seed, 40)
    study = snakefit.fit(frame.assign(day=frame["day"] + origin), "y ~ powers(day, $d)", grid={"$d": "1..12"})
    assert list(study.summary["rank"]) == list(range(2, 14))
    assert (np.diff(study.summary["train_mse"]) <= 1e-12).all()


def test_a_variant_is_the_same_alone_and_in_a_grid():
    frame = simulated()
    grid = snakefit.fit(frame, "y ~ $terms", grid={"$terms": ["b + g", "g * a + b"]}, errors="hc3")
    for name, alone in every_table(snakefit.fit(frame, "y ~ b + g", errors="hc3")).items():
        if name in ("coefficients", "anova", "folds", "tests", "observations"):
            shared = getattr(grid, name).query("variant == 'terms=b + g'")
            pd.testing.assert_frame_equal(shared.iloc[:, 1:], alone.iloc[:, 1:], obj=name)
