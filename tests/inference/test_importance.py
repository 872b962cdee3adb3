import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import snakefit
from support import METHODS, simulated

FRAME = simulated(n=200).assign(y=lambda rows: rows.y + rows.a * rows.w)


def importances(frame, formula, **keys):
    return snakefit.fit(frame, formula, **keys).importance.set_index("predictor")


def test_importance_is_the_sd_of_a_predictors_part_with_a_pair_split_evenly():
    centred = FRAME.assign(a=FRAME.a - FRAME.a.mean(), w=FRAME.w - FRAME.w.mean())
    beta = smf.ols("y ~ a * w + g + b + I(b**2)", centred).fit().params
    half = beta["a:w"] * centred.a * centred.w / 2
    parts = {
        "a": beta["a"] * centred.a + half,
        "w": beta["w"] * centred.w + half,
        "b": beta["b"] * FRAME.b + beta["I(b ** 2)"] * FRAME.b**2,
        "g": FRAME.g.map({"p": 0, "q": beta["g[T.q]"], "r": beta["g[T.r]"]}),
    }
    found = importances(FRAME, "y ~ a * w + g + b + I(b^2)")
    assert_allclose(found.loc[list(parts), "importance"], [np.std(part) for part in parts.values()])
    assert found["importance"].is_monotonic_decreasing and found["share"].sum() == pytest.approx(1)


def test_importance_depends_on_no_origin_unit_or_reference_level():
    moved = FRAME.assign(a=FRAME.a * 5 + 300, b=FRAME.b - 40, g=FRAME.g.replace("p", "z"))
    usual, other = (importances(frame, "y ~ a * b * g")["importance"] for frame in (FRAME, moved))
    assert_allclose(other[usual.index], usual)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ranks_the_predictors(method):
    found = importances(FRAME, "y ~ c + b + a", **METHODS[method])
    assert list(found.index) == ["a", "b", "c"]


@pytest.mark.parametrize("terms", ["a * b * w + g", "bs(a, 4) * g + I(b / w)", "a * b | site"])
def test_contributions_add_up_to_the_fit_from_one_baseline(terms):
    found = snakefit.fit(FRAME, f"y ~ {terms}").predict(FRAME, explain=True)
    assert_allclose(found.filter(like="contribution_").sum(axis=1) + found["baseline"][0], found["fit"])
