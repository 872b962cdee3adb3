"""Each check fails where its assumption does, passes where it holds, and otherwise says why it did not run."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import snakefit
from support import codes, howell, message, simulated

FRAME = simulated(n=400)
NOISE = np.random.default_rng(5).standard_normal(400)
FEW_FOLDS = {"validation": {"folds": 3}}
METHODS = ["ols", "ridge", "lasso", "elastic_net", "bayesian", "additive", "huber", "quantile"]
DEPARTURES = {
    "linearity": {"y": FRAME.y + FRAME.a**2},
    "variance": {"y": 20 + FRAME.a + NOISE * np.exp(FRAME.a / 2)},
    "normality": {"y": FRAME.a + np.exp(NOISE)},
    "independence": {"y": FRAME.y + 2 * np.sin(FRAME.day / 9)},
    "influence": {"a": FRAME.a.mask(FRAME.index == 0, 25)},
    "collinearity": {"b": FRAME.a + 0.1 * NOISE},
}
NOT_RUN = {
    "ols": set(),
    "huber": {"normality", "influence"},
    "quantile": {"normality", "influence", "variance"},
}


def states(study):
    return dict(zip(study.checks["check"], study.checks["state"], strict=True))


def found(study, code):
    return study.findings.set_index("code").loc[code]


def drifting(n, correlation):
    values = np.random.default_rng(7).standard_normal(n)
    for row in range(1, n):
        values[row] += correlation * values[row - 1]
    return values


@pytest.mark.parametrize("method", METHODS)
def test_a_check_passes_on_clean_data_or_says_why_it_did_not_run(method):
    study = snakefit.fit(FRAME, "y ~ a + b + g", method=method, panel={"time": "day"}, **FEW_FOLDS)
    skipped = NOT_RUN.get(method, {"collinearity"})
    assert states(study) == {check: "not_run" if check in skipped else "passed" for check in states(study)}
    assert study.checks["detail"].str.endswith(".").all()


@pytest.mark.parametrize("method", ["ols", "lasso", "bayesian", "huber", "quantile"])
@pytest.mark.parametrize("check", DEPARTURES)
def test_a_departure_never_passes(check, method):
    frame = FRAME.assign(**DEPARTURES[check])
    study = snakefit.fit(frame, "y ~ a + b + g", method=method, panel={"time": "day"}, **FEW_FOLDS)
    assert states(study)[check] in {"failed", "not_run" if check in NOT_RUN.get(method, {"collinearity"}) else "failed"}


@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("y ~ a + b + g", {}),
        ("log(y) ~ a + b + g", {"weights": "w"}),
        ("y ~ a + b + g | site", {"method": "ridge", "lambda_": 0.01}),
    ],
)
def test_clean_data_rarely_fails_a_check(formula, keys):
    failures = 0
    for seed in range(25):
        frame = simulated(seed, (60, 150)[seed % 2])
        if "weights" in keys:
            frame["w"] **= 3
            frame["y"] = np.exp((frame.a - frame.b + frame.c / np.sqrt(frame.w)) / 5)
        failures += "failed" in states(snakefit.fit(frame, formula, **FEW_FOLDS, **keys)).values()
    assert failures <= 2


def test_unequal_variance_and_clusters_are_not_taken_for_other_departures():
    alarms = 0
    for seed in range(15):
        frame, (x, shock) = simulated(seed, 400), np.random.default_rng(seed + 50).standard_normal((2, 20))
        fanning = frame.assign(x=np.exp(frame.a), y=np.exp(frame.a) * (1 + 0.3 * frame.c))
        grouped = frame.assign(site=frame.day % 20, x=x[frame.day % 20], y=(x + 2 * shock)[frame.day % 20] + frame.c)
        alarms += "nonlinear" in codes(snakefit.fit(fanning, "y ~ x", errors="hc3", **FEW_FOLDS))
        clustered = snakefit.fit(grouped, "y ~ x", errors={"cluster": "site"}, **FEW_FOLDS)
        alarms += len({"nonlinear", "heteroscedastic", "non_normal"} & codes(clustered))
        assert clustered.tests["p_value"].isna().all()
    assert alarms <= 2


def test_many_rows_do_not_make_slight_departures_matter():
    frame = simulated(n=100_000)
    noise = np.random.default_rng(1).standard_t(20, len(frame)) * (1 + 0.03 * frame["a"])
    study = snakefit.fit(frame.assign(y=frame["a"] + 0.03 * frame["a"] ** 2 + noise), "y ~ a", **FEW_FOLDS)
    assert (study.tests.set_index("test")["p_value"][["jarque_bera", "breusch_pagan", "reset"]] < 1e-6).all()
    assert "warning" not in set(study.findings["severity"])


@pytest.mark.parametrize("terms", ["powers(day, 4)", "day + I(day^2) + I(day^3)", "day * w", "day + log(day + 1)"])
def test_the_terms_of_one_variable_raise_no_alarm(terms):
    assert "collinear" not in codes(snakefit.fit(FRAME.assign(day=FRAME["day"] + 2000), f"y ~ a + {terms}"))


@pytest.mark.parametrize("effects", ["", " | unit", " + C(unit)"])
def test_the_curved_predictor_is_named_even_if_it_varies_mostly_between_units(effects):
    unit = FRAME.day % 50
    c = FRAME.c + 3 * NOISE[unit]
    frame = FRAME.assign(unit=unit, c=c, y=FRAME.y + 0.1 * c**2 + (5 * NOISE[unit + 50] if effects else 0))
    assert "A curve in c " in message(snakefit.fit(frame, f"y ~ a + b + c{effects}", **FEW_FOLDS), "nonlinear")


def test_a_penalised_fit_is_judged_by_its_own_residuals():
    shrunk = snakefit.fit(howell(), "height ~ powers(weight, 9)", method="ridge", lambda_=1)
    assert found(shrunk, "nonlinear")["change"] == "lambda: null"
    assert shrunk.tests.set_index("test").loc["reset", "p_value"] < 1e-10
    assert "nonlinear" not in codes(snakefit.fit(howell(), "height ~ powers(weight, 9)"))


def test_an_influential_row_is_reported_with_the_estimate_that_it_changes():
    frame = FRAME.assign(**DEPARTURES["influence"])
    before, after = (smf.ols("y ~ a + b", rows).fit().params["a"] for rows in (frame, frame[1:]))
    assert f"for a goes from {before:#.3g} to about {after:#.3g}." in message(
        snakefit.fit(frame, "y ~ a + b"), "influential"
    )
    assert "row 1 " in message(snakefit.fit(frame, "y ~ a + b", method="lasso", lambda_=0.001), "influential")


@pytest.mark.parametrize(("lags", "severity"), [(0, "warning"), (1, "warning"), (12, "info")])
def test_only_enough_lags_answer_autocorrelation(lags, severity):
    frame = FRAME.assign(y=FRAME.a + drifting(400, 0.75)[FRAME.day])
    study = snakefit.fit(frame, "y ~ a", errors={"hac": lags}, panel={"time": "day"})
    assert found(study, "autocorrelated")["severity"] == severity


@pytest.mark.parametrize("panel", [{"time": "gapped"}, {"unit": "unit", "time": "step"}])
def test_neighbours_are_never_across_a_gap_or_of_two_units(panel):
    # Each run of four starts with a copy of the last residual of the run before it.
    row = np.arange(400)
    y = np.where(row % 4, NOISE, np.roll(NOISE, 1))
    study = snakefit.fit(
        pd.DataFrame({"y": y, "gapped": row + row // 4 * 9, "unit": row // 4, "step": row % 4}), "y ~ 1", panel=panel
    )
    steps = np.diff(y.reshape(-1, 4))
    assert study.tests.set_index("test").loc["durbin_watson", "statistic"] == approx(np.mean(steps**2) / y.var(ddof=1))
    assert states(study)["independence"] == "passed"


@pytest.mark.parametrize(("correlation", "state"), [(0, "passed"), (0.7, "failed")])
def test_a_short_panels_effects_neither_make_nor_hide_autocorrelation(correlation, state):
    frame = FRAME.assign(unit=FRAME.index // 4, step=FRAME.index % 4, y=FRAME.a + drifting(400, correlation))
    study = snakefit.fit(frame, "y ~ a | unit", panel={"unit": "unit", "time": "step"}, **FEW_FOLDS)
    assert states(study)["independence"] == state


def test_file_order_passes_nothing_and_sorting_by_the_target_fails_nothing():
    for frame in (FRAME, FRAME.sort_values("y")):
        assert states(snakefit.fit(frame, "y ~ c"))["independence"] == "not_run"


@pytest.mark.parametrize("formula", ["y ~ a + size + C(site)", "y ~ a + size | site"])
def test_a_term_that_is_constant_within_units_is_not_identified(formula):
    study = snakefit.fit(FRAME.assign(size=NOISE[FRAME.site]), formula, focus="size")
    assert "site account for all variation in size," in message(study, "aliased")


def test_one_treated_unit_among_many_clusters_is_too_few():
    unit, late = FRAME.index // 8, FRAME.index % 8 >= 4
    for treated, warned in ((2, True), (25, False)):
        frame = FRAME.assign(unit=unit, late=late, policy=(unit < treated) & late)
        study = snakefit.fit(frame, "y ~ policy + late | unit", errors={"cluster": "unit"}, **FEW_FOLDS)
        assert ("few_clusters" in codes(study)) == warned


def test_lost_and_filled_rows_are_counted_by_column():
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index < 50), g=FRAME.g.mask(FRAME.index % 40 == 0))
    assert "58 of the 400 rows. The gaps are in a (50) and g (10)." in message(
        snakefit.fit(frame, "y ~ g + a"), "missing_values"
    )
    assert "58 rows: a (50) and g (10)." in message(snakefit.fit(frame, "y ~ g + a", impute=True), "imputed")


def test_singletons_are_not_missing_values():
    study = snakefit.fit(FRAME.assign(site=FRAME.site.mask(FRAME.index < 3, 100 + FRAME.day)), "y ~ a | site")
    assert "leaves out 3 rows" in message(study, "singletons")
    assert "missing_values" not in codes(study)


def test_group_folds_cannot_score_the_groups_own_effects():
    study = snakefit.fit(FRAME, "y ~ a + C(site)", validation={"group": "site"})
    assert "cannot score this model fairly" in message(study, "unseen_level")


def test_a_row_capped_in_smearing_is_named():
    frame = FRAME.assign(y=FRAME.y.mask(FRAME.index == 6, 1e7))
    assert "row 7 " in message(snakefit.fit(frame, "log(y) ~ a + b"), "smearing_capped")


def test_intervals_that_miss_their_level_are_found():
    frame = FRAME.assign(y=FRAME.a + NOISE * np.where(FRAME.g == "q", 4, 1))
    assert "with g = q" in message(snakefit.fit(frame, "y ~ a + g"), "miscalibrated")


def test_a_long_list_is_kept_whole():
    frame = FRAME.assign(g=FRAME.g.mask(FRAME.index < 20, "z" + FRAME.day.astype(str)))
    row = found(snakefit.fit(frame, "y ~ a + g"), "leverage_one")
    assert "and 15 more" in row["explanation"]
    assert row["details"].split("\n") == [str(number) for number in range(1, 21)]


@pytest.mark.parametrize("term", ["treated", "event(step, start)"])
@pytest.mark.parametrize(("starts", "staggered"), [([4, np.nan], False), ([3, 5, np.nan], True)])
def test_staggered_treatment_is_found(term, starts, staggered):
    unit, step = np.divmod(FRAME.index, 8)
    start = np.resize(starts, 50)[unit]
    frame = FRAME.assign(unit=unit, step=step, start=start, treated=1.0 * (step >= start))
    study = snakefit.fit(
        frame, f"y ~ {term} | unit + step", focus=term, panel={"unit": "unit", "time": "step"}, **FEW_FOLDS
    )
    assert ("staggered_treatment" in codes(study)) == staggered


def test_a_trend_before_treatment_is_found():
    unit, step = np.divmod(FRAME.index, 8)
    frame = FRAME.assign(unit=unit, step=step, start=np.where(unit % 2, 5, np.nan), y=NOISE + step * (unit % 2) / 2)
    assert "earlier_trend" in codes(snakefit.fit(frame, "y ~ event(step, start) | unit + step", **FEW_FOLDS))


def test_many_effects_do_not_hide_a_row_that_moves_a_slope():
    frame = FRAME.assign(unit=FRAME.index // 4, a=FRAME.a.mask(FRAME.index == 0, 7))
    study = snakefit.fit(frame, "y ~ a + b | unit", **FEW_FOLDS)
    assert study.observations["cooks_distance"].max() < 1
    assert f"to about {smf.ols('y ~ a + b + C(unit)', frame[1:]).fit().params['a']:#.3g}." in message(
        study, "influential"
    )


def test_skewed_noise_in_a_short_panel_is_not_unequal_variance():
    frame = FRAME.assign(unit=FRAME.index // 3, y=FRAME.a + 2 * np.random.default_rng(7).exponential(size=400))
    assert states(snakefit.fit(frame, "y ~ a | unit", **FEW_FOLDS))["variance"] == "passed"


def test_sorting_by_a_predictor_does_not_hide_its_curve():
    frame = FRAME[:60].assign(y=FRAME.a**2 + NOISE / 2).sort_values("a")
    assert "nonlinear" in codes(snakefit.fit(frame, "y ~ a", **FEW_FOLDS))


def test_a_hypothesis_that_cannot_be_tested_is_named():
    study = snakefit.fit(FRAME.assign(twin=FRAME.a), "y ~ a + twin + b", hypotheses={"one": "twin = 0", "two": "b = 0"})
    assert "no p-value for `one`." in message(study, "untested")


def test_a_far_off_row_that_drives_up_the_penalty_is_found():
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index == 0, 20))
    assert "sways the choice of λ" in message(snakefit.fit(frame, "y ~ a + b | site", method="ridge"), "dominant_row")


def test_a_dependency_is_written_without_the_rounding_of_nearly_dependent_columns():
    a, b, c, tiny, y = np.random.default_rng(0).normal(size=(5, 200))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "near": c + 1e-8 * tiny, "total": a + b, "y": y})
    findings = snakefit.fit(frame, "y ~ c + near + a + b + total").findings.set_index("code")
    assert "total = a + b." in findings.loc["aliased", "message"]
