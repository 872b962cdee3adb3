"""The published figures for the Howell data."""

from pytest import approx

import snakefit
from support import ROOT

DATA = ROOT / "data/Howell1.csv"
ADULTS = {"filter": "age >= 18", "validation": {"folds": 5, "shuffle": False, "holdout": 0.25, "seed": 69}}


def test_simple_regression():
    study = snakefit.fit(DATA, "height ~ weight", **ADULTS)
    assert list(study.coefficients["estimate"]) == approx([113.8794, 0.9050], abs=5e-5)
    assert list(study.coefficients["std_error"]) == approx([1.9111, 0.0420], abs=5e-5)
    summary = study.summary.iloc[0]
    assert summary["r2"] == approx(0.5696, abs=5e-5)
    assert summary["holdout_mse"] == approx(22.857, abs=5e-4)
    assert summary["cv_mse"] == approx(26.096, abs=5e-4)


def test_multiple_regression():
    assert snakefit.fit(DATA, "height ~ weight + age + male", **ADULTS).summary["r2"][0] == approx(0.6977, abs=5e-5)


def test_the_cubic_is_selected():
    study = snakefit.fit(DATA, "height ~ powers(weight, $degree)", grid={"$degree": "1..10"})
    summary = study.summary.set_index("variant")
    assert list(summary["train_mse"][["degree=2", "degree=3"]]) == approx([33.060, 23.242], abs=5e-4)
    assert list(summary.index[summary["selected"]]) == ["degree=3"]


def test_the_cubic_has_two_outliers():
    assert list(snakefit.fit(DATA, "height ~ powers(weight, 3)", outliers="bonferroni").outliers["row"]) == [360, 479]
