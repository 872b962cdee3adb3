"""Tests of normality. Those of scipy.stats hold several copies of all rows, and take half a second to import."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import ndtr, ndtri

from snakefit.arrays import Floats

# Royston (1995), as polynomials from the constant up: what the largest two weights gain, in 1/√n; and the mean and
# log sd of the normal score, in n below 12 values and otherwise in log n.
_END_WEIGHTS = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)
_FEW_MEAN, _FEW_LOG_SD = (0.544, -0.39978, 0.025054, -0.0006714), (1.3822, -0.77857, 0.062767, -0.0020322)
_MEAN, _LOG_SD = (-1.5861, -0.31082, -0.083751, 0.0038915), (-0.4803, -0.082676, 0.0030302)


def jarque_bera(n: int, skew: float, kurtosis: float) -> tuple[float, float]:
    statistic = n / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4)
    return statistic, math.exp(-statistic / 2)


def dagostino_pearson(n: int, skew: float, kurtosis: float) -> tuple[float, float]:
    """K², from D'Agostino's normal score for the skew and Anscombe and Glynn's for the kurtosis. Needs 8 values."""
    skew_sd = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    # The excess kurtosis of the sample skew, in a form that keeps its digits for large n.
    excess = 36 * (n - 7) * (n**2 + 2 * n - 5) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    stretch = 2 * excess / (math.sqrt(4 + 2 * excess) + 2)
    skew_score = math.asinh(skew / skew_sd * math.sqrt(stretch / 2)) / math.sqrt(math.log1p(stretch) / 2)

    kurtosis_sd = math.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5)))
    lean = 6 * (n**2 - 5 * n + 2) / ((n + 7) * (n + 9)) * math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    df = 6 + 8 / lean * (2 / lean + math.sqrt(1 + 4 / lean**2))
    scaled = 1 + (kurtosis - 3 * (n - 1) / (n + 1)) / kurtosis_sd * math.sqrt(2 / (df - 4))
    kurtosis_score = (1 - 2 / (9 * df) - math.cbrt((1 - 2 / df) / (scaled or math.nan))) / math.sqrt(2 / (9 * df))
    statistic = skew_score**2 + kurtosis_score**2
    return statistic, math.exp(-statistic / 2)


def shapiro_wilk(values: Floats) -> tuple[float, float]:
    """W and its p-value, for 3 to 5,000 values that are not all equal."""
    n, ordered = len(values), np.sort(values - values.mean())
    scores = -ndtri((np.arange(1, n // 2 + 1) - 0.375) / (n + 0.25))
    weights = scores / math.sqrt(2 * scores @ scores)
    if n > 3:
        ends = 2 if n > 5 else 1
        weights[:ends] += [polyval(n**-0.5, gain) for gain in _END_WEIGHTS[:ends]]
        weights[ends:] *= math.sqrt((0.5 - weights[:ends] @ weights[:ends]) / (weights[ends:] @ weights[ends:]))
    w = min(float((weights @ (ordered[::-1] - ordered)[: n // 2]) ** 2 / (ordered @ ordered)), 1.0)
    if n == 3:
        return w, max(1 - 6 / math.pi * math.acos(math.sqrt(w)), 0.0)
    if w == 1:
        return w, 1.0
    score = math.log1p(-w)
    if n < 12:
        score, mean, log_sd = -math.log(0.459 * n - 2.273 - score), polyval(n, _FEW_MEAN), polyval(n, _FEW_LOG_SD)
    else:
        mean, log_sd = polyval(math.log(n), _MEAN), polyval(math.log(n), _LOG_SD)
    return w, float(ndtr((mean - score) / math.exp(log_sd)))
