"""Coefficients along a path of penalties, and along the steps of a descent."""

import numpy as np

from snakefit.estimators.descent import scaled_objective, unscaled_objective
from snakefit.results.plots.contours import Plane
from snakefit.results.plots.schemas import CoefficientPaths, DescentPaths
from snakefit.results.squares import scaled_problem
from snakefit.validation.variant import Variant

_MOST_TUNED = 3
_MOST_TERMS = 60
_MOST_DESCENTS = 6


def coefficient_paths(variants: list[Variant], shown: Variant) -> list[CoefficientPaths]:
    tuned = [variant for variant in variants if variant.tuned and np.count_nonzero(variant.tuning().lambdas) > 1]
    wanted = sorted(tuned, key=lambda variant: variant is not shown)[:_MOST_TUNED]
    return [_along_penalties(variant) for variant in tuned if variant in wanted and len(variant.tuning().solutions)]


def _along_penalties(variant: Variant) -> CoefficientPaths:
    tuning = variant.tuning()
    lambdas, solutions = tuning.lambdas[tuning.lambdas > 0], tuning.solutions[:, tuning.lambdas > 0]
    at_chosen = np.abs(tuning.solutions[:, tuning.best(variant.settings.select)])
    order = np.lexsort((-np.abs(solutions).max(axis=1), -at_chosen))[:_MOST_TERMS]
    names = variant.design.names[-len(solutions) :]
    return CoefficientPaths(variant.label, lambdas, [names[index] for index in order], solutions[order])


def descent_paths(variants: list[Variant]) -> list[DescentPaths]:
    """One for each solver and loss that has a plane to draw."""
    found: dict[object, DescentPaths] = {}
    for variant in variants:
        if not (descent := variant.fit().descent) or not 2 <= len(descent.theta) <= 3:
            continue
        settings, steps, penalty = variant.settings, descent.steps, variant.fit().penalty or 0.0
        scaled, scales = scaled_problem(variant), settings.descent.scales
        # A centred intercept is independent of the two slopes, so their plane is exact.
        if len(descent.theta) == 3 and not (scales and scaled.free_intercept):
            continue
        # Where a step is a whole pass, the path can go on beyond the recorded steps without changing its meaning.
        later = descent.trail[(descent.passes >= steps.epochs[-1]) & (steps.epochs[-1] == len(steps.epochs))]
        path = np.vstack([steps.thetas, later])[:, -2:].T
        objective = (
            scaled_objective(scaled, penalty) if scales else unscaled_objective(scaled, variant.training, penalty)
        )
        key = (settings.solver, *(part.tobytes() for part in (objective.x, objective.y, objective.l1, objective.l2)))
        if key not in found:
            optimum = objective.newton_step(np.zeros(len(descent.theta)), 1.0)[-2:]
            contours = Plane(objective).contours(variant.design.names, scales, optimum, path[:, 0])
            found[key] = DescentPaths(contours, {})
        found[key].paths[variant.label] = path
    return list(found.values())[:_MOST_DESCENTS]
