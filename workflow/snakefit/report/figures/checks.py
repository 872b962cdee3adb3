"""The plots that check a fit's assumptions."""

from collections.abc import Iterator

import numpy as np

from snakefit.errors import counted
from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import (
    BLUE,
    RED,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    band,
    bars,
    extent,
    horizontal,
)
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import Histogram, Influence, PlotData, Quantiles, Scatter


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if not (found := plots.diagnostics):
        return
    fitted = f"fitted {overview.labels(plots.fitted_scale)}"
    unit = overview.labels.unit(plots.fitted_scale)
    residual = "weighted residual" if overview.settings.weights else f"residual ({unit})" if unit else "residual"
    yield _against_fitted(found.residuals, fitted, residual)
    if plots.partial_residuals:
        yield _partial_residuals(overview, plots)
    if found.spread:
        yield _spread(found.spread, fitted)
    if found.histogram:
        yield _histogram(found.histogram, residual)
    if found.quantiles:
        yield _quantiles(overview, found.quantiles)
    if found.influence:
        yield _influence(found.influence)


def _against_fitted(points: Scatter, fitted: str, residual: str) -> Chart:
    panel = Panel(Axis(fitted), Axis(residual), common.cloud(points, horizontal(0, BLUE)))
    reading = "The same share of the rows should lie below zero all along; a bend means that the model lacks a curve."
    if points.trend is not None:
        reading = "The trend should stay near zero; a bend means that the model lacks a curve."
    caption = Caption("residuals", "Linearity", "Residuals against fitted values.", reading, "checks", "linearity")
    return Chart(caption, [panel])


def _partial_residuals(overview: Overview, plots: PlotData) -> Chart:
    panels = [
        Panel(
            common.predictor_axis(overview, partial.predictor),
            Axis(f"{overview.labels(plots.fitted_scale)}, adjusted"),
            common.cloud(partial.points, Line(partial.predictor.values, partial.line, label="model")),
        )
        for partial in plots.partial_residuals
    ]
    alt = "Each row's residual, added to one predictor's effect."
    reading = "Where the trend leaves the model's line among many rows, that predictor may need a curve."
    return Chart(Caption("partial_residuals", "Partial residuals", alt, reading, "checks"), panels)


def _spread(points: Scatter, fitted: str) -> Chart:
    alt = "The size of residuals against fitted values."
    reading = "The trend should be level; a slope means that some rows are noisier than others."
    panel = Panel(Axis(fitted), Axis("√|residual / sd|"), common.cloud(points))
    return Chart(Caption("spread", "Equal variance", alt, reading, "checks", "variance"), [panel])


def _histogram(found: Histogram, residual: str) -> Chart:
    normal = f"normal, mean {rounding.within(found.mean, found.sd)} and sd {rounding.number(found.sd)}"
    marks: list[Mark] = [
        bars(found.edges, found.counts),
        Line(*found.normal, label=normal),
    ]
    rows = Axis("rows", "integer", limits=(0, extent([found.counts, found.normal[1]])[1]))
    alt = "The residuals, with the normal curve fitted to them."
    reading = "The bars should follow the curve, without one long tail."
    caption = Caption("histogram", "Normality", alt, reading, "checks", "normality")
    return Chart(caption, [Panel(Axis(residual), rows, marks)])


def _quantiles(overview: Overview, plots: list[Quantiles]) -> Chart:
    panels = []
    for plot in plots:
        theory, title = plot.points.x, "All rows" if len(plots) > 1 else ""
        if plot.removed:
            name = common.variant_name(overview, plot.variant)
            title = f"Without {counted(plot.removed, 'outlier')}" + (f" ({name})" if name else "")
        marks = [band(theory, plot.low, plot.high), Line(theory[[0, -1]], theory[[0, -1]], width=1)]
        x, y = Axis("normal quantile"), Axis("standardised residual")
        panels.append(Panel(x, y, [*marks, *common.cloud(plot.points)], title))
    alt = "The sorted residuals against those of a normal distribution"
    alt += ", before and after outlier removal." if len(plots) > 1 else "."
    reading = "Most points should lie in the band; ends that peel away are heavy tails or outliers."
    return Chart(Caption("qq", "Normal Q-Q", alt, reading, "checks", "normality"), panels)


def _influence(influence: Influence) -> Chart:
    guides: list[Mark] = [horizontal(0)]
    reach = np.abs(extent([influence.points.y])).max()
    for distance, bound in influence.bounds.items():
        if np.any(bound < reach):
            line = Line(*common.many_lines(influence.leverages, np.array([bound, -bound])), RED, width=1, cropped=True)
            line.dashes, line.label = ":" if distance < 1 else "--", f"Cook's distance {distance:g}"
            guides.append(line)
    x = Axis("leverage", limits=(0, extent([influence.points.x, 0])[1]))
    alt = "Residuals against leverage, with the most influential rows named."
    reading = "A row that is both far right and far from zero pulls the fit towards itself."
    panel = Panel(x, Axis("studentized residual"), common.cloud(influence.points, *guides))
    return Chart(Caption("influence", "Influence", alt, reading, "checks", "influence"), [panel])
