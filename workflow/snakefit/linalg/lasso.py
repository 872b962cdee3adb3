"""Exact lasso and elastic-net paths by an active-set method.

The objective is ½‖y − xθ‖² + Σ l1ⱼ·|θⱼ| + ½ Σ l2ⱼ·θⱼ². While the signs of θ hold it is a quadratic, which one Newton
step solves however correlated the columns are. Coordinate descent stalls on such columns.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from snakefit.arrays import Floats, Integers
from snakefit.linalg.factors import lengths

_TOLERANCE = 1e-13
_MOST_TO_COAST = 128
_SCREENED_CELLS = 400_000
_STRETCH = 10


def violation(gradient: Floats, theta: Floats, l1: Floats) -> Floats:
    """How far each coefficient is from its optimality condition. `gradient` is minus that of the smooth part."""
    return np.where(theta == 0, np.maximum(np.abs(gradient) - l1, 0), np.abs(gradient - l1 * np.sign(theta)))


class ActiveSet:
    """For columns of about unit length. The penalties are λ·l1 and λ·l2."""

    def __init__(self, x: Floats, y: Floats, l1: Floats, l2: Floats) -> None:
        self._columns, self._y, self._l1, self._l2 = np.ascontiguousarray(x.T), y, l1, l2
        self._correlations = self._columns @ y
        # Cross-products are formed only for the columns that have been active, each in its slot.
        self._slots = np.full(len(l1), -1)
        self._slotted = np.empty((0, len(y)))
        self._products = np.empty((0, 0))
        self._used = 0
        self._watched: Integers | slice = slice(None)
        self._watched_columns = self._columns

    def path(self, lambdas: Floats, known: Floats | None = None) -> Floats:
        """One column of coefficients for each λ, in falling order. `known` holds the first of them."""
        start = float(np.max(np.abs(self._correlations) / self._l1, initial=0))
        # Each solution starts from the last, so a lone small λ is approached in steps.
        steps = min(int(np.log2(start) - np.log2(lambdas[0])), 60) if start > lambdas[0] and known is None else 0
        lambdas = np.concatenate([start * 0.5 ** np.arange(1, steps + 1), lambdas])
        solutions = np.zeros((len(lambdas), len(self._l1)))
        done = int(np.sum(lambdas >= start))
        if known is not None:
            done = known.shape[1]
            solutions[:done] = known.T
        if self._columns.size <= _SCREENED_CELLS:
            self._follow(lambdas, solutions, done)
        else:
            self._follow_screened(lambdas, solutions, done)
        return solutions[steps:].T

    def _follow_screened(self, lambdas: Floats, solutions: Floats, done: int) -> None:
        """Most columns of a wide design stay out, so a stretch is solved on the likely ones and then checked on all."""
        rough, column_lengths = self._columns.astype(np.float32), lengths(self._columns.T)
        urgency = np.abs(self._columns @ (self._y - solutions[done - 1] @ self._columns)) / self._l1
        while done < len(lambdas):
            urgency[solutions[done - 1] != 0] = np.inf
            count = min(np.isinf(urgency).sum() + np.count_nonzero(solutions[done - 1]) + 200, len(urgency))
            self._watch(np.argpartition(-urgency, count - 1)[:count])
            stop = done + _STRETCH
            self._follow(lambdas[:stop], solutions[:stop], done)
            residuals = self._y - solutions[done:stop, self._watched] @ self._watched_columns
            # Single precision halves the cost. A column counts as missed unless its worst rounding clears it too.
            sizes = np.abs(rough @ residuals.T.astype(np.float32)).T
            sizes = sizes + 1.2e-7 * (len(self._y) + 2) * np.outer(np.linalg.norm(residuals, axis=1), column_lengths)
            missed = sizes > np.outer(lambdas[done:stop], self._l1)
            missed[:, self._watched] = False
            right = _leading(~missed.any(axis=1))
            done += right
            solutions[done:stop] = 0
            # A column that was missed is watched until the path moves on, so every round makes progress.
            urgency = np.where(missed.any(axis=0) | (np.isinf(urgency) & (right == 0)), np.inf, sizes[-1] / self._l1)

    def _watch(self, columns: Integers) -> None:
        self._watched = np.sort(columns)
        self._watched_columns = self._columns[self._watched]

    def _follow(self, lambdas: Floats, solutions: Floats, done: int) -> None:
        """Fill `solutions` from row `done` on, using the watched columns only."""
        theta = solutions[done - 1].copy()
        earlier = gradient = self._gradient(theta)
        while done < len(lambdas):
            signs = np.sign(theta)
            # The gradient is linear in λ between changes of the active set, which foretells who enters next.
            last_gap = lambdas[done - 2] - lambdas[done - 1] if done > 1 else 0
            trend = (gradient - earlier) * min((lambdas[done - 1] - lambdas[done]) / last_gap, 2) if last_gap else 0
            earlier, (theta, gradient) = gradient, self._solve(theta, gradient, gradient + trend, lambdas[done])
            solutions[done] = theta
            done += 1
            if done < len(lambdas) and signs @ signs <= _MOST_TO_COAST and np.array_equal(signs, np.sign(theta)):
                for coasted in zip(*self._coast(theta, lambdas[done : done + 32]), strict=True):
                    earlier, (theta, gradient) = gradient, coasted
                    solutions[done] = theta
                    done += 1

    def _gradient(self, theta: Floats) -> Floats:
        """xᵀ(y − xθ) for the watched columns and zero for the others, for one solution or for one in each row."""
        gradient, columns = np.zeros(theta.shape), self._watched_columns
        gradient[..., self._watched] = (self._y - theta[..., self._watched] @ columns) @ columns.T
        return gradient

    def _solve(self, theta: Floats, gradient: Floats, forecast: Floats, penalty: float) -> tuple[Floats, Floats]:
        l1, l2 = penalty * self._l1, penalty * self._l2
        theta = theta.copy()
        for _ in range(100 + 2 * len(self._y)):
            active = theta.nonzero()[0]
            excess = np.abs(forecast) - l1
            excess[active] = 0
            tolerance = _TOLERANCE * (1 + np.abs(theta).sum())
            entering = (excess > tolerance).nonzero()[0]
            signs = np.sign(theta[active])
            slope = gradient[active] - l2[active] * theta[active] - l1[active] * signs
            if forecast is gradient and not len(entering) and np.abs(slope).max(initial=0) <= tolerance:
                break
            # Without a ridge part, no more columns than rows can be active.
            room = max(len(self._y) - len(active), 1) // 4 + 1 if not l2.any() else len(self._y)
            if len(entering) > room:
                entering = entering[np.argsort(-excess[entering], kind="stable")[:room]]
            signs = np.concatenate([signs, np.sign(forecast[entering])])
            active = np.concatenate([active, entering])
            while len(active):
                slope = gradient[active] - l2[active] * theta[active] - l1[active] * signs
                theta[active], dropped = _newton(theta[active], signs, slope, self._factorised(active, l2[active]))
                gradient = self._gradient(theta)
                if not dropped:
                    break
                active, signs = np.delete(active, dropped), np.delete(signs, dropped)
            forecast = gradient
        return theta, gradient

    def _coast(self, theta: Floats, lambdas: Floats) -> tuple[Floats, Floats]:
        """The solutions and gradients for as many of the next λ as keep the present signs, all at once."""
        active = theta.nonzero()[0]
        signs = np.sign(theta[active])
        ridge = self._l2.any()
        units = np.sqrt(self._l2[active]) if ridge else np.ones(len(active))
        values, vectors = np.linalg.eigh(self._gram(active) / units / units[:, None])
        targets = (self._correlations[active] - np.outer(lambdas, self._l1[active] * signs)) / units
        thetas = np.zeros((len(lambdas), len(theta)))
        thetas[:, active] = (
            (targets @ vectors / np.maximum(values + ridge * lambdas[:, None], 1e-30)) @ vectors.T / units
        )
        thetas = thetas[: _leading((thetas[:, active] * signs > 0).all(axis=1))]
        lambdas, gradients = lambdas[: len(thetas), None], self._gradient(thetas)
        errors = violation(gradients - lambdas * self._l2 * thetas, thetas, lambdas * self._l1).max(axis=1)
        count = _leading(errors <= _TOLERANCE * (1 + np.abs(theta).sum()))
        return thetas[:count], gradients[:count]

    def _reserve(self, active: Integers) -> None:
        new = active[self._slots[active] < 0]
        if not len(new):
            return
        old, self._used = self._used, self._used + len(new)
        if self._used > len(self._slotted):
            size, slotted, products = (
                min(2 * self._used + 2 * len(self._y), len(self._slots)),
                self._slotted,
                self._products,
            )
            self._slotted, self._products = np.empty((size, len(self._y))), np.empty((size, size))
            self._slotted[:old], self._products[:old, :old] = slotted[:old], products[:old, :old]
        self._slots[new] = np.arange(old, self._used)
        self._slotted[old : self._used] = self._columns[new]
        products = self._slotted[old : self._used] @ self._slotted[: self._used].T
        self._products[old : self._used, : self._used] = products
        self._products[: self._used, old : self._used] = products.T

    def _gram(self, active: Integers) -> Floats:
        slots = self._slots[active]
        return self._products[:, : self._used][slots].take(slots, axis=1)

    def _factorised(self, active: Integers, l2: Floats) -> Callable[[Floats], Floats]:
        """A function that solves with the Hessian on the active columns."""
        self._reserve(active)
        if len(active) > 2 * len(self._y) and l2.min() > 1e-8:
            # Woodbury's identity: with far more columns than rows, factorise on the rows.
            columns = self._columns[active] / np.sqrt(l2)[:, None]
            inner = _cholesky_solver(columns.T @ columns, np.ones(len(self._y)))
            return lambda b: ((c := b / np.sqrt(l2)) - columns @ inner(c @ columns)) / np.sqrt(l2)
        return _cholesky_solver(self._gram(active), l2)


def _cholesky_solver(gram: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    # On dependent columns, a tiny damping sends the step along the dependency until a coefficient reaches zero.
    gram.flat[:: len(gram) + 1] += diagonal
    damping = 1e-14
    while (factor := lapack.dpotrf(gram.T, lower=1, clean=0))[1]:
        gram.flat[:: len(gram) + 1] += damping
        damping *= 10
    return lambda b: blas.dtrsv(factor[0], blas.dtrsv(factor[0], b, lower=1), lower=1, trans=1, overwrite_x=1)


def _newton(theta: Floats, signs: Floats, slope: Floats, solve: Callable[[Floats], Floats]) -> tuple[Floats, list[int]]:
    """Step to the quadratic's minimum. A coefficient that reaches zero stays there, and the step bends.

    Where a bend would lose too many digits it stops early, and returns the coefficients to drop before going on.
    """
    step = solve(slope)
    held: list[int] = []
    bends = np.empty((0, len(theta)))
    while len(crossing := ((theta + step) * signs < 0).nonzero()[0]):
        shares = -theta[crossing] / step[crossing]
        nearest = np.lexsort((-np.abs(step[crossing]), shares))[0]
        first = crossing[nearest]
        theta, step = theta + shares[nearest] * step, (1 - shares[nearest]) * step
        theta[first] = 0
        held.append(first)
        unit = np.zeros(len(theta))
        unit[first] = 1
        column = solve(unit)
        bend = column - bends[:, first] @ bends
        if not (column[first] < 1e7 and bend[first] > 1e-7 * column[first]):
            return theta, held
        step -= bend * (step[first] / bend[first])
        step[held] = 0
        bends = np.vstack([bends, bend / np.sqrt(bend[first])])
    return theta + step, []


def _leading(flags: np.ndarray) -> int:
    return len(flags) if flags.all() else int(flags.argmin())
