"""What each predictor does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from snakefit.arrays import Floats
from snakefit.inference.schemas import Coefficient
from snakefit.io.table import Coded, Values, number_label
from snakefit.report import prose
from snakefit.report.figures import style
from snakefit.report.figures.style import BLUE, GREY, Chart
from snakefit.report.figures.subject import Subject
from snakefit.report.overview import Caption

_MOST_TERMS = 25
_MOST_PANELS = 6
_MOST_LEVELS = 12
_PARTIAL_CELLS = 2_000_000


def charts(subject: Subject) -> Iterator[Chart]:
    rows = [row for row in subject.overview.rows("coefficients") if np.isfinite(row.standardized) and row.estimate]
    if rows and not subject.lone_predictor:
        yield _coefficients(subject, rows)
    if subject.design.variables and not subject.lone_predictor:
        names = _strongest(subject)
        yield _effects(subject, names[:_MOST_PANELS])
        if numeric := [name for name in names[: 3 * _MOST_PANELS] if not _levels(subject, name)][:_MOST_PANELS]:
            yield _partial_residuals(subject, numeric)


def _coefficients(subject: Subject, rows: list[Coefficient]) -> Chart:
    largest = sorted(rows, key=lambda row: -abs(row.standardized))[:_MOST_TERMS][::-1]
    figure, axes = style.listing([prose.term(row.term) for row in largest])
    centre, low, high = np.array(
        [[r.standardized * (v / r.estimate) for v in (r.estimate, r.ci_low, r.ci_high)] for r in largest]
    ).T
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(range(len(largest)), low, high, color=BLUE)
    axes.plot(centre, range(len(largest)), "o", color=BLUE)
    style.name_axes(axes, "standardised coefficient", "")
    which = (
        f"The {len(largest)} largest of {len(rows):,} coefficients" if len(rows) > len(largest) else "The coefficients"
    )
    shows = f"{which}, in standard deviations of {subject.design.target.label} per standard deviation of the term."
    reading = (
        "Terms at zero are left out."
        if subject.variant.settings.penalized
        else "An interval across zero leaves the sign in doubt."
    )
    return figure, Caption("coefficients", "Coefficients", shows, reading)


def _strongest(subject: Subject) -> list[str]:
    strength = dict.fromkeys(subject.design.variables, 0.0)
    for monomial, row in zip(subject.design.monomials, subject.overview.rows("coefficients"), strict=True):
        for name in {name for index, _, _ in monomial for name in subject.design.features[index].expr.columns}:
            strength[name] += np.nan_to_num(row.standardized) ** 2
    return sorted(strength, key=lambda name: -strength[name])


def _levels(subject: Subject, name: str) -> tuple[Values, list[str], int] | None:
    """The commonest values of a category or the two of a switch, their labels, and how many there are in all."""
    values = subject.problem.reader(subject.sample)(name)
    distinct, counts = np.unique(values.codes if isinstance(values, Coded) else values, return_counts=True)
    if len(distinct) > 2 and not subject.is_category(name):
        return None
    distinct = np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    if isinstance(values, Coded):
        return Coded(distinct, values.labels), [values.labels[code] for code in distinct], len(counts)
    return distinct, [number_label(value) for value in distinct], len(counts)


def _effects(subject: Subject, names: list[str]) -> Chart:
    model = subject.results.inference(subject.variant).model()
    levels = {name: found for name in names if (found := _levels(subject, name))}
    bottom = 0.9 if any(_crowded(labels) for _, labels, _ in levels.values()) else 0.52
    figure, panels = style.panels(len(names), height=2.3 + bottom, bottom=bottom)
    for name, axes in zip(names, panels, strict=True):
        if name in levels:
            values, labels, total = levels[name]
            _draw_levels(axes, model.bands(subject.along(name, values)), labels)
            axes.set_title(f"the {len(labels)} commonest of {total:,}" if total > len(labels) else "")
        else:
            grid = subject.grid(name)
            bands = model.bands(subject.along(name, grid))
            axes.fill_between(grid, bands["ci_low"], bands["ci_high"], color="#cfe3f0", lw=0)
            axes.plot(grid, bands["fit"], color=BLUE)
        style.name_axes(axes, subject.axis_name(name), subject.target)
    limits = np.array([axes.get_ylim() for axes in panels])
    for axes in panels:
        axes.set_ylim(limits[:, 0].min(), limits[:, 1].max())
    shows = f"The expected {subject.target} as one predictor changes, with the others at their median"
    shows += f" or commonest level ({subject.typical_levels})." if subject.typical_levels else "."
    return figure, Caption(
        "effects", "Effects", shows, "The panels share one scale, so a larger rise is a larger effect."
    )


def _draw_levels(axes: Axes, bands: dict[str, Floats], labels: list[str]) -> None:
    axes.vlines(range(len(labels)), bands["ci_low"], bands["ci_high"], color=BLUE)
    axes.plot(bands["fit"], "o", color=BLUE)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if _crowded(labels) else {}
    axes.set_xticks(range(len(labels)), [style.label(text, 16) for text in labels], size=7.5, **slant)
    axes.set_xlim(-0.5, len(labels) - 0.5)


def _crowded(labels: list[str]) -> bool:
    return len(labels) * min(max(map(len, labels)), 16) > 34


def _partial_residuals(subject: Subject, names: list[str]) -> Chart:
    theta, target = subject.variant.fit().theta, subject.design.target
    sample = subject.sample[:: 1 + len(subject.sample) * len(theta) // _PARTIAL_CELLS]
    figure, panels = style.panels(len(names), height=2.8 if len(names) > 1 else style.HEIGHT)
    for name, axes in zip(names, panels, strict=True):
        x, grid = subject.values(name)[sample], subject.grid(name)
        partial = subject.along(name, x) @ theta + target.shift + subject.residuals.residual[sample]
        style.points(axes, x, partial)
        axes.plot(grid, subject.along(name, grid) @ theta + target.shift, color=BLUE, label="model")
        style.smooth(axes, x, partial)
        style.name_axes(axes, subject.axis_name(name), f"{style.label(target.label, 26)}, adjusted")
    style.legend(panels[0], "upper left")
    reading = "Where the trend leaves the model's line, that predictor needs a curve."
    shows = "Each row's residual, added to one predictor's effect."
    return figure, Caption("partial_residuals", "Partial residuals", shows, reading)
