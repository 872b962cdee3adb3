"""Duan's smearing: the target's mean is the average of the undone fit plus each training residual.

No row counts for more than √N times that average, so that one wild residual cannot multiply every prediction.
"""

import msgspec
import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.design.target import Step, Target, undo

_EXACT_NODES = 1000
_GROUPS = 50
_PIECE_CELLS = 1 << 18
_SQUARE_ROOT = Step("power", 0.5)


class Smear(msgspec.Struct):
    """A few residuals (rows) with their shares, which stand for all `rows` of each of some models (columns).

    If `weighted`, they are those of a row of weight 1, and shrink with the root of the predicted row's weight.
    """

    nodes: Floats
    shares: Floats
    rows: float
    weighted: bool

    def mean(self, target: Target, fitted: Floats, weights: Floats | float = 1.0) -> Floats:
        """`fitted` is a vector for one model, or has a column for each."""
        if len(self.nodes) == 1 and not self.weighted:
            return target.undo(fitted + self.nodes[0])
        linear, curved = _split(target)
        columns = fitted.reshape(len(fitted), self.nodes.shape[1])
        scales = np.broadcast_to(weights**-0.5 if self.weighted else 1.0, len(fitted))
        if target.log_rate:
            means = undo(curved, columns) * self._factors(target.log_rate, scales)
        else:
            average = self._mean_square if target.curves == [_SQUARE_ROOT] else self._mean_of_any
            means = np.column_stack([average(curved, column, scales, model) for model, column in enumerate(columns.T)])
        return undo(linear, means).reshape(fitted.shape)

    def _factors(self, rate: float, scales: Floats) -> Floats:
        """Under a log, the residuals multiply every prediction of one weight alike."""
        if self.nodes.shape[1] > 1:
            # A path of models only serves to choose among them, for which a few dozen weights do.
            scales = 2 ** (np.round(8 * np.log2(scales)) / 8)
        distinct, places = np.unique(scales, return_inverse=True)
        factors = [
            _log_factor(rate * self.nodes[:, None] * distinct[piece, None], self.shares[:, None], self.rows)
            for piece in _pieces(len(distinct), self.nodes.size)
        ]
        with np.errstate(over="ignore"):
            return np.exp(np.concatenate(factors))[places]

    def _mean_square(self, curved: list[Step], fitted: Floats, scales: Floats, model: int) -> Floats:
        """Sums over the residuals that keep the root above zero, which are the largest ones."""
        zero, one = undo(curved[1:], np.array([0.0, 1.0]))
        nodes, shares = self.nodes[:, model] * (one - zero), self.shares[:, model]
        order, roots = np.argsort(nodes), undo(curved[1:], fitted)
        moments = (shares * nodes ** np.arange(3)[:, None])[:, order]
        above = np.pad(np.cumsum(moments[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
        share, first, second = above[:, np.searchsorted(nodes[order], -roots / scales)]
        return np.maximum(share * roots**2 + 2 * roots * scales * first + scales**2 * second, 0)

    def _mean_of_any(self, curved: list[Step], fitted: Floats, scales: Floats, model: int) -> Floats:
        means = np.empty(len(fitted))
        for piece in _pieces(len(fitted), len(self.nodes)):
            values = undo(curved, fitted[piece] + self.nodes[:, [model]] * scales[piece])
            # A residual can carry a fit beyond all that the transform can give, as past zero for 1 / y.
            defined = np.isfinite(values)
            shares = self.shares[:, [model]] * defined
            shares /= np.where(defined.any(axis=0), shares.sum(axis=0), np.nan)
            means[piece] = _signed_mean(np.where(defined, values, 0), shares, self.rows, curved[0])
        return means


def smear_of(target: Target, residuals: Floats, typical: Floats, mean_weight: float | None) -> Smear:
    """From residuals times the roots of their weights, and a `typical` fitted value, of each model (columns)."""
    rows = len(residuals)
    if target.log_rate and mean_weight is None:
        node = _log_factor(target.log_rate * residuals, np.array(1 / rows), rows) / target.log_rate
        return Smear(node[None], np.ones((1, len(node))), rows, False)
    if target.curves == [_SQUARE_ROOT]:
        residuals = np.clip(residuals, *_limits(target, residuals, typical, mean_weight))
    return Smear(*_condensed(np.sort(residuals, axis=0)), rows, mean_weight is not None)


def capped(target: Target, residuals: Floats, typical: Floats, mean_weight: float | None) -> Mask:
    """Which of the residuals given to `smear_of` count for less than they are, in a typical prediction."""
    low, high = _limits(target, residuals, typical, mean_weight)
    return (residuals < low) | (residuals > high)


def _limits(target: Target, residuals: Floats, typical: Floats, mean_weight: float | None) -> tuple[Floats, Floats]:
    """The range of residuals that are not capped in a typical prediction."""
    curved, root = _split(target)[1], np.sqrt(mean_weight or 1.0)
    values = np.nan_to_num(undo(curved, typical + residuals / root), posinf=0, neginf=0)
    most = np.sqrt(len(values)) * _signed_mean(np.abs(values), np.array(1 / len(values)), len(values), curved[0])
    over = (np.abs(values) > most) & (curved[0].kind != "exp")
    with np.errstate(all="ignore"):
        for step in curved:
            most = step.apply(most)
    limit = (most - typical) * root
    low = np.where((over & (residuals < limit)).any(axis=0), limit, -np.inf)
    return low, np.where((over & (residuals > limit)).any(axis=0), limit, np.inf)


def _split(target: Target) -> tuple[list[Step], list[Step]]:
    """The linear steps that come first, which a mean passes through, and the others."""
    first = target.steps.index(target.curves[0])
    return list(target.steps[:first]), list(target.steps[first:])


def _log_factor(logs: Floats, shares: Floats, rows: float) -> Floats:
    peak = logs.max(axis=0)
    with np.errstate(divide="ignore"):
        return peak + np.log(_capped_mean(np.exp(logs - peak), shares, rows))


def _signed_mean(values: Floats, shares: Floats, rows: float, first: Step) -> Floats:
    """Undoing exp gives a log, which is never wild. Undoing asinh gives either sign, and sizes are capped."""
    if first.kind == "exp":
        return np.sum(values * shares, axis=0)
    if first.kind != "asinh":
        return _capped_mean(values, shares, rows)
    with np.errstate(invalid="ignore"):
        most = np.sqrt(rows) * _capped_mean(np.abs(values), shares, rows)
    return np.sum(np.clip(values, -most, most) * shares, axis=0)


def _capped_mean(values: Floats, shares: Floats, rows: float) -> Floats:
    """Down each column, the m that is the mean of min(value, √rows · m). No value is negative."""
    mean, times, count = np.sum(values * shares, axis=0), np.sqrt(rows), 0
    if not np.isfinite(times):
        return mean
    # Capping lowers the mean, which may bring further values over the cap.
    while np.count_nonzero(over := values > times * mean) > count:
        count = int(np.count_nonzero(over))
        free = 1 - times * np.sum(over * shares, axis=0)
        mean = np.sum(np.where(over, 0, values) * shares, axis=0) / np.where(free > 0, free, np.inf)
    return mean


def _condensed(residuals: Floats) -> tuple[Floats, Floats]:
    """Sorted residuals as they are or, if many, two for each of some groups, with that group's mean and variance."""
    count = len(residuals)
    if count <= _EXACT_NODES:
        return residuals, np.full(residuals.shape, 1 / count)
    # Narrower groups in the tails, where the transform bends most. The extremes stand alone, to be capped alone.
    edges = (np.sin(np.linspace(0, np.pi / 2, _GROUPS, endpoint=False)) ** 2 * count).astype(int)
    ends = 2 ** np.arange(int(np.log2(count / _GROUPS**2 * 2 + 1)) + 1)
    starts = np.unique(np.concatenate([edges, ends, count - ends]))
    sizes = np.diff(starts, append=count)[:, None]
    means = np.add.reduceat(residuals, starts) / sizes
    spreads = np.sqrt(np.maximum(np.add.reduceat(residuals**2, starts) / sizes - means**2, 0))
    nodes = np.vstack([means - spreads, means + spreads])
    return nodes, np.broadcast_to(np.vstack([sizes, sizes]) / (2 * count), nodes.shape).copy()


def _pieces(count: int, cells_each: int) -> list[slice]:
    size = max(_PIECE_CELLS // cells_each, 1)
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]
