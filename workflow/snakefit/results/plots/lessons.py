"""What `teach` asks for."""

from typing import NoReturn

import numpy as np

from snakefit.arrays import Floats
from snakefit.checks.residuals import Residuals
from snakefit.errors import SnakefitError
from snakefit.linalg.objective import Objective
from snakefit.results.plots.contours import Plane
from snakefit.results.plots.curves import curves_of
from snakefit.results.plots.grid import ReferenceGrid, in_target_units
from snakefit.results.plots.posterior import updates
from snakefit.results.plots.scatter import MOST_POINTS, scatter
from snakefit.results.plots.schemas import BasisFunctions, Lessons, PenaltyShape, Split, SplitFit, Sweep
from snakefit.results.results import Results
from snakefit.results.squares import scaled_problem
from snakefit.validation.variant import Variant

_MOST_SEGMENTS = 1000
_MOST_PANELS = 24
_MOST_FUNCTIONS = 40
_BELLS = np.array([0.05, 0.32, 0.59, 0.86])


def lessons(results: Results, residuals: Residuals, grid: ReferenceGrid, sweep: Sweep | None) -> Lessons:
    """`sweep` is the model's one numeric predictor, if it has no others."""
    variant, found = residuals.variant, Lessons()
    wanted = {lesson for other in results.variants for lesson in other.settings.teach.show}
    few = grid.sample[:: -(-len(grid.sample) // _MOST_SEGMENTS)]
    few = few[residuals.kept[few]]
    if "steps" in wanted and not any(other.settings.descends for other in results.variants):
        _refuse("steps", "a descent solver, such as `solver: batch`")
    if "errors" in wanted:
        found.errors = residuals.residual[few]
    if "penalty" in wanted:
        found.penalties = _penalty_shapes(results.experiment.candidates)
    if "prior" in wanted:
        bayesian = [other for other in (variant, *results.variants) if _has_prior(other)]
        if not bayesian:
            _refuse("prior", "`method: bayesian`, at least one slope, and noisy data")
        found.updates = updates(bayesian[0], grid, sweep)
    if not sweep:
        for lesson in sorted(wanted & {"residuals", "noise", "basis", "variants"}):
            _refuse(lesson, "a formula with one numeric predictor, such as `y ~ powers(x, 3)`")
        return found
    if "residuals" in wanted:
        fitted = in_target_units(variant.predictor, residuals.fitted(few))
        found.segments = np.array([grid.numbers(sweep.name, few), variant.problem.observed(few), fitted])
    if "noise" in wanted:
        found.noise = _bells(variant, grid, sweep)
    if "basis" in wanted:
        found.basis = _basis(variant, grid, sweep)
    if "variants" in wanted:
        found.split = _split(curves_of(results, sweep.name)[:_MOST_PANELS], grid, sweep)
    return found


def _refuse(lesson: str, needed: str) -> NoReturn:
    raise SnakefitError(f"`{lesson}` under `teach` needs {needed}. Change that, or remove `{lesson}` from `show`.")


def _has_prior(variant: Variant) -> bool:
    fit = variant.fit()
    return bool(fit.prior_sd and fit.noise_sd and len(fit.theta) > variant.design.intercept and not fit.basis)


def _bells(variant: Variant, grid: ReferenceGrid, sweep: Sweep) -> list[Floats]:
    if not variant.estimator.normal_noise or variant.settings.weights:
        _refuse("noise", "a method that assumes normal noise, without `weights`")
    at = Sweep(sweep.name, sweep.values[0] + np.ptp(sweep.values) * _BELLS)
    z, sd = np.linspace(-3, 3, 61), variant.fit().noise[0]
    bells = []
    for x, centre in zip(at.values, grid.linear(variant.predictor, at), strict=True):
        y = variant.predictor.target.undo(centre + sd * z)
        # Where undoing a transform stretches the values, it thins their density.
        density = np.exp(-(z**2) / 2) / np.abs(np.gradient(y))
        known = np.isfinite(density)
        bells.append(np.array([np.full(len(z), x), y, density / density[known].max(initial=1e-300)])[:, known])
    return bells


def _basis(variant: Variant, grid: ReferenceGrid, sweep: Sweep) -> BasisFunctions:
    design, expansion = variant.design, variant.training.expansion
    if variant.estimator.learns_basis or len(design.names) > _MOST_FUNCTIONS:
        _refuse("basis", f"a basis that the formula gives, of at most {_MOST_FUNCTIONS} functions")
    functions = design.matrix(grid.reader(sweep), len(sweep.values)) @ expansion.to_working
    return BasisFunctions(design.names, functions.T, expansion.coefficients(variant.fit().theta))


def _split(variants: list[Variant], grid: ReferenceGrid, sweep: Sweep) -> Split:
    """The holdout if there is one, and otherwise the last fold."""
    variants = [variant for variant in variants if variant.trials()]
    if not variants:
        _refuse("variants", "a variant that converges, and rows to hold out")
    split, problem = variants[0].trials()[-1].split, variants[0].problem
    fits = []
    for variant in variants:
        for trial in (trial for trial in variant.trials() if trial.split == split):
            fitted = variant.trial_predictor(trial)
            train_mse = float(fitted.errors_by_row(np.flatnonzero(fitted.training.fitted))[0])
            fits.append(SplitFit(variant.label, grid.curve(fitted, sweep), train_mse, trial.mse))
    train, test = (rows[:: -(-len(rows) // MOST_POINTS)] for rows in map(problem.positions, (split.train, split.test)))
    points = (scatter(np.asarray(problem.reader(rows)(sweep.name)), problem.observed(rows)) for rows in (train, test))
    return Split(next(points), next(points), fits)


def _penalty_shapes(variants: list[Variant]) -> list[PenaltyShape]:
    shapes = []
    for variant in variants:
        if not (penalty := variant.fit().penalty) or variant.estimator.learns_basis:
            continue
        scaled = scaled_problem(variant)
        if len(scaled.x_scale) != 2:
            continue
        # A penalty on unscaled coefficients has its familiar shape only in their own units.
        units = np.ones(2) if variant.settings.standardize else scaled.y_scale / scaled.x_scale
        problem, none = scaled.problem, np.zeros(2)
        penalised = Objective(problem.x / units, problem.y, problem.l1(penalty) / units, problem.l2(penalty) / units**2)
        plain = Objective(penalised.x, penalised.y, none, none)
        solution, optimum = penalised.newton_step(none, 1.0), plain.newton_step(none, 1.0)
        contours = Plane(plain).contours(variant.design.names, variant.settings.standardize, optimum, none)
        boundary, touching = Plane(penalised).penalty_boundary(solution), Plane(plain).contour(optimum, solution)
        shapes.append(PenaltyShape(variant.label, contours, solution, boundary, touching))
    if not shapes:
        _refuse("penalty", "a penalty above zero on exactly two coefficients, such as `y ~ a + b` with `method: lasso`")
    return shapes[:_MOST_PANELS]
