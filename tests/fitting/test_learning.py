"""What each training set learns for itself equals a fit on that set alone."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import snakefit
from support import simulated

FRAME = simulated(n=150)
FRAME["y"] += np.sin(FRAME["site"])
GAPPY = FRAME.assign(a=FRAME.a.mask(FRAME.c > 0.8), b=FRAME.b.mask(FRAME.day % 7 == 0))
VALIDATION = {"folds": 3, "shuffle": False}


@pytest.mark.parametrize(
    ("frame", "formula", "keys"),
    [
        (GAPPY, "y ~ a * b + g", {"impute": True, "weights": "w"}),
        (GAPPY, "log(y) ~ a * b", {"impute": True, "outliers": {"rule": "studentized", "threshold": 2}}),
        (GAPPY, "y ~ a * b | site", {"impute": True}),
        (FRAME, "scale(y) ~ 0 + a + w", {}),
        (FRAME, "scale(y) ~ a + b", {"method": "lasso", "lambda_": 0.5, "standardize": False}),
        (FRAME, "log(y) ~ a + b | site + g", {"weights": "w", "outliers": {"rule": "studentized", "threshold": 2}}),
        (FRAME, "y ~ a + b | site", {"method": "ridge", "lambda_": 0.3}),
    ],
)
def test_a_fold_is_scored_as_new_rows_would_be(frame, formula, keys):
    expected = []
    for train, test in KFold(3).split(frame):
        held = frame.iloc[test]
        errors = held["y"] - snakefit.fit(frame.iloc[train], formula, **keys).predict(held)["fit"]
        expected.append(np.average(errors**2, weights=held["w"] if "weights" in keys else None))
    assert_allclose(snakefit.fit(frame, formula, validation=VALIDATION, **keys).folds["mse"], expected)


@pytest.mark.parametrize("keys", [{"method": "lasso"}, {"method": "elastic_net", "standardize": False}])
def test_held_out_targets_change_nothing_of_their_folds_lambda(keys):
    spoilt = FRAME.assign(y=FRAME.y.where(FRAME.index >= 50, 40 * FRAME.c))
    usual, other = (snakefit.fit(rows, "y ~ a + b + c", validation=VALIDATION, **keys) for rows in (FRAME, spoilt))
    assert usual.folds["lambda"][0] == other.folds["lambda"][0]
    assert_allclose(usual.observations["out_of_fold"][:50], other.observations["out_of_fold"][:50])


@pytest.mark.parametrize("errors", ["classical", "hc1", "hc3"])
def test_absorbed_effects_equal_their_dummies(errors):
    keys = {"weights": "w", "errors": errors, "outliers": {"rule": "studentized", "threshold": 2.3}}
    absorbed = snakefit.fit(FRAME, "y ~ a * b | site + g", **keys)
    dummies = snakefit.fit(FRAME, "y ~ a * b + C(site) + g", **keys)
    assert len(absorbed.outliers) and list(absorbed.outliers["row"]) == list(dummies.outliers["row"])
    own = absorbed.coefficients.set_index("term").drop(columns="variant")
    assert_allclose(own, dummies.coefficients.set_index("term").loc[own.index, own.columns])
    columns = ["n", "rank", "r2", "adj_r2", "pearson_r", "aic", "loo_mse", "cv_mse"]
    assert_allclose(absorbed.summary[columns], dummies.summary[columns])
    assert_allclose(absorbed.predict(FRAME)["fit"], dummies.predict(FRAME)["fit"])


def test_one_absorbed_effect_has_the_prediction_intervals_of_its_dummies():
    new = FRAME[:4].assign(site=[0, 1, 2, 99])
    found = snakefit.fit(FRAME, "y ~ a | site").predict(new)
    expected = smf.ols("y ~ a + C(site)", FRAME).fit().get_prediction(new[:3]).summary_frame()
    assert_allclose(found["pi_high"][:3], expected["obs_ci_upper"])
    assert list(found["unseen_level"]) == [False, False, False, True] and found["ci_low"].isna().all()
    assert (found["pi_high"] - found["fit"]).idxmax() == 3


def test_the_fills_are_reported():
    imputed = snakefit.fit(GAPPY.assign(g=GAPPY.g.mask(GAPPY.index < 4)), "y ~ a + c + g", impute=True).imputed
    expected = {"column": ["a", "g"], "rows": [GAPPY.a.isna().sum(), 4], "value": [GAPPY.a.median(), np.nan]}
    pd.testing.assert_frame_equal(imputed.drop(columns="variant"), pd.DataFrame(expected))


def test_the_columns_that_cost_rows_are_counted():
    lost, a, b = snakefit.fit(GAPPY, "y ~ a + b").lost.set_index("column"), GAPPY.a.isna(), GAPPY.b.isna()
    assert list(lost.loc["a", ["rows", "only"]]) == [a.sum(), (a & ~b).sum()]


def test_an_additive_model_claims_no_median():
    study = snakefit.fit(GAPPY, "y ~ a + b", method="additive", validation=VALIDATION)
    assert list(study.imputed["column"]) == ["a", "b"] and study.imputed["value"].isna().all()
    assert not study.findings["message"].str.contains("median").any()


def test_a_fold_s_absorbed_effects_leave_memory_without_a_collection():
    variant = snakefit.fit(simulated(), "y ~ a | site")._results.variants[0]
    gc.disable()
    try:
        effects = weakref.ref(variant.sets[variant.folds.outer[0].train].problem.absorbed)
        assert effects() is None
    finally:
        gc.enable()
