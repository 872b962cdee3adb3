"""Tukey's studentized range, for many values at once. scipy's takes an adaptive double integral for each."""

from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import chdtri, gammaincinv, log_ndtr, logsumexp

from snakefit.arrays import Floats

# The integral over the estimated sd leaves out this much probability at each end.
_TAIL = 1e-25
# No range of standard normal values is this wide with a probability that counts.
_WIDEST = 40.0


def tukey_p_values(t: Floats, means: int, df: float) -> Floats:
    """The chance that the largest t statistic among all pairs of `means` means exceeds each |t|."""
    variances = np.geomspace(2 * gammaincinv(df / 2, _TAIL), chdtri(df, _TAIL), 600) / df
    weights = np.exp(df / 2 * (np.log(variances) - variances + 1))
    widths = np.minimum(np.multiply.outer(np.abs(t), np.sqrt(2 * variances)), _WIDEST)
    return np.minimum(np.exp(_log_tail_of_range(means)(widths)) @ weights / weights.sum(), 1)


def tukey_critical(level: float, means: int, df: float) -> float:
    return float(np.exp(brentq(lambda log_t: tukey_p_values(np.exp(log_t), means, df) - (1 - level), -20, 40)))


@cache
def _log_tail_of_range(means: int) -> CubicSpline:
    """The range exceeds w unless all the others lie within w below the largest, z."""
    widths, z = np.linspace(0, _WIDEST, 801), np.arange(-8, 8 + _WIDEST / 2, 0.1)
    largest = (means - 1) * log_ndtr(z) - z**2 / 2
    with np.errstate(divide="ignore"):
        all_within = (means - 1) * np.log1p(-np.exp(log_ndtr(z - widths[:, None]) - log_ndtr(z)))
        return CubicSpline(widths, logsumexp(largest + np.log(-np.expm1(all_within)), axis=1) - logsumexp(largest))
