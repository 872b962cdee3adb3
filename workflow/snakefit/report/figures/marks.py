"""What a figure consists of, in the data's own units. Nothing here draws."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snakefit.arrays import Floats
from snakefit.report.captions import Caption

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, SILVER, MIST, HAZE = "#1c2530", "#7d8896", "#c3cad3", "#dcebf5", "#9cc7e2"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, INK, GREY)
_LETTERS_ACROSS = 42
# Values that differ by less than this share of their size get the room of a single one.
_ROUNDING = 1e-12


@dataclass
class Mark:
    """`label` puts it in the legend. The axes grow to hold it unless it is `cropped`."""

    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    _: KW_ONLY
    label: str = ""
    cropped: bool = False


@dataclass(kw_only=True)
class Line(Mark):
    """NaN lifts the pen, and an infinite coordinate is the edge of the panel."""

    width: float = 1.6
    dashes: Literal["-", "--", ":"] = "-"


@dataclass(kw_only=True)
class Dots(Mark):
    size: float = 4.5
    opacity: float = 1.0
    shape: Literal["o", "s", "^", "*", "X"] = "o"


@dataclass
class Area(Mark):
    """A filled outline."""


@dataclass(kw_only=True)
class Cells(Mark):
    """A grid with edges `x` and `y`, and a value for each cell, from `shades[0]` at 0 to `shades[-1]` at 1."""

    values: Floats
    shades: Sequence[str]


@dataclass(kw_only=True)
class Notes(Mark):
    """Texts beside points. One that would lie on an earlier one is left out."""

    texts: Sequence[str]


@dataclass
class Axis:
    """With `names` it has a place for each, numbered from 0, and reads from the left or from the top."""

    title: str = ""
    kind: Literal["linear", "integer", "log", "date"] = "linear"
    limits: tuple[float, float] | None = None
    names: Sequence[str] = ()


@dataclass
class Panel:
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    title: str = ""


class Chart(NamedTuple):
    caption: Caption
    panels: list[Panel]


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str = MIST, label: str = "") -> Area:
    x, low, high = np.broadcast_arrays(x, low, high)
    known = ~np.isnan(low + high)
    x, low, high = x[known], low[known], high[known]
    return Area(np.append(x, x[::-1]), np.append(low, high[::-1]), colour, label=label)


def strokes(*points: ArrayLike) -> Floats:
    """One coordinate of many separate lines, given their first points, their second, and so on."""
    return np.column_stack(np.broadcast_arrays(*points, np.nan)).ravel()


def vertical(x: float, colour: str = GREY, label: str = "") -> Line:
    return Line([x, x], [-np.inf, np.inf], colour, width=0.9, dashes=":" if label else "-", label=label)


def horizontal(y: float, colour: str = GREY, label: str = "") -> Line:
    return Line([-np.inf, np.inf], [y, y], colour, width=0.9, dashes=":" if label else "-", label=label)


def bars(edges: Floats, tops: Floats, floor: float = 0.0) -> Area:
    return Area(np.repeat(edges, 2), np.pad(np.repeat(tops, 2), 1, constant_values=floor), SILVER)


def ends(rows: Iterable[Any], field: str = "estimate") -> Floats:
    """A table's rows as (estimate, low, high)."""
    return np.array([(getattr(row, field), row.ci_low, row.ci_high) for row in rows], float).reshape(-1, 3)


def intervals(places: ArrayLike, rows: ArrayLike, colour: str = BLUE, label: str = "") -> list[Mark]:
    """For a list of names: an estimate and its interval at each place, from rows (estimate, low, high)."""
    estimate, low, high = np.array(rows, float).reshape(-1, 3).T
    return [Line(strokes(low, high), strokes(places, places), colour), Dots(estimate, places, colour, label=label)]


def extent(values: Sequence[ArrayLike], margin: float = 0.05) -> tuple[float, float]:
    """Limits that hold all the finite values, with a margin."""
    joined = np.concatenate([np.zeros(0), *(np.ravel(part) for part in values)])
    joined = joined[np.isfinite(joined)]
    low, high = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 1.0)
    if high - low <= _ROUNDING * abs(high):
        room = abs(high) / 10 or 1.0
        return low - room, high + room
    return low - margin * (high - low), high + margin * (high - low)


def listing(names: Sequence[str], rows: ArrayLike, x_title: str, title: str = "", zero: bool = True) -> Panel:
    """A panel with a line for each name, and on it a row (estimate, low, high)."""
    marks: list[Mark] = [vertical(0)] if zero else []
    return Panel(Axis(x_title), Axis(names=names), [*marks, *intervals(range(len(names)), rows)], title)


def levels_panel(names: Sequence[str], rows: ArrayLike, values: str, title: str) -> Panel:
    """For a category beside curves: its values run upwards like theirs, if its names are few and short enough."""
    if len(names) * (max(map(len, names)) + 2) > _LETTERS_ACROSS:
        return listing(names, rows, values, title, zero=False)
    marks = intervals(range(len(names)), rows)
    for mark in marks:
        mark.x, mark.y = mark.y, mark.x
    return Panel(Axis(title, names=names), Axis(values), marks)


def share_values(panels: Sequence[Panel]) -> None:
    """Give the panels' values one scale. They run across a list of names, and otherwise upwards."""
    held = [(panel, mark) for panel in panels for mark in panel.marks if not mark.cropped]
    limits = extent([mark.x if panel.y.names else mark.y for panel, mark in held])
    for panel in panels:
        (panel.x if panel.y.names else panel.y).limits = limits
