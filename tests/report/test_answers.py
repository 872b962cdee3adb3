"""What the report concludes, on one run of small studies whose truth is known."""

import dataclasses
import html
import re

import msgspec
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import snakefit
from snakefit.config.plan import Manifest
from snakefit.report import page, publish
from snakefit.report.overview import Overview
from snakefit.report.study import Contest, StudyOverview
from snakefit.report.tables import checks, model, questions, ranking
from support import simulated

CONFIG = """
datasets:
  noise: {path: t.csv, validation: {folds: 3}}
  gaps: {path: t.csv, filter: day >= 10, validation: {folds: 3}}
  groups: {path: t.csv, validation: {folds: 7, group: g}}
  curved: {path: t.csv, validation: {folds: 3}}
  one_row: {path: t.csv, sample: 1}
  people: {path: people.csv, categorical: [person], validation: {folds: 3}}
  wide: {path: wide.csv, validation: {folds: 2}}
experiments:
  useless: {dataset: noise, formula: c ~ w + day + g}
  dropping: {dataset: gaps, formula: y ~ a + b + g + holey}
  filling: {dataset: gaps, formula: y ~ a + holey, impute: true}
  pooled:
    dataset: groups
    formula: y ~ a + b
    grid: {outliers: [keep, {rule: studentized, threshold: 1.5}]}
  dummies:
    dataset: groups
    formula: y ~ a + b + c + g
    hypotheses: {idle: c = 0, flat: b = 0}
    compare: {levels: g}
  smooth: {dataset: curved, formula: bowl ~ a + b, method: additive}
  personal: {dataset: people, formula: y ~ person, method: additive}
  spoilt: {dataset: curved, formula: spiked ~ a + b}
  cancelling: {dataset: curved, formula: gap ~ a + twin}
  upper: {dataset: curved, formula: y ~ a + b, method: quantile, quantile: 0.9}
  diverging: {dataset: noise, formula: y ~ a, solver: batch, learning_rate: 1e30}
  alone: {dataset: one_row, formula: y ~ a}
  many: {dataset: wide, formula: x0 ~ .}
"""
FRAME = simulated().eval("bowl = 5 * a**2 + b + w").assign(holey=lambda frame: frame["c"].where(frame["day"] < 100))
FRAME = FRAME.eval("twin = a + b / 10").eval("gap = b + c / 10").assign(spiked=FRAME["y"].mask(FRAME.index == 7, 900))


@pytest.fixture(scope="module")
def study(tmp_path_factory, run_study):
    folder = tmp_path_factory.mktemp("answers")
    FRAME.to_csv(folder / "t.csv", index=False)
    pd.DataFrame(np.random.default_rng(0).integers(0, 99, (450, 200))).add_prefix("x").to_csv(folder / "wide.csv")
    person = np.arange(400) % 80
    pd.DataFrame({"person": person, "y": np.sin(person**2) + np.sin(np.arange(400)) / 5}).to_csv(folder / "people.csv")
    run_study(folder, CONFIG)
    manifest = msgspec.json.decode((folder / "results/manifest.json").read_bytes(), type=Manifest)
    return StudyOverview.read(manifest, folder / "results")


@pytest.fixture(scope="module")
def answers(study):
    return {answer.model.plan.name: answer for answer in publish.answers(study)}


def shown(table):
    return {column.heading: column.cells for column in table.columns()}


def test_no_model_is_best_when_the_mean_is(study, answers):
    assert answers["useless"].headline == "No model predicts c better than its mean"
    closing = publish.closing_lines(study, "report.html")
    assert "No model predicts c better than its mean in noise." in closing
    assert "Best for c" not in closing


def test_a_wild_row_that_hides_a_good_model_is_named(answers):
    assert answers["spoilt"].headline.startswith("No model")
    assert "Check row 8 against the source" in answers["spoilt"].step.remedy


def test_predictors_that_cancel_are_read_together(answers):
    assert "read them together" in answers["cancelling"].findings[-1]
    assert "read them together" not in answers["dropping"].findings[-1]


def test_coverage_lists_the_quarters_before_any_level(study):
    rows = shown(checks.coverage(study.experiments["dropping"]))["Held-out rows"]
    assert [text.split()[0] for text in rows] == ["All", *["The"] * 4, *["g:"] * 3]


def test_a_reading_tells_close_places_apart_and_says_what_gaps_do():
    place = (-122.4 + FRAME["day"] / 5000).mask(FRAME["g"] == "p")
    frame = FRAME.assign(place=place, y=(FRAME["day"] / 12).mask(place.isna(), -20) + FRAME["c"] / 10)
    text = " ".join(repr(snakefit.fit(frame, "y ~ place", method="additive", validation={"folds": 2})).split())
    low, high, drop = re.search(
        r"from −(\S+) to −(\S+); where it is missing \(33% of rows\), (\S+) lower", text
    ).groups()
    assert [float(low), float(high)] == pytest.approx([122.399, 122.377], abs=0.003)
    assert float(drop) == pytest.approx(20.5, abs=1)


def test_a_predictor_is_read_by_all_of_its_terms():
    days = pd.Series(pd.date_range("2024-01-01", periods=len(FRAME)))
    frame = FRAME.assign(sold=days, y=3 * (days.dt.day_of_week == 6) + np.log(FRAME["w"]) + FRAME["c"] / 10)
    study = snakefit.fit(frame, "y ~ log(w) + weekday(sold)", method="additive", validation={"folds": 2})
    text = " ".join(repr(study).split())
    assert re.search(r"By weekday\(sold\), [23]\.\d+ higher for Sun", text) and "as log(w) goes from" in text


