"""Ridge regression with many prior variances, found by MacKay's updates of the evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from snakefit.arrays import Floats, Integers

# Relative to the diagonal, and above its rounding, so that copies of a column factor even when there is no noise.
_JITTER = 1e-12
# For a target of variance 1. Below this, a residual sum of squares from cross-products is rounding.
LEAST_VARIANCE = 1e-12
# The intercept's prior variance, which is flat for such a target.
_FLAT = 1e4
# How many well-determined coefficients the typical variance of its kind counts for in each variance.
_POOLING = 3.0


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


def posterior_of(products: Floats, priors: Floats, noise: float) -> Posterior:
    """`priors` are the variances of all coefficients but the intercept."""
    return Posterior(products, np.append(_FLAT, priors) / noise)


def maximise_evidence(
    products: Floats, df: float, shapes: sparse.csr_array, kinds: Integers, variances: Floats, noise: float, steps: int
) -> tuple[Floats, float]:
    """Better variances and noise for `df` observations. The coefficients' prior variances are `shapes @ variances`.

    Each variance is drawn towards the typical one of its kind, without which small tables are overfitted.
    """
    for _ in range(steps):
        priors = shapes @ variances
        posterior = posterior_of(products, priors, noise)
        noise = max(posterior.rss / max(df - posterior.edf.sum(), 1), LEAST_VARIANCE)
        squares = variances**2 * ((posterior.mean[1:] / priors) ** 2 @ shapes)
        edf = variances * ((posterior.edf[1:] / priors) @ shapes)
        typical = _typical(kinds, variances, squares, edf)
        variances = (squares + _POOLING * typical) / (edf + _POOLING) + LEAST_VARIANCE**2
    return variances, noise


def _typical(kinds: Integers, variances: Floats, squares: Floats, edf: Floats) -> Floats:
    """The harmonic mean of each kind, which a few strong terms cannot raise, after a step for the kind as a whole."""
    kinds = np.unique(kinds, return_inverse=True)[1]
    harmonic = np.bincount(kinds) / np.bincount(kinds, 1 / variances)
    step = (np.bincount(kinds, squares / variances) + LEAST_VARIANCE) / (np.bincount(kinds, edf) + LEAST_VARIANCE)
    return (harmonic * step)[kinds]
