"""What a study found about prediction, how far to trust it, and what to do next."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from snakefit.errors import counted
from snakefit.report import describe
from snakefit.report.captions import Caption
from snakefit.report.findings.phrases import QUARTERS
from snakefit.report.findings.remedies import SENTENCES
from snakefit.report.grouping import first_few, gathered
from snakefit.report.overview import Overview
from snakefit.report.rounding import level_percent, number, percent
from snakefit.report.study import Contest, StudyOverview
from snakefit.report.tables.model import curve_readings
from snakefit.report.tables.table import Table

# Past this R² on held-out rows, a predictor is more likely the target in disguise than a discovery.
_SUSPICIOUS_R2 = 0.999999
# A quarter's coverage is worth a mention when it falls this many standard errors short.
_SHORTFALL = 2.5
_NAMED, _LEAST_SHARE = 3, 0.01
# Normal errors have an RMSE of 1.25 times their mean size. Past this ratio, the RMSE is no usual row's error.
_UNEVEN = 2
# A predictor's part can only spread this much wider than the target does if another's takes it back.
_CANCELLED = 1.2
# In degrees of freedom. A category with more is a list of people or places, which new rows may well not be on.
_MANY_LEVELS = 50


class Step(NamedTuple):
    """`change` is a line of YAML, and `place` is the experiment or dataset that it is for."""

    remedy: str
    change: str = ""
    place: str = ""


_DISGUISED = Step(SENTENCES["verify_terms"])


@dataclass
class Answer:
    """`model` is the one that the answer rests on. A figure belongs to it unless it is `of_study`."""

    subject: str
    headline: str
    step: Step
    model: Overview
    findings: list[str] = field(default_factory=list)
    equation: str = ""
    trust: list[str] = field(default_factory=list)
    figure: Caption | None = None
    of_study: bool = False
    table: Table | None = None

    @property
    def figure_owner(self) -> str:
        return "" if self.of_study else self.model.plan.name


def prediction_answer(contest: Contest, study: StudyOverview) -> Answer:
    subject = f"Predicting {study.predicted(contest)}{study.within(contest.dataset)}"
    if not contest.ranked:
        first = study.experiments[contest.standings[0].experiment]
        step = next_step(first, Step("Read the coefficients below, but do not rely on them to predict."))
        trust = list(rows_used(first, study))
        return Answer(subject, "No model could be scored", step, first, list(_unranked(contest)), trust=trust)
    if contest.beats_the_mean is False:
        return _no_winner(subject, contest, study)
    best = contest.ranked[0]
    model = study.experiments[best.experiment]
    verb = "predicts" if len(contest.ranked) == 1 else "is best, and predicts"
    error = "typical error" if contest.quantile is None else contest.measure
    trust = [_rivals(contest), *_unranked(contest), _known_levels(model, study), _coverage(model)]
    trust += rows_used(model, study)
    several = len(model.ranked_predictors) >= _NAMED
    return Answer(
        subject,
        f"Model `{best.experiment}` {verb} {study.predicted(contest)} with a {error} of {study.error(contest, best)}",
        _DISGUISED if best.r2 > _SUSPICIOUS_R2 else next_step(model, _step_without_findings(model, study)),
        model,
        [*_against_the_mean(contest, study), *_what_matters(model)],
        describe.equation(model),
        list(filter(None, [*trust, _common_rows(contest, study)])),
        (several and model.figure("importance")) or model.figure("fit"),
    )


def _no_winner(subject: str, contest: Contest, study: StudyOverview) -> Answer:
    closest, target = contest.ranked[0], study.labels.name(contest.target)
    model = study.experiments[closest.experiment]
    how = "better" if contest.baseline.rank == 1 else "clearly better"
    which = "ranked model" if any(_unranked(contest)) else "model"
    errors = (
        f"On held-out rows the {contest.guess} has a typical error ({contest.measure}) of "
        f"{study.error(contest, contest.baseline)}, and the closest model, `{closest.experiment}`, of "
        f"{study.error(contest, closest)}."
    )
    findings, remedy = [errors], f"Look for predictors that bear on {target}, or for more rows."
    # One wild row can hide a good model.
    if wild := next((finding for finding in model.warnings if finding.code == "dominant_row"), None):
        findings, remedy = [errors, wild.explanation], wild.remedy
    return Answer(
        subject,
        f"No {which} predicts {target} {how} than its {contest.guess}",
        Step(f"Do not rely on these predictions. {remedy}"),
        model,
        findings,
        trust=[*_unranked(contest), *rows_used(model, study)],
        figure=model.figure("fit"),
    )


def _against_the_mean(contest: Contest, study: StudyOverview) -> Iterator[str]:
    best, baseline = contest.ranked[0], study.error(contest, contest.baseline)
    folds = study.manifest.datasets[contest.dataset].validation
    rows = "held-out rows"
    if folds.time:
        rows = "rows later than those it was fitted to"
    elif folds.group:
        rows = f"levels of {study.labels.name(folds.group)} that it has not seen"
    if contest.quantile is not None:
        yield f"That is on {rows}, where a constant {contest.guess} has a loss of {baseline}."
        return
    yield f"That is its root mean squared error (RMSE) on {rows}."
    if best.rmse > _UNEVEN * best.mae:
        usual = study.experiments[best.experiment].amount(best.mae)
        yield f"A few large misses make up much of it: the mean absolute error is {usual}."
    # The mean of the past is not that of the rows scored, so the gain over it is no share of their variation.
    if folds.time:
        yield f"The mean of the past has an RMSE of {baseline}."
    else:
        yield f"The mean alone has an RMSE of {baseline}, so the model explains {percent(best.r2)} of the variation."


def _known_levels(model: Overview, study: StudyOverview) -> str:
    """Shuffled folds score a model that has learnt each person or place on those same ones."""
    folds = study.manifest.datasets[model.plan.dataset].validation
    learnt = (row for row in model.rows("terms") if row.kind == "levels" and row.edf > _MANY_LEVELS)
    if folds.group or folds.time or not (term := next(learnt, None)):
        return ""
    column = model.predictor_of(term.first)
    name = model.labels.name(column)
    return (
        f"It has learnt the values of {name} one by one, so expect larger errors where {name} is new. "
        f"To measure those, set `validation.group` to `{column}`."
    )


def _unranked(contest: Contest) -> Iterator[str]:
    by_reason = gathered((row.note, f"`{row.experiment}`") for row in contest.standings if not row.rank)
    for reason, names in by_reason.items():
        yield f"Not ranked: {describe.everything(names)} ({reason})."


def _common_rows(contest: Contest, study: StudyOverview) -> str:
    """Another model's gaps can cost the winner rows that it was fitted to."""
    models = [study.experiments[row.experiment] for row in contest.ranked]
    narrowest = min(models, key=lambda model: model.summary.n + model.summary.removed)
    if narrowest.rows("lost") == models[0].rows("lost") or not narrowest.costly_columns:
        return ""
    return (
        f"The errors are those of the {counted(contest.baseline.n or 0, 'row')} that all models can predict: "
        f"`{narrowest.plan.name}` loses rows for lack of {describe.losses(narrowest)}."
    )


