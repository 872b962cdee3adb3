"""How the variant and λ were chosen, and what more rows would bring."""

from collections.abc import Iterator

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from snakefit.arrays import Floats
from snakefit.report import prose
from snakefit.report.figures import style
from snakefit.report.figures.style import BLUE, COLOURS, GREY, INK, RED, Chart
from snakefit.report.figures.subject import Subject
from snakefit.report.overview import Caption
from snakefit.validation.variant import Variant

_MOST_LISTED = 25
_MOST_TUNED = 3
_NAMED_PATHS = 6


def charts(subject: Subject) -> Iterator[Chart]:
    variants = subject.results.experiment.candidates
    if len(variants) > 1 and np.isfinite(subject.overview.summary.cv_mse):
        axis = _numeric_axis(subject)
        if axis:
            yield _error_curve(subject, axis)
        elif len({f"{variant.score().mean[0]:.3g}" for variant in variants}) > 1:
            yield _variant_list(subject)
        if axis and subject.variant.settings.method == "bayesian":
            yield _evidence(subject, axis)
    tuned = sorted((v for v in variants if v.tuned), key=lambda variant: variant is not subject.variant)[:_MOST_TUNED]
    if tuned := [v for v in variants if v in tuned and np.count_nonzero(v.tuning().lambdas) > 1]:
        yield _validation_curves(subject, tuned)
        yield _paths(tuned)
    if len(subject.overview.rows("learning")) > 1:
        yield _learning(subject)


def _numeric_axis(subject: Subject) -> str | None:
    """The grid key with the most values, among those that are all numbers and number at least three."""
    values: dict[str, set[str]] = {}
    for plan in subject.overview.plan.variants:
        for key, value in plan.choices:
            values.setdefault(key, set()).add(value)
    sizes = {key: len(typed) for key, typed in values.items() if all(map(_is_number, typed))}
    best = max(sizes, key=lambda key: sizes[key], default=None)
    return best if best and sizes[best] >= 3 else None


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


def _series(subject: Subject, axis: str, *fields: str) -> dict[str, Floats]:
    """For each combination of the other grid keys: the axis values, and these summary fields, as rows."""
    series: dict[str, list[list[float]]] = {}
    for plan, (_, row) in zip(subject.overview.plan.variants, subject.overview.table("summary"), strict=True):
        if row.status == "converged":
            others = ", ".join(f"{key}={value}" for key, value in plan.choices if key != axis)
            series.setdefault(others, []).append([float(dict(plan.choices)[axis]), *(getattr(row, f) for f in fields)])
    return {name: np.array(sorted(rows), float).T for name, rows in list(series.items())[: len(COLOURS)]}


def _finish_axis(subject: Subject, axes: Axes, axis: str, x: Floats) -> None:
    axes.axvline(float(dict(subject.variant.plan.choices)[axis]), color=INK, lw=0.8, ls=":", label="selected")
    if x.min() > 0 and x.max() > 50 * x.min():
        style.logarithmic(axes, "x")
    elif np.all(x == x.round()):
        axes.xaxis.set_major_locator(ticker.MaxNLocator(10, integer=True))


def _error_scale(axes: Axes, errors: Floats) -> None:
    errors = errors[np.isfinite(errors)]
    if len(errors) and errors.min() > 0 and errors.max() > 8 * errors.min():
        style.logarithmic(axes, "y")


def _error_curve(subject: Subject, axis: str) -> Chart:
    figure, (axes,) = style.panels()
    series = _series(subject, axis, "train_mse", "cv_mse", "cv_mse_se")
    # A transformed target's training error is on another scale.
    comparable = not any(variant.design.target.steps for variant in subject.results.variants)
    for colour, (name, (x, train, tested, error)) in zip(COLOURS, series.items(), strict=False):
        axes.plot(x, tested, "o-", color=colour, label=name or "validation")
        axes.vlines(x, np.maximum(tested - error, tested / 3), tested + error, color=colour, lw=1)
        if comparable:
            axes.plot(x, train, "--", color=colour if name else RED, lw=1.1, label="" if name else "training")
    _finish_axis(subject, axes, axis, x)
    _error_scale(axes, np.concatenate([rows[2] for rows in series.values()]))
    style.name_axes(axes, axis, "mean squared error")
    style.legend(axes)
    shows = f"Validation error with its standard error{', and training error (dashed),' * comparable} against {axis}."
    reading = "Flexibility always lowers the training error, but helps on new rows only while the solid line falls."
    return figure, Caption("variants", f"Error against {axis}", shows, reading)


def _variant_list(subject: Subject) -> Chart:
    rows = [(label, row) for label, row in subject.overview.table("summary") if row.status == "converged"]
    rows = sorted(rows, key=lambda pair: (not pair[1].selected, pair[1].cv_mse))[:_MOST_LISTED]
    rows = sorted((pair for pair in rows if np.isfinite(pair[1].cv_mse)), key=lambda pair: -pair[1].cv_mse)
    figure, axes = style.listing([label for label, _ in rows])
    means, errors = np.array([[row.cv_mse, row.cv_mse_se] for _, row in rows]).T
    colours = [BLUE if row.selected else GREY for _, row in rows]
    axes.hlines(range(len(rows)), np.maximum(means - errors, means / 3), means + errors, colours)
    axes.scatter(means, range(len(rows)), 22, colours)
    if 0 < 8 * means.min() < means.max():
        style.logarithmic(axes, "x")
    style.name_axes(axes, "validation MSE", "")
    reading = "The selected one is blue. Variants whose bars overlap widely cannot be told apart."
    return figure, Caption(
        "variants", "The variants", "Each variant's validation error and its standard error.", reading
    )


