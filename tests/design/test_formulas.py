import contextlib
import re

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import snakefit
from designs import Placed
from snakefit import SnakefitError
from snakefit.data.expressions import Expr
from snakefit.data.functions import FORMULA_FUNCTIONS
from snakefit.design.features import Category
from snakefit.io.table import Coded
from support import ROOT, quick, simulated

FRAME = simulated().assign(h=np.resize(["u", "v", "v", "u", "u"], 120), k=np.resize([3, 10, 4], 120))


@pytest.mark.parametrize(
    "terms",
    [
        "a + b", "a * b", "a:b", "g", "0 + g + h", "g * h", "g:h", "a:g", "a + a:g", "a * g * h", "(a + b + g)**2",
        "g / a", "a * b - a", "0 + a + b", "C(k)", "C(g, contr.treatment('q'))", "log(w) + sqrt(w) + exp(a)",
        "center(a) * scale(b)", "poly(a, 2) * g", "poly(a, 3, raw=True)", "bs(a, 5)",
        "C(k) * a",
        "bs(a, knots=[-0.5, 0.5], degree=2)", "I(a * b) + I(a / w)", "poly(a, 3)", "0 + cr(a, 4)", "1",
    ],
)  # fmt: skip
def test_names_and_estimates_follow_formulaic(terms):
    y, x = formulaic.model_matrix(f"y ~ {terms}", FRAME, context={"sqrt": np.sqrt})
    coefficients = snakefit.fit(FRAME, f"y ~ {terms}").coefficients
    assert list(coefficients["term"]) == list(x.columns)
    assert_allclose(coefficients["estimate"], np.linalg.lstsq(x.to_numpy(float), y["y"])[0], rtol=1e-7, atol=1e-10)


def estimates(formula, frame=FRAME, **keys):
    return snakefit.fit(frame, formula, **keys).coefficients.set_index("term")["estimate"]


def by_hand(*columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(FRAME)), *columns]), FRAME["y"])[0]


def test_a_caret_is_a_power_even_for_integers():
    assert_allclose(estimates("y ~ I(day^2) + I(-day^2 / 2 + a)"), by_hand(FRAME.day**2, -(FRAME.day**2) / 2 + FRAME.a))


def test_powers_of_two_variables():
    found, a, b = estimates("y ~ powers(a, b, 2)"), FRAME["a"], FRAME["b"]
    assert list(found.index) == ["Intercept", "a", "b", "a^2", "a:b", "b^2"]
    assert_allclose(found, by_hand(a, b, a**2, a * b, b**2))


@pytest.mark.parametrize("term", ["powers(a, 0)", "poly(a, 0)", "powers(a, 0):g"])
def test_degree_zero_is_the_mean_alone(term):
    assert estimates(f"y ~ {term}").to_dict() == {"Intercept": pytest.approx(FRAME["y"].mean())}


def test_powers_are_centred_under_a_standardised_penalty_only():
    assert list(estimates("y ~ powers(a, 2)", method="ridge").index[1:]) == ["center(a)", "center(a)^2"]
    assert list(estimates("y ~ powers(a, 2)", method="ridge", standardize=False).index[1:]) == ["a", "a^2"]


def test_bumps_steps_and_waves():
    a = FRAME["a"]
    centres, width = np.linspace(a.min(), a.max(), 4), np.ptp(a) / 3
    assert_allclose(estimates("y ~ gaussian(a, 4)"), by_hand(*(np.exp(-(((a - c) / width) ** 2) / 2) for c in centres)))
    assert_allclose(estimates("y ~ sigmoid(a, 4)"), by_hand(*(1 / (1 + np.exp((c - a) / width)) for c in centres)))
    waves = [wave(2 * np.pi * k * FRAME["day"] / 30) for k in (1, 2) for wave in (np.sin, np.cos)]
    assert_allclose(estimates("y ~ fourier(day, 2, 30)"), by_hand(*waves))


def test_a_natural_spline_beside_an_intercept_spans_the_same_curves_with_full_rank():
    beside, alone = (snakefit.fit(FRAME, formula) for formula in ("y ~ cr(a, 4)", "y ~ 0 + cr(a, 4)"))
    assert beside.coefficients["estimate"].notna().all()
    assert_allclose(beside.observations["fitted"], alone.observations["fitted"])


