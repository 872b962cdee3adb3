"""Curves of equal value of a convex function of two coefficients."""

from collections.abc import Callable

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.objective import Objective
from snakefit.results.plots.schemas import Contours

# A multiple of four steps, so that rays meet the corners of the lasso's diamond.
_ANGLES = np.linspace(0, 2 * np.pi, 161)
_HALVINGS = 40
# Each contour's distance from the optimum, where the reference point's is 1.
_RADII = np.array([0.03, 0.1, 0.25, 0.45, 0.7, 1, 1.4, 1.9])
# Rays are searched between e^-50 and e^50.
_LOG_REACH = 50.0
# A flat direction is drawn as this much longer than the steepest.
_FLATTEST = 1e-8


def level_curve(function: Callable[[Floats], Floats], centre: Floats, axes: Floats, level: float) -> Floats:
    """Where `function` of two rows reaches `level`, by bisection along rays from its minimum that `axes` stretch."""
    rays = axes @ np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
    logs, step = np.zeros(len(_ANGLES)), _LOG_REACH / 2
    for _ in range(_HALVINGS):
        logs += np.where(function(centre[:, None] + np.exp(logs) * rays) < level, step, -step)
        step /= 2
    return centre[:, None] + np.exp(logs) * rays


class Plane:
    """An objective over its last two coefficients, with any before them at zero."""

    def __init__(self, objective: Objective) -> None:
        self._x, self._y = objective.x[:, -2:], objective.y
        self._l1, self._l2 = objective.l1[-2:], objective.l2[-2:]
        _, steepness, directions = np.linalg.svd(np.vstack([self._x, np.diag(np.sqrt(self._l2))]), full_matrices=False)
        self._axes = directions.T / np.maximum(steepness, _FLATTEST * (steepness[0] or 1))

    def penalty(self, thetas: Floats) -> Floats:
        return self._l2 @ thetas**2 + self._l1 @ np.abs(thetas)

    def loss(self, thetas: Floats) -> Floats:
        return np.sum((self._y[:, None] - self._x @ thetas) ** 2, axis=0) + self.penalty(thetas)

    def contour(self, optimum: Floats, through: Floats, radius: float = 1.0) -> Floats:
        lowest, reference = self.loss(np.column_stack([optimum, through]))
        return level_curve(self.loss, optimum, self._axes, lowest + radius**2 * (reference - lowest))

    def contours(self, terms: list[str], scaled: bool, optimum: Floats, through: Floats) -> Contours:
        return Contours(terms[-2:], scaled, optimum, [self.contour(optimum, through, radius) for radius in _RADII])

    def penalty_boundary(self, through: Floats) -> Floats:
        return level_curve(self.penalty, np.zeros(2), np.eye(2), float(self.penalty(through[:, None])[0]))
