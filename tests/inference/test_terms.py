"""Type III tests and average effects. The expected F are those of car::Anova under sum-to-zero contrasts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import snakefit
from support import penguins, simulated

PENGUINS = penguins().assign(w=lambda frame: frame["year"] - 2000)


@pytest.mark.parametrize(
    ("terms", "keys", "in_car"),
    [
        ("species * sex", {}, [746.924492, 311.838003, 8.75699714]),
        ("C(species, contr.sum) * relevel(sex, 'male')", {}, [746.924492, 311.838003, 8.75699714]),
        ("species * sex", {"weights": "w", "errors": "hc3"}, [776.604711, 297.841421, 7.72734086]),
        ("species * bill_depth_mm + sex", {}, [1.10671568, 23.427022, 121.092724, 5.18253085]),
        (
            "species * sex * factor(year)",
            {},
            [739.428508, 318.67958, 0.129264513, 7.91920884, 1.6604962, 1.08838905, 1.49938403],
        ),
    ],
)
def test_type_three_does_not_depend_on_the_coding(terms, keys, in_car):
    assert_allclose(snakefit.fit(PENGUINS, f"body_mass_g ~ {terms}", anova=3, **keys).anova["f"], in_car, rtol=1e-7)


def test_type_three_gives_no_test_over_empty_cells():
    assert snakefit.fit(PENGUINS, "body_mass_g ~ species * island", anova=3).anova["f"].isna().all()


@pytest.mark.parametrize("terms", ["g * a", "C(g, contr.sum) * a", "C(g, contr.sum) + C(g, contr.sum):a"])
def test_the_effect_of_a_level_is_the_mean_change_in_the_fit(terms):
    frame = simulated()
    study = snakefit.fit(frame, f"y ~ {terms}")
    effects = study.effects.query("predictor == 'g'")
    means = {level: study.predict(frame.assign(g=level))["fit"].mean() for level in "pqr"}
    pairs = [label.split(" − ") for label in effects["contrast"]]
    assert len(pairs) == 2
    assert_allclose(effects["estimate"], [means[level] - means[reference] for level, reference in pairs])


def test_a_slope_is_averaged_over_the_rows_that_have_the_value():
    frame = simulated().assign(a=lambda frame: frame["a"].where(frame["c"] < 1))
    study = snakefit.fit(frame, "y ~ a + I(a^2)", impute=True)
    _, linear, square, _ = study.coefficients["estimate"]
    assert_allclose(study.effects["estimate"], [linear + 2 * square * np.nanmean(frame["a"])], rtol=1e-7)


@pytest.mark.parametrize("left", ["log(y, 10)", "log(base=2, x=y)", "asinh(y)", "I(3 - 2 / y)", "expm1(y / 20)"])
def test_a_transformed_target_is_predicted_in_its_own_units(left):
    frame = simulated()
    assert_allclose(snakefit.fit(frame, f"{left} ~ a + b").predict(frame)["fit"].mean(), frame["y"].mean(), rtol=0.01)


@pytest.mark.parametrize(
    ("step", "values"),
    [
        ("cut(a, 3)", lambda frame: pd.cut(frame["a"], 3, labels=["low", "middle", "high"])),
        ("ifelse(a > 0, 'up', 'down')", lambda frame: np.where(frame["a"] > 0, "up", "down")),
        ("sign(a)", lambda frame: np.sign(frame["a"])),
        ("month(d)", lambda frame: pd.Categorical(frame["d"].dt.month)),
        ("year(d)", lambda frame: frame["d"].dt.year),
    ],
)
def test_a_step_has_the_effects_of_a_column_that_holds_it(step, values):
    frame = simulated().assign(d=lambda frame: pd.date_range("2020-01-01", periods=len(frame), freq="5D"), step=values)
    found = snakefit.fit(frame, f"y ~ {step} * b + weekday(d)").effects
    expected = snakefit.fit(frame, "y ~ step * b + weekday(d)").effects
    assert list(found["predictor"].unique()) == [step, "b", "weekday(d)"]
    assert_allclose(found[["estimate", "std_error"]], expected[["estimate", "std_error"]], rtol=1e-6)


def test_a_column_with_both_a_slope_and_a_step_has_no_one_effect():
    assert list(snakefit.fit(simulated(), "y ~ a * I(a > 0) + b").effects["predictor"]) == ["b"]


def test_tables_name_a_placed_term_as_it_was_typed():
    frame = simulated().assign(y=lambda frame: frame["y"] + 5 * frame["b"] ** 2)
    study = snakefit.fit(frame, "y ~ cut(a, 3) + scale(b)", focus="a")
    assert set(study.focus["predictor"]) == {"cut(a, 3)"}
    assert "cut(a, 3)" in set(study.coverage["column"])
    assert "A curve in scale(b)" in study.findings.set_index("code").loc["nonlinear", "message"]
