"""Prediction intervals from out-of-fold errors: conformal quantiles, with a width that follows the prediction."""

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.design.target import Target
from snakefit.linalg.distributions import critical_value
from snakefit.linalg.spread import bins_of, scale_curve

# A group's own quantiles count as much as the pooled ones at this many rows.
_ROWS_FOR_QUANTILES, _MOST_GROUPS = 150, 8
_FEWEST_ROWS = 3
# So many ties at an end of the range are no accident of rounding.
_ROWS_ON_A_LIMIT = 8


class Limit(msgspec.Struct):
    """A value that the target never passes, in its own units. Intervals end on it for predictions up to `reached`."""

    value: float
    reached: float


class Calibration(msgspec.Struct):
    """How far an interval reaches below and above each of some predictions, on the left side's scale, at weight 1."""

    knots: Floats
    below: Floats
    above: Floats
    floor: Limit
    ceiling: Limit

    def interval(self, target: Target, predicted: Floats, weights: Floats | float) -> tuple[Floats, Floats]:
        """Around predictions, in the target's own units."""
        centre = target.apply(predicted)
        ends = [
            target.undo(centre + np.interp(centre, self.knots, reach) / np.sqrt(weights))
            for reach in (self.below, self.above)
        ]
        low = np.where(predicted <= self.floor.reached, -np.inf, np.minimum(*ends))
        high = np.where(predicted >= self.ceiling.reached, np.inf, np.maximum(*ends))
        return self.possible(low), self.possible(high)

    def possible(self, values: Floats) -> Floats:
        return np.clip(values, self.floor.value, self.ceiling.value)


def calibrate(target: Target, observed: Floats, predicted: Floats, weights: Floats, level: float) -> Calibration | None:
    """From held-out predictions in the target's units. None if there are too few."""
    centre = target.apply(predicted)
    with np.errstate(invalid="ignore"):
        errors = (target.apply(observed) - centre) * np.sqrt(weights)
    usable = np.flatnonzero(np.isfinite(errors))
    if len(usable) < _FEWEST_ROWS:
        return None
    order = usable[np.argsort(centre[usable], kind="stable")]
    observed, predicted, centre, errors = observed[order], predicted[order], centre[order], errors[order]
    floor, ceiling = _limits(observed, predicted, level)
    # No row falls past a limit, so an interval that ends on one may miss twice as many at its other end.
    at_limits = np.column_stack([predicted >= ceiling.reached, predicted <= floor.reached])
    if predicted[0] > predicted[-1]:
        at_limits = at_limits[:, ::-1]
    tails = np.where(at_limits, min(1 - level, 0.5), (1 - level) / 2)

    knots, scales = scale_curve(centre, errors)
    scaled = errors / np.interp(centre, knots, scales)
    groups = np.array_split(np.arange(len(errors)), np.clip(len(errors) // _ROWS_FOR_QUANTILES, 1, _MOST_GROUPS))
    middles, own = [np.median(centre[group]) for group in groups], []
    for group in groups:
        trust, tail = len(group) / (len(group) + _ROWS_FOR_QUANTILES), tails[group].mean(axis=0)
        own.append(trust * _quantiles(scaled[group], tail) + (1 - trust) * _quantiles(scaled, tail))
    below, above = (scales * np.interp(knots, middles, side) for side in np.transpose(own))
    return Calibration(knots, below, above, floor, ceiling)


def _limits(observed: Floats, predicted: Floats, level: float) -> tuple[Limit, Limit]:
    """An end of the range that many rows lie on, as a count's 0 or a share's 100. Else no positive target passes 0."""
    floor, flipped = _floor(observed, predicted, level), _floor(-observed, -predicted, level)
    if np.isinf(floor.value) and observed.min() >= 0:
        floor.value = 0.0
    return floor, Limit(-flipped.value, -flipped.reached)


def _floor(observed: Floats, predicted: Floats, level: float) -> Limit:
    """It is reached while more rows lie on it than an interval may miss."""
    on_floor, reached = observed == observed.min(), -np.inf
    if np.count_nonzero(on_floor) < _ROWS_ON_A_LIMIT:
        return Limit(-np.inf, reached)
    order = np.argsort(predicted, kind="stable")
    for rows in bins_of(len(order)):
        if on_floor[order[rows]].mean() <= 1 - level:
            break
        reached = predicted[order[rows[-1]]]
    return Limit(float(observed.min()), float(reached))


def _quantiles(errors: Floats, tails: Floats) -> Floats:
    """The two ends that a new error passes with these probabilities. Too few errors for that are taken as normal."""
    if tails.min() * (len(errors) + 1) >= 1:
        return np.quantile(errors, [tails[0], 1 - tails[1]], method="weibull")
    reach = critical_value(1 - 2 * tails.min(), len(errors)) * np.sqrt(np.mean(errors**2))
    return np.array([min(-reach, errors.min()), max(reach, errors.max())])
