"""Lags, event studies and absorbed effects on an unbalanced panel. Expected estimates are those of fixest 0.14."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from designs import Placed
from snakefit import SnakefitError

i = np.arange(48)
FULL = pd.DataFrame({"u": i // 8, "t": 2001 + i % 8, "x": i**2 * 7 % 23, "y": i**3 * 5 % 31})
FULL["s"] = np.array([np.nan, np.nan, 2004, 2004, 2006, 2003])[FULL["u"]]
FRAME = FULL.drop([3, 12, 13, 40]).sample(frac=1, random_state=0).reset_index(drop=True)
PANEL = {"panel": {"unit": "u", "time": "t"}}
MONTHLY = FRAME.assign(
    t=pd.to_datetime({"year": 2020, "month": FRAME["t"] - 2000, "day": 1}),
    s=pd.to_datetime({"year": 2020, "month": FRAME["s"] - 2000, "day": 15}, errors="coerce"),
    u="unit " + FRAME["u"].astype(str),
)


@pytest.mark.parametrize("frame", [FRAME, MONTHLY], ids=["years", "months"])
@pytest.mark.parametrize(
    ("formula", "n", "estimates"),
    [
        ("y ~ lag(x) + lead(x, 2)", 22, [18.4813945, -0.16289002, -0.0712818916]),
        ("diff(y) ~ diff(x) + lag(x, 0:0)", 36, [2.27157671, 0.904438768, -0.153210941]),
        ("diff(y) ~ diff(x, 2)", 28, [0.742075865, 0.304111802]),
    ],
)
def test_lags_respect_units_and_gaps(frame, formula, n, estimates):
    placed = Placed(frame, formula, PANEL)
    assert len(placed.rows) == n
    assert_allclose(placed.estimates(), estimates, rtol=1e-7)


def test_lags_nest_and_may_be_text():
    series = pd.DataFrame({"t": range(6), "y": 1.0, "x": [1.0, 2, 4, 8, 16, 32], "g": list("ababba")})
    columns = Placed(
        series, "y ~ lag(diff(log2(x) * x)) + log2(lag(x, 2)) + lag(g)", {"panel": {"time": "t"}}
    ).columns()
    assert_allclose(columns.iloc[:, 1:], [[2, 0, 1], [6, 1, 0], [16, 2, 1], [40, 3, 1]])


def test_a_row_without_a_target_still_supplies_a_lag_and_an_excluded_one_does_not():
    series = pd.DataFrame({"t": range(6), "y": [np.nan, 1, 2, 3, 4, 5], "x": np.arange(6.0)})
    assert Placed(series, "y ~ lag(x)", {"panel": {"time": "t"}, "exclude": [4]}).rows.tolist() == [1, 2, 5]


def test_new_rows_use_the_spacing_of_the_training_rows_and_need_no_target():
    placed = Placed(FRAME, "diff(y) ~ lag(x)", PANEL)
    new = pd.DataFrame({"u": [9, 9, 9, 8], "t": [2030, 2020, 2021, 2022], "x": [1.0, 2, 3, 4]})
    assert placed.design.inputs == ["x", "u", "t"]
    assert placed.columns_for(new)["lag(x)"].to_dict() == {2: 2.0}
    assert placed.columns_for(new[:2]).empty
    assert len(Placed(FRAME, "diff(y) ~ x", PANEL).columns_for(new[["x"]])) == 4


@pytest.mark.parametrize("frame", [FRAME, MONTHLY], ids=["years", "months"])
def test_an_event_study_keeps_the_never_treated(frame):
    placed = Placed(frame, "y ~ event(t, s, window=c(-3, 2)) + C(u) + C(t)")
    (event,) = placed.design.events
    assert (len(placed.rows), event.reference, event.periods) == (len(frame), -1, [-3, -2, 0, 1, 2])
    in_fixest = [0.748222834, -4.360153701, 0.839296155, -0.770684088, -3.499037576]
    assert_allclose(placed.estimates()[event.columns], in_fixest, rtol=1e-7)
    assert_array_equal(np.isnan(event.starts(placed.read)), frame["s"].isna())


@pytest.mark.parametrize("code", [0, -1, 9999])
def test_a_code_for_never_treated_must_be_named(code):
    coded = FRAME.fillna({"s": code})
    with pytest.raises(SnakefitError, match=f"never={code}"):
        Placed(coded, "y ~ event(t, s)")
    assert_array_equal(
        Placed(coded, f"y ~ event(t, s, never={code})").columns(), Placed(FRAME, "y ~ event(t, s)").columns()
    )


def test_absorbed_effects_get_no_columns_and_lose_their_singletons():
    # Without the only row of c, the other row of time 9 is alone too.
    frame = pd.DataFrame({"u": list("aabbcb"), "t": [1, 2, 1, 2, 9, 9], "x": np.arange(6.0), "y": 1.0})
    placed = Placed(frame, "y ~ 0 + . | u + factor(t)")
    assert (placed.design.names, placed.rows.tolist(), placed.setup.singletons) == (["Intercept", "x"], [0, 1, 2, 3], 2)
    assert [effect.levels for effect in placed.design.absorbed] == [("a", "b"), ("1", "2")]


@pytest.mark.parametrize("operator", [":", "^"])
def test_a_combined_effect_has_a_level_for_each_pair(operator):
    placed = Placed(FULL.assign(late=FULL["t"] > 2004), f"y ~ x | u{operator}late")
    (effect,) = placed.design.absorbed
    assert effect.levels[:3] == ("0:0", "0:1", "1:0")
    assert_array_equal(effect.codes(placed.read), i // 4)


def test_same_rows_fits_all_experiments_on_what_each_can_use():
    others = {"lagged": {"formula": "y ~ lag(x, 2) | u"}, "treated": {"formula": "y ~ s"}}
    placed = Placed(FULL.drop([20, 21, 22, 23, 19]), "y ~ x", PANEL | {"same_rows": True}, others)
    assert (len(placed.rows), placed.setup.unshared) == (18, 25)


@pytest.mark.parametrize(
    ("frame", "formula", "dataset", "words"),
    [
        (FRAME, "y ~ lag(x)", {}, "panel: {time: year}"),
        (FULL, "y ~ lag(x)", {"panel": {"time": "t"}}, "rows 1 and 9 both have t 2001.*unit"),
        (pd.concat([FULL, FULL[9:10]]), "y ~ lag(x)", PANEL, "rows 10 and 49 both have u 1 and t 2002"),
        (FULL.replace({"t": {2008: 2007.1}}), "y ~ lag(x)", PANEL, "2007 and 2007.1"),
        (FRAME.astype({"t": "category"}), "y ~ lag(x)", PANEL, "numbers or dates"),
        (FRAME, "y ~ lag(x, 0.5)", PANEL, "whole number"),
        (FRAME, "y ~ lag(center(x))", PANEL, "outside of the lag"),
        (FRAME, "y ~ lag(log(x - 3))", PANEL, "undefined"),
        (FRAME, "y ~ lag(x, 30)", PANEL, "no row"),
        (FRAME, "y ~ lag(x)", PANEL | {"sample": 10}, "gaps"),
        (FRAME, "y ~ event(t, s, ref=-20)", {}, "reference period"),
        (FRAME, "y ~ x | u:t", {}, "alone in a level of u:t"),
        (FRAME, "y ~ x + u | t + u", {}, "both sides of \\|"),
        (FRAME.assign(z=FRAME["x"] * FRAME["y"] / 4), "y ~ x | z", {}, "z looks like a measurement"),
        (FRAME, "y ~ x | u[t]", {}, "slopes"),
    ],
)
def test_mistakes_are_named(frame, formula, dataset, words):
    with pytest.raises(SnakefitError, match=words):
        Placed(frame, formula, dataset)


@pytest.mark.parametrize("method", ["huber", "quantile", "additive"])
def test_methods_that_cannot_demean_refuse_absorbed_effects(method):
    with pytest.raises(SnakefitError, match="C\\(u\\)"):
        Placed(FRAME, "y ~ x | u", method=method)
