"""Quantile regression: θ minimises Σ w·ρ(y − xθ), where the pinball loss ρ(r) is τ·r above zero and (τ − 1)·r below."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import Equations, Estimator, Fit
from snakefit.estimators.whitened import Whitened, weighted_target, whitened_columns
from snakefit.fitting.training import Training
from snakefit.linalg.density import densities
from snakefit.linalg.quantile import on_the_fit, pilot_rows, solve_quantile

# An interval spans about this many standard errors.
_INTERVAL = 4


class Quantile(Estimator):
    name = "quantile regression"
    uncertainty = "sampling"
    normal_noise = False
    default_intervals = "calibrated"

    # The fit to all rows, which guides the search in large training sets and has no bearing on what it finds.
    _overall: Fit | None = None

    @property
    def quantile(self) -> float:
        return self.settings.quantile

    def fit(self, training: Training, penalty: float = 0.0) -> Fit:
        tau, problem, guide = self._tau(training), training.problem, None
        if training.kept is not None and pilot_rows(training.n, training.factor.rank, tau):
            guide = self._overall or self.fit(training.on_rows(None))
        # The pinball loss is not squared, so a row is multiplied by its whole weight.
        rows = Whitened(training, np.sqrt(problem.weights()) if problem.weights_column else None)
        pilot = rows.coordinates(guide.theta) if guide else None
        found = solve_quantile(rows.x, rows.y, tau, rows.coordinates(), pilot)
        fit = rows.fit(found.theta, found.converged)
        if training.kept is None:
            self._overall = fit
        return fit

    def equations(self, training: Training, fit: Fit, residuals: Floats) -> Equations:
        """Errors always allow for unequal spread, without which all quantiles would have the same slopes."""
        tau, problem = self._tau(training), training.problem
        roots = np.sqrt(problem.weights(training.kept_rows)) if problem.weights_column else np.ones(1)
        on_fit = on_the_fit(residuals, weighted_target(training))
        if isinstance(self.settings.errors, str):
            # Independent rows need only each score's variance, which is known.
            scores = np.broadcast_to(roots * np.sqrt(tau * (1 - tau)), fit.n)
        else:
            scores = roots * np.select([on_fit, residuals > 0], [0, tau], tau - 1)
        too_few = fit.n * min(tau, 1 - tau) < fit.edf
        # With ties across a whole interval, as in a target with few values, the estimate jumps and is not normal.
        tied = np.count_nonzero(on_fit) - fit.edf > _INTERVAL * np.sqrt(fit.n * tau * (1 - tau))
        x = whitened_columns(training, fit.root)
        if too_few or tied or (found := densities(x, residuals, on_fit, tau, np.broadcast_to(roots, fit.n))) is None:
            return Equations(scores, np.ones(fit.n), np.nan)
        return Equations(scores, np.multiply(found, roots, out=found), None)

    def _tau(self, training: Training) -> float:
        """The left side's quantile, which is the opposite one where it falls with the target, as 1 / y does."""
        return self.quantile if training.design.target.rises else 1 - self.quantile


estimator = Quantile
