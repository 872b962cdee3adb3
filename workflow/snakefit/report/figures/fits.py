"""The data with fitted curves."""

from collections.abc import Iterator

import numpy as np

from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import (
    BLUE,
    GREEN,
    HAZE,
    MIST,
    RED,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    band,
    extent,
)
from snakefit.report.overview import Overview, centre
from snakefit.results.plots.schemas import CurveFit, PlotData, Scatter

# The bands may stretch the axis by this many times the data's range on each side, and are cut off beyond.
_BAND_ROOM = 3


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    if plots.predicted:
        yield _observed_against_predicted(overview, plots, plots.predicted)
    if curve := plots.curve:
        yield _fit(overview, plots, curve)
        if curve.least_squares is not None:
            yield _against_least_squares(overview, plots, curve)
        if curve.flexibility:
            yield _flexibility(overview, plots, curve)


def over_data(overview: Overview, plots: PlotData, marks: list[Mark], title: str = "") -> Panel:
    """A panel of the target against the one predictor, with any true curve, and limits that no wild fit stretches."""
    assert plots.curve
    predictor = plots.curve.effect.predictor
    if plots.curve.truth is not None:
        marks = [*marks, Line(predictor.values, plots.curve.truth, GREEN, dashes="--", label="true curve")]
    x = common.predictor_axis(overview, predictor)
    x.limits = extent([predictor.values])
    return Panel(x, Axis(overview.labels(overview.target), limits=extent([plots.curve.data.y], 0.2)), marks, title)


def _fit(overview: Overview, plots: PlotData, curve: CurveFit) -> Chart:
    effect, x, level = curve.effect, curve.effect.predictor.values, common.level(overview)
    kind = "credible" if overview.estimator.uncertainty == "posterior" else "confidence"
    bands = [
        (
            band(x, effect.pi_low, effect.pi_high, MIST, f"{level} prediction"),
            "A new row should fall in the light band.",
        ),
        (band(x, effect.ci_low, effect.ci_high, HAZE, f"{level} {kind}"), "The dark band is the curve's uncertainty."),
    ]
    bands = [(area, reading) for area, reading in bands if np.size(area.x)]
    marks: list[Mark] = [*(area for area, _ in bands), common.points(curve.data)]
    if curve.draws is not None:
        marks.append(Line(*common.many_lines(x, curve.draws), RED, width=0.4, label="posterior draws"))
    marks += [Line(x, effect.fit, label="fit"), *common.named_rows(curve.removed, "removed")]
    target, predictor = overview.labels.name(overview.target), overview.labels.name(effect.predictor.name)
    alt = f"The rows' {target} against {predictor}, with the fitted {centre(overview.estimator.quantile)}."
    reading = " ".join(reading for _, reading in bands)
    panel, (lowest, highest) = over_data(overview, plots, marks), extent([curve.data.y], _BAND_ROOM)
    held = [curve.data.y, *(np.clip(np.asarray(mark.y, float), lowest, highest) for mark in panel.marks)]
    panel.y.limits = extent(held)
    return Chart(Caption("fit", "Data and fit", alt, reading, "fit"), [panel])


def _observed_against_predicted(overview: Overview, plots: PlotData, points: Scatter) -> Chart:
    kind = "predicted without the row" if plots.out_of_fold else "fitted"
    target, ends = overview.labels(overview.target), extent([points.x, points.y], 1)
    marks = common.cloud(points, Line(ends, ends, cropped=True))
    alt = f"Each row's {overview.labels.name(overview.target)} against its value {kind}."
    reading = "The closer to the diagonal, the better."
    if overview.estimator.quantile is not None:
        reading = f"About {rounding.percent(overview.estimator.quantile)} of the rows should lie below the diagonal."
    panel = Panel(Axis(f"{target}, {kind}"), Axis(target), marks)
    return Chart(Caption("fit", "Observed and predicted", alt, reading, "fit"), [panel])


def _against_least_squares(overview: Overview, plots: PlotData, curve: CurveFit) -> Chart:
    assert curve.least_squares is not None
    x, penalty = curve.effect.predictor.values, rounding.number(overview.summary.lambda_, 2)
    marks = [
        common.points(curve.data),
        Line(x, curve.least_squares, RED, dashes="--", label="least squares"),
        Line(x, curve.effect.fit, label=f"{overview.estimator.name}, λ = {penalty}"),
    ]
    alt = "The same formula, fitted with shrinkage and by least squares."
    reading = "The gap between the curves is what shrinkage changes. It is widest where rows are few."
    caption = Caption("regularization", "With and without shrinkage", alt, reading, "selection")
    return Chart(caption, [over_data(overview, plots, marks)])


def _flexibility(overview: Overview, plots: PlotData, curve: CurveFit) -> Chart:
    summaries, chosen = dict(overview.table("summary")), overview.summary
    panels = []
    for label, values in curve.flexibility.items():
        row = summaries[label]
        worse = row.cv_mse > chosen.cv_mse + chosen.cv_mse_se
        if row.selected:
            verdict = "Selected"
        elif row.edf < chosen.edf:
            verdict = "Underfits" if worse else "Simpler"
        else:
            verdict = "Overfits" if worse else "More flexible, no clear gain"
        line = Line(curve.effect.predictor.values, values, BLUE if row.selected else RED)
        line.label = f"validation MSE {rounding.number(row.cv_mse)}"
        title = f"{verdict}: {common.variant_name(overview, label)}"
        panels.append(over_data(overview, plots, [common.points(curve.data), line], title))
    alt = "The selected variant's curve, beside the next simpler and the most flexible of the others."
    reading = "A curve that underfits misses the shape. One that overfits follows the noise, and errs more on new rows."
    return Chart(Caption("under_and_overfitting", "Simpler and more flexible", alt, reading, "selection"), panels)
