"""A design: named columns, each a product of powers of features, and their values on a block of rows.

The user's columns (`weight^3`) are never formed. Fits use the working basis, the same products of shifted features,
which spans the same space and is far better conditioned. `expansion` converts between the two.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import Reader, numbers
from snakefit.design.features import Basis, Category, Feature, Numeric
from snakefit.design.target import Target

Atom: TypeAlias = tuple[int, int, int]
"""A feature's index, which of its parts (a level or a basis function), and a power."""
Monomial: TypeAlias = tuple[Atom, ...]


class Term(msgspec.Struct, frozen=True):
    factors: tuple[str, ...]
    start: int
    stop: int

    @property
    def name(self) -> str:
        return ":".join(self.factors)


class Design(msgspec.Struct, dict=True):
    formula: str
    target: Target
    features: list[Feature]
    monomials: list[Monomial]
    names: list[str]
    terms: list[Term]
    centres: dict[str, tuple[float, float]]

    @property
    def intercept(self) -> bool:
        return not self.monomials[0]

    @cached_property
    def variables(self) -> list[str]:
        """The table's columns on the right side."""
        return list(dict.fromkeys(name for feature in self.features for name in feature.expr.columns))

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {index: feature for index, feature in enumerate(self.features) if isinstance(feature, Category)}

    @cached_property
    def offsets(self) -> Floats:
        """How far each column was shifted. Rounding in the data grows with it."""
        lone = [self.features[m[0][0]] if len(m) == 1 and m[0][2] == 1 else None for m in self.monomials]
        return np.array([abs(f.shift) / f.scale if isinstance(f, Numeric) else 0.0 for f in lone])

    def matrix(self, read: Reader, n_rows: int, known: dict[int, np.ndarray] | None = None) -> Floats:
        """The working columns. A level that is new, or false in `known[feature]`, counts as the reference."""
        out = np.empty((n_rows, len(self.monomials)), order="F")
        Products(self.features, read, known).fill(self.monomials, out)
        return out


def working_value(values: Floats, feature: Numeric) -> Floats:
    shifted = values - feature.shift
    return shifted if feature.scale == 1 else shifted / feature.scale


class Products:
    """Monomials on one block of rows. `lift` may put numeric features into a wider number type."""

    def __init__(
        self,
        features: Sequence[Feature],
        read: Reader,
        known: dict[int, np.ndarray] | None = None,
        lift: Callable[[Floats, Numeric], Any] = working_value,
    ) -> None:
        self._features, self._read, self._known, self._lift = features, read, known or {}, lift
        self._parts: dict[int, np.ndarray] = {}
        self._products: dict[Monomial, Any] = {(): 1.0}

    def fill(self, monomials: Sequence[Monomial], out: Floats) -> None:
        for column, monomial in zip(out.T, monomials, strict=False):
            column[:] = self.value(monomial)
            self._products[monomial] = column

    def each(self, monomials: Sequence[Monomial]) -> Iterator[Any]:
        return map(self.value, monomials)

    def value(self, monomial: Monomial) -> Any:
        if monomial not in self._products:
            *others, (index, part, power) = monomial
            rest = (*others, (index, part, power - 1)) if power > 1 else tuple(others)
            self._products[monomial] = (
                self.value(rest) * self.value(((index, part, 1),)) if rest else self._part(index, part)
            )
        return self._products[monomial]

    def _part(self, index: int, part: int) -> Any:
        feature = self._features[index]
        if isinstance(feature, Numeric):
            return self._lift(numbers(feature.expr, self._read), feature)
        if isinstance(feature, Basis):
            if index not in self._parts:
                self._parts[index] = feature.columns(self._read)
            return self._parts[index][part]
        if index not in self._parts:
            known = self._known.get(index, np.ones(len(feature.levels), bool))
            # When the reference level itself was not seen, the first one that was takes its place.
            stand_in = feature.reference if known[feature.reference] else known.argmax()
            codes = feature.codes(self._read)
            self._parts[index] = np.where((codes >= 0) & known[codes], codes, stand_in).astype(np.int16)
        return self._parts[index] == part
