import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.diagnostic import het_breuschpagan

import snakefit
from support import simulated


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("terms", "levels"), [("a + C(k)", 4), ("a + C(k)", 160), ("0 + a + b", 1)])
def test_breusch_pagan_and_reset_match_their_regressions(terms, levels, weights):
    frame = simulated(n=800).assign(k=lambda frame: frame.day % levels)
    frame["y"] += frame.c * frame.a + 0.2 * frame.a**2
    w = frame[weights] if weights else 1.0
    fit = smf.wls(f"y ~ {terms}", frame, weights=w).fit()
    curved = smf.wls(f"y ~ {terms} + I(f**2) + I(f**3)", frame.assign(f=fit.fittedvalues), weights=w).fit()
    columns = np.column_stack([np.ones(800), fit.model.exog]) if levels == 1 else fit.model.exog
    tests = snakefit.fit(frame, f"y ~ {terms}", weights=weights).tests.set_index("test")[["statistic", "p_value"]]
    assert list(tests.loc["breusch_pagan"]) == pytest.approx(het_breuschpagan(fit.wresid, columns)[:2], rel=1e-6)
    assert list(tests.loc["reset"]) == pytest.approx(curved.compare_f_test(fit)[:2], rel=1e-6)


@pytest.mark.parametrize(("formula", "method"), [("y ~ a | site", "ols"), ("y ~ a", "huber"), ("y ~ a", "additive")])
def test_where_they_do_not_hold_they_are_empty_and_a_finding_says_so(formula, method):
    study = snakefit.fit(simulated(), formula, method=method, validation={"folds": 2})
    assert study.tests.set_index("test").loc[["breusch_pagan", "reset"], "statistic"].isna().all()
    assert study.findings["message"].str.contains("Breusch-Pagan and RESET do not hold").any()
