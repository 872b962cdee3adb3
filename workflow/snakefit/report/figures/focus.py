"""One effect across every specification, subgroup and refit of a study."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from snakefit.report.captions import REFITS, Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import (
    BLUE,
    GREEN,
    MIST,
    ORANGE,
    PINK,
    Axis,
    Chart,
    Mark,
    Panel,
    ends,
    horizontal,
    intervals,
    vertical,
)
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview
from snakefit.report.study import StudyOverview

_MOST_TERMS = 12
_MOST_ROWS = 60
_SPECIFICATION, _CONDITIONAL, _SUBGROUP, _REFIT = "specification", "where others are 0", "subgroup", "refit"
_COLOURS = {_SPECIFICATION: BLUE, _CONDITIONAL: PINK, _SUBGROUP: GREEN, _REFIT: ORANGE}


class Estimate(NamedTuple):
    name: str
    kind: str
    row: Any


def charts(study: StudyOverview) -> Iterator[Chart]:
    """Only coefficients of one term for one left side are on one scale, so each such pair has its own figure."""
    models = [model for model in study.in_order if model.summary.selected]
    subjects = [(model.left_side, row.term) for model in models for row in model.rows("focus") if row.term]
    for number, (left_side, term) in enumerate(list(dict.fromkeys(subjects))[:_MOST_TERMS], 1):
        alike = [model for model in models if model.left_side == left_side]
        # Columns of one name in two datasets may be in different units, so the dataset is named.
        several = len({model.plan.dataset for model in alike}) > 1
        titles = [f"{model.plan.name} ({model.plan.dataset})" if several else model.plan.name for model in alike]
        found = [row for model, title in zip(alike, titles, strict=True) for row in _estimates(model, title, term)]
        if found := [estimate for estimate in found if np.isfinite(estimate.row.estimate)]:
            yield _chart(study, "focus" if number == 1 else f"focus_{number}", left_side, term, found)


def _estimates(model: Overview, title: str, term: str) -> Iterator[Estimate]:
    """An experiment's variants, with the selected one's subgroups and refits beneath it."""
    summaries, coefficients = dict(model.table("summary")), gathered(model.table("coefficients"))
    alike = {label for label, facts in model.table("facts") if facts.left_side == model.left_side}
    for plan in model.plan.variants:
        rows = {row.term: row for row in coefficients.get(plan.label, [])}
        if term not in rows or summaries[plan.label].status != "converged" or plan.label not in alike:
            continue
        name = ", ".join(filter(None, [title, common.variant_name(model, plan.label)]))
        yield Estimate(name, _CONDITIONAL if _enters_others(term, list(rows)) else _SPECIFICATION, rows[term])
        if plan.label != model.shown.label:
            continue
        by = model.labels.name(plan.settings.by or "")
        yield from (
            Estimate(f"{by}: {row.level}", _SUBGROUP, row) for row in model.rows("subgroups") if row.term == term
        )
        refits = (row for row in model.refits if row.term == term)
        yield from (Estimate(REFITS[row.fit], _REFIT, row) for row in refits)


def _enters_others(term: str, names: list[str]) -> bool:
    """Whether the term is also in a product or a power, so that its own coefficient is only its effect at zero."""
    factors = set(term.split(":"))
    powers = (f"{term}^", f"I({term}^", f"I({term} ^", f"I({term} *")
    return any(factors < set(name.split(":")) or name.startswith(powers) for name in names)


def _chart(study: StudyOverview, name: str, left_side: str, term: str, found: list[Estimate]) -> Chart:
    wanted = sorted(range(len(found)), key=lambda place: list(_COLOURS).index(found[place].kind))[:_MOST_ROWS]
    shown = [found[place] for place in sorted(wanted)]
    kinds = gathered((estimate.kind, place) for place, estimate in enumerate(shown))
    marks: list[Mark] = [vertical(0)]
    if nested := _SUBGROUP in kinds or _REFIT in kinds:
        firsts = [place for kind in (_SPECIFICATION, _CONDITIONAL) for place in kinds.get(kind, []) if place]
        marks += [horizontal(place - 0.5, MIST) for place in firsts]
    for kind, places in kinds.items():
        label = "" if list(kinds) == [_SPECIFICATION] else kind
        marks += intervals(places, ends(shown[place].row for place in places), _COLOURS[kind], label)
    predictor, target = study.labels(term), study.labels(left_side)
    panel = Panel(Axis(f"effect on {target}"), Axis(names=[estimate.name for estimate in shown]), marks, predictor)
    alt = f"The coefficient of {predictor} for {target}, with its interval, in each way that the study estimated it."
    reading = "An effect that holds stays on one side of zero."
    if nested:
        reading += " Subgroups and refits stand beneath their specification."
    if _CONDITIONAL in kinds:
        reading += " Where the term also enters a product or a power, this is its effect with those at zero."
    if any(np.isnan(estimate.row.ci_low) for estimate in shown):
        reading += " A dot without a bar has no valid interval."
    reading += common.among(len(shown), len(found), "specifications first")
    title = f"{study.labels.name(term)} across the study"
    return Chart(Caption(name, title, alt, reading, "focus", subject=term, target=left_side), [panel])
