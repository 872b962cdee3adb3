"""The test that several estimates, each with its own standard error, have one true value."""

import numpy as np
from scipy.special import fdtrc

from snakefit.arrays import Floats

# A covariance whose smallest eigenvalue is below this share of its largest is singular but for rounding.
_SINGULAR = 1e-10


def equality_test(estimates: Floats, sds: Floats, correlations: Floats | None, dfs: Floats) -> tuple[int, float, float]:
    """The number of equations, F and its p-value, among the estimates that have errors. None means independent."""
    known = sds > 0
    if (equations := int(known.sum()) - 1) < 1:
        return 0, np.nan, np.nan
    estimates, sds, dfs = estimates[known], sds[known], dfs[known]
    if correlations is None:
        f, df = _welch(estimates, sds, dfs)
    else:
        f, df = _hotelling(estimates, correlations[np.ix_(known, known)] * np.outer(sds, sds), dfs.min())
    return equations, f, float(fdtrc(equations, df, f))


def _welch(estimates: Floats, sds: Floats, dfs: Floats) -> tuple[float, float]:
    count, shares = len(estimates), sds**-2 / np.sum(sds**-2)
    between = np.sum(((estimates - shares @ estimates) / sds) ** 2) / (count - 1)
    doubt = np.sum((1 - shares) ** 2 / dfs) / (count**2 - 1)
    return float(between / (1 + 2 * (count - 2) * doubt)), float(1 / (3 * doubt))


def _hotelling(estimates: Floats, covariance: Floats, df: float) -> tuple[float, float]:
    """Plain Wald tests reject too often when the equations are many beside the clusters."""
    equations = len(estimates) - 1
    differences = np.diff(np.eye(len(estimates)), axis=0)
    spread, left = differences @ covariance @ differences.T, df - equations + 1
    if left < 1 or not np.isfinite(spread).all():
        return np.nan, np.nan
    values, vectors = np.linalg.eigh(spread)
    if values[0] <= _SINGULAR * values[-1]:
        return np.nan, np.nan
    wald = np.sum((differences @ estimates @ vectors) ** 2 / values)
    return float(wald / equations * left / df), float(left)
