"""What several figures share: phrases for captions, and the marks of a scatter plot."""

from collections.abc import Collection

import numpy as np

from snakefit.arrays import Floats
from snakefit.report.figures.marks import GREY, RED, SILVER, Axis, Cells, Dots, Line, Mark, Notes, strokes
from snakefit.report.overview import Overview
from snakefit.report.rounding import level_percent
from snakefit.results.plots.schemas import NamedRows, Scatter, Sweep

_MOST_NAMED = 5


def level(overview: Overview) -> str:
    return level_percent(overview.settings.level)


def among(shown: int, total: int, which: str) -> str:
    """A sentence for a figure that shows only some."""
    return f" The figure shows {shown} of {total:,}: {which}." if total > shown else ""


def variant_name(overview: Overview, label: str, without: Collection[str] = ()) -> str:
    """The grid's choices as a reader would say them: `degree 3, λ 0.1`. Empty for an experiment with no grid."""
    choices = next(plan.choices for plan in overview.plan.variants if plan.label == label)
    return ", ".join(
        value.replace("_", " ")
        if key in ("method", "solver")
        else f"{key_name(key)} {'default' if value == 'null' else value}"
        for key, value in choices
        if key not in without
    )


def key_name(key: str) -> str:
    return "λ" if key == "lambda" else key.replace("_", " ")


def predictor_axis(overview: Overview, predictor: Sweep) -> Axis:
    return number_axis(overview.labels(predictor.name), predictor.dated, predictor.whole)


def number_axis(title: str, dated: bool, whole: bool) -> Axis:
    if dated:
        return Axis(title, "date")
    return Axis(title, "integer" if whole else "linear")


def points(scatter: Scatter, label: str = "") -> Mark:
    if scatter.counts is not None:
        depth = np.log1p(scatter.counts) / np.log1p(scatter.counts.max())
        return Cells(scatter.x, scatter.y, values=np.where(depth > 0, depth, np.nan), shades=(SILVER, "#39434f"))
    count = len(scatter.x)
    size, opacity = (4.5, 0.8) if count < 100 else (3.0, 0.5) if count < 1500 else (2.0, 0.5)
    return Dots(scatter.x, scatter.y, GREY, size=size, opacity=opacity, label=label)


def named_rows(named: NamedRows, label: str = "") -> list[Mark]:
    names = [f"row {row}" for row in named.rows[:_MOST_NAMED]]
    return [
        Dots(named.x, named.y, RED, size=4, label=label if names else ""),
        Notes(named.x[:_MOST_NAMED], named.y[:_MOST_NAMED], texts=names),
    ]


def cloud(scatter: Scatter, *guides: Mark) -> list[Mark]:
    """The points, then the `guides`, then any trend and named rows."""
    marks = [points(scatter), *guides]
    if scatter.trend is not None:
        marks.append(Line(scatter.trend[0], scatter.trend[1], RED, label="trend"))
    return marks + (named_rows(scatter.named) if scatter.named else [])


def many_lines(x: Floats, curves: Floats) -> tuple[Floats, Floats]:
    """The coordinates of one line that draws each row of `curves` in turn."""
    return np.tile(np.append(x, np.nan), len(curves)), strokes(*curves.T)
