"""Degenerate data ends in a finding and empty cells, never in a crash or in rounding noise."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

import snakefit
from support import METHODS, codes, every_table, message, quick, simulated

FRAME = simulated()


@pytest.mark.parametrize(
    ("columns", "formula", "equation"),
    [
        ({"m": FRAME.a > 0, "f": FRAME.a <= 0}, "y ~ m + f", "f = 1 − m"),
        ({"twin": FRAME.a}, "y ~ a + twin + b", "twin = a"),
        ({"fixed": 0.1}, "y ~ fixed + a", "fixed = 0.1"),
        ({"total": 0.1 * FRAME.a + 3 * FRAME.b - 7}, "y ~ a + b + total", "total = −7 + 0.1·a + 3·b"),
        ({"t": 1.7e9 + 100 * FRAME.a, "k": (1.7e9 + 100 * FRAME.a) / 1000}, "y ~ t + k", "k = 0.001·t"),
        ({"square": FRAME.day**2}, "y ~ square + powers(day, 3)", "day^2 = square"),
        ({"h": np.where((FRAME.g == "r") | (FRAME.a > 0), "u", "v")}, "y ~ g * h", "g[T.r]:h[T.v] = 0"),
        ({"h": "only"}, "y ~ a + h", "h[only] = 1"),
    ],
)
def test_a_dependency_is_written_as_an_equation(columns, formula, equation):
    study = snakefit.fit(FRAME.assign(**columns), formula)
    labelled = {"g[T.r]:h[T.v] = 0": "(g: r × h: v) = 0", "h[only] = 1": "(h: only) = 1"}
    assert f": {labelled.get(equation, equation)}." in message(study, "aliased")
    empty = study.coefficients[study.coefficients["estimate"].isna()]
    assert list(empty["term"]) == [equation.partition(" =")[0]]
    assert empty.iloc[:, 2:].isna().all(axis=None)


def test_the_other_estimates_are_those_without_the_aliased_term():
    study = snakefit.fit(FRAME.assign(square=FRAME.day**2), "y ~ square + powers(day, 3)")
    expected = smf.ols("y ~ I(day**2) + day + I(day**3)", FRAME).fit()
    assert_allclose(
        study.coefficients.dropna(subset="estimate")[["estimate", "std_error"]].T,
        [expected.params, expected.bse],
        rtol=1e-6,
    )


@pytest.mark.parametrize(("slips", "named"), [({4: 1}, "row 5"), ({4: 1, 30: -0.01, 77: 5}, "rows 5, 31 and 78")])
def test_a_dependency_broken_by_a_few_rows_names_them(slips, named):
    frame = FRAME.assign(total=FRAME.a + FRAME.b + pd.Series(slips).reindex(FRAME.index, fill_value=0))
    assert f"total = a + b holds in every row but {named}." in message(
        snakefit.fit(frame, "y ~ a + b + total"), "collinear"
    )


@pytest.mark.parametrize("errors", ["hc0", "hc2", "hc3"])
def test_leverage_one_leaves_the_other_robust_errors_valid(errors):
    frame = FRAME.assign(g=FRAME["g"].mask(FRAME.index == 9, "z"))
    study = snakefit.fit(frame, "y ~ g + a", errors=errors)
    found = study.coefficients.set_index("term")["std_error"]
    assert np.isnan(found["g[T.z]"])
    assert_allclose(found.dropna(), smf.ols("y ~ g + a", frame.drop(9)).fit(cov_type=errors.upper()).bse)
    assert "row 10 " in message(study, "leverage_one")
    assert study.observations.loc[9, ["studentized", "cooks_distance"]].isna().all()
    assert list(study.anova["f"].isna()) == [True, False]


@pytest.mark.parametrize("y", [0.1 + 0.7 * FRAME.a - FRAME.day / 3, 1e9 + FRAME.a / 7, 0.3, 0.0], ids=range(4))
@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_a_perfect_fit_makes_no_verdict_from_noise(y, errors):
    study = snakefit.fit(
        FRAME.assign(y=y), "y ~ a + day + c", outliers={"rule": "studentized", "threshold": 1}, errors=errors
    )
    assert codes(study) == {"perfect_fit"}
    assert list(study.summary.loc[0, ["sigma", "train_mse", "cv_mse", "loo_mse"]]) == [0] * 4
    assert (study.coefficients["std_error"] == 0).all()
    assert study.coefficients["estimate"].iloc[-1] == 0
    empty = [study.coefficients[["statistic", "p_value"]], study.tests.iloc[:, 2:], study.anova[["f", "p_value"]]]
    assert all(table.isna().all(axis=None) for table in [*empty, study.observations[["studentized", "cooks_distance"]]])
    assert study.outliers.empty
    assert not study.sensitivity[["sign_changed", "significance_changed"]].any(axis=None)


def test_among_perfect_fits_the_simplest_is_selected():
    study = snakefit.fit(FRAME.assign(y=FRAME.a**2 / 3), "y ~ powers(a, $d)", grid={"$d": "1..5"}, select="min")
    assert list(study.summary["selected"]) == [False, True, False, False, False]


@pytest.mark.parametrize("column", ["y", "a"])
def test_a_mistyped_value_is_named(column):
    frame = FRAME.copy()
    frame.loc[41, column] = 2000
    assert "Row 42 " in message(snakefit.fit(frame, "y ~ a + b"), "dominant_row")
    assert "dominant_row" not in codes(snakefit.fit(frame, "y ~ a + b", exclude=[42]))


def test_removing_a_gross_outlier_loses_no_digits():
    frame = FRAME.copy()
    frame.loc[5, "y"] = 1e15
    study, clean = snakefit.fit(frame, "y ~ a + b", outliers="bonferroni"), smf.ols("y ~ a + b", frame.drop(5)).fit()
    assert_allclose(study.coefficients[["estimate", "std_error"]].T, [clean.params, clean.bse], rtol=1e-11)


def test_more_columns_than_rows():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((12, 30))).add_prefix("x")
    study = snakefit.fit(frame, "x0 ~ .")
    assert "more columns (30) than rows (12)" in message(study, "aliased")
    assert list(study.coefficients["estimate"].notna()) == [True] * 12 + [False] * 18
    assert study.coefficients["p_value"].isna().all()


def test_a_column_that_is_constant_in_one_training_set():
    frame = FRAME.assign(event=FRAME["c"].where(FRAME.index < 8, 0.3))
    study = snakefit.fit(frame, "y ~ a + event", validation={"folds": 4, "shuffle": False})
    assert "event = 0.3" in message(study, "aliased_in_fold")
    assert study.folds["mse"][0] == approx(
        np.mean((smf.ols("y ~ a", frame[30:]).fit().predict(frame[:30]) - frame.y[:30]) ** 2)
    )


def test_fewer_rows_than_folds_is_leave_one_out():
    study = snakefit.fit(FRAME[:6], "y ~ a")
    assert "few_folds" in codes(study)
    assert study.summary["cv_mse"][0] == approx(study.summary["loo_mse"][0])


def test_zero_weights_are_no_rows():
    frame = FRAME.assign(w=FRAME["w"] * (FRAME.index >= 20))
    study, expected = (
        snakefit.fit(frame, "y ~ a", weights="w"),
        smf.wls("y ~ a", frame[20:], weights=frame["w"][20:]).fit(),
    )
    assert "zero_weights" in codes(study)
    assert_allclose(study.coefficients["std_error"], expected.bse)
    with pytest.raises(snakefit.SnakefitError, match="row 2: the weight 'a' is -"):
        snakefit.fit(FRAME[:3], "y ~ b", weights="a")


def test_a_single_cluster_has_no_errors():
    study = snakefit.fit(FRAME.assign(site=1), "y ~ a", errors={"cluster": "site"})
    assert "few_clusters" in codes(study)
    assert study.coefficients[["std_error", "p_value", "ci_low"]].isna().all(axis=None)


def test_many_rows_skip_shapiro_wilk_and_keep_tiny_p_values():
    frame = simulated(n=5001)
    study = snakefit.fit(frame.assign(y=frame["y"] + 0.5 * frame["c"]), "y ~ c")
    assert study.tests.set_index("test").loc["shapiro_wilk"][1:].isna().all()
    assert 0 < study.coefficients["p_value"][1] < 1e-30


@quick(40)
@given(
    rows=st.lists(
        st.tuples(*[st.sampled_from([0, 1, 1, 2.5, 1e6, np.nan])] * 3, st.sampled_from("ppq")), min_size=1, max_size=9
    ),
    formula=st.sampled_from(
        ["y ~ 1", "y ~ a", "y ~ 0 + a", "y ~ a * g + b", "log(y + 1) ~ powers(a, 3)", "sqrt(y) ~ 0 + g"]
    ),
    keys=st.sampled_from(
        [*METHODS.values(), {"errors": "hc3"}, {"errors": {"cluster": "g"}}, {"solver": "minibatch", "epochs": 5}]
    ),
    more=st.sampled_from([{}, {"outliers": "cooks"}, {"weights": "b"}, {"grid": {"outliers": ["iqr", "bonferroni"]}}]),
    validation=st.sampled_from(
        [{"folds": 3}, {"folds": 2, "holdout": 0.4}, {"group": "g"}, {"time": "b", "folds": 2, "holdout": 0.2}]
    ),
)
def test_any_tiny_table_gives_every_result_or_a_clean_refusal(rows, formula, keys, more, validation):
    frame = pd.DataFrame(rows, columns=["y", "a", "b", "g"])
    keys = keys | {"epochs": 50} if keys.get("solver") == "batch" else keys
    try:
        study = snakefit.fit(frame, formula, validation=validation, **keys, **more)
    except snakefit.SnakefitError as error:
        assert any(cause in str(error) for cause in ("no row", "Weights cannot", "is for `method"))
        return
    tables = every_table(study)
    assert (tables["summary"]["rank"] <= tables["summary"]["n"]).all()
    assert formula in repr(study) and len(study.checks) == 7 * len(tables["summary"])
    assert not tables["summary"]["selected"].any() or len(study.predict(frame)) == len(frame)


def test_a_rule_that_removes_every_row_is_refused():
    with pytest.raises(snakefit.SnakefitError, match="Raise its `threshold`"):
        every_table(snakefit.fit(FRAME[:9], "y ~ a", outliers={"rule": "cooks", "threshold": 1e-12}))
