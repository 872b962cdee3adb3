"""Exact lasso and elastic-net solutions by an active-set method.

The objective is ½‖y − xθ‖² + Σ l1ⱼ·|θⱼ| + ½ Σ l2ⱼ·θⱼ². While the signs of θ hold it is a quadratic, which one Newton
step solves however correlated the columns are. Coordinate descent stalls on such columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.linalg.hessian import Hessian, Inverse

# Rounding in the gradient, for coefficients that add up to about 1.
_ROUNDING = 1e-13
# A bend may lose this share of the digits.
_MOST_CANCELLATION = 1e7
# Coasting pays for up to this many active columns, and looks this many λ ahead.
_MOST_TO_COAST, _COAST = 128, 32


def violation(gradient: Floats, theta: Floats, l1: Floats) -> Floats:
    """How far each coefficient is from its optimality condition. `gradient` is minus that of the smooth part."""
    return np.where(theta == 0, np.maximum(np.abs(gradient) - l1, 0), np.abs(gradient - l1 * np.sign(theta)))


@dataclass
class ActiveSet:
    """For `columns` of about unit length, one in each row, at these `places` of `hessian`. Penalties are λ·l1, λ·l2."""

    columns: Floats
    y: Floats
    l1: Floats
    l2: Floats
    hessian: Hessian
    places: Integers

    def follow(self, lambdas: Floats, earlier: Floats) -> Iterator[Floats]:
        """The solution for each λ after the first two, whose solutions are the rows of `earlier`."""
        theta, (before, gradient), done = earlier[1], self._gradient(earlier), 2
        while done < len(lambdas):
            signs = np.sign(theta)
            # The gradient is linear in λ between changes of the active set, which foretells who enters next.
            last_gap, gap = lambdas[done - 2] - lambdas[done - 1], lambdas[done - 1] - lambdas[done]
            forecast = gradient + (gradient - before) * (min(gap / last_gap, 2) if last_gap else 0)
            found = [self._solve(theta, gradient, forecast, lambdas[done])]
            if signs @ signs <= _MOST_TO_COAST and np.array_equal(signs, np.sign(found[0][0])):
                found += zip(*self._coast(found[0][0], lambdas[done : done + _COAST]), strict=True)
            for solution in found:
                before, (theta, gradient), done = gradient, solution, done + 1
                yield theta

    def _gradient(self, theta: Floats) -> Floats:
        """xᵀ(y − xθ), for one solution or for one in each row."""
        return (self.y - theta @ self.columns) @ self.columns.T

    def _solve(self, theta: Floats, gradient: Floats, forecast: Floats, penalty: float) -> tuple[Floats, Floats]:
        l1, l2, rows = penalty * self.l1, penalty * self.l2, len(self.y)
        theta = theta.copy()
        for _ in range(100 + 2 * rows):
            active, tolerance = theta.nonzero()[0], tolerance_of(theta)
            excess = np.abs(forecast) - l1
            excess[active] = 0
            entering = (excess > tolerance).nonzero()[0]
            signs = np.sign(theta)
            complete = forecast is gradient and not len(entering)
            if complete and np.abs((gradient - l2 * theta - l1 * signs)[active]).max(initial=0) <= tolerance:
                break
            # Without a ridge part, no more columns than rows can be active.
            room = rows if l2.any() else max(rows - len(active), 1) // 4 + 1
            if len(entering) > room:
                entering = entering[np.argsort(-excess[entering], kind="stable")[:room]]
            signs[entering] = np.sign(forecast[entering])
            active = np.concatenate([active, entering])
            while len(active):
                slope = (gradient - l2 * theta - l1 * signs)[active]
                inverse = self.hessian.inverse(self.places[active], l2[active])
                theta[active], dropped = _newton(theta[active], signs[active], slope, inverse)
                gradient = self._gradient(theta)
                if not dropped:
                    break
                active = np.delete(active, dropped)
            forecast = gradient
        return theta, gradient

    def _coast(self, theta: Floats, lambdas: Floats) -> tuple[Floats, Floats]:
        """From the solution for the first λ, those for as many of the next as keep its signs, and their gradients."""
        active = theta.nonzero()[0]
        if not len(active):
            return np.empty(0), np.empty(0)
        signs, falls, lambdas = np.sign(theta[active]), lambdas[0] - lambdas[1:], lambdas[1:]
        # As λ falls by 1 and θ stays, the gradient is left with this much to balance.
        pull = self.l1[active] * signs + self.l2[active] * theta[active]
        if self.l2.any():
            units = np.sqrt(self.l2[active])
            values, vectors = np.linalg.eigh(self.hessian.gram(self.places[active]) / units / units[:, None])
            rates = (pull / units @ vectors / (np.maximum(values, 0) + lambdas[:, None])) @ vectors.T / units
        else:
            rates = self.hessian.inverse(self.places[active], self.l2[active]).times(pull)
        thetas = np.tile(theta, (len(lambdas), 1))
        thetas[:, active] += falls[:, None] * rates
        thetas = thetas[: leading((thetas[:, active] * signs > 0).all(axis=1))]
        count, gradients = self.confirm(thetas, lambdas)
        return thetas[:count], gradients[:count]

    def confirm(self, thetas: Floats, lambdas: Floats) -> tuple[int, Floats]:
        """How many of the leading rows of `thetas` are the solutions for their λ, and the gradients of all."""
        lambdas, gradients = lambdas[: len(thetas), None], self._gradient(thetas)
        errors = violation(gradients - lambdas * self.l2 * thetas, thetas, lambdas * self.l1).max(axis=1)
        return leading(errors <= tolerance_of(thetas)), gradients


def tolerance_of(theta: Floats) -> Floats:
    return _ROUNDING * (1 + np.abs(theta).sum(axis=-1))


def _newton(theta: Floats, signs: Floats, slope: Floats, inverse: Inverse) -> tuple[Floats, list[int]]:
    """Step to the quadratic's minimum. A coefficient that reaches zero stays there, and the step bends.

    Where a bend would lose too many digits it stops early, and returns the coefficients to drop before going on.
    """
    step = inverse.times(slope)
    held: list[int] = []
    bends = np.empty((0, len(theta)))
    while len(crossing := ((theta + step) * signs < 0).nonzero()[0]):
        speeds = step[crossing]
        shares = -theta[crossing] / speeds
        nearest = np.lexsort((-np.abs(speeds), shares))[0]
        first, share = crossing[nearest], shares[nearest]
        theta, step = theta + share * step, (1 - share) * step
        theta[first] = 0
        held.append(first)
        column = inverse.column(first)
        bend = column - bends[:, first] @ bends
        if not column[first] < _MOST_CANCELLATION * min(bend[first], 1):
            return theta, held
        step -= bend * (step[first] / bend[first])
        step[held] = 0
        bends = np.concatenate([bends, bend[None] / bend[first] ** 0.5])
    return theta + step, []


def leading(flags: Mask) -> int:
    """How many are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())