def test_a_score_on_known_people_is_not_promised_for_new_ones(answers):
    (known,), trust = [answer for answer in answers.values() if answer.model.plan.name == "personal"], "person is new"
    assert trust in " ".join(known.trust)
    assert not any(trust in " ".join(answer.trust) for answer in answers.values() if answer is not known)


def test_a_slope_in_a_date_is_per_day_and_a_level_is_named():
    frame = FRAME.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME["day"], "D"))
    read = shown(model.importance(snakefit.fit(frame, "y ~ a + g + day", validation={"folds": 2})._overview))
    changes = [text.partition(" ")[2] for text in read["What y does"]]
    assert changes == ["per unit, on average", "for q against p", "per day, on average"]


def test_the_answer_counts_the_rows_used_and_names_what_cost_the_rest(answers):
    used = "It uses 90 of the file's 120 rows, with 10 left out by the filter `day >= 10`; 20 lost for lack of holey."
    assert used in answers["dropping"].trust
    assert answers["dropping"].findings[-1].startswith("What matters most is a (")


def test_a_model_that_the_folds_cannot_score_is_not_called_worse(answers):
    assert "is best" not in answers["pooled"].headline
    assert any(sentence.startswith("Not ranked: `dummies`") for sentence in answers["pooled"].trust)


def test_nothing_is_claimed_without_a_score(answers):
    assert answers["diverging"].headline == answers["alone"].headline == "No model could be scored"


def test_a_quantile_is_judged_by_its_own_loss(answers):
    assert answers["upper"].headline.startswith("Model `upper` predicts the 0.9 quantile of y with a pinball loss of ")


def test_a_check_that_did_not_run_is_not_shown_as_passed(study):
    for name in ("diverging", "alone"):
        results = shown(checks.verdicts(study.experiments[name]))["Result"]
        assert "Not checked" in results
        assert "Fine" not in results


def test_a_curve_is_read_in_words(study):
    read = shown(model.importance(study.experiments["smooth"]))
    assert read["Predictor"] == ["a", "b"]
    assert [text.split()[0] for text in read["What bowl does"]] == ["Dips", "Rises"]


def test_a_long_table_of_coefficients_starts_with_what_matters_most():
    frame = FRAME.assign(site=FRAME["site"].where(FRAME.index > 0, 99), y=FRAME["y"].where(FRAME.index > 0, 26))
    lines = repr(snakefit.fit(frame, "y ~ C(site) + c + w + b + a", validation={"folds": 2})).splitlines()
    first = next(place for place, line in enumerate(lines) if line.startswith("Intercept"))
    assert [line.split()[0] for line in lines[first + 1 : first + 15]] == ["a", "b", *["site:"] * 12]


def test_hypotheses_get_their_verdicts_and_contrasts_their_signs(study):
    tables = questions.questions(study.experiments["dummies"])
    assert shown(tables["hypotheses"][0])["Verdict"] == ["Not rejected", "Rejected"]
    contrasts = tables["means"][1]
    assert shown(contrasts)["Levels"] == ["q − p", "r − p", "r − q"]
    assert [contrasts.marked(row) for row in contrasts.rows] == [True, False, True]


def test_aics_stand_side_by_side_only_on_the_same_rows(study):
    tables = re.split(r"## Models of ", (study.folder / "paper/models.md").read_text())
    has_aic = {table.partition("\n")[0]: "| AIC |" in table for table in tables}
    assert not has_aic["y in gaps"]
    assert has_aic["c in noise"]
    assert "AIC" not in shown(ranking.variants(study.experiments["pooled"]))


def test_the_methods_give_the_folds_that_ran_and_what_was_filled(study):
    paragraphs = {text.split()[1]: text for text in (study.folder / "paper/methods.md").read_text().split("\n\n")}
    assert "3-fold cross-validation, keeping each g whole" in paragraphs["groups"]
    assert "For filling, missing values in 1 predictor were imputed" in paragraphs["gaps"]
    assert "-fold" not in paragraphs[r"one\_row"]


def test_every_figure_is_on_the_page_once(study):
    on_page = re.findall('<figure data-name="(.*?)"', (study.folder / "report.html").read_text())
    drawn = [f"{path.parts[-3]}-{path.stem}" for path in study.folder.glob("experiments/*/figures/*.png")]
    assert sorted(on_page) == sorted(drawn)


def test_an_undefined_figure_is_left_out_everywhere(study):
    body = (study.folder / "report.html").read_text().partition("<main>")[2].partition("<pre")[0]
    others = [*study.folder.glob("paper/*"), *study.folder.glob("experiments/*/summary.txt")]
    for text in (html.unescape(re.sub("<[^>]*>", " ", body)), *(path.read_text() for path in others)):
        assert not re.findall(r".{0,40}\b(?:nan|None|inf)\b.{0,40}", text)


def test_fifty_wide_experiments_stay_under_ten_megabytes(study):
    many, names = study.experiments["many"], [f"copy{index}" for index in range(50)]
    contest, standing = study.standing(many)
    copies = {name: Overview(replace(many.plan, name=name), many.table, many.folder) for name in names}
    standings = [*(replace(standing, experiment=name) for name in names), contest.baseline]
    manifest = replace(study.manifest, experiments={name: copy.plan for name, copy in copies.items()})
    larger = dataclasses.replace(
        study, manifest=manifest, experiments=copies, contests=[Contest("wide", "x0", None, standings)]
    )
    rendered = page.render(larger, publish.answers(larger), [], "{}")
    assert rendered.count('class="experiment"') == 50
    assert len(rendered.encode()) < 10_000_000