def _what_matters(model: Overview) -> Iterator[str]:
    ranked = [row for row in model.ranked_predictors if row.share >= _LEAST_SHARE]
    if not model.has_equation:
        patterns = curve_readings(model)
        ranked = list(takewhile(lambda row: row.predictor in patterns, ranked))
    if len(model.ranked_predictors) < 2 or not ranked:
        return
    first, *others = ((model.labels.name(row.predictor), percent(row.share)) for row in ranked[:_NAMED])
    then = describe.everything([f"{name} ({share})" for name, share in others])
    yield f"What matters most is {first[0]} ({first[1]} of the importance)" + (f", then {then}." if then else ".")
    # The target's variance is the training MSE over 1 − R².
    if ranked[0].importance ** 2 * (1 - model.summary.r2) > _CANCELLED**2 * model.summary.train_mse:
        yield f"Other predictors move with {first[0]} and cancel much of its part, so read them together."


def _rivals(contest: Contest) -> str:
    """Whether the best model's lead is real."""
    best, *others = contest.ranked
    if best.r2 > _SUSPICIOUS_R2:
        return "It predicts all but exactly, as when the target can be worked out from other columns."
    if contest.beats_the_mean is None:
        return f"There are too few folds to say whether its lead over the {contest.guess} is more than chance."
    if tied := [f"`{row.experiment}`" for row in others if row.tied]:
        rivals = describe.everything(first_few(tied, _NAMED, "others in the ranking"))
        verb = "does" if len(tied) == 1 else "do"
        return f"{rivals} {verb} as well, within the noise of validation. Of equals, prefer the simplest."
    if others:
        margin = percent(1 - contest.error(best) / contest.error(others[0]))
        return f"Its error is {margin} below that of the next model, `{others[0].experiment}`."
    return ""


def _coverage(model: Overview) -> str:
    rows = [row for row in model.rows("coverage") if row.n and math.isfinite(row.coverage)]
    if not (overall := next((row for row in rows if not row.column and not row.quarter), None)):
        return ""
    kind = "calibrated" if model.calibrated else "prediction"
    text = f"Its {level_percent(overall.nominal)} {kind} intervals held {percent(overall.coverage)} of held-out rows"
    worst = min((row for row in rows if row.quarter), key=lambda row: row.coverage, default=None)
    if worst and worst.nominal - worst.coverage > _SHORTFALL * math.sqrt(worst.nominal * (1 - worst.nominal) / worst.n):
        return f"{text}, but only {percent(worst.coverage)} in the {QUARTERS[worst.quarter]} quarter of predictions."
    return f"{text}."


def rows_used(model: Overview, study: StudyOverview) -> Iterator[str]:
    data, keys = study.datasets[model.plan.dataset], study.manifest.datasets[model.plan.dataset]
    if fates := [*describe.left_out(data, keys), *describe.fates(model, data.count("kept"))]:
        total = counted(data.count("file"), "row")
        yield f"It uses {number(model.summary.n)} of the file's {total}, with {'; '.join(fates)}."
    else:
        yield f"It uses all {counted(model.summary.n, 'row')}."
    if filled := describe.filled(model):
        yield filled


def next_step(model: Overview, otherwise: Step) -> Step:
    for finding in model.warnings:
        if finding.remedy:
            owner = model.plan.dataset if finding.section == "dataset" else model.plan.name
            return Step(finding.remedy, finding.change, f"{finding.section} {owner}")
    return otherwise


def _step_without_findings(model: Overview, study: StudyOverview) -> Step:
    if model.plan.predict:
        return Step(f"Read the predictions for {model.plan.predict} below, each with its interval.")
    folder = study.folder if len(study.contests) == 1 else model.folder
    command = shlex.join(["snakefit", "predict", str(folder), "new_rows.csv"])
    return Step(
        f"To predict new rows, run `{command}`, or name their file in the config.",
        "predict: new_rows.csv",
        f"experiment {model.plan.name}",
    )
