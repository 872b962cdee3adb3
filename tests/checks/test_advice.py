"""Advice is safe to follow blindly, and is never what the study has tried."""

import numpy as np
import pytest
import yaml
from msgspec.structs import replace

import snakefit
from snakefit import storage
from snakefit.checks.finding import Diagnosis
from snakefit.config.report import Report
from snakefit.io.output import header
from snakefit.report.findings import advise
from snakefit.report.findings.phrases import WORDS
from snakefit.report.findings.schemas import Advice, Verdict
from snakefit.results.diagnosis import diagnose
from snakefit.validation.schemas import Standing
from support import ROOT, codes, message, simulated

FRAME = simulated(n=400)
NOISE = np.random.default_rng(5).standard_normal(400)
SKEWED = {"y": np.exp(FRAME.a / 3 + NOISE / 2)}
CURVED = {"y": FRAME.y + FRAME.a**2}
GAPPY = {"b": FRAME.b.mask(FRAME.index < 80)}


def warnings(study):
    return study.findings.query("severity == 'warning'").set_index("code")


def followed(frame, keys, change):
    keys = keys | yaml.safe_load(change)
    return snakefit.fit(frame, keys.pop("formula"), **keys)


@pytest.mark.parametrize(
    ("columns", "keys", "code", "change"),
    [
        (SKEWED, {}, "non_normal", "formula: log(y) ~ a + b + g"),
        ({"y": FRAME.a + np.exp(NOISE) - 5}, {}, "non_normal", "intervals: calibrated"),
        ({"y": FRAME.a + NOISE * np.exp(FRAME.a / 2)}, {}, "heteroscedastic", "errors: hc3"),
        (CURVED, {}, "nonlinear", "formula: y ~ cr(a, 5) + b + g"),
        (CURVED, {"formula": "y ~ . - day | site"}, "nonlinear", "formula: y ~ . - day - a + cr(a, 5) | site"),
        (CURVED, {"formula": "y ~ (a+b)*g"}, "nonlinear", "formula: y ~ (cr(a, 5)+b)*g"),
        ({"y": (FRAME.a + FRAME.c + 2) ** 2 + NOISE - 5}, {"formula": "y ~ a + c"}, "nonlinear", "method: additive"),
        (
            {"y": FRAME.y + (FRAME.site % 3) ** 2 * 2, "k": FRAME.site % 3},
            {"formula": "y ~ a + b + k"},
            "nonlinear",
            "formula: y ~ a + b + C(k)",
        ),
        ({"y": FRAME.y + np.sin(FRAME.day / 9)}, {"validation": {"time": "day"}}, "autocorrelated", "errors: {hac: "),
        ({"y": FRAME.y + 2 * np.sin(FRAME.index / 9)}, {}, "autocorrelated", "errors: {hac: "),
        ({"y": FRAME.y + FRAME.site % 3}, {"validation": {"group": "site"}}, "grouped_rows", "errors: {cluster: site}"),
        (
            {"y": FRAME.y + 2 * np.sin(FRAME.day / 9)},
            {"method": "ridge", "panel": {"time": "day"}, "validation": {"folds": 4}},
            "autocorrelated",
            "validation: {folds: 4, time: day}",
        ),
        (GAPPY, {}, "missing_values", "impute: true"),
        ({"y": FRAME.y > 20}, {}, "binary_target", "errors: hc3"),
        ({"y": FRAME.a > -2}, {"outliers": "studentized", "errors": "hc1"}, "binary_target", "outliers: keep"),
        ({}, {"method": "lasso", "lambda": [1, 0.5]}, "lambda_at_edge", "lambda: null"),
        ({}, {"solver": "batch", "learning_rate": 5}, "diverged", "learning_rate: 0."),
        ({}, {"validation": {"group": "g"}, "formula": "y ~ a"}, "few_folds", "validation: {folds: 3, group: g}"),
    ],
)
def test_following_a_remedy_ends_its_warning(columns, keys, code, change):
    frame, keys = FRAME.assign(**columns), {"formula": "y ~ a + b + g"} | keys
    row = warnings(followed(frame, keys, "{}")).loc[code]
    assert row["change"].startswith(change)
    assert row["remedy"].endswith(".") and row["change"] in row["message"]
    assert code not in warnings(followed(frame, keys, row["change"])).index


@pytest.mark.parametrize(
    "keys", [{"method": "lasso", "lambda": 0.01}, {"method": "bayesian"}, {"method": "huber"}, {"errors": "hc3"}]
)
def test_no_remedy_sets_a_key_that_the_method_refuses(keys):
    frame = FRAME.assign(y=np.exp(FRAME.a**2 / 4 + (NOISE + np.sin(FRAME.day / 9)) / 2), **GAPPY)
    keys = keys | {"formula": "y ~ a * g + b", "panel": {"time": "day"}, "validation": {"folds": 3, "repeats": 2}}
    changes = set(followed(frame, keys, "{}").findings["change"]) - {""}
    assert len(changes) > 1
    assert all(followed(frame, keys, change).summary["status"][0] == "converged" for change in changes)


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"a": FRAME.a.mask(FRAME.index == 0, 25)}, "influential"),
        ({"y": FRAME.y.mask(FRAME.index == 0, 2000)}, "dominant_row"),
        ({"b": FRAME.index == 0}, "leverage_one"),
        ({"b": FRAME.a + 0.1 * NOISE}, "collinear"),
        ({"b": FRAME.a + (FRAME.index == 0)}, "collinear"),
        ({"g": FRAME.g.mask(FRAME.index < 40, "P")}, "similar_levels"),
    ],
)
def test_no_remedy_deletes_a_row_or_a_term(columns, code):
    study = snakefit.fit(FRAME.assign(**columns), "y ~ a + b + g")
    assert warnings(study).loc[code, "change"] == ""
    assert not study.findings["message"].str.contains("exclude:|outliers:|filter:|typing").any()


