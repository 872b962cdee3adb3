"""Least squares against statsmodels, on well-scaled data where it is right."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from statsmodels.stats.outliers_influence import variance_inflation_factor

import snakefit
from support import simulated

FRAME = simulated()
FORMULA = "y ~ g + a + b"
ERRORS = {
    "classical": ("classical", {}),
    **{f"hc{i}": (f"hc{i}", {"cov_type": f"HC{i}"}) for i in range(4)},
    "cluster": ({"cluster": "site"}, {"cov_type": "cluster", "cov_kwds": {"groups": FRAME["site"]}}),
    "hac": ({"hac": 3}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}}),
}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", ERRORS)
def test_errors_intervals_and_f_tests(kind, weights, monkeypatch):
    monkeypatch.setattr("snakefit.fitting.problem.BLOCK_CELLS", 100)
    errors, options = ERRORS[kind]
    study = snakefit.fit(FRAME, FORMULA, errors=errors, weights=weights, level=0.9)
    expected = smf.wls(FORMULA, FRAME, weights=FRAME[weights] if weights else 1.0).fit(use_t=True, **options)
    found = study.coefficients
    assert_allclose(found[["estimate", "std_error", "p_value"]].T, [expected.params, expected.bse, expected.pvalues])
    assert_allclose(found[["ci_low", "ci_high"]], expected.conf_int(0.1))
    figures = [expected.fvalue, expected.f_pvalue, expected.rsquared, expected.rsquared_adj, expected.aic, expected.bic]
    assert_allclose(study.summary.loc[0, ["f", "f_p_value", "r2", "adj_r2", "aic", "bic"]].astype(float), figures)
    assert study.anova["f"][0] == approx(float(expected.f_test("g[T.q] = 0, g[T.r] = 0").fvalue))


def test_newey_west_follows_the_time_column():
    study = snakefit.fit(FRAME, FORMULA, errors={"hac": 2}, validation={"time": "day"})
    expected = smf.ols(FORMULA, FRAME.sort_values("day")).fit(cov_type="HAC", cov_kwds={"maxlags": 2})
    assert_allclose(study.coefficients["std_error"], expected.bse)


def test_without_an_intercept_r2_is_uncentred():
    expected = smf.ols("y ~ 0 + a + w", FRAME).fit()
    summary = snakefit.fit(FRAME, "y ~ 0 + a + w").summary.iloc[0]
    assert list(summary[["r2", "adj_r2", "f"]]) == approx([expected.rsquared, expected.rsquared_adj, expected.fvalue])


@pytest.mark.parametrize("formula", ["y ~ g * day + b", "y ~ a * w * day", "y ~ day + I(day**2) + I(day**3)"])
def test_type_two_tests_compare_models_without_the_containing_terms(formula):
    table = snakefit.fit(FRAME, formula).anova
    terms = [term.replace("^", "**") for term in table["term"]]
    full = smf.ols(formula, FRAME).fit()
    for term, row in zip(terms, table.itertuples(), strict=True):
        others = [other for other in terms if not set(term.split(":")) <= set(other.split(":"))]
        without, within = (smf.ols("y ~ " + " + ".join(used), FRAME).fit() for used in (others, [*others, term]))
        assert (row.sum_sq, row.f) == approx(
            (without.ssr - within.ssr, (without.ssr - within.ssr) / row.df / full.scale)
        )


def test_variance_inflation():
    study, x = snakefit.fit(FRAME, "y ~ a * w"), smf.ols("y ~ a * w", FRAME).exog
    assert_allclose(study.anova["gvif"], [variance_inflation_factor(x, column) for column in (1, 2, 3)])


def test_residual_tests_and_influence():
    study, expected = snakefit.fit(FRAME, FORMULA), smf.ols(FORMULA, FRAME).fit()
    tests, reset = study.tests.set_index("test"), linear_reset(expected, use_f=True)
    assert list(tests.loc["breusch_pagan"][1:]) == approx(het_breuschpagan(expected.resid, expected.model.exog)[:2])
    assert list(tests.loc["reset"][1:]) == approx([reset.fvalue, reset.pvalue])
    assert tests.loc["durbin_watson", "statistic"] == approx(sm.stats.durbin_watson(expected.resid))
    influence = expected.get_influence()
    columns = [
        expected.fittedvalues,
        influence.hat_matrix_diag,
        influence.resid_studentized_external,
        influence.cooks_distance[0],
    ]
    assert_allclose(study.observations[["fitted", "leverage", "studentized", "cooks_distance"]].T, columns)


def test_a_removed_row_has_the_statistics_of_the_fit_that_includes_it():
    frame = FRAME.assign(y=FRAME["y"] + 9 * (FRAME.index == 7))
    with_it, without = (snakefit.fit(frame, FORMULA, outliers=rule).observations for rule in ("keep", "bonferroni"))
    assert list(without.index[without["removed"]]) == [7]
    columns = ["leverage", "studentized", "cooks_distance"]
    assert list(without.loc[7, columns]) == approx(list(with_it.loc[7, columns]))


def test_aic_on_the_original_scale_is_the_lognormal_one():
    from scipy import stats

    fitted = smf.ols("np.log(y) ~ a", FRAME).fit()
    loglik = stats.lognorm(np.sqrt(fitted.ssr / len(FRAME)), scale=np.exp(fitted.fittedvalues)).logpdf(FRAME["y"]).sum()
    summary = snakefit.fit(FRAME, "$f(y) ~ a", grid={"$f": ["log", "log10"]}).summary
    assert list(summary["aic_original_scale"]) == approx([4 - 2 * loglik] * 2)


def test_nested_variants_are_tested_on_their_common_rows():
    frame = FRAME.assign(c=FRAME["c"].where(FRAME.index % 9 > 0))
    nested = snakefit.fit(frame, "y ~ $terms", grid={"$terms": ["a", "a + b", "bs(a, 4) + b + c", "b + w"]}).nested
    assert list(zip(nested["variant"], nested["within"], strict=True)) == [
        ("terms=a + b", "terms=a"),
        ("terms=bs(a, 4) + b + c", "terms=a + b"),
    ]
    small, large = (smf.ols(formula, frame.dropna()).fit() for formula in ("y ~ a + b", "y ~ bs(a, 4) + b + c"))
    assert list(nested.loc[1, ["n", "f", "p_value", "df"]]) == approx([small.nobs, *large.compare_f_test(small)])


def test_average_effects_pass_through_powers_logs_and_interactions():
    study = snakefit.fit(FRAME, "log(y) ~ g * a + I(a^2) + log(w)")
    fitted = smf.ols("np.log(y) ~ g * a + I(a**2) + np.log(w)", FRAME).fit()
    contrasts = pd.DataFrame(0.0, ["q", "r", "a", "w"], fitted.params.index)
    for level in "qr":
        contrasts.loc[level, [f"g[T.{level}]", f"g[T.{level}]:a"]] = 1, FRAME["a"].mean()
        contrasts.loc["a", f"g[T.{level}]:a"] = (FRAME["g"] == level).mean()
    contrasts.loc["a", ["a", "I(a ** 2)"]] = 1, 2 * FRAME["a"].mean()
    contrasts.loc["w", "np.log(w)"] = (1 / FRAME["w"]).mean()
    expected = fitted.t_test(contrasts.to_numpy())
    assert list(study.effects["contrast"]) == ["q − p", "r − p", "per unit", "per unit", "per 1%"]
    assert_allclose(study.effects[["estimate", "std_error"]][:4].T, [expected.effect, expected.sd])
    assert_allclose(study.effects[["percent_low", "percent_high"]][:4], 100 * np.expm1(expected.conf_int()))


def test_sensitivity_shows_a_conclusion_that_rests_on_one_row():
    frame = FRAME.copy()
    frame.loc[0, ["c", "y"]] = 6, 50
    table = snakefit.fit(frame, "y ~ a + b + c").sensitivity.set_index(["fit", "term"])
    model = smf.ols("y ~ a + b + c", frame)
    assert_allclose(table.loc["hc3"][["ci_low", "ci_high"]], model.fit(cov_type="HC3", use_t=True).conf_int())
    assert_allclose(table.loc["without_flagged"]["estimate"], smf.ols("y ~ a + b + c", frame[1:]).fit().params)
    huber = smf.rlm("y ~ a + b + c", frame).fit()
    assert_allclose(table.loc["huber"]["estimate"], huber.params, atol=1e-4)
    widths = (table.loc["huber"]["ci_high"] - table.loc["huber"]["ci_low"]) / 2
    assert_allclose(widths, 1.98 * huber.bse, rtol=2e-3)
    changed = table.index[table["significance_changed"]]
    assert {fit for fit, term in changed if term == "c"} == {"hc3", "without_flagged", "huber"}


def test_newey_west_pools_the_rows_that_share_a_time():
    frame = FRAME.assign(day=FRAME["day"] // 4)
    study = snakefit.fit(frame, FORMULA, errors={"hac": 2}, validation={"time": "day"})
    options = {"time": frame["day"].to_numpy(), "maxlags": 2, "use_correction": False}
    assert_allclose(
        study.coefficients["std_error"], smf.ols(FORMULA, frame).fit(cov_type="hac-groupsum", cov_kwds=options).bse
    )


def test_a_clusters_own_dummy_has_no_clustered_error():
    study = snakefit.fit(FRAME, "y ~ C(site) + a", errors={"cluster": "site"})
    expected = smf.ols("y ~ C(site) + a", FRAME).fit(cov_type="cluster", cov_kwds={"groups": FRAME["site"]})
    # statsmodels counts all 13 coefficients, and fixest only the 2 that are not nested in the clusters.
    assert_allclose(study.coefficients["std_error"], [np.nan] * 12 + [expected.bse["a"] * np.sqrt(107 / 118)])
    assert "one_cluster" in set(study.findings["code"])


def test_a_term_that_an_aliased_one_would_replace_has_no_type_two_test():
    table = snakefit.fit(
        FRAME.assign(total=FRAME.a + FRAME.b, is_q=FRAME.g == "q"), "y ~ a + b + g + total + is_q"
    ).anova
    assert list(table["df"]) == [0, 0, 1, 0, 0]
    small, large = (smf.ols(formula, FRAME).fit() for formula in ("y ~ a + b + I(g == 'q')", "y ~ a + b + g"))
    assert table["f"][2] == approx(large.compare_f_test(small)[0])


def test_percentages_are_of_the_target_itself():
    elasticity = smf.ols("np.log(y) ~ np.log(w)", FRAME).fit().params.iloc[1]
    assert snakefit.fit(FRAME, "log(y) ~ log(w)").effects["estimate"][1] == approx(elasticity / 100)
    assert snakefit.fit(FRAME, "log1p(y) ~ a").effects["percent"].isna().all()


def test_the_huber_refit_keeps_the_clustering():
    shocks = np.random.default_rng(0).standard_normal((2, 12))
    frame = FRAME.assign(x=shocks[0][FRAME["site"]], y=FRAME["c"] + 3 * shocks[1][FRAME["site"]])
    table = snakefit.fit(frame, "y ~ x", errors={"cluster": "site"}).sensitivity.query("term == 'x'").set_index("fit")
    widths = table["ci_high"] - table["ci_low"]
    assert widths["huber"] == approx(widths["as_fitted"], rel=0.3)


@pytest.mark.parametrize("terms", ["a * w + g", "a + I(a**2) + a:g + g", "a * b * w"])
def test_standardized_coefficients_are_those_of_a_refit_on_z_scores(terms):
    numbers = FRAME[["y", "a", "b", "w"]]
    expected = smf.ols(f"y ~ {terms}", FRAME.assign(**(numbers - numbers.mean()) / numbers.std())).fit().params
    for level in "qr":
        expected[expected.index.str.contains(f"T.{level}")] *= (FRAME.g == level).std()
    moved = FRAME.assign(a=FRAME.a * 7 + 100, w=FRAME.w - 30, y=FRAME.y / 3)
    found = snakefit.fit(moved, f"y ~ {terms}").coefficients["standardized"]
    assert_allclose(sorted(found[1:]), sorted(expected[1:]))


def test_a_standardized_coefficient_that_would_depend_on_an_origin_is_absent():
    found = snakefit.fit(FRAME, "y ~ b + g + a:w + g:c").coefficients.set_index("term")["standardized"]
    assert list(found.notna()) == [False, True, False, False, False, True, True, True]


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_r2_and_f_are_centred_when_the_dummies_span_a_constant(errors):
    columns = ["r2", "adj_r2", "f", "f_p_value"]
    found, usual = (snakefit.fit(FRAME, f"y ~ {terms}", errors=errors).summary for terms in ("0 + g + c", "g + c"))
    assert_allclose(found[columns], usual[columns])
    assert found["r2"][0] == approx(smf.ols("y ~ g + c", FRAME).fit().rsquared)


@pytest.mark.parametrize("terms", ["level + a + C(site)", "C(site) + a + level", "level + a | site"])
def test_a_term_that_is_constant_within_units_has_no_estimate(terms):
    study = snakefit.fit(FRAME.assign(level=np.sin(FRAME.site) + 100), f"y ~ {terms}")
    estimates = study.coefficients.set_index("term")["estimate"]
    assert list(estimates.index[estimates.isna()]) == ["level"]
    assert estimates["a"] == approx(smf.ols("y ~ a + C(site)", FRAME).fit().params["a"])


def test_newey_west_lags_do_not_jump_a_gap_in_time():
    frame = FRAME.assign(day=FRAME.day + 2 * (FRAME.day > 40) + 500 * (FRAME.day > 80))
    found = snakefit.fit(frame, "y ~ a", errors={"hac": 3}, validation={"time": "day"}).coefficients["std_error"]
    fitted = smf.ols("y ~ a", frame).fit()
    scores = fitted.model.exog * fitted.resid.to_numpy()[:, None] @ fitted.normalized_cov_params.to_numpy()
    kernel = np.maximum(1 - np.abs(np.subtract.outer(*[frame.day.to_numpy()] * 2)) / 4, 0)
    assert_allclose(found, np.sqrt(np.diag(scores.T @ kernel @ scores)))


@pytest.mark.parametrize("errors", [{"cluster": "site"}, {"cluster": ["site", "g"]}, {"hac": 2}])
def test_totals_too_many_to_hold_give_the_same_errors(errors, monkeypatch):
    expected = snakefit.fit(FRAME, "y ~ a + b", errors=errors, outliers="studentized").coefficients
    monkeypatch.setattr("snakefit.inference.meat._TOTALS_CELLS", 15)
    found = snakefit.fit(FRAME, "y ~ a + b", errors=errors, outliers="studentized").coefficients
    assert_allclose(found["std_error"], expected["std_error"])


def test_the_hc3_refit_keeps_the_clustering():
    frame = FRAME.assign(x=np.sin(FRAME.site), y=FRAME.c + 5 * np.cos(5 * FRAME.site))
    table = snakefit.fit(frame, "y ~ x", errors={"cluster": "site"}).sensitivity.query("term == 'x'").set_index("fit")
    widths = table["ci_high"] - table["ci_low"]
    assert 1 < widths["hc3"] / widths["as_fitted"] < 1.1
