"""Solves with the Hessian on a lasso's active columns, which change by a few at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from snakefit.arrays import Floats, Integers

# An updated inverse is trusted while each column keeps this share of its square beside the others.
_INDEPENDENT = 1e-6
# Below this many active columns, factorising anew costs less than updating.
_FEW_COLUMNS = 110
_SPARE_SLOTS = 64
# Woodbury's identity divides by the ridge penalties, so they must be above this.
_SMALLEST_RIDGE = 1e-8
# Rounding in the cross-products of unit columns.
_ROUNDING = 1e-14


class Inverse(NamedTuple):
    times: Callable[[Floats], Floats]
    column: Callable[[int], Floats]


class Hessian:
    """For `columns` of about unit length, one in each row."""

    def __init__(self, columns: Floats) -> None:
        self._columns, self._rows = columns, columns.shape[1]
        self._updated = _UpdatedInverse(columns)
        # Of many columns, cross-products are formed only for those that have been active, each in its slot.
        self._slots = np.full(len(columns), -1)
        self._slotted, self._products, self._used = np.empty((0, self._rows)), np.empty((0, 0)), 0
        if len(columns) <= _FEW_COLUMNS:
            self._reserve(np.arange(len(columns)))

    def inverse(self, active: Integers, l2: Floats) -> Inverse:
        if len(active) > _FEW_COLUMNS and not l2.any() and (found := self._updated.on(active)):
            return found
        if len(active) > 2 * self._rows and l2.min() > _SMALLEST_RIDGE:
            times = _woodbury(self._columns[active], l2)
        else:
            times = _cholesky_solver(self.gram(active), l2)
        return Inverse(times, lambda index: times(np.eye(1, len(active), index)[0]))

    def gram(self, active: Integers) -> Floats:
        if len(new := active[self._slots[active] < 0]):
            self._reserve(new)
        slots = self._slots[active]
        return self._products[:, : self._used][slots].take(slots, axis=1)

    def _reserve(self, new: Integers) -> None:
        old, self._used = self._used, self._used + len(new)
        if self._used > len(self._slotted):
            more = min(2 * self._used + _SPARE_SLOTS, len(self._slots)) - len(self._slotted)
            self._slotted = np.pad(self._slotted, ((0, more), (0, 0)))
            self._products = np.pad(self._products, (0, more))
        self._slots[new] = np.arange(old, self._used)
        self._slotted[old : self._used] = self._columns[new]
        products = self._slotted[old : self._used] @ self._slotted[: self._used].T
        self._products[old : self._used, : self._used] = products
        self._products[: self._used, old : self._used] = products.T


class _UpdatedInverse:
    """The inverse as Wᵀ(I − QᵀQ)W. A column that enters borders the triangle W, and one that leaves adds a row to Q."""

    def __init__(self, columns: Floats) -> None:
        self._columns = columns
        self._slots = np.full(len(columns), -1)
        self._members = np.empty(0, int)
        self._slotted = self._triangle = self._left = np.empty((0, 0))
        self._used = 0

    def on(self, active: Integers) -> Inverse | None:
        """None for columns that come too close to depending on each other."""
        slots = self._slots[active]
        entering = active[slots < 0]
        if self._used + len(entering) > len(self._triangle):
            self._restart(len(active))
            entering = active
        else:
            self._slots[active] = -1
            self._remove(self._members[self._slots[self._members] >= 0])
            self._slots[active] = slots
        independent = not len(entering) or self._add(entering)
        self._members = active[self._slots[active] >= 0]
        if not independent:
            return None
        slots, triangle = self._slots[active], self._triangle[: self._used, : self._used]

        def times(vector: Floats) -> Floats:
            placed = np.zeros(self._used)
            placed[slots] = vector
            return (self._free(triangle @ placed) @ triangle)[slots]

        return Inverse(times, lambda index: (self._free(triangle[:, slots[index]]) @ triangle)[slots])

    def _free(self, vectors: Floats) -> Floats:
        """Without their parts along the columns that have left."""
        left = self._left[:, : self._used]
        return vectors - vectors @ left.T @ left

    def _restart(self, count: int) -> None:
        size = count + count // 4 + _SPARE_SLOTS
        self._slots[self._members], self._used = -1, 0
        self._slotted, self._triangle = np.empty((size, self._columns.shape[1])), np.zeros((size, size))
        self._left = np.empty((0, size))

    def _remove(self, leaving: Integers) -> None:
        if len(leaving):
            rows = np.zeros((len(leaving), len(self._triangle)))
            free = self._free(self._triangle[: self._used, self._slots[leaving]].T)
            rows[:, : self._used] = lapack.dorgqr(*lapack.dgeqrf(free.T)[:2])[0].T
            self._left = np.concatenate([self._left, rows])
            self._slots[leaving] = -1

    def _add(self, entering: Integers) -> bool:
        old, used = self._used, self._used + len(entering)
        self._slotted[old:used] = self._columns[entering]
        products, triangle = self._slotted[old:used] @ self._slotted[:used].T, self._triangle[:old, :old]
        along = self._free(products[:, :old] @ triangle.T)
        corner, failed = lapack.dpotrf(products[:, old:] - along @ along.T, lower=1)
        if failed or corner.diagonal().min() ** 2 < _INDEPENDENT:
            return False
        self._triangle[old:used, old:used] = corner = lapack.dtrtri(corner, lower=1)[0]
        self._triangle[old:used, :old] = -corner @ along @ triangle
        self._slots[entering], self._used = np.arange(old, used), used
        return True


def _woodbury(columns: Floats, l2: Floats) -> Callable[[Floats], Floats]:
    """With far more columns than rows, factorise on the rows."""
    units = np.sqrt(l2)
    scaled = columns / units[:, None]
    inner = _cholesky_solver(scaled.T @ scaled, np.ones(columns.shape[1]))
    return lambda vector: (vector / units - scaled @ inner(vector / units @ scaled)) / units


def _cholesky_solver(gram: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    # On dependent columns, a tiny damping sends the step along the dependency until a coefficient reaches zero.
    gram.flat[:: len(gram) + 1] += diagonal
    damping = _ROUNDING
    while (factor := lapack.dpotrf(gram.T, lower=1, clean=0))[1]:
        gram.flat[:: len(gram) + 1] += damping
        damping *= 10
    return lambda b: blas.dtrsv(factor[0], blas.dtrsv(factor[0], b, lower=1), lower=1, trans=1, overwrite_x=1)
