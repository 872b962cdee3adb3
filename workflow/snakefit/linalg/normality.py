"""Tests of normality from moments, which blocks of rows can add up. scipy's hold several copies of all rows."""

import math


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
