import pytest

from designs import Placed
from snakefit import SnakefitError
from snakefit.design.equations import restrictions
from support import simulated

NAMES = [
    "Intercept", "a", "b", "lag(a, 1)", "a^2", "a:b", "C(g, contr.treatment('q'))[T.x - ray]", "h[T.it's]:a", "a-b",
    "cut(a, [0, 5, 9])[T.(5,9]]", "event(t, s, window=[-2, 2])[-2]", "I(a / b)", "odd name[T.b]",
]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a + lag(a, 1) = 0", [({1: 1, 3: 1}, 0)]),
        ("lag(a)==1e-1", [({3: 1}, 0.1)]),
        ("a-b", [({1: 1, 2: -1}, 0)]),
        ("a = b = 2", [({1: 1, 2: -1}, 0), ({2: 1}, 2)]),
        ("(a + b) / 2 + 1 = -3 * (Intercept)", [({0: 3, 1: 0.5, 2: 0.5}, -1)]),
        ("a^2 * 2 = b:a", [({4: 2, 5: -1}, 0)]),
        ('C(g,contr.treatment("q"))[T.x - ray] = g[x - ray] * 3', [({6: -2}, 0)]),
        ("a:h[it's] = `a-b`", [({7: 1, 8: -1}, 0)]),
        ("cut(a, c(0,5,9))[T.(5,9]] - event[-2]", [({9: 1, 10: -1}, 0)]),
        ("I(a/b) = `odd name`[b]", [({11: 1, 12: -1}, 0)]),
    ],
)
def test_an_equation_becomes_rows_of_weights(text, rows):
    matrix, values = restrictions([text], NAMES)
    assert [({j: w for j, w in enumerate(row) if w}, value) for row, value in zip(matrix, values, strict=True)] == rows


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a * b = 0", "no linear"),
        ("1 / a = 2", "no linear"),
        ("a = ", "no linear"),
        ("a - a = 1", "says nothing"),
        ("a / 0 = 1", "says nothing"),
        ("lag(a, 2) = 0", "Did you mean 'lag\\(a, 1\\)'"),
        ("a > 0", "no coefficient"),
    ],
)
def test_other_equations_are_refused(text, words):
    with pytest.raises(SnakefitError, match=words):
        restrictions([text], NAMES)


def test_a_focus_is_a_term_a_coefficient_or_a_predictor():
    frame = simulated()
    frame.loc[0, "w"] = None
    design = Placed(frame, "y ~ a * g + log(w) + I(w^2) + b:c + C(site > 5)", impute=True).design
    found = {
        focus: [design.names[column] for column in design.columns_of(focus)]
        for focus in ("a", "g:a", "g[r]", "w", "log( w )", "c", "site", "day")
    }
    assert found == {
        "a": ["a"],
        "g:a": ["a:g[T.q]", "a:g[T.r]"],
        "g[r]": ["g[T.r]"],
        "w": ["log(w)", "I(w^2)"],
        "log( w )": ["log(w)"],
        "c": ["b:c"],
        "site": ["C(site > 5)[T.1]"],
        "day": [],
    }
    assert design.predictors_of(next(term for term in design.terms if term.name == "b:c")) == ["b", "c"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"focus": "A"}, "Did you mean 'a'"),
        ({"compare": {"levels": "g"}}, "'g' among"),
        ({"by": "G"}, "no column"),
        ({"hypotheses": {"none": "c = 0"}}, "'none': 'c' is no"),
    ],
)
def test_a_focus_or_hypothesis_outside_the_formula_is_refused_before_any_fit(keys, words):
    with pytest.raises(SnakefitError, match=words):
        Placed(simulated(), "y ~ a + b", **keys)
