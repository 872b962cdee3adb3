"""Intervals cover and tests alarm as often as they say, for each method, weighting and kind of errors."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from snakefit import fit

TABLES = 12
UNITS, PERIODS = 32, 24
# Null slopes are nearly independent trials, so that few tables are enough.
SLOPES = [f"x{index}" for index in range(6)]
ERRORS = {
    "independent": "classical",
    "unequal": "hc3",
    "clustered": {"cluster": "unit"},
    "crossed": {"cluster": ["unit", "period"]},
    "serial": {"hac": 14},
}


def table(noise, weighted, seed):
    """log(y) is 1 plus symmetric noise, whatever the predictors, which depend on each other as the noise does."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((len(SLOPES) + 1, UNITS, PERIODS))
    if noise in ("clustered", "crossed"):
        # A trend of each unit's own, which its absorbed effect does not remove.
        values += random.standard_normal((len(values), UNITS, 1)) * np.linspace(-0.5, 1.5, PERIODS)
    if noise == "crossed":
        values += random.standard_normal((len(values), 1, PERIODS)) / 2
    values = values.reshape(len(values), -1)
    *x, errors = lfilter([1], [1, -0.65], values) if noise == "serial" else values
    if noise == "unequal":
        errors *= np.sqrt(np.mean(np.square(x), axis=0)) ** 4
    w = random.uniform(0.2, 5, len(errors)) if weighted else np.ones(len(errors))
    unit, period = np.divmod(np.arange(len(errors)), PERIODS)
    y = np.exp(1 + errors / np.sqrt(w) / 1000)
    return pd.DataFrame(dict(zip(SLOPES, x, strict=True)) | {"y": y, "w": w, "unit": unit, "period": period})


def studies(method, absorbed, noise, **keys):
    """Every other one is weighted."""
    formula = f"log(y) ~ {' + '.join(SLOPES)}{' | unit' if absorbed else ''}"
    for seed in range(TABLES):
        frame = table(noise, seed % 2, seed)
        yield frame, fit(frame, formula, method=method, weights="w" if seed % 2 else None, **keys)


def size_of_misses(tables, column, truth):
    """In 95% margins. One is about two standard errors, so that right errors come to a half."""
    rows = pd.concat(tables)
    return np.sqrt(np.mean(((rows[column] - truth) / (rows["ci_high"] - rows[column])).to_numpy() ** 2))


@pytest.mark.parametrize("noise", ERRORS)
@pytest.mark.parametrize(("method", "absorbed"), [("ols", False), ("ols", True), ("huber", False), ("quantile", False)])
def test_intervals_and_joint_tests_keep_their_level(method, absorbed, noise):
    found = [study for _, study in studies(method, absorbed, noise, errors=ERRORS[noise], hypotheses="x0 = x1 = 0")]
    assert 0.37 < size_of_misses([study.coefficients[-len(SLOPES) :] for study in found], "estimate", 0) < 0.66
    assert 0.25 < np.mean([study.hypotheses["p_value"][0] for study in found]) < 0.75


@pytest.mark.parametrize("noise", ["unequal", "clustered", "serial"])
def test_classical_errors_would_fail_on_these_tables(noise):
    assert size_of_misses([study.coefficients[1:] for _, study in studies("ols", False, noise)], "estimate", 0) > 0.66


@pytest.mark.parametrize(("method", "noise"), [("ols", "crossed"), ("huber", "clustered"), ("bayesian", "independent")])
def test_bands_keep_their_level(method, noise):
    # A wide prior, since one that has learnt that the slopes are zero would miss by less.
    keys = {"prior_sd": 1} if method == "bayesian" else {"errors": ERRORS[noise], "intervals": "normal"}
    bands = [study.predict(frame[::40]) for frame, study in studies(method, False, noise, **keys)]
    assert 0.37 < size_of_misses(bands, "fit", np.e) < 0.66
