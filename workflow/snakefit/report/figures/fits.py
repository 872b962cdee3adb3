"""The data with fitted curves."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from snakefit.errors import listing
from snakefit.estimators.base import least_squares_fit
from snakefit.report.figures import style
from snakefit.report.figures.style import BLUE, RED, Chart
from snakefit.report.figures.subject import Subject
from snakefit.report.overview import Caption
from snakefit.validation.variant import Variant

_DRAWS = 20


def charts(subject: Subject) -> Iterator[Chart]:
    if not subject.lone_predictor:
        yield _observed_against_predicted(subject)
        return
    yield _fit(subject)
    variant, variants = subject.variant, subject.results.experiment.candidates
    if variant.settings.method != "ols":
        yield _against_unpenalised(subject)
    alike = [v for v in variants if v.design.variables == subject.design.variables and v.settings.method == "ols"]
    if variant in alike and len({v.fit().edf for v in alike}) >= 3:
        yield _under_and_over(subject, sorted(alike, key=lambda v: v.fit().edf))


def _data(subject: Subject, axes: Axes, title: str = "") -> None:
    """The rows, with limits that a wild curve cannot stretch."""
    name = str(subject.lone_predictor)
    x, y = subject.values(name), subject.problem.observed()
    style.points(axes, x, y)
    margin = 0.15 * (np.ptp(y) or 1)
    axes.set_ylim(y.min() - margin, y.max() + margin)
    style.name_axes(axes, subject.axis_name(name), subject.target, title)


def _fit(subject: Subject) -> Chart:
    figure, (axes,) = style.panels()
    name, model = str(subject.lone_predictor), subject.results.inference(subject.variant).model()
    grid, bayesian = subject.grid(name), model.method == "bayesian"
    rows = subject.along(name, grid)
    bands, level = model.bands(rows), f"{100 * model.level:g}%"
    axes.fill_between(grid, bands["pi_low"], bands["pi_high"], color="#dcebf5", lw=0, label=f"{level} prediction band")
    kind = "credible" if bayesian else "confidence"
    axes.fill_between(grid, bands["ci_low"], bands["ci_high"], color="#9cc7e2", lw=0, label=f"{level} {kind} band")
    _data(subject, axes)
    if bayesian:
        whitened = model.covariance.sigma * model.whiten(rows)
        noise = whitened @ np.random.default_rng(0).standard_normal((whitened.shape[1], _DRAWS))
        draws = (rows @ model.theta + model.design.target.shift)[:, None] + noise
        lines = axes.plot(grid, model.design.target.mean(draws, model.smear), color=RED, lw=0.5, alpha=0.5)
        lines[0].set_label("posterior draws")
    axes.plot(grid, bands["fit"], color=BLUE, label="fit")
    if len(removed := np.flatnonzero(~subject.residuals.kept)[:200]):
        x, y = subject.values(name)[removed], subject.problem.observed(removed)
        axes.plot(x, y, "o", color=RED, markersize=3.5, label="removed")
        style.mark_rows(axes, x[:5], y[:5], (subject.problem.rows[removed[:5]] + 1).tolist())
    style.legend(axes, "lower right" if bands["fit"][-1] > bands["fit"][0] else "upper right")
    shows = f"The rows' {subject.target} against {name}, with the fitted curve and its bands."
    reading = "The dark band is the uncertainty of the curve; a new row should fall within the light one."
    return figure, Caption("fit", "Data and fit", shows, reading)


def _observed_against_predicted(subject: Subject) -> Chart:
    figure, (axes,) = style.panels()
    observed, target = subject.problem.observed(), subject.design.target
    # With very many rows the two hardly differ, and the fitted values are already at hand.
    if len(subject.sample) == subject.problem.n and subject.variant.fold_trials:
        predicted, kind = subject.residuals.out_of_fold, "predicted without the row"
    else:
        model = subject.results.inference(subject.variant).model()
        predicted, kind = target.mean(subject.residuals.centred_fit + target.shift, model.smear), "fitted"
    style.points(axes, predicted, observed)
    axes.axline((observed.mean(),) * 2, slope=1, color=BLUE)
    worst = style.notable(observed - predicted)
    style.mark_rows(axes, predicted[worst], observed[worst], (subject.problem.rows[worst] + 1).tolist())
    style.name_axes(axes, f"{style.label(subject.target, 20)}, {kind}", subject.target)
    shows = f"Each row's {subject.target} against its value {kind}."
    return figure, Caption("fit", "Observed and predicted", shows, "The closer to the diagonal, the better.")


def _against_unpenalised(subject: Subject) -> Chart:
    figure, (axes,) = style.panels()
    variant, grid = subject.variant, subject.grid(str(subject.lone_predictor))
    _data(subject, axes)
    plain = least_squares_fit(variant.training, variant.training.final)
    shrunk = subject.curve(variant, variant.fit().theta)
    axes.plot(grid, subject.curve(variant, plain.theta), "--", color=RED, label="least squares")
    axes.plot(
        grid, shrunk, color=BLUE, label=f"{variant.settings.method.replace('_', ' ')}, λ = {variant.fit().penalty:.2g}"
    )
    style.legend(axes, "lower right" if shrunk[-1] > shrunk[0] else "upper right")
    reading = "Where the dashed curve swings away, it follows noise that shrinkage ignores."
    return figure, Caption(
        "regularization", "With and without shrinkage", "The same formula, fitted both ways.", reading
    )


def _under_and_over(subject: Subject, by_size: list[Variant]) -> Chart:
    chosen = subject.variant
    simpler = [v for v in by_size if v.fit().edf < chosen.fit().edf][-1:]
    richer = [v for v in by_size if v.fit().edf > chosen.fit().edf][-1:]
    shown = [*((v, "Too simple") for v in simpler), (chosen, "Selected"), *((v, "Needlessly flexible") for v in richer)]
    figure, axes = style.panels(len(shown), height=2.8)
    for (variant, verdict), panel in zip(shown, axes, strict=True):
        _data(subject, panel, f"{verdict}: {variant.label}")
        grid = subject.grid(str(subject.lone_predictor))
        panel.plot(grid, subject.curve(variant, variant.fit().theta), color=BLUE if variant is chosen else RED)
        errors = f"validation MSE {variant.score().mean[0]:.4g}"
        panel.text(0.97, 0.04, errors, transform=panel.transAxes, ha="right", size=8)
    reading = "A curve that is too simple misses the shape; one that is too flexible adds wiggles and gains nothing."
    others = ["the next simpler"] * len(simpler) + ["the most flexible"] * len(richer)
    shows = f"The selected variant beside {listing(others)}."
    return figure, Caption("under_and_overfitting", "Underfitting and overfitting", shows, reading)
