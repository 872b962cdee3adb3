"""Errors and coefficients against the penalty λ."""

from collections.abc import Iterator

import numpy as np

from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.errors import ErrorAxis
from snakefit.report.figures.marks import (
    COLOURS,
    INK,
    SILVER,
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    Panel,
    band,
    extent,
    vertical,
)
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import CoefficientPaths, PlotData

_NAMED_PATHS = 6
_MOST_DOTTED = 20


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if not plots.coefficient_paths:
        return
    lowest = overview.settings.select == "min"
    rule = "lowest error" if lowest else "largest λ within a standard error of the lowest error"
    alt = "Validation error against the penalty λ, with its standard error."
    yield Chart(
        Caption("validation_curve", "Choosing λ", alt, f"The dotted line marks the {rule}.", "selection"),
        [_validation_curve(overview, paths.variant) for paths in plots.coefficient_paths],
    )
    alt = "Each coefficient against the penalty λ."
    reading = "From right to left the penalty weakens. The terms that are largest at the chosen λ are named."
    yield Chart(
        Caption("coefficient_paths", "Coefficient paths", alt, reading, "selection"),
        [_paths(overview, paths) for paths in plots.coefficient_paths],
    )


def _panel(overview: Overview, variant: str, y: Axis, marks: list[Mark]) -> Panel:
    if penalty := dict(overview.table("summary"))[variant].lambda_:
        marks.append(vertical(penalty, INK, f"λ = {rounding.number(penalty, 2)}"))
    return Panel(Axis("λ", "log"), y, marks, common.variant_name(overview, variant))


def _validation_curve(overview: Overview, variant: str) -> Panel:
    rows = [row for label, row in overview.table("path") if label == variant and row.lambda_ > 0]
    x, mean, error = np.array([(row.lambda_, row.cv_mse, row.cv_mse_se) for row in rows]).T
    y = ErrorAxis(overview, mean, "validation ")
    marks = [band(x, *y.ends(mean, error)), Line(x, y(mean))]
    return _panel(overview, variant, y.axis, [*marks, Dots(x, y(mean))] if len(x) < _MOST_DOTTED else marks)


def _paths(overview: Overview, paths: CoefficientPaths) -> Panel:
    x, coefficients = paths.lambdas, paths.coefficients
    marks: list[Mark] = [Line(*common.many_lines(x, coefficients[_NAMED_PATHS:]), SILVER, width=0.8)]
    for colour, term, values in zip(COLOURS[:_NAMED_PATHS], paths.terms, coefficients, strict=False):
        marks.append(Line(x, values, colour, width=1.3, label=overview.labels.name(term)))
    # Near λ = 0 correlated coefficients can grow without telling anything.
    telling = x >= min((dict(overview.table("summary"))[paths.variant].lambda_ or 0) / 100, x[0])
    y = Axis("standardised coefficient", limits=extent([coefficients[:, telling], 0], 0.1))
    return _panel(overview, paths.variant, y, marks)
