import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import snakefit
from support import simulated

NEW = pd.DataFrame({"a": [-1.0, 0, 2], "w": [0.05, 1, 9]})


def test_one_row_adds_no_more_than_root_n_times_the_factor():
    frame = simulated(n=400)
    frame.loc[7, "y"] *= 1e4
    fitted = smf.ols("np.log(y) ~ a", frame).fit()
    factor = brentq(lambda s: np.minimum(np.exp(fitted.resid), 20 * s).mean() - s, 0.1, 100)
    assert np.exp(fitted.resid).mean() > 20 > 1.1 > factor
    assert_allclose(snakefit.fit(frame, "log(y) ~ a").predict(NEW)["fit"], np.exp(fitted.predict(NEW)) * factor)


@pytest.mark.parametrize("left", ["log(y)", "log1p(y)", "I(-log2(y))", "sqrt(y)", "I(y^0.25)", "asinh(y)"])
@pytest.mark.parametrize("keys", [{}, {"weights": "w"}, {"method": "lasso", "select": "min"}])
def test_a_wild_row_leaves_predictions_near_the_usual_ones(left, keys):
    frame = simulated(n=3000)
    frame.loc[np.abs(frame["a"]).idxmin(), "y"] = 60_000
    found = snakefit.fit(frame, f"{left} ~ a", validation={"folds": 3}, **keys).predict(NEW[1:2]).iloc[0]
    assert 19 < found["fit"] < 23 and found["pi_low"] < found["fit"] < found["pi_high"]


@pytest.mark.parametrize("n", [200, 5000])
@pytest.mark.parametrize(("left", "sign"), [("sqrt(y)", 1), ("I(-sqrt(y))", -1)])
def test_a_square_root_never_turns_back_up(left, sign, n):
    frame = simulated(n=n).assign(y=lambda rows: np.maximum(3 - rows.a + rows.c / 2, 0) ** 2)
    new = pd.DataFrame({"a": np.linspace(0, 12, 40)})
    fitted = smf.ols("np.sqrt(y) ~ a", frame).fit()
    expected = np.mean(np.maximum(np.add.outer(fitted.predict(new).to_numpy(), fitted.resid.to_numpy()), 0) ** 2, 1)
    found = snakefit.fit(frame, f"{left} ~ a").predict(new)["fit"]
    assert_allclose(found, expected, atol=1e-4)
    assert found.is_monotonic_decreasing and found.iloc[-1] == 0


def test_a_light_row_has_the_larger_mean_of_its_wider_noise():
    frame = simulated(n=20_000).assign(y=lambda rows: np.exp(rows.a + 0.4 * rows.c / np.sqrt(rows.w)))
    new = NEW.assign(w=[0.2, 1, 9])
    found = snakefit.fit(frame, "log(y) ~ a", weights="w").predict(new)["fit"]
    assert_allclose(found, np.exp(new.a + 0.08 / new.w), rtol=0.025)
