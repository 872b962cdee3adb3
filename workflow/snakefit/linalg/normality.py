"""Tests of normality. Importing scipy.stats for them would take longer than the whole job that needs them."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import ndtr, ndtri

from snakefit.arrays import Floats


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
    """W and its p-value by Royston's approximations (1992, 1995), which hold from 3 to 5,000 values."""
    n = len(values)
    scores = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    weights = scores / np.linalg.norm(scores)
    if n > 3:
        ends = 2 if n > 5 else 1
        corrections = [
            (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
            (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
        ]
        outer = weights[: -ends - 1 : -1] + [polyval(n**-0.5, terms) for terms in corrections[:ends]]
        middle = scores[ends:-ends] * np.sqrt(1 - 2 * outer @ outer) / np.linalg.norm(scores[ends:-ends])
        weights = np.concatenate([-outer, middle, outer[::-1]])
    centred = np.sort(values - values.mean())
    w = min(float((weights @ centred) ** 2 / (centred @ centred)), 1.0)
    if n == 3:
        return w, max(6 / math.pi * math.asin(math.sqrt(w)) - 2, 0.0)
    if w == 1:
        return w, 1.0
    score = math.log1p(-w)
    if n <= 11:
        score = -math.log(0.459 * n - 2.273 - score)
        mean, log_sd = (
            polyval(n, (0.544, -0.39978, 0.025054, -6.714e-4)),
            polyval(n, (1.3822, -0.77857, 0.062767, -0.0020322)),
        )
    else:
        size = math.log(n)
        mean, log_sd = (
            polyval(size, (-1.5861, -0.31082, -0.083751, 0.0038915)),
            polyval(size, (-0.4803, -0.082676, 0.0030302)),
        )
    return w, float(ndtr((mean - score) / math.exp(log_sd)))
