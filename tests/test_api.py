import inspect

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import snakefit
from snakefit import SnakefitError, Study
from snakefit.config.convert import fields_of
from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment
from snakefit.report.findings import WORDED
from snakefit.results.tables import TABLES
from support import simulated

FRAME = simulated()


def test_an_editor_can_complete_every_key_and_table():
    keys = {*fields_of(Experiment), *fields_of(Dataset), "labels"} - {"dataset", "path"}
    named = set(inspect.signature(snakefit.fit).parameters) - {"data", "others"}
    assert {name.removesuffix("_") for name in named} == keys
    assert [name for name in named if f"\n    {name}: " not in snakefit.fit.__doc__] == []
    assert set(inspect.get_annotations(Study)) == {*TABLES, *WORDED}


def test_a_mistyped_key_or_table_gets_the_nearest():
    with pytest.raises(SnakefitError, match="Did you mean 'weights'"):
        snakefit.fit(FRAME, "y ~ a", weight="w")
    with pytest.raises(AttributeError, match="Did you mean 'coefficients'"):
        _ = snakefit.fit(FRAME, "y ~ a").coefficient


def test_covariance_and_tests_agree_with_statsmodels():
    study, other = snakefit.fit(FRAME, "y ~ a * b", errors="hc3"), smf.ols("y ~ a * b", FRAME).fit(cov_type="HC3")
    assert list(study.covariance.columns) == list(study.covariance.index) == list(other.params.index)
    assert_allclose(study.covariance, other.cov_params())
    single, expected = study.test("a + 2 * b = 1"), other.t_test("a + 2 * b = 1")
    assert_allclose([single["estimate"], single["std_error"]], [expected.effect.item() - 1, expected.sd.item()])
    assert study.test("a = 2", "a:b = 0")["f"] == pytest.approx(other.f_test("a = 2, a:b = 0").fvalue)


def test_absorbed_effects_have_no_intercept_to_show():
    study = snakefit.fit(FRAME, "y ~ a + b | site", errors={"cluster": "site"})
    assert list(study.covariance.index) == list(study.model.coefficients.index) == ["a", "b"]
    assert_allclose(np.sqrt(np.diag(study.covariance)), study.coefficients["std_error"])


@pytest.mark.parametrize("method", ["lasso", "additive"])
def test_a_fit_without_standard_errors_says_so(method):
    study = snakefit.fit(FRAME, "y ~ a", method=method)
    with pytest.raises(SnakefitError, match="standard errors"):
        _ = study.covariance
    with pytest.raises(SnakefitError, match="standard errors"):
        study.test("a = 0")


def test_each_gives_a_study_for_every_combination_and_may_share_rows():
    frame = FRAME.assign(c=FRAME["c"].where(FRAME["day"] >= 20))
    each = {"$y": ["y", "log(w)"], "$controls": {"none": "", "all": "b + c"}}
    studies = snakefit.fit(frame, "$y ~ a + $controls", each=each, same_rows=True)
    assert list(studies) == ["y.none", "y.all", "log_w.none", "log_w.all"]
    expected = smf.ols("np.log(w) ~ a", frame.dropna()).fit().params
    assert_allclose(studies["log_w.none"].coefficients["estimate"], expected)


def test_contributions_sum_to_the_fit_and_keep_the_index():
    new = FRAME[5:9]
    explained = snakefit.fit(FRAME, "y ~ a + g").predict(new, explain=True)
    assert list(explained.index) == list(new.index)
    assert_allclose(explained[["baseline", "contribution_a", "contribution_g"]].sum(axis=1), explained["fit"])


def test_labels_reach_the_answer_in_a_notebook():
    assert "Height" in snakefit.fit(FRAME, "y ~ a", labels={"y": {"name": "Height", "unit": "cm"}})._repr_html_()
