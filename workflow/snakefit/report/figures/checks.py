"""The plots that check a fit's assumptions."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betaincinv, ndtri

from snakefit.arrays import Floats, Integers
from snakefit.checks.residuals import Residuals
from snakefit.config.experiment import OutlierRule
from snakefit.errors import counted
from snakefit.estimators.base import estimate
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.report.figures import style
from snakefit.report.figures.style import BLUE, GREY, RED, Chart
from snakefit.report.figures.subject import Subject
from snakefit.report.overview import Caption
from snakefit.validation.variant import Variant

_TAIL_POINTS = 150


def charts(subject: Subject) -> Iterator[Chart]:
    fit, residuals = subject.variant.fit(), subject.residuals
    # A perfect fit has only rounding noise to draw.
    if not fit.rss or not fit.df:
        return
    kept = slice(None) if residuals.kept.all() else residuals.kept
    rows = subject.problem.rows[kept]
    fitted, pearson = residuals.centred_fit[kept] + subject.design.target.shift, residuals.pearson()[kept]
    yield _against_fitted(subject, fitted, pearson, rows)
    yield _spread(subject, fitted, pearson / fit.sigma)
    yield _histogram(subject, pearson)
    yield _influence(residuals, kept, rows)
    yield _quantiles(subject, pearson, rows)


def _residual_name(subject: Subject) -> str:
    return "weighted residual" if subject.variant.settings.weights else "residual"


def _against_fitted(subject: Subject, fitted: Floats, residuals: Floats, rows: Integers) -> Chart:
    figure, (axes,) = style.panels()
    style.points(axes, fitted, residuals)
    axes.axhline(0, color=BLUE, lw=1)
    style.smooth(axes, fitted, residuals)
    top = style.notable(residuals)
    style.mark_rows(axes, fitted[top], residuals[top], (rows[top] + 1).tolist())
    style.name_axes(axes, f"fitted {subject.design.target.label}", _residual_name(subject))
    reading = "The orange trend should stay near zero; a bend means that the model lacks a curve."
    return figure, Caption("residuals", "Linearity", "Residuals against fitted values.", reading, "linearity")


def _spread(subject: Subject, fitted: Floats, standardized: Floats) -> Chart:
    figure, (axes,) = style.panels()
    size = np.sqrt(np.abs(standardized))
    style.points(axes, fitted, size)
    style.smooth(axes, fitted, size)
    style.name_axes(axes, f"fitted {subject.design.target.label}", "√|residual / sd|")
    reading = "The orange trend should be level; a slope means that some rows are noisier than others."
    return figure, Caption(
        "spread", "Equal variance", "The size of residuals against fitted values.", reading, "variance"
    )


def _histogram(subject: Subject, residuals: Floats) -> Chart:
    figure, (axes,) = style.panels()
    mean, sd = residuals.mean(), residuals.std() or 1.0
    span = (min(residuals.min(), mean - 3 * sd), max(residuals.max(), mean + 3 * sd))
    counts, edges = np.histogram(residuals, int(np.clip(1.5 * np.sqrt(len(residuals)), 8, 60)), span)
    axes.stairs(counts, edges, fill=True, color="#c3cad3")
    x = np.linspace(*span, 300)
    density = np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    axes.plot(x, density * len(residuals) * (edges[1] - edges[0]), color=BLUE, label="fitted normal")
    style.name_axes(axes, _residual_name(subject), "rows")
    style.legend(axes, "upper right")
    reading = "The bars should follow the curve, without one long tail."
    return figure, Caption(
        "histogram", "Normality", "The residuals, with the normal curve fitted to them.", reading, "normality"
    )


def _influence(residuals: Residuals, kept: slice | np.ndarray, rows: Integers) -> Chart:
    figure, (axes,) = style.panels()
    studentized, cooks = (values[kept] for values in residuals.influence(slice(None)))
    leverage, top = residuals.leverage[kept], style.notable(cooks)
    style.points(axes, leverage, studentized)
    axes.axhline(0, color=GREY, lw=0.8)
    (_, right), limits = axes.get_xlim(), axes.get_ylim()
    axes.set(xlim=(0, right), ylim=limits)
    style.mark_rows(axes, leverage[top], studentized[top], (rows[top] + 1).tolist())
    h, df = np.linspace(right / 200, min(right, 0.999), 100), residuals.fit.df
    for distance, dashes in ((0.5, ":"), (1.0, "--")):
        # Cook's distance is set by the internally studentized residual, and this axis shows the external one.
        squares = distance * residuals.fit.edf * (1 - h) / h
        bound = np.sqrt(squares * (df - 1) / np.where(squares < df, df - squares, np.nan))
        if np.any(bound < max(np.abs(limits))):
            axes.plot(
                [*h, np.nan, *h],
                [*bound, np.nan, *-bound],
                dashes,
                color=RED,
                lw=1,
                label=f"Cook's distance {distance:g}",
            )
    style.name_axes(axes, "leverage", "studentized residual")
    style.legend(axes)
    shows = "Residuals against leverage, with the most influential rows named."
    reading = "A row that is both far right and far from zero pulls the fit towards itself."
    return figure, Caption("influence", "Influence", shows, reading, "influence")


def _quantiles(subject: Subject, pearson: Floats, rows: Integers) -> Chart:
    trimmed = [v for v in (subject.variant, *subject.results.experiment.candidates) if v.training.kept is not None]
    figure, panels = style.panels(2 if trimmed else 1)
    shows = "The sorted residuals against those of a normal distribution"
    if trimmed:
        variant = trimmed[0]
        before, after = _before_and_after(variant)
        suffix = "" if variant is subject.variant else f" ({variant.label})"
        _quantile_plot(panels[0], before, variant.problem.rows, "All rows")
        removed = counted(variant.problem.n - len(after), "outlier")
        _quantile_plot(panels[1], after, variant.problem.rows[variant.training.kept], f"Without {removed}{suffix}")
        shows += ", before and after outlier removal"
    else:
        _quantile_plot(panels[0], pearson, rows, "")
    reading = "About 95% of the points should lie in the band; ends that peel away are heavy tails or outliers."
    return figure, Caption("qq", "Normal Q-Q", f"{shows}.", reading, "normality")


def _before_and_after(variant: Variant) -> tuple[Floats, Floats]:
    training = variant.training
    untrimmed = Training("untrimmed", variant.design, variant.problem, training.places, OutlierRule(rule="keep"))
    thetas = [
        estimate(untrimmed, training.everything, variant.exact, variant.fit().penalty or 0.0).theta,
        variant.fit().theta,
    ]

    def residuals(part: Rows) -> Floats:
        x, y = training.weighted_block(part)
        return y[:, None] - x @ np.column_stack(thetas)

    both = np.vstack(list(variant.problem.map(residuals)))
    return both[:, 0], both[training.kept, 1]


def _quantile_plot(axes: Axes, residuals: Floats, rows: Integers, title: str) -> None:
    n = len(residuals)
    standard = (residuals - residuals.mean()) / (residuals.std() or 1.0)
    ordered, ranks = np.sort(standard), np.arange(n if n <= 1000 else 0)
    if n > 1000:
        half = np.unique(np.geomspace(1, n / 2, _TAIL_POINTS).astype(int)) - 1
        ranks = np.unique([*half, *(n - 1 - half)])
    theory = ndtri((ranks + 0.5) / n)
    low, high = (ndtri(betaincinv(ranks + 1, n - ranks, share)) for share in (0.025, 0.975))
    axes.fill_between(theory, low, high, color="#dcebf5", lw=0)
    axes.plot(theory[[0, -1]], theory[[0, -1]], color=BLUE, lw=1)
    style.points(axes, theory, ordered[ranks])
    top = style.notable(standard)
    style.mark_rows(
        axes, ndtri((np.searchsorted(ordered, standard[top]) + 0.5) / n), standard[top], (rows[top] + 1).tolist()
    )
    style.name_axes(axes, "normal quantile", "standardised residual", title)