def test_a_few_marked_rows_are_an_event_and_no_broken_dependency():
    assert "collinear" not in codes(snakefit.fit(FRAME[:60].assign(war=FRAME.index[:60] < 4), "y ~ a + war"))


def test_with_a_focus_only_the_errors_and_the_controls_are_changed():
    frame = FRAME.assign(y=np.exp(FRAME.a**2 / 4 + NOISE / 2), **GAPPY)
    study = snakefit.fit(frame, "y ~ a + b", focus="a")
    assert {"nonlinear", "non_normal", "missing_values"} <= codes(study)
    assert set(study.findings["change"]) <= {"", "errors: hc3", "intervals: calibrated"}
    assert (
        warnings(snakefit.fit(frame, "y ~ a + b", focus="b")).loc["nonlinear", "change"] == "formula: y ~ cr(a, 5) + b"
    )


def test_errors_of_rounding_size_single_out_no_row():
    y = (FRAME.a + FRAME.b + 1e-10 * NOISE).mask(FRAME.index == 0, lambda y: y + 1e-7)
    assert "dominant_row" not in codes(snakefit.fit(FRAME.assign(y=y), "y ~ a + b"))


@pytest.mark.parametrize("order", [["zero"], ["g", "y"]])
def test_a_file_partly_sorted_by_its_target_is_no_series(order):
    frame = FRAME.assign(y=np.maximum(NOISE + FRAME.a / 3, 0)).eval("zero = y == 0").sort_values(order, kind="stable")
    assert "autocorrelated" not in codes(snakefit.fit(frame, "y ~ a + g"))


def test_robust_errors_do_not_hide_the_additive_model():
    frame = FRAME.assign(y=(FRAME.a + FRAME.c + 2) ** 2 + NOISE - 5)
    row = warnings(snakefit.fit(frame, "y ~ a + c", errors="hc3")).loc["nonlinear"]
    assert row["remedy"].startswith("Try the additive model") and not row["change"]


def test_levels_with_commas_stay_apart_in_a_list():
    frame = FRAME.assign(g=["blue, grey", "red", *FRAME.g[2:]])
    assert "(g = blue, grey; g = red)" in message(snakefit.fit(frame, "y ~ g"), "unseen_level")


def test_a_two_valued_target_is_not_held_to_normality():
    study = snakefit.fit(FRAME.assign(y=FRAME.y > 24), "y ~ a + b")
    assert not {"non_normal", "heteroscedastic", "miscalibrated"} & codes(study)
    assert study.sensitivity["n"].eq(400).all()


def test_a_variant_that_already_has_the_curve_is_pointed_to():
    study = snakefit.fit(FRAME.assign(**CURVED), "y ~ powers(a, $d) + b + g", grid={"$d": [1, 2]})
    assert list(warnings(study).loc["nonlinear", ["remedy", "change"]]) == [
        "See variant `d=2`, which uses a curve in a and ranks higher.",
        "",
    ]


def test_a_variant_that_already_has_the_errors_is_pointed_to():
    frame = FRAME.assign(y=FRAME.a + NOISE * np.exp(FRAME.a / 2))
    study = snakefit.fit(frame, "y ~ a", grid={"errors": ["classical", "hc1"]})
    assert "variant `errors=hc1`" in warnings(study).loc["heteroscedastic", "remedy"]


def test_advice_on_unequal_variance_does_not_undo_that_on_clusters():
    frame = FRAME.assign(y=FRAME.site % 3 + NOISE * np.exp(FRAME.a / 2))
    changes = warnings(snakefit.fit(frame, "y ~ a", validation={"group": "site"}))["change"]
    assert changes["grouped_rows"] == changes["heteroscedastic"] == "errors: {cluster: site}"


@pytest.mark.parametrize(
    ("rank", "explained", "remedy"),
    [(1, "", "See experiment `logged`"), (3, "a log of the target in experiment `logged`, with no gain", "Take the")],
)
def test_what_another_experiment_tried_is_not_proposed(rank, explained, remedy):
    plans, diagnoses = {}, {}
    for name, formula in {"plain": "y ~ a", "logged": "log(y) ~ a"}.items():
        results = snakefit.fit(FRAME.assign(**SKEWED), formula)._results
        plans[name] = replace(results.experiment.plan, name=name)
        diagnoses[name] = storage.decode(storage.encode([diagnose(results, results.variants[0])]), list[Diagnosis])
    standings = [
        Standing(dataset="data", target="y", experiment=name, rank=place)
        for name, place in (("plain", 2), ("logged", rank))
    ]
    advice = {
        row.code: row
        for _, row in advise(plans, diagnoses, standings, Report(labels={"a": "Age"}))["plain"]["findings"]
    }
    assert explained in advice["non_normal"].explanation
    assert advice["non_normal"].remedy.startswith(remedy)
    assert "where Age is high" in advice["heteroscedastic"].explanation
    assert not any("log(" in row.change for row in advice.values())


def test_every_finding_is_documented():
    page = (ROOT / "docs/checks.md").read_text()
    assert [name for name in (*WORDS, *header(Advice), *header(Verdict)) if f"`{name}`" not in page] == []
