"""The answer for the effect that a study is about, and whether it holds across the study's specifications."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from snakefit.errors import counted
from snakefit.inference.schemas import Coefficient, Sensitivity
from snakefit.report import describe
from snakefit.report.answers import Answer, Step, next_step, rows_used
from snakefit.report.effect import about, effects_of
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview
from snakefit.report.rounding import number, p_equals, signed, within
from snakefit.report.study import StudyOverview
from snakefit.report.tables.questions import earlier_periods
from snakefit.report.tables.table import Table, estimates
from snakefit.results.tables.focus import FocusEffect

# A category with more levels is read from its table.
_SENTENCES = 4
_REFITS = {
    "hc3": "under HC3 errors",
    "with_flagged": "with the outliers put back",
    "without_flagged": "without the flagged rows",
    "huber": "under a Huber fit",
}


class Specification(NamedTuple):
    model: Overview
    coefficient: Coefficient


def focus_answers(study: StudyOverview) -> Iterator[Answer]:
    """One for each focus and target, from the specification that controls for most."""
    candidates = gathered(
        ((focus, model.target), model)
        for model in study.in_order
        for focus in model.settings.focus
        if about(focus, model)
    )
    for (focus, _), models in candidates.items():
        if estimating := [model for model in models if model.has_equation]:
            yield _answer(focus, max(estimating, key=partial(_fitness, focus)), len(estimating), study)
        else:
            yield _curve_answer(focus, models[0], study)


def _subject(focus: str, model: Overview) -> str:
    return f"The effect of {model.labels.name(focus)} on {model.labels.name(model.target)}"


def _curve_answer(focus: str, model: Overview, study: StudyOverview) -> Answer:
    """For a focus that only a model of curves has."""
    step = Step("For one estimate with an interval, fit the same formula by least squares.")
    return Answer(
        _subject(focus, model),
        about(focus, model)[0],
        step,
        model,
        [f"This is its curve in `{model.plan.name}`, with the other predictors fixed. It is shrunk towards flat."],
        trust=list(rows_used(model, study)),
    )


def _fitness(focus: str, model: Overview) -> tuple[bool, bool, int, bool, int]:
    effects, summary = effects_of(focus, model), model.summary
    measured = any(math.isfinite(row.ci_low) for row in effects)
    alone = all(row.term and not row.held for row in effects)
    controls = len(model.rows("coefficients")) + sum(model.absorbed.values())
    return measured, alone, controls, model.estimator.least_squares, summary.n


def _answer(focus: str, model: Overview, rivals: int, study: StudyOverview) -> Answer:
    effects, labels = effects_of(focus, model), study.labels
    first, (headline, *others) = effects[0], about(focus, model)
    subject = _subject("treatment" if first.step == "treatment" else focus, model)
    chosen = f", the one with the most controls among the {rivals} that have this focus" if rivals > 1 else ""
    source = f"This is model `{model.plan.name}`{chosen}."
    if model.absorbed:
        source += f" It absorbs the effects of {describe.everything([labels.name(name) for name in model.absorbed])}."
    if kind := describe.errors(model):
        source += f" Standard errors are {kind}."
    findings = [_certainty(first, model)]
    if first.moderator and math.isfinite(first.percent):
        findings.append(f"That is a further {signed(number(first.percent))}% in {labels.name(model.target)}.")
    if len(others) >= _SENTENCES:
        findings.append(f"The model's tables below give its {len(others)} other estimates.")
    else:
        findings += [f"{text}." for text in others]
    terms = [row.term for row in effects if row.term]
    specifications = [found for term in terms for found in _specifications(term, model, study)]
    trust = [source, *(_across(terms[0], model, study) if terms else ()), *earlier_periods(model)]
    drawn = (c for c in study.captions if c.subject in terms and c.target == model.left_side)
    figure = next(drawn, None)
    step = Step("The study's tables are ready for a manuscript in `paper/`, as LaTeX, Word, HTML and Markdown.")
    return Answer(
        subject,
        headline,
        next_step(model, step),
        model,
        findings,
        trust=[*trust, *rows_used(model, study)],
        figure=figure or model.figure("event_study"),
        of_study=figure is not None,
        table=_table(subject, specifications, model) if len(specifications) > 1 else None,
    )


def _certainty(effect: FocusEffect, model: Overview) -> str:
    if not math.isfinite(effect.estimate):
        return "It is constant within the absorbed effects, or a combination of other terms, so no data could show it."
    if model.estimator.tuned:
        return "The penalty pulls this estimate towards zero, and leaves it without an interval."
    if not math.isfinite(effect.ci_low):
        return "This model gives no interval for it, so how far it could be chance is unknown."
    test = f" ({p_equals(effect.p_value)})" if effect.p_value >= 0 else ""
    if effect.ci_low <= 0 <= effect.ci_high:
        return f"The interval includes zero{test}, so the data do not settle its direction."
    return f"The interval excludes zero{test}. It is a cause only if nothing left out of the model moves both."


def _specifications(term: str, main: Overview, study: StudyOverview) -> list[Specification]:
    """Every experiment that estimates this term for the same left side."""
    return [
        Specification(model, row)
        for model in study.in_order
        if model.left_side == main.left_side and model.has_equation and model.summary.selected
        for row in model.rows("coefficients")
        if row.term == term and math.isfinite(row.estimate)
    ]


def _across(term: str, model: Overview, study: StudyOverview) -> Iterator[str]:
    name = model.labels.name(term)
    # A perfect fit's zero is rounding, of either sign.
    rows = [row for _, row in _specifications(term, model, study) if row.std_error != 0]
    if len(rows) > 1:
        low, high = (pick(rows, key=lambda row: row.estimate) for pick in (min, max))
        error = max(low.std_error, high.std_error)
        span = f"{within(low.estimate, error)} to {within(high.estimate, error)}"
        sign = "changes sign" if low.estimate < 0 < high.estimate else "keeps its sign"
        bounded = [row for row in rows if math.isfinite(row.ci_low)]
        clear = sum(row.ci_low > 0 or row.ci_high < 0 for row in bounded)
        intervals = f"; {clear} of {counted(len(bounded), 'interval')} exclude zero" if bounded else ""
        yield f"Across {len(rows)} specifications the coefficient of {name} {sign}, from {span}{intervals}."
    for row in model.rows("focus"):
        if row.term == term and row.held:
            yield f"In this model the coefficient of {name} is the effect only where {model.labels.name(row.held)}."
    refits = [row for row in model.refits if row.term == term]
    if flipped := _refits([row for row in refits if row.sign_changed]):
        yield f"The coefficient changes sign {flipped}."
    elif moved := _refits([row for row in refits if row.significance_changed]):
        yield f"Whether the coefficient's interval excludes zero changes {moved}."
    elif refits:
        yield f"The coefficient keeps its sign, and its interval its verdict, {_refits(refits)}."
    for row in [row for row in model.rows("subgroups") if row.term == term and row.equal_p_value >= 0][:1]:
        verdict = "differs" if row.equal_p_value < 1 - model.settings.level else "does not clearly differ"
        column = model.labels.name(model.settings.by or "")
        yield f"The coefficient {verdict} between levels of {column} ({p_equals(row.equal_p_value)})."


def _refits(rows: list[Sensitivity]) -> str:
    return " or ".join(_REFITS[row.fit] for row in rows)


def _table(subject: str, rows: list[Specification], main: Overview) -> Table:
    several = len({row.coefficient.term for row in rows}) > 1
    numbers = estimates(main.settings.level)
    return Table(
        f"{subject}, in every specification",
        rows,
        {
            "Experiment": lambda row: row.model.plan.name,
            "Term": lambda row: main.labels(row.coefficient.term) if several else "",
        },
        {
            **{heading: lambda row, cell=cell: cell(row.coefficient) for heading, cell in numbers.items()},
            "Rows": lambda row: number(row.model.summary.n),
        },
        {
            "Method": lambda row: describe.method_heading(row.model),
            "Absorbs": lambda row: ", ".join(map(main.labels.name, row.model.absorbed)),
            "Standard errors": lambda row: describe.errors_heading(row.model),
        },
        note=f"Coefficients on the scale of {main.labels(main.left_side)}.",
        marked=lambda row: row.model is main,
        link=lambda row: row.model.plan.name,
    )
