"""The uncertainty of a fit's coefficients, and the tests and intervals that follow from it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, ndtri, stdtrit

from snakefit.arrays import Floats
from snakefit.design.expansion import Expansion
from snakefit.estimators.base import Fit
from snakefit.fitting.scaling import Unseen
from snakefit.linalg.influence import row_squares

_NEGLIGIBLE = 1e-7


@dataclass
class Covariance:
    """In whitened coordinates, where coefficients are the fit's root times a vector of unit classical variance.

    There the covariance is spread · spreadᵀ, or sigma² without `spread`. `blind` holds the directions that rest on one
    row or cluster alone, whose variance no residual can show.
    """

    sigma: float
    df: float
    spread: Floats | None = None
    blind: Floats | None = None
    clusters: int | None = None

    def sd(self, whitened: Floats) -> Floats:
        """The standard error of each row of `whitened`, a contrast times the fit's root."""
        classical = np.sqrt(row_squares(whitened))
        if self.spread is None or not self.sigma > 0:
            return self.sigma * classical
        sd = np.sqrt(row_squares(whitened @ self.spread))
        unseen = sd < _NEGLIGIBLE * self.sigma * classical
        if self.blind is not None:
            unseen |= np.sqrt(row_squares(whitened @ self.blind)) > _NEGLIGIBLE * classical
        return np.where(unseen, np.nan, sd)

    def critical(self, level: float) -> float:
        return critical_value(level, self.df)

    def wald(self, basis: Floats, effects: Floats) -> float:
        """The statistic for the hypothesis that `effects` has no part along the orthonormal columns of `basis`."""
        along = effects @ basis
        if not self.sigma > 0 or np.isnan(self.sd(basis.T)).any():
            return np.nan
        if self.spread is None or not len(along):
            return float(along @ along / self.sigma**2)
        left, values, _ = np.linalg.svd(basis.T @ self.spread, full_matrices=False)
        singular = len(values) < len(along) or values[-1] < _NEGLIGIBLE * values[0]
        return np.nan if singular else float(np.sum((along @ left / values) ** 2))

    def f_test(self, wald: float, df: int) -> tuple[float, float]:
        return (wald / df, float(fdtrc(df, self.df, wald / df))) if df else (np.nan, np.nan)


def critical_value(level: float, df: float) -> float:
    return float(-(ndtri((1 - level) / 2) if np.isinf(df) else stdtrit(df, (1 - level) / 2)))


def classical(fit: Fit, rss: float | None = None) -> Covariance:
    if fit.noise_sd is not None:
        return Covariance(fit.noise_sd, np.inf)
    # With hardly any degrees of freedom left, a shrunk fit's residuals say nothing about the noise.
    if fit.status != "converged" or (fit.penalty and fit.df < 1):
        return Covariance(np.nan, fit.df)
    return Covariance(float(np.sqrt(rss / fit.df)) if rss is not None and fit.df else fit.sigma, fit.df)


def whiten_all(x: Floats, root: Floats, unseen: Unseen | None, expansion: Expansion) -> Floats:
    """As `whiten`, for rows that may leave the span of the training rows."""
    return whiten(x, root) if unseen is None else np.hstack([whiten(x, root), unseen.whiten(x, expansion)])


def whiten(x: Floats, root: Floats) -> Floats:
    """x @ root in column-major order, in which sums along rows are fast."""
    return (root.T @ x.T).T
