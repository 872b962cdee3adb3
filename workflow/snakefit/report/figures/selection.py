"""How the variant was chosen, and what more rows would bring."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from snakefit.arrays import Floats
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.errors import ErrorAxis
from snakefit.report.figures.marks import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    RED,
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    Panel,
    horizontal,
    intervals,
    strokes,
    vertical,
)
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import PlotData

_MOST_LISTED = 25
# A key whose values span this factor gets a log axis.
_WIDE_KEY = 50


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    rows = {label: row for label, row in overview.table("summary") if row.status == "converged"}
    if not overview.estimator.fits_mean:
        # The loss that chose among them, which has no standard error in the table.
        rows = {label: replace(row, cv_mse=row.cv_pinball, cv_mse_se=np.nan) for label, row in rows.items()}
    scored = {label: row for label, row in rows.items() if np.isfinite(row.cv_mse)}
    if len(scored) > 1 and overview.shown.label in scored:
        if key := _numeric_key(overview):
            yield _error_curve(overview, plots, key, scored)
            if overview.estimator.uncertainty == "posterior" and np.isfinite(overview.summary.log_evidence or np.nan):
                yield _evidence(overview, key, rows)
        elif len({f"{row.cv_mse:.3g}" for row in scored.values()}) > 1:
            yield _variant_list(overview, scored)
    if len(learning := overview.rows("learning")) > 1:
        yield _learning(overview, learning)


def _numeric_key(overview: Overview) -> str | None:
    """The grid key with the most values, among those that are all numbers and number at least three."""
    choices = gathered(pair for plan in overview.plan.variants for pair in plan.choices)
    sizes = {key: len(set(values)) for key, values in choices.items() if all(map(_is_number, values))}
    best = max(sizes, key=lambda key: sizes[key], default=None)
    return best if best and sizes[best] >= 3 else None


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


def _series(overview: Overview, key: str, rows: dict[str, Any], *fields: str) -> dict[str, Floats]:
    """For each combination of the other grid keys: the key's values and these summary fields, as rows."""
    series: dict[str, list[list[float]]] = {}
    for plan in overview.plan.variants:
        if row := rows.get(plan.label):
            point = [float(dict(plan.choices)[key]), *(getattr(row, field) for field in fields)]
            series.setdefault(common.variant_name(overview, plan.label, [key]), []).append(point)
    chosen = common.variant_name(overview, overview.shown.label, [key])
    kept = sorted(series, key=lambda name: name != chosen)[: len(COLOURS)]
    return {name: np.array(sorted(series[name], key=lambda point: point[0]), float).T for name in kept}


def _key_panel(overview: Overview, key: str, y: Axis, marks: list[Mark]) -> Panel:
    values = np.array([float(dict(plan.choices)[key]) for plan in overview.plan.variants])
    x = Axis(common.key_name(key), "integer" if np.all(values == values.round()) else "linear")
    if key == "lambda" or 0 < _WIDE_KEY * values.min() < values.max():
        x.kind = "log"
    return Panel(x, y, [vertical(float(dict(overview.shown.choices)[key]), INK, "selected"), *marks])


def _error_curve(overview: Overview, plots: PlotData, key: str, rows: dict[str, Any]) -> Chart:
    series = _series(overview, key, rows, "train_mse", "cv_mse", "cv_mse_se")
    # The training error is on the scale of the left side, and squared.
    comparable = plots.untransformed and overview.estimator.fits_mean
    y = ErrorAxis(overview, np.hstack(list(series.values()))[2], pinball=not overview.estimator.fits_mean)
    marks: list[Mark] = []
    for colour, (name, values) in zip(COLOURS, series.items(), strict=False):
        if key == "lambda" and not values[0, 0]:
            marks.append(horizontal(y(values[2])[0], colour, ", ".join(filter(None, [name, "λ = 0"]))))
            values = values[:, 1:]
        x, train, tested, error = values
        marks += [Line(strokes(x, x), strokes(*y.ends(tested, error)), colour, width=1), Dots(x, y(tested), colour)]
        marks.append(Line(x, y(tested), colour, label=name or "validation"))
        if comparable:
            marks.append(
                Line(x, y(train), colour if name else RED, width=1.1, dashes="--", label="" if name else "training")
            )
    name = common.key_name(key)
    alt = f"Validation error with its standard error{', and training error (dashed),' if comparable else ''}"
    reading = "Flexibility lowers the training error, but helps on new rows only while the solid line falls."
    caption = Caption("variants", f"Error against {name}", f"{alt} against {name}.", reading, "selection")
    return Chart(caption, [_key_panel(overview, key, y.axis, marks)])


def _evidence(overview: Overview, key: str, rows: dict[str, Any]) -> Chart:
    marks: list[Mark] = []
    series = _series(overview, key, rows, "log_evidence")
    for colour, (name, (x, evidence)) in zip(COLOURS, series.items(), strict=False):
        marks += [Line(x, evidence, colour, label=name), Dots(x, evidence, colour)]
    x, evidence = np.hstack(list(series.values()))
    best = [np.nanargmax(evidence)]
    marks.append(Dots(x[best], evidence[best], RED, size=11, shape="*", label="most evidence"))
    alt = "How probable each variant makes the data."
    reading = "Higher is better, and complexity is already paid for. A gap of 3 is odds of about 20 to 1."
    caption = Caption("evidence", f"Evidence against {common.key_name(key)}", alt, reading, "selection")
    return Chart(caption, [_key_panel(overview, key, Axis("log evidence"), marks)])


def _variant_list(overview: Overview, rows: dict[str, Any]) -> Chart:
    shown = sorted(rows, key=lambda label: (not rows[label].selected, rows[label].cv_mse))[:_MOST_LISTED]
    shown.sort(key=lambda label: rows[label].cv_mse)
    mean, error = np.array([(rows[label].cv_mse, rows[label].cv_mse_se) for label in shown]).T
    x = ErrorAxis(overview, mean, "validation ", pinball=not overview.estimator.fits_mean)
    ends, chosen = np.column_stack([x(mean), *x.ends(mean, error)]), shown.index(overview.shown.label)
    marks = [*intervals(range(len(shown)), ends, GREY), *intervals([chosen], ends[chosen], BLUE, "selected")]
    alt = "Each variant's validation error and its standard error."
    reading = "Further left is better." + common.among(len(shown), len(rows), "the best")
    names = Axis(names=[common.variant_name(overview, label) for label in shown])
    return Chart(Caption("variants", "The variants", alt, reading, "selection"), [Panel(x.axis, names, marks)])


def _learning(overview: Overview, rows: list[Any]) -> Chart:
    n, train, tested, error = np.array([(row.n, row.train_mse, row.cv_mse, row.cv_mse_se) for row in rows]).T
    y = ErrorAxis(overview, np.append(train, tested))
    marks: list[Mark] = [
        Line(strokes(n, n), strokes(*y.ends(tested, error)), width=1),
        Line(n, y(tested), label="validation"),
        Dots(n, y(tested)),
        Line(n, y(train), RED, width=1.1, dashes="--", label="training"),
    ]
    alt = "Errors when fitting to growing shares of the rows."
    reading = "If the validation error is still falling at the right, more rows would help."
    caption = Caption("learning_curve", "Learning curve", alt, reading, "selection")
    return Chart(caption, [Panel(Axis("training rows", "integer"), y.axis, marks)])
