"""The uncertainty of a fit's coefficients, and the tests and intervals that follow from it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from snakefit.arrays import Floats
from snakefit.estimators.base import Fit
from snakefit.linalg.distributions import critical_value
from snakefit.linalg.factors import cholesky
from snakefit.linalg.influence import row_squares

# A standard error below this share of the classical one, or a direction below this share of another, is rounding.
_NEGLIGIBLE = 1e-7
# For a large test, Cholesky takes a twentieth of the SVD's time, and loses as many digits as the inflation has.
_MANY_RESTRICTIONS, _MOST_INFLATION = 200, 1e6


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
    # The number of clusters in each clustering.
    clusters: tuple[int, ...] = ()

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

    def matrix(self, whitened: Floats) -> Floats:
        """The covariances of the rows of `whitened`, NaN for those without a standard error."""
        root = whitened * self.sigma if self.spread is None else whitened @ self.spread
        root[np.isnan(self.sd(whitened))] = np.nan
        return root @ root.T

    def critical(self, level: float) -> float:
        return critical_value(level, self.df)

    def wald(self, basis: Floats, effects: Floats) -> float:
        """The statistic for the hypothesis that `effects` has no part along the orthonormal columns of `basis`."""
        along = effects @ basis
        if not self.sigma > 0 or np.isnan(self.sd(basis.T)).any():
            return np.nan
        if self.spread is None or not len(along):
            return float(along @ along / self.sigma**2)
        root = basis.T @ self.spread
        if len(root) > _MANY_RESTRICTIONS:
            _, inverse, inflation = cholesky(root @ root.T)
            if inflation < _MOST_INFLATION and np.linalg.norm(root) * np.linalg.norm(inverse) < 1 / _NEGLIGIBLE:
                return float(np.sum((along @ inverse) ** 2))
        left, values, _ = np.linalg.svd(root, full_matrices=False)
        singular = len(values) < len(along) or values[-1] < _NEGLIGIBLE * values[0]
        return np.nan if singular else float(np.sum((along @ left / values) ** 2))

    def f_test(self, wald: float, df: int) -> tuple[float, float]:
        if not df:
            return np.nan, np.nan
        return wald / df, float(chdtrc(df, wald) if np.isinf(self.df) else fdtrc(df, self.df, wald / df))


def classical(fit: Fit) -> Covariance:
    return Covariance(*fit.noise)
