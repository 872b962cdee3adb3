"""How the descent solvers approach the optimum."""

from collections.abc import Iterator

import numpy as np

from snakefit.arrays import Floats
from snakefit.report import rounding
from snakefit.report.captions import Caption
from snakefit.report.figures import common
from snakefit.report.figures.marks import COLOURS, INK, SILVER, Axis, Chart, Dots, Line, Mark, Panel, extent
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import Contours, DescentPaths, PlotData

_MOST_DOTTED = 40
_MOST_LINEAR_EPOCHS = 50
# A run leaves the picture at this many times the error that it began with.
_HEADROOM = 10
# A diverging path is followed to this many times its first distance from the optimum.
_SWING = 1.5


def charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    traces = gathered(overview.table("trace"))
    if not traces:
        return
    runs = {label: np.array([(row.epoch, row.train_mse) for row in rows]).T for label, rows in traces.items()}
    by_solver = gathered((plan.settings.solver, plan.label) for plan in overview.plan.variants if plan.label in runs)
    panels = [_errors(overview, {label: runs[label] for label in labels}) for labels in by_solver.values()]
    alt = "The training error after each pass over the rows, for each solver and rate."
    reading = "A small rate creeps, a good one drops at once, and one that is too large climbs out of the picture."
    yield Chart(Caption("descent_loss", "Descent", alt, reading, "teaching"), panels)
    if plots.descents:
        alt = "The coefficients after each of the first few hundred steps, over the contours of the loss."
        reading = "Paths head from the square to the star. Steps on a few rows wander; too large ones swing outwards."
        panels = [_paths(overview, descents) for descents in plots.descents]
        yield Chart(Caption("descent_paths", "Paths to the optimum", alt, reading, "teaching"), panels)


def _name(overview: Overview, label: str) -> str:
    """A run's rate and outcome, from the tables that the page shows beside the figure."""
    settings = next(plan.settings for plan in overview.plan.variants if plan.label == label)
    rate = f"rate {rounding.datum(settings.learning_rate)}"
    if not settings.learning_rate:
        rate = f"default rate {rounding.number(dict(overview.table('accuracy'))[label].learning_rate, 2)}"
    status = dict(overview.table("summary"))[label].status
    name = ", ".join(filter(None, [common.variant_name(overview, label, ["solver", "learning_rate"]), rate]))
    return name if status == "converged" else f"{name}: {status.replace('_', ' ')}"


def _solver(overview: Overview, label: str) -> str:
    return next(plan.settings.solver for plan in overview.plan.variants if plan.label == label)


def _errors(overview: Overview, runs: dict[str, Floats]) -> Panel:
    first = max(errors[0] for _, errors in runs.values())
    logarithmic = max(epochs[-1] for epochs, _ in runs.values()) > _MOST_LINEAR_EPOCHS
    marks: list[Mark] = []
    for colour, (label, (epochs, errors)) in zip(COLOURS, runs.items(), strict=False):
        x, y = epochs + 1 if logarithmic else epochs, np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
        marks.append(Line(x, y, colour, width=1.2, label=_name(overview, label)))
        if len(x) <= _MOST_DOTTED:
            marks.append(Dots(x, y, colour, size=3.5))
    seen = np.concatenate([errors for _, errors in runs.values()])
    seen = np.minimum(seen[seen > 0], _HEADROOM * first)
    y_axis = Axis("training MSE", "log", (seen.min() / 1.3, seen.max() * 1.1)) if len(seen) else Axis("training MSE")
    x_axis = Axis("passes over the rows, plus one", "log") if logarithmic else Axis("passes over the rows", "integer")
    return Panel(x_axis, y_axis, marks, _solver(overview, next(iter(runs))))


def coefficient_name(overview: Overview, term: str) -> str:
    return "intercept" if term == "Intercept" else f"coefficient of {overview.labels.name(term)}"


def contour_panel(overview: Overview, contours: Contours, held: Floats, marks: list[Mark], title: str) -> Panel:
    """The `marks` over the contours, within limits that hold the points `held`."""
    limits = np.array([extent([values], 0.15) for values in held])
    if contours.scaled:
        # The coefficients are in one unit, so a step's direction should look as it is. The frame is 3 to 2.
        reach = max(np.ptp(limits[0]) / 3, np.ptp(limits[1]) / 2)
        limits = limits.mean(axis=1, keepdims=True) + reach * np.array([[-1.5, 1.5], [-1, 1]])
    x, y = (
        Axis(f"{coefficient_name(overview, term)}{', scaled' if contours.scaled else ''}", limits=(low, high))
        for term, (low, high) in zip(contours.terms, limits, strict=True)
    )
    return Panel(x, y, [*(Line(curve[0], curve[1], SILVER, width=0.7) for curve in contours.curves), *marks], title)


def _paths(overview: Overview, descents: DescentPaths) -> Panel:
    statuses, optimum = dict(overview.table("summary")), descents.contours.optimum[:, None]
    marks: list[Mark] = []
    held = [optimum]
    for colour, (label, path) in zip(COLOURS, descents.paths.items(), strict=False):
        shown = path
        if statuses[label].status == "diverged":
            # Far enough to see it swing outwards, and no further, or the other paths would shrink to a dot.
            near = np.abs(path - optimum).max(axis=0) <= _SWING * np.abs(path[:, :1] - optimum).max()
            shown = path[:, : np.argmin(near) + 1] if not near.all() else path
        held.append(shown if shown is path or len(descents.paths) == 1 else shown[:, :-1])
        marks += [
            Line(shown[0], shown[1], colour, width=0.8, label=_name(overview, label)),
            Dots(shown[0], shown[1], colour, size=2.5),
        ]
    starts = np.array([path[:, 0] for path in descents.paths.values()]).T
    marks += [Dots(starts[0], starts[1], INK, shape="s"), Dots(optimum[0], optimum[1], INK, size=10, shape="*")]
    title = _solver(overview, next(iter(descents.paths)))
    return contour_panel(overview, descents.contours, np.hstack(held), marks, title)