def _evidence(subject: Subject, axis: str) -> Chart:
    figure, (axes,) = style.panels()
    for colour, (name, (x, evidence)) in zip(COLOURS, _series(subject, axis, "log_evidence").items(), strict=False):
        axes.plot(x, evidence, "o-", color=colour, label=name)
    _finish_axis(subject, axes, axis, x)
    if np.isfinite(evidence).any():
        best = np.nanargmax(evidence)
        axes.plot(x[best], evidence[best], "*", color=RED, markersize=10, label="most evidence")
    style.name_axes(axes, axis, "log evidence")
    style.legend(axes, "lower right")
    reading = "Higher is better, and complexity is already paid for. A gap of 3 is odds of about 20 to 1."
    return figure, Caption("evidence", f"Evidence against {axis}", "How probable each variant makes the data.", reading)


def _lambda_axis(axes: Axes, variant: Variant, y: str) -> None:
    if penalty := variant.fit().penalty:
        axes.axvline(penalty, color=INK, lw=0.8, ls=":", label=f"chosen, {penalty:.2g}" if "MSE" in y else "")
    style.logarithmic(axes, "x")
    style.name_axes(axes, "λ", y, "" if variant.label == "default" else variant.label)


def _validation_curves(subject: Subject, variants: list[Variant]) -> Chart:
    figure, panels = style.panels(len(variants))
    for variant, axes in zip(variants, panels, strict=True):
        tuning = variant.tuning()
        shown = tuning.lambdas > 0
        x, mean, error = tuning.lambdas[shown], tuning.score.mean[shown], tuning.score.se[shown]
        axes.fill_between(x, np.maximum(mean - error, mean / 3), mean + error, color="#cfe3f0", lw=0)
        axes.plot(x, mean, "o-" if len(x) < 20 else "-", color=BLUE)
        _lambda_axis(axes, variant, "validation MSE")
        _error_scale(axes, mean)
        style.legend(axes, "upper left")
    rule = (
        "lowest error"
        if subject.variant.settings.select == "min"
        else "largest λ within a standard error of the lowest"
    )
    shows = "Validation error against the penalty λ, with its standard error."
    return figure, Caption("validation_curve", "Choosing λ", shows, f"The dotted line marks the {rule}.")


def _paths(variants: list[Variant]) -> Chart:
    figure, panels = style.panels(len(variants))
    for variant, axes in zip(variants, panels, strict=True):
        tuning = variant.tuning()
        x, solutions = tuning.lambdas[tuning.lambdas > 0], tuning.solutions[:, tuning.lambdas > 0]
        names = variant.design.names[len(variant.design.names) - len(solutions) :]
        at_chosen = np.abs(tuning.solutions[:, variant.lambda_index(variant.folds.everything)])
        order = np.lexsort((-np.abs(solutions).max(axis=1), -at_chosen))[:60]
        axes.plot(x, solutions[order[_NAMED_PATHS:]].T, color="#c3cad3", lw=0.8)
        for colour, index in zip(COLOURS[:_NAMED_PATHS], order, strict=False):
            axes.plot(x, solutions[index], color=colour, lw=1.3, label=style.label(prose.term(names[index]), 20))
        _lambda_axis(axes, variant, "standardised coefficient")
        # Near λ = 0 correlated coefficients can grow without telling anything, and the legend needs room above.
        telling = solutions[:, x >= min((variant.fit().penalty or 0) / 100, x[0])]
        low, high = min(telling.min(initial=0), 0), max(telling.max(initial=0), 1e-3)
        axes.set_ylim(low - 0.08 * (high - low), high + 0.3 * (high - low))
        style.legend(axes, "upper right", fontsize=6.5, handlelength=1, labelspacing=0.2, ncols=2, columnspacing=0.8)
    reading = "From right to left the penalty weakens. Terms that leave zero first matter most."
    return figure, Caption("coefficient_paths", "Coefficient paths", "Each coefficient against the penalty λ.", reading)


def _learning(subject: Subject) -> Chart:
    figure, (axes,) = style.panels()
    n, train, tested, error = np.array(
        [[r.n, r.train_mse, r.cv_mse, r.cv_mse_se] for r in subject.overview.rows("learning")]
    ).T
    axes.fill_between(n, np.maximum(tested - error, tested / 3), tested + error, color="#cfe3f0", lw=0)
    axes.plot(n, tested, "o-", color=BLUE, label="validation")
    axes.plot(n, train, "o--", color=RED, lw=1.1, label="training")
    _error_scale(axes, np.concatenate([train, tested]))
    style.name_axes(axes, "training rows", "mean squared error")
    style.legend(axes)
    reading = "If the validation error is still falling at the right, more rows would help."
    return figure, Caption(
        "learning_curve", "Learning curve", "Errors when fitting to growing shares of the rows.", reading
    )
