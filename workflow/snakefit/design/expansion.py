"""The change of basis between a design's working columns and the user's, by the binomial theorem."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.design.design import Design
from snakefit.design.features import Numeric
from snakefit.design.products import Atom


class Expansion:
    def __init__(self, design: Design) -> None:
        self._design = design

    @cached_property
    def to_user(self) -> sparse.csr_array:
        """M, where working columns = user's columns @ M, and so user's coefficients = M @ working ones."""
        return self._matrix(inverse=False)

    @cached_property
    def to_working(self) -> sparse.csr_array:
        return self._matrix(inverse=True)

    def user_columns(self, working: Floats, centred: bool = False) -> Floats:
        """Once columns are centred, a plain shift makes no difference, and a wide design is spared the product."""
        return working if centred and self._only_shifted else working @ self.to_working

    @cached_property
    def _only_shifted(self) -> bool:
        matrix = self.to_working
        return self._design.intercept and matrix[1:].nnz == matrix.shape[0] - 1 and bool(np.all(matrix.diagonal() == 1))

    def coefficients(self, theta: Floats) -> Floats:
        beta = self.to_user @ theta
        beta[0] += self._design.target.shift
        return beta

    def exact_coefficients(self, parts: Sequence[Floats]) -> Floats:
        """The user's coefficients for the unrounded sum of `parts`. The binomial sums cancel heavily."""
        theta = [sum(map(Fraction, values)) for values in zip(*parts, strict=True)]
        beta = [Fraction(self._design.target.shift)] + [Fraction(0)] * (len(theta) - 1)
        for row, column, weight in self._entries(Fraction, inverse=False):
            beta[row] += weight * theta[column]
        return np.array([float(value) for value in beta])

    def _matrix(self, inverse: bool) -> sparse.csr_array:
        rows, columns, weights = zip(*self._entries(float, inverse), strict=True)
        return sparse.csr_array((weights, (rows, columns)), shape=(len(self._design.monomials),) * 2)

    def _entries(self, number: Callable[[float], Any], inverse: bool) -> Iterator[tuple[int, int, Any]]:
        monomials = self._design.monomials
        first = {monomial: row for row, monomial in reversed(list(enumerate(monomials)))}
        for column, monomial in enumerate(monomials):
            binomials = [self._binomial(atom, number, inverse) for atom in monomial]
            for choice in itertools.product(*binomials):
                lower = tuple(atom for atom, _ in choice if atom[2])
                weight = math.prod((weight for _, weight in choice), start=number(1))
                yield column if lower == monomial else first[lower], column, weight

    def _binomial(self, atom: Atom, number: Callable[[float], Any], inverse: bool) -> list[tuple[Atom, Any]]:
        """One basis's power of a feature, as weights of the other's powers."""
        index, part, power = atom
        feature = self._design.features[index]
        if not isinstance(feature, Numeric):
            return [(atom, 1)]
        shift, scale = number(feature.shift), number(feature.scale)
        slope, offset = (scale, shift) if inverse else (1 / scale, -shift / scale)
        return [
            ((index, part, kept), math.comb(power, kept) * slope**kept * offset ** (power - kept))
            for kept in range(0 if shift else power, power + 1)
        ]
