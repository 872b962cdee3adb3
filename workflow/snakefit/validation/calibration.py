"""Prediction intervals from out-of-fold errors: conformal quantiles, with a width that follows the prediction."""

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.design.target import Target
from snakefit.linalg.distributions import critical_value

_ROWS_FOR_A_SCALE, _MOST_SCALES = 30, 16
# A group's own quantiles count as much as the pooled ones at this many rows.
_ROWS_FOR_QUANTILES, _MOST_GROUPS = 150, 8
# No part of the range is taken to be more exact than this share of the mean error.
_SMALLEST_SCALE = 0.02
# Beyond the outermost bin, the scale grows by at most this factor.
_MOST_GROWTH = 5
_FEWEST_ROWS = 3


class Calibration(msgspec.Struct):
    """How far an interval reaches below and above each of some predictions, on the left side's scale, at weight 1."""

    knots: Floats
    below: Floats
    above: Floats

    def interval(self, target: Target, predicted: Floats, weights: Floats | float) -> tuple[Floats, Floats]:
        """Around predictions, in the target's own units."""
        centre = target.apply(predicted)
        ends = [
            target.undo(centre + np.interp(centre, self.knots, reach) / np.sqrt(weights))
            for reach in (self.below, self.above)
        ]
        return np.minimum(*ends), np.maximum(*ends)


def calibrate(target: Target, observed: Floats, predicted: Floats, weights: Floats, level: float) -> Calibration | None:
    """From held-out predictions in the target's units. None if there are too few."""
    centre = target.apply(predicted)
    with np.errstate(invalid="ignore"):
        errors = (target.apply(observed) - centre) * np.sqrt(weights)
    usable = np.flatnonzero(np.isfinite(errors))
    if len(usable) < _FEWEST_ROWS:
        return None
    order = usable[np.argsort(centre[usable], kind="stable")]
    centre, errors = centre[order], errors[order]
    knots, scales = _scale_curve(centre, errors)
    scaled = errors / np.interp(centre, knots, scales)
    pooled = _quantiles(scaled, level)
    groups = np.array_split(np.arange(len(errors)), np.clip(len(errors) // _ROWS_FOR_QUANTILES, 1, _MOST_GROUPS))
    middles, own = [np.median(centre[group]) for group in groups], []
    for group in groups:
        trust = len(group) / (len(group) + _ROWS_FOR_QUANTILES)
        own.append(trust * _quantiles(scaled[group], level) + (1 - trust) * pooled)
    below, above = (scales * np.interp(knots, middles, side) for side in np.transpose(own))
    return Calibration(knots, below, above)


def _scale_curve(centre: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The typical size of the errors along the sorted predictions, continued to their ends where it grows."""
    bins = np.array_split(np.arange(len(errors)), np.clip(len(errors) // _ROWS_FOR_A_SCALE, 1, _MOST_SCALES))
    knots = np.array([np.median(centre[rows]) for rows in bins])
    scales = np.array([_typical_size(errors[rows]) for rows in bins])
    scales = np.maximum(scales, _SMALLEST_SCALE * scales.mean() + np.finfo(float).tiny)
    if len(bins) < 3:
        return knots, scales
    scales[1:-1] = scales[:-2] ** 0.25 * scales[1:-1] ** 0.5 * scales[2:] ** 0.25

    def continued(end: int, inner: int) -> float:
        steps = (centre[end] - knots[end]) / (knots[end] - knots[inner]) if knots[end] != knots[inner] else 0.0
        return float(
            np.clip(scales[end] + steps * (scales[end] - scales[inner]), scales[end], _MOST_GROWTH * scales[end])
        )

    return np.array([centre[0], *knots, centre[-1]]), np.array([continued(0, 2), *scales, continued(-1, -3)])


def _typical_size(errors: Floats) -> float:
    """The mean size, in which one absurd error counts as a merely large one."""
    sizes = np.abs(errors)
    return float(np.minimum(sizes, 2 * np.quantile(sizes, 0.95, method="lower")).mean())


def _quantiles(errors: Floats, level: float) -> Floats:
    """The two ends that hold a new error with probability `level`. Too few errors for that are taken as normal."""
    tail = (1 - level) / 2
    if tail * (len(errors) + 1) >= 1:
        return np.quantile(errors, [tail, 1 - tail], method="weibull")
    reach = critical_value(level, len(errors)) * np.sqrt(np.mean(errors**2))
    return np.array([min(-reach, errors.min()), max(reach, errors.max())])
