"""Penalised fits on columns that are mostly dummies, at a cost that goes by the rows and not by the levels squared."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from snakefit.arrays import Floats, Mask
from snakefit.linalg.active_set import tolerance_of, violation
from snakefit.linalg.influence import row_squares
from snakefit.linalg.penalized import Penalized, Penalty
from snakefit.linalg.semidefinite import Semidefinite

# Past this many products with the cross-products for one λ, the columns are too close to each other for this method.
_MOST_PRODUCTS = 3000
# A step aims at this share of the gradient while the active columns change, and then of the tolerance.
_SHRINK = 1e-2
# As a share of the gradient, so that it fades towards the optimum.
_DAMPING = 1e-6


@dataclass
class SparsePenalized(Penalty):
    """The centred columns' cross-products are `products` − `means`·`means`ᵀ. `dense` gives the columns themselves."""

    products: sparse.csr_array
    means: Floats
    moments: Floats
    dense: Callable[[], Penalized]

    def _times(self, theta: Floats) -> Floats:
        return blas.daxpy(self.means, self.products @ theta, a=-(self.means @ theta))

    def gradient(self, theta: Floats) -> Floats:
        return self.moments - self._times(theta)

    def path(self, lambdas: Floats, known: Floats | None = None) -> Floats:
        solutions = [] if known is None else list(known.T)
        for index, penalty in list(enumerate(lambdas))[len(solutions) :]:
            start = solutions[-1] if solutions else np.zeros(len(self.means))
            if index > 1 and lambdas[index - 2] > lambdas[index - 1]:
                # The path is nearly straight, but for coefficients that reach zero.
                share = min((lambdas[index - 1] - penalty) / (lambdas[index - 2] - lambdas[index - 1]), 1)
                ahead = start + share * (start - solutions[-2])
                start = np.where(ahead * start > 0, ahead, 0)
            if not penalty or (found := self._solve(start, self.l1(penalty) / 2, self.l2(penalty))) is None:
                return self.dense().path(lambdas, np.transpose(solutions) if solutions else None)
            solutions.append(found)
        return np.transpose(solutions)

    def _solve(self, theta: Floats, l1: Floats, l2: Floats) -> Floats | None:
        """Newton's method within the orthant that the gradient points to. None if it does not get there."""
        budget, signs, gradient = _MOST_PRODUCTS, np.zeros(len(theta)), self.gradient(theta) - l2 * theta
        while (worst := violation(gradient, theta, l1).max()) > (wanted := tolerance_of(theta)):
            before, signs = signs, np.sign(np.where(theta == 0, gradient * (np.abs(gradient) > l1 + wanted), theta))
            free = (signs != 0) | (l1 == 0)
            settled = not l1.any() or np.array_equal(before, signs)
            slope = (gradient - l1 * signs) * free
            aim = _SHRINK * (wanted if settled else worst)
            step, used = self._conjugate_gradients(slope, free, l2, aim, budget)
            if (budget := budget - used - 1) <= 0:
                return None
            while True:
                moved = np.where(((theta + step) * signs < 0) & (l1 > 0), 0, theta + step)
                after = self.gradient(moved) - l2 * moved
                # The fall of a quadratic is the move times the mean of its two gradients.
                if (moved - theta) @ (slope + after - l1 * signs) >= 0 or (budget := budget - 1) <= 0:
                    break
                step /= 2
            theta, gradient = moved, after
        return theta

    def _conjugate_gradients(
        self, slope: Floats, free: Mask, l2: Floats, wanted: float, most: int
    ) -> tuple[Floats, int]:
        """The step for the free columns, and the number of products that it took."""
        # Active columns that depend on each other have no one step. Damping sends it along the dependency.
        diagonal, weights = l2 + _DAMPING * np.abs(slope).max(), free / (1 + l2)
        step, residual, direction, previous = np.zeros(len(slope)), slope.copy(), np.zeros(len(slope)), 1.0
        enough = wanted**2 / (1 + l2.max())
        for used in range(most):
            scaled = residual * weights
            if (size := residual @ scaled) <= enough:
                return step, used
            direction = scaled + direction * (size / previous)
            product = self._times(direction) + diagonal * direction
            length, previous = size / (direction @ product), size
            step += length * direction
            residual -= length * product
        return step, most

    def smoother(self, theta: Floats, penalty: float) -> tuple[float, Floats] | None:
        """As that of the dense problem, with the directions that no row shows. None if λ is too small to fix those."""
        if not penalty:
            return None
        active = np.flatnonzero(theta) if self.ridge_share < 1 else np.arange(len(theta))
        l2, means, products = self.l2(penalty)[active], self.means[active], self.products[active][:, active]
        if not len(active):
            return 0.0, np.zeros((len(theta), 0))
        units = sparse.diags_array((products.diagonal() - means**2 + l2) ** -0.5)

        def hessian() -> Floats:
            matrix = (units @ (products + sparse.diags_array(l2)) @ units).toarray(order="F")
            return blas.dger(-1.0, units @ means, units @ means, a=matrix, overwrite_a=True)

        if not (found := Semidefinite.of(hessian)) or (l2.any() and len(found.dependent)):
            return None
        inverse = lapack.dtrtri(found.triangle, overwrite_c=True)[0]
        inverse *= units.diagonal()[found.kept, None]
        root = np.zeros((len(theta), found.rank))
        root[active[found.kept]] = inverse
        return found.rank - float(l2[found.kept] @ row_squares(inverse)), root
