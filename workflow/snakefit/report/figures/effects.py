"""Which predictors matter, and what each does."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from snakefit.arrays import Floats
from snakefit.errors import listing as listed
from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import (
    Axis,
    Chart,
    Line,
    Mark,
    Notes,
    Panel,
    band,
    levels_panel,
    listing,
    share_values,
    strokes,
)
from snakefit.report.overview import Overview, centre
from snakefit.results.plots.schemas import Effect, PlotData

_MOST_PREDICTORS = 12


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if plots.curve or overview.rows("events"):
        return
    if len(ranked := [row for row in overview.rows("importance") if row.importance > 0]) > 1:
        yield _importance(overview, ranked)
    if plots.coefficients:
        yield _coefficients(overview, plots.coefficients)
    if plots.effects:
        yield _effects(overview, plots)


def _importance(overview: Overview, rows: list[Any]) -> Chart:
    shown = sorted(rows, key=lambda row: -row.importance)[:_MOST_PREDICTORS]
    shares, places = 100 * np.array([row.share for row in shown]), np.arange(len(shown))
    marks: list[Mark] = [
        Line(strokes(0, shares), strokes(places, places), width=9),
        Notes(shares, places, texts=[rounding.percent(row.share) for row in shown]),
    ]
    x = Axis("share of importance (%)", limits=(0, 1.25 * shares.max()))
    names = [overview.labels.name(row.predictor) for row in shown]
    alt = f"The predictors in order of importance, led by {listed(names[:3])}."
    reading = "Importance is how far a predictor moves the predictions across these rows. It shows no cause."
    reading += common.among(len(shown), len(rows), "the most important")
    caption = Caption("importance", "What matters most", alt, reading, "importance")
    return Chart(caption, [Panel(x, Axis(names=names), marks)])


def _coefficients(overview: Overview, terms: dict[str, Floats]) -> Chart:
    ends = np.array(list(terms.values()))
    panel = listing([overview.labels.name(term) for term in terms], ends, "standardised coefficient")
    left_side = overview.labels.name(overview.left_side)
    alt = f"The coefficients, in standard deviations of {left_side} for one of a number, or for a level."
    reading = "An interval across zero leaves the sign in doubt." if np.isfinite(ends[:, 1]).any() else ""
    reading += " Terms at zero are left out." if overview.estimator.sparse else ""
    total = sum(1 for row in overview.rows("coefficients") if np.isfinite(row.standardized) and row.estimate)
    reading += common.among(len(terms), total, "the largest, without a category's many levels")
    return Chart(Caption("coefficients", "Coefficients", alt, reading.strip(), "effects"), [panel])


def _effects(overview: Overview, plots: PlotData) -> Chart:
    panels = [_effect(overview, overview.labels(overview.target), effect) for effect in plots.effects]
    share_values(panels)
    target = overview.labels.name(overview.target)
    alt = f"The predicted {centre(overview.estimator.quantile)} of {target} as one predictor changes."
    held = listed([f"{overview.labels.name(name)} {level}" for name, level in plots.held_at.items()])
    reading = "The other predictors stay at their median"
    reading += (
        f" or commonest level ({held})." if 0 < len(plots.held_at) <= 4 else " or commonest level." if held else "."
    )
    reading += " The panels share one scale."
    return Chart(Caption("effects", "Effects", alt, reading, "effects"), panels)


def _effect(overview: Overview, target: str, effect: Effect) -> Panel:
    predictor = effect.predictor
    if not (levels := predictor.levels):
        marks = [band(predictor.values, effect.ci_low, effect.ci_high), Line(predictor.values, effect.fit)]
        return Panel(common.predictor_axis(overview, predictor), Axis(target), marks)
    title = overview.labels(predictor.name)
    title += (
        f": the {len(levels)} commonest of {predictor.level_count:,}" if predictor.level_count > len(levels) else ""
    )
    return levels_panel(levels, np.column_stack([effect.fit, effect.ci_low, effect.ci_high]), target, title)
