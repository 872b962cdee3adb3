"""A Bayesian fit as rows are added, with the sds of its noise and its prior held at their final values."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.descent import scaled_objective
from snakefit.results.plots.curves import DRAWS
from snakefit.results.plots.grid import ReferenceGrid, in_target_units
from snakefit.results.plots.scatter import scatter
from snakefit.results.plots.schemas import Posterior, Sweep, Updates
from snakefit.results.squares import scaled_problem
from snakefit.validation.variant import Variant

_SIZES = (2, 5, 20, 100)
_MOST_TERMS = 6


def updates(variant: Variant, grid: ReferenceGrid, sweep: Sweep | None) -> Updates:
    """A free intercept has no prior to draw from, so before any row it is the target's mean."""
    training, fit, problem = variant.training, variant.fit(), variant.problem
    scaled = scaled_problem(variant)
    objective, to_scaled, weight = scaled_objective(scaled, fit.penalty or 0.0), scaled.row_map(), scaled.factor.weight
    order = np.random.default_rng(variant.folds.validation.seed).permutation(np.flatnonzero(training.fitted))
    first = problem.weighted_block(order[: max(_SIZES)])[:, [0, *training.places, -1]] @ to_scaled
    everything = np.column_stack([objective.x, objective.y]) * np.sqrt(weight)
    noise, slopes = (fit.noise_sd or 0.0) / scaled.y_scale, scaled.slopes
    units = (scaled.y_scale / scaled.x_scale)[:_MOST_TERMS]
    stages = []
    for n in [0, *(size for size in _SIZES if 2 * size <= training.n), training.n]:
        mean, root = _posterior(everything if n == training.n else first[:n], weight * objective.l2)
        sds = noise * np.linalg.norm(root[slopes][:_MOST_TERMS], axis=1)
        stage = Posterior(n, mean[slopes][:_MOST_TERMS] * units, sds * units)
        if sweep:
            draws = mean[:, None] + noise * root @ np.random.default_rng(0).standard_normal((root.shape[1], DRAWS))
            thetas = scaled.working(draws[slopes])
            thetas[0] += scaled.y_scale * draws[0] if scaled.free_intercept else 0
            linear = variant.design.matrix(grid.reader(sweep), len(sweep.values)) @ thetas + variant.design.target.shift
            stage.draws = np.array([in_target_units(variant.predictor, curve) for curve in linear.T])
            seen = order[: min(n, len(grid.sample))]
            stage.data = scatter(np.asarray(problem.reader(seen)(sweep.name)), problem.observed(seen))
        stages.append(stage)
    return Updates(variant.design.names[slopes][:_MOST_TERMS], stages)


def _posterior(rows: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    """After rows [x y] with noise of sd 1: the mean, and a square root of the covariance."""
    inverse = np.linalg.pinv(np.vstack([rows[:, :-1], np.diag(np.sqrt(precisions))]))
    return inverse[:, : len(rows)] @ rows[:, -1], inverse
