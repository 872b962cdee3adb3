"""The expected values are those of R's terms() and lm()."""

import pytest
from numpy.testing import assert_allclose

from designs import Placed
from snakefit.data.levels import interval_labels
from snakefit.design.formula import parse_formula
from support import penguins

PENGUINS = penguins()


@pytest.mark.parametrize(
    ("right", "intercept", "terms"),
    [
        ("(a - 1) * b", False, "a b a:b"),
        ("a * (b + 0)", False, "a b a:b"),
        ("(a + 1):b", True, "a:b"),
        ("a %in% b", True, "a:b"),
        ("(a + b) %in% (c + d)", True, "a:c:d b:c:d"),
        ("a + b %in% a", True, "a a:b"),
        ("(a + b) / c", True, "a b a:b:c"),
        ("a / (b + c)", True, "a a:b a:c"),
        ("a / b / c", True, "a a:b a:b:c"),
        ("a - (b - 1) + 0", False, "a"),
        ("0 + a - 0", True, "a"),
        ("-1 + a", False, "a"),
        ("(a + b + c)^2 - a:b", True, "a b c a:c b:c"),
        ("a * b - b:a", True, "a b"),
        (". - b", True, "a c d"),
        (".^2 - d - c:d - a:d", True, "a b c a:b a:c b:c b:d"),
        ("a:b %in% c * d", True, "d a:b:c a:b:c:d"),
        ("a + a:a + b:a + a:b", True, "a a:b"),
    ],
)
def test_terms_expand(right, intercept, terms):
    formula = parse_formula(f"y ~ {right}", list("yabcd"))
    assert formula.intercept == intercept
    assert [":".join(sorted(map(str, term))) for term in formula.terms] == terms.split()


@pytest.mark.parametrize(
    ("right", "n", "estimates"),
    [
        ("C(species, contr.sum) * bill_length_mm",
         342, [252.399461, -217.516472, 593.743866, 87.6922369, 6.80757847, -28.5745046]),
        ("C(relevel(species, 'Gentoo'), contr.sum)", 342, [4169.92225, 906.094011, -469.259997]),
        ("C(species, contr.treatment(3, base = 2))", 342, [3733.08824, -32.4259836, 1342.92802]),
        ("C(species, contr.treatment(3))", 342, [3700.66225, 32.4259836, 1375.35401]),
        ("C(species, base = 3)", 342, [5076.01626, -1375.35401, -1342.92802]),
        ("relevel(species, 2)", 342, [3733.08824, -32.4259836, 1342.92802]),
        ("relevel(factor(island, levels = c('Torgersen', 'Dream', 'Biscoe')), 'Dream')",
         342, [3712.90323, -6.53067679, 1003.11474]),
        ("cut(bill_length_mm, 3)", 342, [3613.38583, 926.234056, 973.545991]),
        ("cut(flipper_length_mm, c(180, 200, 220))", 294, [3672.23757, 1047.01022]),
        ("cut(flipper_length_mm, c(172, 200, 231), include.lowest = TRUE)", 342, [3657.47423, 1257.72848]),
        ("cut(flipper_length_mm, c(-Inf, 190, 210, Inf), right = FALSE)", 342, [3469.80519, 432.015997, 1623.61586]),
        ("ifelse(year > 2007, 'late', 'early')", 342, [4124.54128, 113.334252]),
        ("is.na(sex)", 342, [4207.05706, -201.501502]),
        ("I(sex %in% 'male')", 342, [3869.68391, 676.000616]),
        ("I(sex == 'male' | year > 2007)", 336, [3821.07843, 460.763674]),
        ("(bill_length_mm - 1) * bill_depth_mm", 342, [154.866684, 57.9170058, -4.78295165]),
    ],
)  # fmt: skip
def test_rows_and_estimates(right, n, estimates):
    placed = Placed(PENGUINS, f"body_mass_g ~ {right}")
    assert len(placed.rows) == n
    assert_allclose(placed.estimates(), estimates, rtol=1e-7)


def test_intervals_are_named():
    levels = Placed(PENGUINS, "body_mass_g ~ cut(bill_length_mm, 3)").design.categories[0].levels
    assert levels == ("(32.1,41.3]", "(41.3,50.4]", "(50.4,59.6]")
    assert interval_labels([1000, 1001, 25000], False, False) == ["[1000,1001)", "[1001,2.5e+04)"]
    assert interval_labels([0, 0.5, 1000], True, True) == ["[0,0.5]", "(0.5,1e+03]"]
