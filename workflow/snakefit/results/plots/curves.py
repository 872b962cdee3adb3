"""Predictions as one predictor varies."""

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers
from snakefit.checks.residuals import Residuals
from snakefit.data.evaluate import numbers, parse_for
from snakefit.errors import SnakefitError
from snakefit.estimators.ols import least_squares_fit
from snakefit.fitting.scaling import whiten_all
from snakefit.results.plots.grid import ReferenceGrid, in_target_units
from snakefit.results.plots.scatter import scatter, trend
from snakefit.results.plots.schemas import CurveFit, Effect, NamedRows, PartialResiduals, Sweep
from snakefit.results.results import Results
from snakefit.validation.predictor import Predictor
from snakefit.validation.variant import Variant

DRAWS = 20
_MOST_REMOVED = 200


def effect(results: Results, variant: Variant, grid: ReferenceGrid, sweep: Sweep) -> Effect:
    model = results.model(variant)
    assert model
    bands = model.bands(grid.reader(sweep), len(sweep.values))
    known = _identified(results, variant, grid, sweep)
    names = ("fit", "ci_low", "ci_high", "pi_low", "pi_high")
    return Effect(sweep, *(np.where(known & np.isfinite(bands[name]), bands[name], np.nan) for name in names))


def _identified(results: Results, variant: Variant, grid: ReferenceGrid, sweep: Sweep) -> np.ndarray:
    """Where the step from the typical row has one effect, whichever of several equal fits was taken."""
    inference = results.inference(variant)
    if not inference.aliased.any() or len(variant.design.variables) == 1:
        return np.ones(len(sweep.values), bool)
    rows = variant.design.matrix(grid.reader(sweep), len(sweep.values))
    return inference.estimable(sparse.csr_array(np.nan_to_num(rows - variant.design.matrix(grid.typical, 1))))


def partial_residuals(residuals: Residuals, grid: ReferenceGrid, sweep: Sweep, shown: Integers) -> PartialResiduals:
    line = grid.linear(residuals.variant.predictor, sweep)

    def points(positions: Integers) -> tuple[Floats, Floats, Floats]:
        positions = positions[residuals.kept[positions]]
        x = grid.numbers(sweep.name, positions)
        return x, np.interp(x, sweep.values, line) + residuals.residual[positions], residuals.problem.weights(positions)

    drawn = points(shown)
    cloud = scatter(*drawn[:2])
    cloud.trend = trend(*(drawn if len(shown) == len(grid.sample) else points(grid.sample)))
    return PartialResiduals(sweep, line, cloud)


def curve_fit(results: Results, variant: Variant, grid: ReferenceGrid, name: str, shown: Integers) -> CurveFit:
    sweep, problem, training = grid.sweep(name, switches=False), variant.problem, variant.training
    removed = np.flatnonzero(~training.fitted)[:_MOST_REMOVED]
    found = CurveFit(
        effect(results, variant, grid, sweep),
        scatter(grid.numbers(name, shown), problem.observed(shown)),
        NamedRows(grid.numbers(name, removed), problem.observed(removed), (problem.rows[removed] + 1).tolist()),
        truth=_true_curve(variant, sweep),
    )
    if variant.estimator.learns_basis:
        return found
    if variant.estimator.uncertainty == "posterior":
        found.draws = _posterior_draws(variant, grid, sweep)
    if variant.estimator.shrinks:
        found.least_squares = grid.curve(
            Predictor(training, variant.estimator, least_squares_fit(training).theta), sweep
        )
    found.flexibility = {
        other.label: grid.curve(other.predictor, sweep) for other in _flexibility(results, variant, name)
    }
    return found


def _true_curve(variant: Variant, sweep: Sweep) -> Floats | None:
    if not (text := variant.settings.teach.true_curve):
        return None
    expr = parse_for(text, variant.problem.table)
    if others := [name for name in expr.columns if name != sweep.name]:
        raise SnakefitError(
            f"`true_curve` uses {others[0]}, but the curve runs along {sweep.name}. Use only that column."
        )
    return numbers(expr, lambda _: sweep.values)


def _posterior_draws(variant: Variant, grid: ReferenceGrid, sweep: Sweep) -> Floats:
    fit, rows = variant.fit(), variant.design.matrix(grid.reader(sweep), len(sweep.values))
    whitened = whiten_all(rows, fit.root, fit.unseen, variant.training.expansion) * (fit.noise_sd or 0.0)
    noise = np.random.default_rng(0).standard_normal((DRAWS, whitened.shape[1])) @ whitened.T
    linear = grid.linear(variant.predictor, sweep)
    return np.array([in_target_units(variant.predictor, linear + draw) for draw in noise])


def curves_of(results: Results, name: str) -> list[Variant]:
    """The variants that converged to a curve in this one predictor."""
    candidates = results.experiment.candidates
    return [other for other in candidates if set(other.design.variables) <= {name} and not other.design.absorbed]


def _flexibility(results: Results, chosen: Variant, name: str) -> list[Variant]:
    """In a grid of unpenalised curves: the next simpler variant, the chosen one, and the most flexible."""
    alike = [other for other in curves_of(results, name) if other.estimator.fits_mean and not other.estimator.shrinks]
    alike.sort(key=lambda other: other.fit().edf)
    if chosen not in alike or len({other.fit().edf for other in alike}) < 3:
        return []
    simpler = [other for other in alike if other.fit().edf < chosen.fit().edf]
    richer = [other for other in alike if other.fit().edf > chosen.fit().edf]
    return [*simpler[-1:], chosen, *richer[-1:]]
