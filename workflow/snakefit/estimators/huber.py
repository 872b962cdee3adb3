"""Huber's M-estimator: squared loss for small residuals, and absolute loss beyond 1.345 robust standard deviations."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import Equations, Estimator, Fit
from snakefit.estimators.whitened import Whitened
from snakefit.fitting.training import Training
from snakefit.linalg.huber import CLIP, solve_huber


class Huber(Estimator):
    name = "Huber regression"
    uncertainty = "sampling"
    normal_noise = False
    default_intervals = "calibrated"

    def fit(self, training: Training, penalty: float = 0.0) -> Fit:
        rows = Whitened(training)
        found = solve_huber(rows.x, rows.y, rows.coordinates())
        return rows.fit(found.theta, found.converged, found.scale)

    def equations(self, training: Training, fit: Fit, residuals: Floats) -> Equations:
        limit = CLIP * (fit.scale or 0.0)
        scores = np.clip(residuals, -limit, limit)
        slopes = (scores == residuals).astype(np.int8)
        if not limit or not fit.df or slopes.sum() < 2:
            return Equations(scores, slopes, np.nan)
        # Huber's correction for few rows, as in MASS.
        inside = slopes.mean()
        correction = 1 + fit.edf * (1 - inside) / ((fit.n - 1) * inside)
        return Equations(scores, slopes, float(np.sqrt(scores @ scores / fit.df) * correction / inside))


estimator = Huber
