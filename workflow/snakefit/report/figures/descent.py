"""How the descent solvers approach the optimum."""

from collections.abc import Iterator

import numpy as np

from snakefit.estimators.descent import descent_objective
from snakefit.linalg.descent import Descent
from snakefit.report.figures import style
from snakefit.report.figures.style import COLOURS, INK, Chart
from snakefit.report.figures.subject import Subject
from snakefit.report.overview import Caption
from snakefit.validation.variant import Variant

Runs = dict[str, list[tuple[Variant, Descent]]]


def charts(subject: Subject) -> Iterator[Chart]:
    runs: Runs = {}
    for variant in subject.results.variants:
        if descent := variant.fit().descent:
            runs.setdefault(variant.settings.solver, []).append((variant, descent))
    if not runs:
        return
    yield _losses(runs)
    first, descent = next(iter(runs.values()))[0]
    # With three coefficients, the centred intercept is independent of the two slopes, so their plane is exact.
    if len(descent.theta) == 2 or (len(descent.theta) == 3 and first.scaled(first.folds.everything).free_intercept):
        yield _contours(runs, first)


def _name(variant: Variant, descent: Descent) -> str:
    others = [f"{key}={value}" for key, value in variant.plan.choices if key not in ("solver", "learning_rate")]
    rate = f"rate {descent.rate:.2g}" if variant.settings.learning_rate else f"default rate {descent.rate:.2g}"
    return ", ".join([*others, rate]) + {"diverged": ": diverged", "not_converged": ": stopped short"}.get(
        descent.status, ""
    )


def _losses(runs: Runs) -> Chart:
    figure, panels = style.panels(len(runs))
    for (solver, alike), axes in zip(runs.items(), panels, strict=True):
        for colour, (variant, descent) in zip(COLOURS, alike, strict=False):
            shown = np.minimum(np.nan_to_num(descent.losses, nan=np.inf), 10 * descent.losses[0])
            axes.plot(
                descent.passes,
                shown,
                ".-" if len(shown) < 30 else "-",
                color=colour,
                lw=1.2,
                label=_name(variant, descent),
            )
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        last = max(max(descent.passes[-1] for _, descent in alike), 1)
        ticks = [0, *(10**power for power in range(7) if 10**power <= last)]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.set(xlim=(0, 1.1 * last), ylim=(0, 1.7 * max(descent.losses[0] for _, descent in alike) or 1))
        style.name_axes(axes, "passes over the data", "loss, on scaled columns", solver)
        style.legend(axes, "upper right")
    reading = "A small rate creeps, a good one drops at once, and one that is too large climbs out of the picture."
    return figure, Caption("descent_loss", "Descent", "The loss after each pass, for each solver and rate.", reading)


def _contours(runs: Runs, first: Variant) -> Chart:
    penalty = first.fit().penalty or 0.0
    scaled = first.scaled(first.folds.everything)
    objective, optimum = descent_objective(scaled, penalty), scaled.problem.path(np.array([penalty]))[:, 0]
    optimum = np.append(0, optimum)[-2:]
    reach = 0.85 * max(np.abs(optimum).max(), 1e-3)
    xs, ys = (np.linspace(centre - reach, centre + reach, 41) for centre in optimum / 2)
    front = [0.0] * (objective.x.shape[1] - 2)
    losses = np.array([[objective.loss(np.array([*front, x, y])) for x in xs] for y in ys])
    levels = losses.min() + (np.ptp(losses) or 1) * np.linspace(0.06, 1, 12) ** 2
    figure, panels = style.panels(len(runs))
    for (solver, alike), axes in zip(runs.items(), panels, strict=True):
        axes.contour(xs, ys, losses, levels, colors="#c3cad3", linewidths=0.7)
        same = [(v, d) for v, d in alike if v.design is first.design and v.fit().penalty == first.fit().penalty]
        for colour, (variant, descent) in zip(COLOURS, same, strict=False):
            trail = descent.trail[: 6 if descent.status == "diverged" else None, -2:].clip(-1e3, 1e3)
            axes.plot(*trail.T, ".-", color=colour, lw=0.9, markersize=3, label=_name(variant, descent))
        axes.plot(*optimum, "*", color=INK, markersize=9)
        axes.set(xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]))
        style.name_axes(axes, f"{first.design.names[-2]}, scaled", f"{first.design.names[-1]}, scaled", solver)
        style.legend(axes, "upper left")
    shows = "The coefficients after each pass, over the contours of the loss."
    return figure, Caption(
        "descent_paths", "Paths to the optimum", shows, "Each starts at zero and heads for the star."
    )