def test_any_column_name_works():
    frame = FRAME.rename(columns={"y": "tamaño (cm)", "a": "class", "b": "Sepal.Length", "c": "a + b", "w": "$ paid"})
    found = estimates("`tamaño (cm)` ~ class + I(Sepal.Length) + `a + b` + log(`$ paid`)", frame)
    assert list(found.index) == ["Intercept", "class", "I(Sepal.Length)", "a + b", "log(`$ paid`)"]
    assert_allclose(found, by_hand(FRAME["a"], FRAME["b"], FRAME["c"], np.log(FRAME["w"])))


def test_names_change_no_fit():
    frame = FRAME.rename(columns={"y": "p~q", "a": "horsepowers"})
    named = Placed(frame, "`p~q` ~ poly(horsepowers, 2, raw=TRUE)", method="ridge").columns()
    assert_allclose(named, np.vander(FRAME["a"], 3, increasing=True))


def test_a_long_sum_is_read():
    frame = pd.DataFrame(np.eye(3, 1501), columns=[f"x{i}" for i in range(1501)])
    assert len(Placed(frame, "x0 ~ " + " + ".join(frame.columns[1:])).design.names) == 1501


@pytest.mark.parametrize("terms", ["C(site) * a", "0 + C(site):g", "C(site, contr.sum) + C(day // 9):a"])
def test_categories_of_many_levels_are_filled_like_any_other(terms):
    expected = formulaic.model_matrix(terms, FRAME, context={})
    assert_allclose(Placed(FRAME, f"y ~ {terms}").columns(), expected.to_numpy(float), atol=1e-12)


def test_dates_and_their_parts_as_categories():
    frame = FRAME[:4].assign(d=pd.to_datetime(["2024-12-31", "2024-02-05"] * 2))
    placed = Placed(frame, "y ~ C(d) + month(d) + weekday(d) + year(d)")
    assert placed.design.names[1:] == ["C(d)[T.2024-12-31]", "month(d)[T.Dec]", "weekday(d)[T.Tue]", "year(d)"]
    assert placed.columns_for(frame[:1]).values.tolist() == [[1, 1, 1, 1, 2024]]
    as_text = pd.DataFrame({"d": pd.Categorical(["2024-12-31"])})
    assert Placed(frame, "y ~ C(d)").columns_for(as_text).values.tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("levels", "new", "code"),
    [(["1", "2"], "2.0", 1), (["FALSE", "TRUE"], "1", 1), (["1.10", "x"], "1.1", -1), (["1.1", "1.10"], "1.100", -1)],
)
def test_only_levels_that_are_numbers_may_be_spelled_otherwise(levels, new, code):
    assert Category(Expr("column", "g"), tuple(levels), 0).codes(lambda _: Coded(np.array([0]), [new])) == [code]


def test_the_dot_leaves_out_the_target_and_what_is_subtracted():
    assert list(estimates("log(y) ~ . - c", FRAME[["a", "y", "c", "b"]]).index) == ["Intercept", "a", "b"]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ wieght", "no column 'wieght'"),
        ("y ~ I(__import__('os').getcwd())", "'__import__' is not one of the allowed functions"),
        ("y ~ I(a.__class__)", "no column"),
        ("y ~ I([x for x in a])", "cannot understand"),
        ("y ~ log(a)", "row 2 "),
        ("y ~ log(g)", "g is text"),
        ("g ~ a", "target g is text"),
        ("y ~ y + a", "both sides"),
        ("y + a ~ b", "left side"),
        ("y ~ a + (1 | g)", "random effect"),
        ("y ~ (a | g)", "random effect"),
        ("y ~ a | g | b ~ c", "Instrumental variables are not supported"),
        ("y ~ a + [b ~ c]", "Instrumental variables are not supported"),
        ("y ~ a + b | a + c", "Instrumental variables are not supported"),
        ("factor(k) ~ a", "Logit"),
        ("y ~ . - dya", "Did you mean 'day'"),
        ("y ~ a + offset(b)", "I\\(y - z\\)"),
        ("y ~ C(k, contr.treatment(3, base=4))", "from 1 to 3"),
        ("y ~ C(pmin(k - 2, 3), contr.treatment(3))", "also a level"),
        ("y ~ relevel(factor(k), 3)", "may be the level '3' or, as in R, level number 3, which is '10'"),
        ("y ~ factor(g, levels=c('q', 'p'))", "lacks r"),
        ("y ~ log(bs(a, 4))", "term of its own"),
        ("y ~ 2 * a", "I\\(2 \\* x\\)"),
        ("y ~ powers(a, 21)", "limit of 20"),
        ("y ~ powers(a, b, c, w, day, 20)", "limit of 10,000"),
        ("y ~ (" + " + ".join(f"I(a + {i})" for i in range(30)) + ")**20", "limit of 10,000"),
        ("y ~ C(g, contr.treatment('z'))", "level 'z'"),
        ("y ~ I(g == 'Q')", "Did you mean 'q'"),
        ("y ~ bs(a, spline=3)", "arguments of `bs`"),
    ],
)
def test_mistakes_are_named(formula, words):
    with pytest.raises(SnakefitError, match=words):
        snakefit.fit(FRAME, formula)


