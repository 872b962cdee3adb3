"""The scale of the target: itself, or the log of its distance from a point beyond its range.

The point is placed from the data, so that the target's unit and origin do not matter. A near one gives a plain log,
and a far one something close to a square root.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from snakefit.arrays import Floats
from snakefit.data.expressions import call
from snakefit.design.target import Step, Target

# How far the point lies beyond the end of the range, in distances from that end to the mean.
_BELOW = 2.0 ** np.arange(2, -13, -1)
_ABOVE = np.array([3, 1, 0.3])
# In log likelihood.
_CLEARLY = 3.0


@dataclass
class Scale:
    """`sign` · log(`sign` · (y − `origin`)), or y itself for a sign of 0, less `mean` and over `sd`."""

    sign: int
    origin: float
    mean: float = 0.0
    sd: float = 1.0

    def apply(self, y: Floats) -> Floats:
        left = self.sign * np.log(self.sign * (y - self.origin)) if self.sign else y
        return (left - self.mean) / self.sd

    def standardised(self, y: Floats) -> "Scale":
        left = self.apply(y)
        # In units of the range, so that no square overflows.
        span = np.ptp(left)
        return Scale(self.sign, self.origin, left.mean(), span * np.std(left / span) if span else 1.0)

    def log_jacobian(self, y: Floats) -> float:
        return -len(y) * np.log(self.sd) - (np.log(np.abs(y - self.origin)).sum() if self.sign else 0)

    def expected(self, fitted: Floats, residuals: Floats) -> Floats:
        """The mean of y, by Duan's smearing."""
        left = self.mean + self.sd * fitted
        if not self.sign:
            return left
        return self.origin + self.sign * np.exp(self.sign * left) * np.mean(np.exp(self.sign * self.sd * residuals))

    def target(self, typed: Target, low: float, high: float) -> Target:
        """This scale, not standardised, of the formula's left side once that is held between `low` and `high`."""
        held = call("pmin", call("pmax", typed.expr, low), high)
        if not self.sign:
            return replace(typed, expr=held, shift=0.0)
        flip = (Step("multiply", -1.0),) if self.sign < 0 else ()
        steps = (*typed.steps, Step("add", -self.origin), *flip, Step("log"), *flip)
        expr = call("*", self.sign, call("log", call("*", self.sign, call("-", held, self.origin))))
        if self.sign < 0:
            label = f"-log({self.origin:.6g} - {typed.expr})"
        else:
            label = f"log({typed.expr} {'-' if self.origin > 0 else '+'} {abs(self.origin):.6g})"
        return Target(label, expr, typed.original, steps, 0.0)


def candidates(y: Floats, low: float, high: float, fixed: bool) -> list[Scale]:
    """For a target from `low` to `high`, of which `y` is a sample. The identity comes first."""
    mean, scales = y.mean(), [Scale(0, 0.0)]
    if not fixed:
        scales += [Scale(1, origin) for origin in low - _BELOW * (mean - low) if origin < low]
        scales += [Scale(-1, origin) for origin in high + _ABOVE * (high - mean) if origin > high]
    return [scale.standardised(y) for scale in scales]


def best_scale(scales: list[Scale], y: Floats, weights: Floats, errors: Floats) -> Scale:
    """The one that predicts best in the target's own units, given left-out errors on each scale (columns).

    The identity is the easiest to read, so it is left only for a scale on which the errors are clearly more likely.
    """
    losses, likelihoods = np.empty((2, len(scales)))
    for index, (scale, error) in enumerate(zip(scales, errors.T, strict=True)):
        target = scale.apply(y)
        fitted = np.clip(target - error, target.min(), target.max())
        losses[index] = weights @ ((scale.expected(fitted, target - fitted) - y) / scales[0].sd) ** 2
        likelihoods[index] = scale.log_jacobian(y) - len(y) / 2 * np.log(weights @ error**2)
    losses[1:][likelihoods[1:] < likelihoods[0] + _CLEARLY] = np.inf
    return scales[losses.argmin()]
