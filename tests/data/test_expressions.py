import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from designs import table_of
from snakefit import SnakefitError
from snakefit.data.evaluate import evaluate, numbers, parse_for
from snakefit.data.expressions import parse

DAYS = pd.to_datetime(["2024-02-29", "1969-12-31 23:00", None, "2023-01-01"], format="ISO8601")
TABLE = table_of(pd.DataFrame({"a": [1, -3, nan, 8], "b": [2, nan, 5, -3], "g": ["p", None, "q", "p"], "d": DAYS}))


def value(text, table=TABLE):
    return numbers(parse_for(text, table), table.whole)


@pytest.mark.parametrize(
    ("text", "in_r"),
    [
        ("a * b %% 3", [2, nan, nan, 0]),
        ("a / 7 %/% 2", [0.33333333, -1, nan, 2.6666667]),
        ("-a %% 3", [2, 0, nan, 1]),
        ("-a^2", [-1, -9, nan, -64]),
        ("2^-a", [0.5, 8, nan, 0.00390625]),
        ("a + b %in% c(1, 2)", [2, -3, nan, 8]),
        ("!a %in% c(1, 8)", [0, 1, 1, 0]),
        ("a %in% c(1, NA)", [1, 0, 1, 0]),
        ("a %in% -3:1", [1, 1, 0, 0]),
        ("!a > 0 | b > 0", [1, 1, 1, 0]),
        ("a > 0 & b > 0", [1, 0, nan, 0]),
        ("ifelse(a > 0, b, 0)", [2, 0, nan, -3]),
        ("ifelse(is.na(a), 0, a)", [1, -3, 0, 8]),
        ("ifelse(a > 0, a, NA)", [1, nan, nan, 8]),
        ("pmin(a, b, 1.5)", [1, nan, nan, -3]),
        ("pmax(a, 0)", [1, 0, nan, 8]),
        ("asinh(a)", [0.88137359, -1.8184465, nan, 2.7764723]),
        ("log(abs(a), 2)", [0, 1.5849625, nan, 3]),
        ("log(base = 10, abs(a))", [0, 0.47712125, nan, 0.90308999]),
        ("round(a / 2)", [0, -2, nan, 4]),
        ("round(a / 3, 1)", [0.3, -1, nan, 2.7]),
        ("sin(pi * a / 2) * T", [1, 1, nan, -4.8985872e-16]),
        ("a < Inf", [1, 1, nan, 1]),
        ("a * 2L", [2, -6, nan, 16]),
    ],
)
def test_an_expression_means_what_it_means_in_r(text, in_r):
    assert_allclose(value(text), in_r, rtol=1e-7)
    assert_array_equal(value(str(parse(text, TABLE.layout.columns))), value(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * b % 3", [2, nan, nan, 0]),
        ("a * 2 % 3", [2, 0, nan, 1]),
        ("a not in [1, 8]", [0, 1, nan, 0]),
        ("g in ('q',)", [0, nan, 1, 0]),
        ("0 < a < 5", [1, 0, nan, 0]),
        ("~(a > 0)", [0, 1, nan, 0]),
        ("a < 1_000", [1, 1, nan, 1]),
        ("year(d)", [2024, 1969, nan, 2023]),
        ("hour(d)", [0, 23, nan, 0]),
        ("month(d)", [2, 12, nan, 1]),
        ("weekday(d)", [4, 3, nan, 7]),
        ("weekday(d) in ['Sat', 'Sun']", [0, 0, nan, 1]),
        ("month(d) >= 'Feb'", [1, 1, nan, 0]),
        ("d - as.Date('2023-01-01') >= 0", [1, 0, nan, 1]),
    ],
)
def test_pythons_spellings_and_the_parts_of_dates(text, expected):
    assert_array_equal(value(text), expected)


def test_a_column_comes_before_a_constant_of_the_same_name():
    assert_array_equal(value("pi + T", table_of(pd.DataFrame({"pi": [1.0], "T": [5.0]}))), [6])


def test_a_negated_remainder_keeps_its_brackets():
    assert str(parse("-(a %% 3)")) == "-(a % 3)"


def test_ifelse_chooses_text():
    chosen = evaluate(parse_for("ifelse(a > 0, g, 'low')", TABLE), TABLE.whole)
    assert [chosen.labels[code] if code >= 0 else None for code in chosen.codes] == ["p", "low", None, "p"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a = 1", "Compare with =="),
        ("(a > 1", "never closed"),
        ("a %in% b", "list of values"),
        ("'P' == g", "Did you mean 'p'"),
        ("month(a) == 1", "column of dates"),
        ("weekday(d) == 'Sunday'", "weekday as 'Tue'"),
        ("ifelse(a > 0, 1, 'x') == 1", "mixes text and numbers"),
        ("lag(a) > 0", "for formulas"),
        ("max(a, b) > 0", "use pmax"),
        ("a in 1:1e9", "limit of 10,000"),
        ("(" * 5000 + "a" + ")" * 5000, "limit of 100"),
        (" + ".join(np.repeat("a", 5000)), "limit of 100"),
    ],
    ids=lambda text: text[:25],
)
def test_mistakes_are_named(text, words):
    with pytest.raises(SnakefitError, match=words):
        value(text)