def test_every_function_is_documented():
    page = (ROOT / "docs/formulas.md").read_text()
    assert [name for name in FORMULA_FUNCTIONS if not re.search(rf"[` ]{re.escape(name)}[`()]", page)] == []


def test_an_identifier_is_refused_as_a_category():
    frame = pd.DataFrame({"y": np.arange(50_000.0), "id": [f"n{row}" for row in range(50_000)]})
    with pytest.raises(SnakefitError, match="50,000 levels"):
        snakefit.fit(frame, "y ~ .")


PIECES = [
    "a", "b", "g", "w", "k", "0", "1", "2", "-1", "1e999", "0.5", "'q'", "`a`", "+", "-", "*", ":", "/", "^", "**", "(",
    ")", ",", ".", "~", "=", "==", ">", "&", "|", "!", "[", "]", "{", "}", " in ", " not ", "%in%", "I(", "C(", "log(",
    "powers(", "poly(", "bs(", "cr(", "gaussian(", "fourier(", "center(", "relevel(", "is_missing(", "df=", "knots=",
    "levels=", "raw=", "contr.treatment(", "'", "`", "\\", "#", "\n", "\x00", "é", "²", "lambda", "_0", "True",
    "lag(", "diff(", "cut(", "ifelse(", "event(", "pmin(", "month(", "factor(", "contr.sum(", "c(", "round(", "NA",
    "%%",
]  # fmt: skip
NOISE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=9).map(" ".join)
ATOMS = st.sampled_from(
    ["a", "g", "w", "k", "0", "3", "-1", "1e999", "'q'", "[1, 2]", "[]", "df=4", "knots=0", "raw=a", "NA", "day", "gap"]
)
CALLS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds(
            "{}{})".format,
            st.sampled_from([p for p in PIECES if p.endswith("(")]),
            st.lists(inner, max_size=3).map(", ".join),
        )
        | st.builds(
            "{} {} {}".format, inner, st.sampled_from(["+", "-", "*", "/", "^", ":", "==", "<", "in", "&", "%"]), inner
        )
    ),
    max_leaves=5,
)


FEW = FRAME[:30].assign(gap=FRAME["a"].where(FRAME["b"] > 0))[["y", "a", "b", "g", "w", "k", "day", "gap"]]
PLACES = ["y ~ {}", "y ~ I({})", "I({}) ~ b", "y ~ b | {}", "filter", "hypotheses", "focus"]


@quick(600)
@given(NOISE | CALLS, st.sampled_from(PLACES), st.booleans())
def test_any_text_gives_finite_columns_or_is_cleanly_refused(text, place, impute):
    dataset = {"panel": {"time": "day"}} | ({"filter": text} if place == "filter" else {})
    keys = {place: text} if place in ("hypotheses", "focus") else {}
    formula = place.replace("{}", text) if "~" in place else "y ~ a * g"
    with contextlib.suppress(SnakefitError):
        assert np.isfinite(Placed(FEW, formula, dataset, impute=impute, **keys).columns().to_numpy()).all()
