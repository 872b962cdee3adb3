"""Ridge regression with many prior variances, found by MacKay's updates of the evidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from snakefit.arrays import Floats, Integers
from snakefit.parallel import cached_property

# Relative to the diagonal, and above its rounding, so that copies of a column factor even when there is no noise.
_JITTER = 1e-12
# For a target of variance 1. Below this, a residual sum of squares from cross-products is rounding.
LEAST_VARIANCE = 1e-12
# The intercept's prior variance, which is flat for such a target.
_FLAT = 1e4


@dataclass
class Posterior:
    """Of the coefficients, from the cross-products of [1 X y] and their prior variances over that of the noise."""

    products: Floats
    ratios: Floats

    @cached_property
    def _inverse_factor(self) -> Floats:
        sds = np.sqrt(self.ratios)
        precision = self.products[:-1, :-1] * sds * sds[:, None]
        np.fill_diagonal(precision, precision.diagonal() * (1 + _JITTER) + 1)
        factor = linalg.cholesky(precision.T, overwrite_a=True, check_finite=False)
        return linalg.lapack.dtrtri(factor, overwrite_c=True)[0]

    @cached_property
    def root(self) -> Floats:
        """The covariance is the noise's variance times root · rootᵀ."""
        return self._inverse_factor * np.sqrt(self.ratios)[:, None]

    @cached_property
    def mean(self) -> Floats:
        return self.root @ (self.products[-1, :-1] @ self.root)

    @cached_property
    def edf(self) -> Floats:
        """How far the data, and not the prior, settle each coefficient."""
        return np.maximum(1 - np.einsum("ij,ij->i", self._inverse_factor, self._inverse_factor), 0)

    @property
    def rss(self) -> float:
        residual = np.append(-self.mean, 1)
        return float(residual @ self.products @ residual)

    def log_evidence(self, df: float) -> float:
        """At the best variance of the noise, less a constant."""
        misfit = max(self.rss + np.sum(self.mean**2 / self.ratios), LEAST_VARIANCE)
        return float(np.log(self._inverse_factor.diagonal()).sum() - df / 2 * np.log(misfit))


def posterior_of(products: Floats, priors: Floats, noise: float) -> Posterior:
    """`priors` are the variances of all coefficients but the intercept."""
    return Posterior(products, np.append(_FLAT, priors) / noise)


class Prior(NamedTuple):
    """The coefficients' prior variances are `shapes @ variances`. The other arrays have an entry for each variance."""

    shapes: sparse.csr_array
    variances: Floats
    kinds: Integers
    # How many well-determined coefficients the typical variance of its kind counts for.
    pooling: Floats


def maximise_evidence(products: Floats, df: float, prior: Prior, noise: float, steps: int) -> tuple[Floats, float]:
    """Better variances and noise for `df` observations.

    Each variance is drawn towards the typical one of its kind, without which small tables are overfitted.
    """
    shapes, variances, kinds, pooling = prior
    for _ in range(steps):
        priors = shapes @ variances
        posterior = posterior_of(products, priors, noise)
        noise = max(posterior.rss / max(df - posterior.edf.sum(), 1), LEAST_VARIANCE)
        squares = variances**2 * ((posterior.mean[1:] / priors) ** 2 @ shapes)
        edf = variances * ((posterior.edf[1:] / priors) @ shapes)
        typical = _typical(kinds, variances, squares, edf)
        variances = (squares + pooling * typical) / (edf + pooling) + LEAST_VARIANCE**2
    return variances, noise


def _typical(kinds: Integers, variances: Floats, squares: Floats, edf: Floats) -> Floats:
    """The harmonic mean of each kind, which a few strong terms cannot raise, after a step for the kind as a whole."""
    kinds = np.unique(kinds, return_inverse=True)[1]
    harmonic = np.bincount(kinds) / np.bincount(kinds, 1 / variances)
    step = (np.bincount(kinds, squares / variances) + LEAST_VARIANCE) / (np.bincount(kinds, edf) + LEAST_VARIANCE)
    return (harmonic * step)[kinds]
