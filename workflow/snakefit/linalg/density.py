"""Each row's density at a fitted quantile, by Powell's kernel with a bandwidth that follows the row's own spread.

Unlike the gap between two nearby quantiles' fits, a kernel stays right when the true quantile is not linear.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.special import ndtri

from snakefit.arrays import Floats, Mask, joined, pieces
from snakefit.linalg.columns import Columns, weighted_products
from snakefit.linalg.influence import row_squares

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


def densities(x: Columns, residuals: Floats, on_fit: Mask, tau: float, roots: Floats) -> Floats | None:
    """Of the `residuals`, or None if they are too alike to tell.

    `x` is orthonormal, and its rows were multiplied by the `roots` of their weights.
    """
    if on_fit.all():
        return None
    reach = _hall_sheather(tau, x.n)
    low, high = max(tau - reach, tau / 10), min(tau + reach, 1 - (1 - tau) / 10)
    spread_of, found = _spread(x, residuals, roots), np.empty(x.n)

    def standardised(block: Floats, part: slice) -> Floats:
        """Also notes each row's bandwidth, for a window of 1."""
        leverage = row_squares(block)
        spread = spread_of(block, part, leverage)
        found[part] = _KERNEL_SHARE * spread * np.hypot(1, _FEWEST_ROWS * leverage / (high - low))
        return (residuals[part] / np.where(spread > 0, spread, np.inf))[~on_fit[part]]

    off_fit = joined(x.map(standardised), x.n - int(np.count_nonzero(on_fit)))
    window = np.ptp(np.quantile(off_fit, [low, high], overwrite_input=True))
    if not found.all() or window <= _NO_WINDOW:
        return None
    for own, widths, exact in zip(pieces(residuals), pieces(found), pieces(on_fit), strict=True):
        widths *= window
        widths[:] = np.exp(-((np.where(exact, 0, own) / widths) ** 2) / 2) / (widths * np.sqrt(2 * np.pi))
    found[on_fit] *= 1 - (1 - _DRAWN) * x.width / max(int(on_fit.sum()), x.width, 1)
    return found


def _spread(x: Columns, residuals: Floats, roots: Floats) -> Callable[[Floats, slice, Floats], Floats]:
    """A linear fit to the residuals' sizes, kept above its own standard error and what few rows could show."""
    centre = np.median(residuals)
    sizes = residuals - centre
    largest = np.quantile(np.abs(sizes, out=sizes), _WILD, overwrite_input=True)
    common = np.minimum(sizes, largest, out=sizes).mean()

    def moments(block: Floats, part: slice) -> Floats:
        weighted = roots[part] * np.minimum(np.abs(residuals[part] - centre), largest)
        return np.vstack([weighted @ block, weighted_products(block, weighted**2)])

    sums = reduce(np.add, x.map(moments))

    def of_block(block: Floats, part: slice, leverage: Floats) -> Floats:
        error = np.sqrt(np.maximum(np.einsum("ji,ji->i", block.T, sums[1:] @ block.T), 0))
        fitted = np.maximum(block @ sums[0], error) / roots[part]
        # A row of zeros, which only a design without an intercept has, gets the common spread.
        return np.maximum(fitted, common * np.where(leverage > 0, np.minimum(_FEWEST_ROWS * leverage, 1), 1))

    return of_block


def _hall_sheather(tau: float, n: int) -> float:
    """How far to each side of τ a window should reach, for the best coverage of 95% intervals."""
    normal = ndtri(tau)
    shape = np.exp(-(normal**2)) / (2 * np.pi) / (2 * normal**2 + 1)
    return float(np.cbrt(1.5 * ndtri(0.975) ** 2 * shape / n))
