"""The data of an experiment's figures, computed once so that drawing needs neither the table nor a fit."""

import numpy as np

from snakefit.arrays import Integers
from snakefit.checks.residuals import Residuals
from snakefit.errors import SnakefitError
from snakefit.results.plots import curves, paths
from snakefit.results.plots.coefficients import standardised_coefficients
from snakefit.results.plots.diagnostics import diagnostics, with_extremes
from snakefit.results.plots.grid import ReferenceGrid, in_target_units
from snakefit.results.plots.lessons import lessons
from snakefit.results.plots.scatter import named, scatter
from snakefit.results.plots.schemas import PlotData
from snakefit.results.results import Results
from snakefit.validation.variant import Variant

__all__ = ["PlotData", "plot_data", "shown_variant"]

_MOST_PANELS = 6


def shown_variant(results: Results) -> Variant:
    """The selected one or, when none converged, the first that did not diverge."""
    return results.experiment.selected or min(results.variants, key=lambda variant: variant.status == "diverged")


def plot_data(results: Results) -> PlotData:
    variant = shown_variant(results)
    target, candidates = variant.predictor.target, results.experiment.candidates
    untransformed = not any(other.predictor.target.steps for other in results.variants)
    plots = PlotData(target.label, [*target.expr.columns, *variant.design.inputs], untransformed)
    # A curve may leave the domain of its formula, and a diverging path the range of numbers.
    with np.errstate(all="ignore"):
        plots.descents = paths.descent_paths(results.variants)
        if variant.status == "diverged":
            return plots
        residuals, grid = results.residuals(variant), ReferenceGrid(variant)
        shown = with_extremes(residuals, grid.sample)
        if name := _lone_number(results, variant, grid):
            plots.curve = curves.curve_fit(results, variant, grid, name, shown)
        elif variant.settings.teach.true_curve:
            raise SnakefitError("`true_curve` needs a formula with one numeric predictor. Change that, or remove it.")
        else:
            _add_predicted(plots, residuals, shown)
            _add_effects(plots, results, residuals, grid, shown)
        plots.diagnostics = diagnostics(residuals, grid.sample, shown, candidates)
        plots.coefficient_paths = paths.coefficient_paths(candidates, variant)
        plots.lessons = lessons(results, residuals, grid, plots.curve.effect.predictor if plots.curve else None)
    return plots


def _lone_number(results: Results, variant: Variant, grid: ReferenceGrid) -> str | None:
    """The one numeric column on the right side, if that is all there is. Degree 0 takes the other variants'."""
    names = variant.design.variables or list({name for other in results.variants for name in other.design.variables})
    return names[0] if len(names) == 1 and not variant.design.absorbed and not grid.is_category(names[0]) else None


def _add_predicted(plots: PlotData, residuals: Residuals, shown: Integers) -> None:
    variant = residuals.variant
    observed, predicted = variant.problem.observed(shown), variant.out_of_fold()[shown]
    plots.out_of_fold = not variant.unscorable and bool(np.isfinite(predicted).any())
    if not plots.out_of_fold:
        predicted = in_target_units(variant.predictor, residuals.fitted(shown), variant.problem.weights(shown))
    plots.predicted = scatter(predicted, observed)
    plots.predicted.named = named(predicted, observed, variant.problem.rows[shown], by=observed - predicted)


def _add_effects(plots: PlotData, results: Results, residuals: Residuals, grid: ReferenceGrid, shown: Integers) -> None:
    """For the most important predictors. A learnt basis has its own curves, and an event study its own figure."""
    variant = residuals.variant
    design = variant.design
    if variant.estimator.learns_basis or design.events:
        return
    plots.coefficients = standardised_coefficients(results.inference(variant))
    ranked = sorted((row for _, row in results.table("importance", [variant])), key=lambda row: -row.importance)
    names = [row.predictor for row in ranked if row.importance > 0 and row.predictor in design.variables]
    # With absorbed effects a prediction's level is that of one unit, and a predictor's spread is mostly not used.
    if design.absorbed:
        return
    sweeps = [grid.sweep(name) for name in names[: 2 * _MOST_PANELS]]
    effects = (curves.effect(results, variant, grid, sweep) for sweep in sweeps[:_MOST_PANELS])
    plots.effects = [effect for effect in effects if np.isfinite(effect.fit).sum() > 1]
    plots.held_at = {name: grid.typical_level(name) for name in design.variables if grid.is_category(name)}
    if variant.estimator.fits_mean:
        numeric = [sweep for sweep in sweeps if not sweep.levels][:_MOST_PANELS]
        plots.partial_residuals = [curves.partial_residuals(residuals, grid, sweep, shown) for sweep in numeric]
