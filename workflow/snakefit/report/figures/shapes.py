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
    Area,
    Axis,
    Cells,
    Chart,
    Line,
    Mark,
    Panel,
    band,
    bars,
    ends,
    extent,
    horizontal,
    levels_panel,
    vertical,
)
from snakefit.report.grouping import grouped
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import PlotData

_MOST_CURVES = 12
_MOST_PAIRS = 6
_MOST_LEVELS = 12
_TAIL = 0.005
_DENSITY_BINS = 40
_DENSITY_HEIGHT = 0.14
_DIVERGING = (BLUE, "#f1f1ee", RED)


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if curves := grouped(overview.rows("curves"), lambda row: row.predictor):
        yield _curves(overview, curves)
    maps = grouped(overview.rows("pairs"), lambda row: (row.first, row.second))
    if pairs := [maps[pair.first, pair.second] for pair in overview.clear_pairs]:
        yield _pairs(overview, pairs)


def _is_number(value: float | None) -> bool:
    return value is not None and not np.isnan(value)


def _curves(overview: Overview, curves: dict[str, list[Any]]) -> Chart:
    change = f"change in {overview.labels(overview.target)}"
    shares = {row.predictor: row.share for row in overview.rows("importance")}
    panels = []
    for name in sorted(curves, key=lambda name: -shares.get(overview.predictor_of(name), 0))[:_MOST_CURVES]:
        rows = curves[name]
        draw = _curve if any(_is_number(row.value) for row in rows) else _levels
        panel = draw(overview.labels(name), change, _without_tails(rows))
        if name in shares:
            panel.title = ", ".join(filter(None, [panel.title, f"{_percent(shares[name])} of the importance"]))
        panels.append(panel)
    alt = f"The {change} from that of the average row as each predictor varies, with its {common.level(overview)} band."
    reading = "The most important come first, each on its own scale. Grey shows where the central 99% of the rows lie."
    reading += common.among(len(panels), len(curves), "the most important")
    return Chart(Caption("curves", "What each predictor does", alt, reading, "effects"), panels)


def _percent(share: float) -> str:
    return rounding.percent(share) if share >= 0.01 else "<1%"


def _without_tails(rows: list[Any]) -> list[Any]:
    """A few extreme rows would take up most of the axis, and set its scale."""
    shares = np.array([row.share if _is_number(row.value) else 0.0 for row in rows])
    beyond = np.minimum(np.cumsum(shares), np.cumsum(shares[::-1])[::-1])
    central = [row for row, tail in zip(rows, beyond, strict=True) if tail >= _TAIL or not _is_number(row.value)]
    return central if sum(_is_number(row.value) for row in central) > 1 else rows


def _curve(name: str, change: str, rows: list[Any]) -> Panel:
    knots = [row for row in rows if _is_number(row.value)]
    x, shares = np.array([(row.value, row.share) for row in knots]).T
    effect, low, high = ends(knots, "effect").T
    marks = [band(x, low, high), horizontal(0), Line(x, effect)]
    marks += [horizontal(row.effect, ORANGE, "where missing") for row in rows if not _is_number(row.value)]
    bottom, top = extent([mark.y for mark in marks])
    floor = bottom - _DENSITY_HEIGHT * (top - bottom)
    edges = np.linspace(x[0], x[-1], _DENSITY_BINS + 1)
    counts = np.diff(np.interp(edges, _edges(x), np.append(0, np.cumsum(shares))))
    marks.append(bars(edges, floor + (bottom - floor) * counts / (counts.max() or 1), floor))
    across = common.number_axis(name, dated=bool(knots[0].level), whole=not np.any(x % 1))
    return Panel(across, Axis(change, limits=(floor, top)), marks)


def _edges(knots: Floats) -> Floats:
    return np.concatenate([knots[:1], (knots[1:] + knots[:-1]) / 2, knots[-1:]])


def _levels(name: str, change: str, rows: list[Any]) -> Panel:
    shown = sorted(
        sorted(rows, key=lambda row: (-row.share, -abs(row.effect)))[:_MOST_LEVELS], key=lambda row: -row.effect
    )
    names = [f"{row.level} ({_percent(row.share)})" for row in shown]
    title = name + (f": the {len(shown)} commonest of {len(rows):,}" if len(rows) > len(shown) else "")
    panel = levels_panel(names, ends(shown, "effect"), change, title)
    panel.marks.insert(0, vertical(0) if panel.y.names else horizontal(0))
    return panel


def _pairs(overview: Overview, pairs: list[list[Any]]) -> Chart:
    panels = [_map(overview, rows) for rows in pairs[:_MOST_PAIRS]]
    alt = f"What each pair of predictors adds to {overview.labels.name(overview.target)} beyond their own curves."
    reading = "Red adds and blue takes away, on each map's own scale. Blank cells have no rows."
    reading += common.among(len(panels), len(pairs), "the strongest")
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
        axis = common.number_axis(name, dated=any(dated.values()), whole=not any(value % 1 for value in dated))
        return axis, _edges(np.array(list(places))), np.array([places.get(value, -1) for value, _ in cells])
    totals: dict[str, float] = {}
    for (_, level), share in zip(cells, shares, strict=True):
        totals[str(level)] = totals.get(str(level), 0) + share
    commonest = sorted(totals, key=lambda level: -totals[level])[:_MOST_LEVELS]
    places = {level: place for place, level in enumerate(level for level in totals if level in commonest)}
    axis = Axis(name, names=list(places))
    return axis, np.arange(len(places) + 1) - 0.5, np.array([places.get(level, -1) for _, level in cells])
