"""Each row's density at a fitted quantile, by Powell's kernel with a bandwidth that follows the row's own spread.

Unlike the gap between two nearby quantiles' fits, a kernel stays right when the true quantile is not linear.
"""

import numpy as np
from scipy.special import ndtri

from snakefit.arrays import Floats
from snakefit.linalg.columns import Columns

# A normal kernel with this share of a window's width as its sd smooths about as much as the window.
_KERNEL_SHARE = 0.25
# A row of high leverage, as in a rare level, has few rows to tell its density. Its kernel widens to take in this many.
_FEWEST_ROWS = 3
# The fit is drawn to the rows that it passes through, so they count for this much.
_DRAWN = 0.25
# Sizes beyond this quantile are cut, so that a wild row does not set the spread.
_WILD = 0.98
# A window narrower than this share of the spread holds only ties.
_NO_WINDOW = 1e-9


def densities(x: Columns, residuals: Floats, tau: float, roots: Floats) -> Floats | None:
    """Of the `residuals`, which are exactly zero on the fit, or None if they are too alike to tell.

    `x` is orthonormal, and its rows were multiplied by the `roots` of their weights.
    """
    leverage, on_fit = x.quadratic(), residuals == 0
    spread = _spread(x, residuals, roots, leverage)
    if on_fit.all() or not spread.all():
        return None
    reach = _hall_sheather(tau, x.n)
    low, high = max(tau - reach, tau / 10), min(tau + reach, 1 - (1 - tau) / 10)
    window = np.ptp(np.quantile((residuals / spread)[~on_fit], [low, high]))
    if window <= _NO_WINDOW:
        return None
    widths = _KERNEL_SHARE * window * spread * np.hypot(1, _FEWEST_ROWS * leverage / (high - low))
    found = np.exp(-((residuals / widths) ** 2) / 2) / (widths * np.sqrt(2 * np.pi))
    found[on_fit] *= 1 - (1 - _DRAWN) * x.width / max(int(on_fit.sum()), x.width, 1)
    return found


def _spread(x: Columns, residuals: Floats, roots: Floats, leverage: Floats) -> Floats:
    """A linear fit to the residuals' sizes, kept above its own standard error and what few rows could show."""
    sizes = np.abs(residuals - np.median(residuals))
    sizes = np.minimum(sizes, np.quantile(sizes, _WILD))
    error = np.sqrt(np.maximum(x.quadratic(x.products((roots * sizes) ** 2)), 0))
    fitted = np.maximum(x.times(x.sums(roots * sizes)), error) / roots
    # A row of zeros, which only a design without an intercept has, gets the common spread.
    return np.maximum(fitted, sizes.mean() * np.where(leverage > 0, np.minimum(_FEWEST_ROWS * leverage, 1), 1))


def _hall_sheather(tau: float, n: int) -> float:
    """How far to each side of τ a window should reach, for the best coverage of 95% intervals."""
    normal = ndtri(tau)
    shape = np.exp(-(normal**2)) / (2 * np.pi) / (2 * normal**2 + 1)
    return float(np.cbrt(1.5 * ndtri(0.975) ** 2 * shape / n))
