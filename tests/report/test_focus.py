"""The sentence for a focus, against statsmodels' fit of the same model."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf

import snakefit
from support import simulated

FRAME = simulated(n=200).assign(d=lambda frame: (frame["c"] > 0).astype(int))
LOG_OF_1_PERCENT = np.log(1.01)


def said(formula, focus, frame=FRAME, **keys):
    summary = repr(snakefit.fit(frame, formula, focus=focus, validation={"folds": 2}, **keys))
    return re.split(r"(?<=\)\.) ", " ".join(summary.split("\n\n")[1].split()))


def assert_says(sentence, words, values):
    """`words` has # for each number, which must be right to its last digit."""
    found = re.fullmatch(re.escape(words).replace(r"\#", r"([-+−]?[\d.]+)"), sentence)
    assert found, sentence
    for text, value in zip(found.groups(), values, strict=True):
        assert abs(float(text.replace("−", "-")) - value) <= 0.51 * 10.0 ** -len(text.partition(".")[2])


def estimate(formula, combination, frame=FRAME):
    fit = smf.ols(formula.replace("log(", "np.log("), frame).fit()
    test = fit.t_test([combination.get(name.replace("np.", ""), 0) for name in fit.params.index])
    return np.array([test.effect[0], *test.conf_int()[0]])


def in_percent(change):
    return 100 * np.expm1(change)


@pytest.mark.parametrize(
    ("formula", "focus", "combination", "scale", "words"),
    [
        ("y ~ a + b", "b", {"b": 1}, np.positive, "One more unit of b goes with a change of # in y"),
        ("log(y) ~ a + b", "a", {"a": 1}, in_percent, "One more unit of a goes with a change of #% in y"),
        (
            "y ~ log(w) + a",
            "w",
            {"log(w)": LOG_OF_1_PERCENT},
            np.positive,
            "A 1% rise in w goes with a change of # in y",
        ),
        (
            "log(y) ~ log(w) + a",
            "log(w)",
            {"log(w)": LOG_OF_1_PERCENT},
            in_percent,
            "A 1% rise in w goes with a change of #% in y",
        ),
        (
            "y ~ I(2 * a) + b",
            "a",
            {"I(2 * a)": 1},
            np.positive,
            "One more unit of I(2 * a) goes with a change of # in y",
        ),
        ("y ~ d + a", "d", {"d": 1}, np.positive, "Having d = 1 rather than 0 goes with a change of # in y"),
        ("log(y) ~ g + a", "g", {"g[T.q]": 1}, in_percent, "Having g = q rather than p goes with a change of #% in y"),
        (
            "y ~ a * d",
            "d:a",
            {"a:d": 1},
            np.positive,
            "The effect on y of one more unit of a differs by # where d = 1 rather than 0",
        ),
        (
            "y ~ a * w",
            "a",
            {"a": 1, "a:w": FRAME["w"].mean()},
            np.positive,
            "On average, one more unit of a goes with a change of # in y",
        ),
        (
            "y ~ w + I(w**2)",
            "w",
            {"w": 1, "I(w ** 2)": 2 * FRAME["w"].mean()},
            np.positive,
            "On average, one more unit of w goes with a change of # in y",
        ),
        (
            "y ~ g + g:a",
            "g:a",
            {"g[p]:a": 1},
            np.positive,
            "Where g = 'p', one more unit of a goes with a change of # in y",
        ),
        ("y ~ w + I(w**2)", "I(w^2)", {"I(w ** 2)": 1}, np.positive, "The coefficient of I(w^2) is #"),
    ],
)
def test_the_sentence_fits_the_kind_of_term(formula, focus, combination, scale, words):
    end = "#%" if scale is in_percent else "#"
    words = f"{words} (95% interval {end} to {end})."
    assert_says(said(formula, focus)[0], words, scale(estimate(formula, combination)))


def test_a_main_effect_beside_its_interaction_states_where_it_holds():
    words = "Where g = 'p', one more unit of a goes with a change of # in y (95% interval # to #)."
    assert_says(said("y ~ a * g", "a")[1], words, estimate("y ~ a * g", {"a": 1}))


def test_a_quantile_fit_speaks_of_the_quantile():
    assert " in the 0.9 quantile of y (" in said("y ~ a", "a", method="quantile", quantile=0.9)[0]


def test_a_term_that_the_absorbed_effects_explain_gets_no_number():
    frame = FRAME.assign(size=(FRAME["site"] % 3).map("s{}".format))
    assert said("y ~ a * size | site", "size", frame) == [
        "The effect of size cannot be told from the model's other terms."
    ]


def test_the_ends_of_a_curve_are_written_as_other_numbers_are():
    study = snakefit.fit(FRAME.assign(a=50_000 + 1000 * FRAME["a"]), "y ~ a", method="additive")
    assert re.search(r"as a goes from \d\d,\d{3} to \d\d,\d{3}", repr(study))


def test_an_additive_model_reads_the_focus_off_its_curve():
    assert said("y ~ a + b", "b", method="additive")[0].startswith("y by b: falls by ")


@pytest.mark.parametrize(
    ("panel", "name"), [({"time": "day"}, "Newey-West"), ({"time": "t", "unit": "u"}, "Driscoll-Kraay")]
)
def test_errors_with_lags_go_by_the_name_of_what_ran(panel, name):
    frame = FRAME.assign(t=FRAME["day"] % 20, u=FRAME["day"] // 20)
    study = snakefit.fit(frame, "y ~ a", errors={"hac": 2}, panel=panel, validation={"folds": 2})
    assert f"Standard errors are {name} with 2 lags." in study._repr_html_()


def test_an_event_study_opens_with_the_mean_of_the_treated_periods():
    unit, time = np.divmod(np.arange(200), 5)
    treated = unit < 20
    frame = FRAME.assign(unit=unit, time=time, start=np.where(treated, 3, np.nan))
    frame = frame.assign(**{f"p{period}": (treated & (time == period)).astype(int) for period in (0, 1, 3, 4)})
    words = (
        "On average, a period under treatment, against period −1, goes with a change of # in y (95% interval # to #)."
    )
    expected = estimate("y ~ p0 + p1 + p3 + p4 + C(unit) + C(time)", {"p3": 0.5, "p4": 0.5}, frame)
    assert_says(said("y ~ event(time, start) | unit + time", "event(time, start)", frame)[0], words, expected)
