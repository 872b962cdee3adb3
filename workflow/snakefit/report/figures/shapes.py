"""An additive model's curves and pairs, in order of importance."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from snakefit.arrays import Floats
from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import (
    BLUE,
    ORANGE,
    RED,
    SILVER,
    Area,
    Axis,
    Cells,
    Chart,
    Line,
    Mark,
    Panel,
    band,
    horizontal,
    levels_panel,
    share_values,
    vertical,
)  # fmt: skip
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import PlotData

_MOST_CURVES = 12
_MOST_PAIRS = 6
_MOST_LEVELS = 12
_DENSITY_BINS = 40
_DENSITY_HEIGHT = 0.14
_DIVERGING = (BLUE, "#f1f1ee", RED)


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if curves := common.grouped(overview.rows("curves"), lambda row: row.predictor):
        yield _curves(overview, curves)
    if pairs := common.grouped(overview.rows("pairs"), lambda row: (row.first, row.second)):
        yield _pairs(overview, pairs)


def _is_number(value: float | None) -> bool:
    return value is not None and not np.isnan(value)


def _curves(overview: Overview, curves: dict[str, list[Any]]) -> Chart:
    change, shown = f"change in {overview.labels(overview.target)}", list(curves.items())[:_MOST_CURVES]
    panels = []
    for name, rows in shown:
        draw = _curve if any(_is_number(row.value) for row in rows) else _levels
        panels.append(draw(overview.labels(name), change, rows))
    share_values(panels)
    for panel, (_, rows) in zip(panels, shown, strict=True):
        if panel.y.limits and not panel.x.names:
            panel.y.limits = _add_density(panel, [row for row in rows if _is_number(row.value)], *panel.y.limits)
    alt = f"The {change} from that of the average row as each predictor varies, with its {common.level(overview)} band."
    reading = "The most important come first, and all share one scale. The grey strip shows where the rows lie."
    reading += common.among(len(shown), len(curves), "curves.csv has all")
    return Chart(Caption("curves", "What each predictor does", alt, reading, "effects"), panels)


def _curve(name: str, change: str, rows: list[Any]) -> Panel:
    knots = [row for row in rows if _is_number(row.value)]
    x, effect, low, high = np.array([(row.value, row.effect, row.ci_low, row.ci_high) for row in knots], float).T
    marks = [band(x, low, high), horizontal(0), Line(x, effect)]
    marks += [horizontal(row.effect, ORANGE, "where missing") for row in rows if not _is_number(row.value)]
    return Panel(Axis(name, "date" if knots[0].level else "linear"), Axis(change), marks)


def _add_density(panel: Panel, knots: list[Any], low: float, high: float) -> tuple[float, float]:
    """A histogram below the curve. Returns limits with room for it."""
    x, shares = np.array([(row.value, row.share) for row in knots]).T
    edges, height = np.linspace(x[0], x[-1], _DENSITY_BINS + 1), _DENSITY_HEIGHT * (high - low)
    counts = np.diff(np.interp(edges, _edges(x), np.append(0, np.cumsum(shares))))
    tops = low - height + height * counts / (counts.max() or 1)
    panel.marks.insert(
        0, Area(np.repeat(edges, 2), np.pad(np.repeat(tops, 2), 1, constant_values=low - height), SILVER)
    )
    return low - height, high


def _edges(knots: Floats) -> Floats:
    return np.concatenate([knots[:1], (knots[1:] + knots[:-1]) / 2, knots[-1:]])


def _levels(name: str, change: str, rows: list[Any]) -> Panel:
    shown = sorted(sorted(rows, key=lambda row: -row.share)[:_MOST_LEVELS], key=lambda row: -row.effect)
    names = [f"{row.level} ({rounding.percent(row.share)})" for row in shown]
    title = name + (f": the {len(shown)} commonest of {len(rows):,}" if len(rows) > len(shown) else "")
    panel = levels_panel(names, [(row.effect, row.ci_low, row.ci_high) for row in shown], change, title)
    panel.marks.insert(0, vertical(0) if panel.y.names else horizontal(0))
    return panel


def _pairs(overview: Overview, pairs: dict[tuple[str, str], list[Any]]) -> Chart:
    panels = [_map(overview, rows) for rows in list(pairs.values())[:_MOST_PAIRS]]
    alt = f"What each pair of predictors adds to {overview.labels.name(overview.target)} beyond their own curves."
    reading = "Red adds and blue takes away, on each map's own scale. Blank cells have no rows."
    reading += common.among(len(panels), len(pairs), "pairs.csv has all")
    return Chart(Caption("pairs", "Predictors that act together", alt, reading, "effects"), panels)


def _map(overview: Overview, rows: list[Any]) -> Panel:
    shares, effects = np.array([(row.share, row.effect) for row in rows]).T
    sides = [
        _side(overview.labels(rows[0].first), [(row.first_value, row.first_level) for row in rows], shares),
        _side(overview.labels(rows[0].second), [(row.second_value, row.second_level) for row in rows], shares),
    ]
    # Names read best down the side.
    (x, x_edges, across), (y, y_edges, up) = sorted(sides, key=lambda side: len(side[0].names))
    seen = (across >= 0) & (up >= 0) & (shares > 0)
    reach = float(np.abs(effects[seen]).max(initial=0)) or 1.0
    values = np.full((len(y_edges) - 1, len(x_edges) - 1), np.nan)
    values[up[seen], across[seen]] = 0.5 + effects[seen] / reach / 2
    marks: list[Mark] = [Cells(x_edges, y_edges, values=values, shades=_DIVERGING)]
    for colour, amount in zip(_DIVERGING, (-reach, 0, reach), strict=True):
        marks.append(Area([], [], colour, label=overview.labels.amount(rounding.number(amount, 2), overview.target)))
    return Panel(x, y, marks)


def _side(name: str, cells: list[tuple[float | None, str | None]], shares: Floats) -> tuple[Axis, Floats, np.ndarray]:
    """One axis of a map, its cells' edges, and each row's cell, or -1 where it is not drawn."""
    if dated := {value: bool(level) for value, level in cells if value is not None and _is_number(value)}:
        places: dict[Any, int] = {value: place for place, value in enumerate(sorted(dated))}
        axis = Axis(name, "date" if any(dated.values()) else "linear")
        return axis, _edges(np.array(list(places))), np.array([places.get(value, -1) for value, _ in cells])
    totals: dict[str, float] = {}
    for (_, level), share in zip(cells, shares, strict=True):
        totals[str(level)] = totals.get(str(level), 0) + share
    commonest = sorted(totals, key=lambda level: -totals[level])[:_MOST_LEVELS]
    places = {level: place for place, level in enumerate(level for level in totals if level in commonest)}
    axis = Axis(name, names=list(places))
    return axis, np.arange(len(places) + 1) - 0.5, np.array([places.get(level, -1) for _, level in cells])
