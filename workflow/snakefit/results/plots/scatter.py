"""Rows reduced to what a scatter plot can show."""

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.results.plots.schemas import NamedRows, Scatter

MOST_POINTS = 5000
_CELLS = (100, 64)
_NAMED = 3
_SLICES = 60
_FEWEST_FOR_TREND = 10
# The share of the rows that each point of a trend looks at.
_SPAN = 0.6


def scatter(x: Floats, y: Floats) -> Scatter:
    """The points or, for many, their density."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    if len(x) <= MOST_POINTS:
        return Scatter(x, y)
    (x_edges, across), (y_edges, up) = _binned(x, _CELLS[0]), _binned(y, _CELLS[1])
    counts = np.bincount(up * _CELLS[0] + across, minlength=_CELLS[0] * _CELLS[1])
    return Scatter(x_edges, y_edges, counts.reshape(_CELLS[::-1]).astype(float))


def _binned(values: Floats, bins: int) -> tuple[Floats, Integers]:
    low, span = values.min(), np.ptp(values)
    if not span:
        low, span = low - 0.5, 1.0
    return np.linspace(low, low + span, bins + 1), np.minimum(((values - low) * (bins / span)).astype(int), bins - 1)


def trend(x: Floats, y: Floats, weights: Floats | None = None) -> Floats | None:
    """A local linear smoother, run on the means of equally filled slices so that it costs one pass."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y, weights = x[finite], y[finite], np.ones(finite.sum()) if weights is None else weights[finite]
    if len(x) < _FEWEST_FOR_TREND:
        return None
    cuts = np.quantile(x[:: 1 + len(x) // MOST_POINTS], np.linspace(0, 1, _SLICES + 1)[1:-1])
    slices = np.searchsorted(cuts, x)
    totals = np.bincount(slices, weights)
    at, means = (np.bincount(slices, weights * values)[totals > 0] / totals[totals > 0] for values in (x, y))
    if len(at) < _FEWEST_FOR_TREND:
        return np.array([at, means]) if len(at) > 1 else None
    gaps = at - at[:, None]
    gaps /= np.quantile(np.abs(gaps), _SPAN, axis=1, keepdims=True)
    kernel = totals[totals > 0] * np.maximum(1 - np.abs(gaps) ** 3, 0) ** 3
    kernel /= kernel.sum(axis=1, keepdims=True)
    centre = np.sum(kernel * gaps, axis=1, keepdims=True)
    spread = np.sum(kernel * (gaps - centre) ** 2, axis=1, keepdims=True)
    return np.array([at, (kernel * (1 - centre * (gaps - centre) / np.where(spread > 0, spread, np.inf))) @ means])


def largest(values: Floats, count: int = _NAMED) -> Integers:
    """The positions of the few largest in size, largest first."""
    sizes = np.fmax(np.abs(values), 0)
    top = np.argpartition(sizes, -min(count, len(sizes)))[-count:]
    return top[np.lexsort((top, -sizes[top]))]


def named(x: Floats, y: Floats, rows: Integers, by: Floats) -> NamedRows:
    """The few points where `by` is largest in size. `rows` count from 0."""
    top = largest(by)
    return NamedRows(x[top], y[top], (rows[top] + 1).tolist())
