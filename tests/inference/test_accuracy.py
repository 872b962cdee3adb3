"""Hard problems against 200-digit arithmetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.datasets import longley

import snakefit
from support import precise_fit, precise_powers


def wavy(x, seed=0):
    unit = (x - x.min()) / np.ptp(x)
    return pd.DataFrame({"x": x, "y": np.sin(5 * unit) + 0.01 * np.random.default_rng(seed).standard_normal(len(x))})


def check(study, expected):
    assert_allclose(study.coefficients["estimate"], expected[0], rtol=1e-13)
    assert_allclose(study.coefficients["std_error"], expected[1], rtol=1e-12)


@pytest.mark.parametrize(
    ("x", "degree"),
    [
        (np.random.default_rng(1).uniform(-9, -3, 82), 10),
        (np.arange(1970, 2025), 6),
        (1_700_000_000 + 3600 * np.arange(60), 4),
        (np.random.default_rng(2).uniform(1e-9, 3e-9, 50), 5),
    ],
    ids=["degree ten", "years", "timestamps", "tiny"],
)
def test_polynomials(x, degree):
    frame = wavy(x)
    expected = precise_fit(precise_powers(x, degree), frame["y"])
    check(snakefit.fit(frame, f"y ~ powers(x, {degree})"), expected)
    check(snakefit.fit(frame, "y ~ x + " + " + ".join(f"I(x^{power})" for power in range(2, degree + 1))), expected)


def test_longley():
    frame = longley.load_pandas().data
    study = snakefit.fit(frame, "TOTEMP ~ .")
    check(study, precise_fit([np.ones(16), *frame.drop(columns="TOTEMP").to_numpy().T], frame["TOTEMP"]))
    assert study.accuracy["digits"][0] >= 13
    assert study.accuracy["optimality"][0] < 1e-14


def test_scales_that_differ_by_1e12():
    a, b, noise = np.random.default_rng(0).standard_normal((3, 40))
    frame = pd.DataFrame({"a": 1e9 + 1e7 * a, "b": 1e-5 * b, "y": a + b + noise})
    check(snakefit.fit(frame, "y ~ a + b"), precise_fit([np.ones(40), frame["a"], frame["b"]], frame["y"]))


def test_timestamps_predict_as_well_as_centred_data():
    seconds, new = np.arange(0.0, 6000, 60), np.array([30.0, 7000])
    centred, stamped = (
        snakefit.fit(wavy(seconds + origin), "y ~ powers(x, 5)").predict(pd.DataFrame({"x": new + origin}))
        for origin in (0, 1.7e9)
    )
    pd.testing.assert_frame_equal(stamped, centred, rtol=1e-12)


def test_a_large_fit_is_refined_only_when_it_needs_it_and_does_not_overstate_its_digits(monkeypatch):
    monkeypatch.setattr("snakefit.inference.accuracy._ALWAYS_REFINE_CELLS", 0)
    a, b, noise = np.random.default_rng(0).standard_normal((3, 200))
    for gap, refined in ((1, False), (1e-7, True)):
        frame = pd.DataFrame({"a": a, "b": a + gap * b, "y": 3 + a + noise})
        study = snakefit.fit(frame, "y ~ a + b")
        expected, errors = precise_fit([np.ones(200), frame["a"], frame["b"]], frame["y"])
        assert study.accuracy["refined"][0] == refined
        assert study.accuracy["digits"][0] >= 10
        wrong = np.abs(study.coefficients["estimate"] - expected) / np.maximum(np.abs(expected), errors)
        assert wrong.max() <= 10 ** -study.accuracy["digits"][0]
