"""The figures that `teach` asks for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from snakefit.arrays import Floats
from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.descent import coefficient_name, contour_panel
from snakefit.report.figures.fits import over_data
from snakefit.report.figures.marks import (
    COLOURS,
    GREY,
    HAZE,
    INK,
    MIST,
    ORANGE,
    RED,
    Area,
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    Panel,
    horizontal,
    strokes,
    vertical,
)
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import BasisFunctions, CurveFit, PenaltyShape, PlotData, Split, Updates

_BELL_WIDTH = 0.1


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if not (lessons := plots.lessons):
        return
    if curve := plots.curve:
        if lessons.segments is not None:
            yield _segments(overview, plots, curve, lessons.segments)
        if lessons.noise:
            yield _noise(overview, plots, curve, lessons.noise)
        if lessons.basis:
            yield _basis(overview, plots, curve, lessons.basis)
        if lessons.split:
            yield _variants(overview, plots, curve, lessons.split)
        if lessons.updates:
            yield _posterior_curves(overview, plots, curve, lessons.updates)
    if lessons.updates:
        yield _prior_and_posterior(overview, lessons.updates)
    if lessons.errors is not None:
        yield _errors(lessons.errors)
    if lessons.penalties:
        yield _penalties(overview, lessons.penalties)


def _lesson(name: str, title: str, alt: str, reading: str, panels: list[Panel]) -> Chart:
    return Chart(Caption(name, title, alt, reading, "teaching"), panels)


def _fit_line(curve: CurveFit) -> Line:
    return Line(curve.effect.predictor.values, curve.effect.fit, label="fit")


def _segments(overview: Overview, plots: PlotData, curve: CurveFit, rows: Floats) -> Chart:
    x, observed, fitted = rows
    marks = [Line(strokes(x, x), strokes(observed, fitted), RED, width=0.8, label="residuals"), _fit_line(curve)]
    panel = over_data(overview, plots, [*marks, Dots(x, observed, GREY, size=4)])
    alt = "Each row, joined to the fit by a vertical segment."
    reading = "A segment's length is that row's residual. Least squares makes the sum of their squares smallest."
    return _lesson("residual_segments", "Residuals", alt, reading, [panel])


def _noise(overview: Overview, plots: PlotData, curve: CurveFit, bells: list[Floats]) -> Chart:
    width = _BELL_WIDTH * np.ptp(curve.effect.predictor.values)
    marks: list[Mark] = [Area(x + width * density, y, HAZE) for x, y, density in bells]
    marks[0].label = "density of the target"
    alt = "The normal distribution that the model gives the target, at four values of the predictor."
    reading = "The likelihood multiplies each row's height on its own bell. It is greatest where the squares are least."
    panel = over_data(overview, plots, [*marks, common.points(curve.data), _fit_line(curve)])
    return _lesson("noise", "The noise around the fit", alt, reading, [panel])


def _errors(residuals: Floats) -> Chart:
    grid = np.abs(residuals).max() * np.linspace(-1.05, 1.05, 201)
    panels = []
    for name, power in (("absolute", 1), ("squared", 2)):
        costs = np.abs(residuals) ** power
        share = rounding.percent(costs.max() / (costs.sum() or np.nan))
        marks = [Line(grid, np.abs(grid) ** power), Dots(residuals, costs, RED, opacity=0.6, label="rows")]
        marks.append(horizontal(costs.mean(), INK, f"mean {rounding.number(costs.mean())}"))
        title = f"The worst row makes {share} of the total" if share else ""
        panels.append(Panel(Axis("residual"), Axis(f"{name} error"), marks, title))
    alt = "What each row's residual costs as an absolute error and as a squared one."
    reading = "Squaring gives the largest residuals most of the say, which is why one outlier can move least squares."
    return _lesson("errors", "Absolute and squared error", alt, reading, panels)


def _basis(overview: Overview, plots: PlotData, curve: CurveFit, basis: BasisFunctions) -> Chart:
    predictor, x = curve.effect.predictor, curve.effect.predictor.values
    sizes = np.abs(basis.functions).max(axis=1, keepdims=True)
    plain: list[Mark] = []
    weighted: list[Mark] = []
    for index, shape in enumerate(basis.functions / np.where(sizes > 0, sizes, 1)):
        colour, label = COLOURS[index % len(COLOURS)], overview.labels.name(basis.terms[index])
        plain.append(Line(x, shape, colour, width=1.2, label=label if len(sizes) <= len(COLOURS) else ""))
        weighted.append(Line(x, basis.coefficients[index] * basis.functions[index], colour, width=1))
    weighted.append(Line(x, basis.coefficients @ basis.functions, INK, width=2.4, label="their sum, the fit"))
    panels = [
        Panel(common.predictor_axis(overview, predictor), Axis("φ(x), as a share of its largest size"), plain),
        Panel(common.predictor_axis(overview, predictor), Axis(overview.labels(plots.fitted_scale)), weighted),
    ]
    panels[1].title = "Each times its coefficient"
    alt = "The basis functions, and the same functions times their coefficients."
    reading = "Each is one column of the design matrix. The fit is their weighted sum, so it is linear in the weights."
    return _lesson("basis", "Basis functions", alt, reading, panels)


def _variants(overview: Overview, plots: PlotData, curve: CurveFit, split: Split) -> Chart:
    panels = []
    for fit in split.fits:
        marks = [
            common.points(split.train, f"training, MSE {rounding.number(fit.train_mse)}"),
            Dots(split.test.x, split.test.y, ORANGE, shape="^", label=f"held out, MSE {rounding.number(fit.test_mse)}"),
            Line(curve.effect.predictor.values, fit.curve),
        ]
        panels.append(over_data(overview, plots, marks, common.variant_name(overview, fit.variant)))
    alt = "Each variant fitted to the same training rows, on common axes, with the rows held out."
    reading = "A fit underfits where both errors are high, and overfits where only the held-out one is."
    reading += common.among(len(panels), len(overview.plan.variants), "the first that could be fitted")
    return _lesson("each_variant", "Training and held-out rows", alt, reading, panels)


def _stage_name(n: int) -> str:
    return f"after {n:,} row{'s' if n > 1 else ''}" if n else "prior"


def _posterior_curves(overview: Overview, plots: PlotData, curve: CurveFit, updates: Updates) -> Chart:
    panels = []
    for stage in updates.stages:
        assert stage.draws is not None and stage.data
        draws = Line(*common.many_lines(curve.effect.predictor.values, stage.draws), width=0.5)
        seen = replace(common.points(stage.data), colour=RED)
        panels.append(over_data(overview, plots, [draws, seen], _stage_name(stage.n).capitalize()))
    alt = "Curves drawn from the prior, and from the posterior as rows are added."
    reading = "Each row rules out curves that pass far from it. The sds of the noise and the prior are the final fit's."
    return _lesson("posterior_updates", "Learning row by row", alt, reading, panels)


def _prior_and_posterior(overview: Overview, updates: Updates) -> Chart:
    panels = []
    for index, term in enumerate(updates.terms):
        marks: list[Mark] = []
        for colour, stage in zip((GREY, *COLOURS[len(updates.stages) - 2 :: -1]), updates.stages, strict=False):
            z = np.linspace(-3.5, 3.5, 101)
            bell = (
                stage.means[index] + stage.sds[index] * z,
                np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / stage.sds[index],
            )
            marks.append(Line(*bell, colour, width=1.3, dashes="-" if stage.n else "--", label=_stage_name(stage.n)))
        panels.append(Panel(Axis(coefficient_name(overview, term)), Axis("density"), marks))
    alt = "Each slope's prior beside its posterior, as rows are added."
    reading = "The posterior narrows and leaves the prior's centre. Its peak is the ridge estimate."
    return _lesson("prior_and_posterior", "Prior and posterior", alt, reading, panels)


def _penalties(overview: Overview, shapes: list[PenaltyShape]) -> Chart:
    held = np.hstack([part for shape in shapes for part in (shape.boundary, shape.contours.optimum[:, None])])
    panels = []
    for shape in shapes:
        marks = [
            vertical(0),
            horizontal(0),
            Line(shape.boundary[0], shape.boundary[1], label="equal penalty"),
            Line(shape.touching[0], shape.touching[1], RED, width=1, label="equal error"),
            Dots(
                shape.contours.optimum[:1], shape.contours.optimum[1:], INK, size=10, shape="*", label="least squares"
            ),
            Dots(shape.solution[:1], shape.solution[1:], INK, size=6, label="solution"),
        ]
        panels.append(
            contour_panel(overview, shape.contours, held, marks, common.variant_name(overview, shape.variant))
        )
        panels[-1].marks.insert(0, Area(shape.boundary[0], shape.boundary[1], MIST))
    alt = "The contours of the squared error, and the region whose penalty is no more than the solution's."
    reading = (
        "The solution is where they touch. The lasso's diamond has corners on the axes, where a coefficient is zero."
    )
    return _lesson("penalty", "The shape of the penalty", alt, reading, panels)
