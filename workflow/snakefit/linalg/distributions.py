"""Quantiles of the reference distributions."""

import numpy as np
from scipy.special import ndtri, stdtrit


def critical_value(level: float, df: float) -> float:
    """Half the width of the central interval of Student's t, or with infinite `df` of the normal."""
    return float(-(ndtri((1 - level) / 2) if np.isinf(df) else stdtrit(df, (1 - level) / 2)))
