"""Estimates with their intervals: hypotheses, means, contrasts, subgroups, event studies and quantiles."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import (
    GREY,
    INK,
    RED,
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    Panel,
    band,
    ends,
    horizontal,
    listing,
    share_values,
    strokes,
    vertical,
)
from snakefit.report.grouping import grouped
from snakefit.report.overview import Overview, centre
from snakefit.results.plots.schemas import PlotData

_MOST_PANELS = 9
_MOST_ROWS = 40


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    drawers = {
        "hypotheses": _hypotheses,
        "means": _means,
        "contrasts": _contrasts,
        "subgroups": _subgroups,
        "events": _event_study,
        "quantiles": _quantiles,
    }
    for table, draw in drawers.items():
        if rows := [row for row in overview.rows(table) if np.isfinite(row.estimate)]:
            yield draw(overview, rows)


def _by_term(overview: Overview, rows: list[Any]) -> tuple[dict[str, list[Any]], str]:
    """The rows of the terms in focus or else of the first few slopes, and a sentence if that leaves some out."""
    groups = grouped(rows, lambda row: row.term)
    focus = [row.term for row in overview.rows("focus") if row.term in groups]
    terms = focus or [term for term in groups if term != "Intercept"] or list(groups)
    shown = {term: groups[term] for term in terms[:_MOST_PANELS]}
    return shown, common.among(len(shown), len(terms), "the first terms")


def _hypotheses(overview: Overview, rows: list[Any]) -> Chart:
    # Each equation has units of its own, so they cannot share an axis.
    panels = [
        listing([row.name], ends([row]), "left side minus right side", row.equation if row.equation != row.name else "")
        for row in rows[:_MOST_PANELS]
    ]
    alt = f"How far each equation is from holding, with its {common.level(overview)} interval, on a scale of its own."
    reading = "The data speak against an equation whose interval misses zero. Joint tests are in the table only."
    reading += common.among(len(panels), len(rows), "the first equations")
    return Chart(Caption("hypotheses", "Hypotheses", alt, reading, "hypotheses"), panels)


def _within(overview: Overview, rows: list[Any], name: Callable[[Any], str], x_title: str, zero: bool) -> list[Panel]:
    compare = overview.settings.compare
    panels = []
    for level, group in list(grouped(rows, lambda row: row.within).items())[:_MOST_PANELS]:
        title = f"{overview.labels.name(compare.within)}: {level}" if compare and compare.within else ""
        panels.append(
            listing([name(row) for row in group[:_MOST_ROWS]], ends(group[:_MOST_ROWS]), x_title, title, zero)
        )
    share_values(panels)
    return panels


def _drawn(panels: list[Panel]) -> int:
    return sum(len(panel.y.names) for panel in panels)


def _means(overview: Overview, rows: list[Any]) -> Chart:
    target, kind = overview.labels(overview.left_side), centre(overview.estimator.quantile)
    panels = _within(overview, rows, lambda row: row.level, f"{target}, adjusted {kind}", zero=False)
    alt = f"The adjusted {kind} of {target} in each group, with its {common.level(overview)} interval."
    reading = "Two groups can differ although their intervals overlap: the differences have their own figure."
    reading += common.among(_drawn(panels), len(rows), "the first groups")
    return Chart(Caption("means", f"Group {kind}s", alt, reading, "means"), panels)


def _contrasts(overview: Overview, rows: list[Any]) -> Chart:
    target = overview.labels(overview.left_side)
    if max(map(len, grouped(rows, lambda row: row.within).values())) > _MOST_ROWS:
        rows = sorted(rows, key=lambda row: -abs(row.estimate))
    panels = _within(overview, rows, lambda row: f"{row.level} − {row.versus}", f"difference in {target}", zero=True)
    alt = f"The difference in {target} between each two groups, with its {common.level(overview)} interval."
    reading = "Groups differ where the interval misses zero. The intervals allow for the number of comparisons."
    reading += common.among(_drawn(panels), len(rows), "the largest differences")
    return Chart(Caption("contrasts", "Differences between groups", alt, reading, "means"), panels)


def _subgroups(overview: Overview, rows: list[Any]) -> Chart:
    labels, pooled = overview.labels, {row.term: row.estimate for row in overview.rows("coefficients")}
    groups, omitted = _by_term(overview, rows)
    panels = []
    for term, group in groups.items():
        shown = group if len(group) <= _MOST_ROWS else sorted(group, key=lambda row: -row.n)[:_MOST_ROWS]
        names = [f"{row.level} (n = {row.n:,})" for row in shown]
        p_value = group[0].equal_p_value
        title = labels(term) + (f". Equal in all: {rounding.p_equals(p_value)}" if p_value >= 0 else "")
        panels.append(listing(names, ends(shown), f"effect on {labels(overview.left_side)}", title))
        if np.isfinite(pooled.get(term, np.nan)):
            panels[-1].marks.insert(0, vertical(pooled[term], RED, "all rows together"))
    by = labels.name(str(overview.settings.by))
    alt = f"Each coefficient fitted apart within each {by}, with its {common.level(overview)} interval."
    reading = "Each panel has its own scale. Whether subgroups differ is told by its test, not by which cross zero."
    reading += omitted + common.among(_MOST_ROWS, max(map(len, groups.values())), "the largest subgroups")
    return Chart(Caption("subgroups", "Subgroups", alt, reading, "subgroups"), panels)


def _event_study(overview: Overview, rows: list[Any]) -> Chart:
    target, groups = overview.labels(overview.left_side), grouped(rows, lambda row: row.term)
    panels = []
    for term, group in groups.items():
        estimated = [row for row in group if not row.reference]
        periods, (estimate, low, high) = [row.period for row in estimated], ends(estimated).T
        references = [row.period for row in group if row.reference]
        marks: list[Mark] = [
            horizontal(0),
            vertical(-0.5, INK, "treatment starts"),
            Line(strokes(periods, periods), strokes(low, high)),
            Dots(periods, estimate),
            Dots(references, np.zeros(len(references)), GREY, shape="s", label="reference" if references else ""),
        ]
        x, y = Axis("periods since treatment", "integer"), Axis(f"effect on {target}")
        panels.append(Panel(x, y, marks, overview.labels(term) if len(groups) > 1 else ""))
    alt = f"The effect on {target} in each period around treatment, with its {common.level(overview)} interval."
    reading = "Before treatment the estimates should lie near zero. If they drift, later ones may only continue that."
    return Chart(Caption("event_study", "Event study", alt, reading, "event_study"), panels)


def _quantiles(overview: Overview, rows: list[Any]) -> Chart:
    target = overview.labels.name(overview.left_side)
    groups, omitted = _by_term(overview, rows)
    panels = []
    for term, group in groups.items():
        group.sort(key=lambda row: row.quantile)
        x, (estimate, low, high) = np.array([row.quantile for row in group]), ends(group).T
        own = np.array([row.fitted for row in group])
        marks = [band(x, low, high), horizontal(0), Line(x, estimate), Dots(x, estimate, size=3)]
        marks.append(Dots(x[own], estimate[own], RED, size=6, label="this model"))
        y = Axis(f"effect on {overview.labels(overview.left_side)}")
        panels.append(Panel(Axis(f"quantile of {target}"), y, marks, overview.labels(term)))
    alt = f"Each coefficient across the quantiles of {target}, with its {common.level(overview)} band."
    reading = f"A level line shifts all of {target} alike; a sloping one changes its spread too." + omitted
    return Chart(Caption("quantiles", "Across quantiles", alt, reading, "quantiles"), panels)
