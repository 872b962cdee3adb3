"""The values of a design's working columns on a block of rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader
from snakefit.design.features import Basis, Category, Feature, Numeric

Atom: TypeAlias = tuple[int, int, int]
"""A feature's index, which of its parts (a level or a basis function), and a power."""
Monomial: TypeAlias = tuple[Atom, ...]

# Up to this many levels, comparing each with every row is quicker than setting one cell in each row.
_FEW_LEVELS = 6


def working_value(values: Floats, feature: Numeric, out: Floats | None = None) -> Floats:
    shifted = np.subtract(values, feature.shift, out=out)
    return shifted if feature.scale == 1 else np.divide(shifted, feature.scale, out=shifted)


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
        large = {
            index: feature
            for index, feature in enumerate(self._features)
            if isinstance(feature, Category) and len(feature.levels) > _FEW_LEVELS and not feature.sum_coded
        }
        # For a category and the rest of a product, the column of each level.
        dummies: dict[tuple[int, Monomial], dict[int, int]] = {}
        for column, monomial in enumerate(monomials):
            if large and (atom := next((atom for atom in monomial if atom[0] in large), None)):
                rest = tuple(other for other in monomial if other != atom)
                if dummies.setdefault((atom[0], rest), {}).setdefault(atom[1], column) == column:
                    continue
            self._write(monomial, out[:, column])
        for (index, rest), columns in dummies.items():
            self._scatter(self._codes(index, large[index]), len(large[index].levels), columns, self.value(rest), out)

    def _write(self, monomial: Monomial, out: Floats) -> None:
        match monomial:
            case [(index, _, 1)] if isinstance(feature := self._features[index], Numeric):
                working_value(feature.values(self._read), feature, out)
            case _:
                out[:] = self.value(monomial)
        self._products[monomial] = out

    @staticmethod
    def _scatter(codes: Integers, levels: int, columns: dict[int, int], values: Any, out: Floats) -> None:
        column_of = np.full(levels, -1)
        column_of[list(columns)] = list(columns.values())
        rows = np.flatnonzero(column_of[codes] >= 0)
        out.T[list(columns.values())] = 0.0
        out[rows, column_of[codes[rows]]] = np.broadcast_to(values, len(codes))[rows]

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
            return self._lift(feature.values(self._read), feature)
        if isinstance(feature, Basis):
            if index not in self._parts:
                self._parts[index] = feature.columns(self._read)
            return self._parts[index][part]
        codes = self._codes(index, feature)
        return np.where(codes == feature.reference, -1.0, codes == part) if feature.sum_coded else codes == part

    def _codes(self, index: int, category: Category) -> Integers:
        if index not in self._parts:
            known = self._known.get(index, np.ones(len(category.levels), bool))
            # When the reference level itself was not seen, the first one that was takes its place.
            stand_in = category.reference if known[category.reference] else known.argmax()
            codes = category.codes(self._read)
            self._parts[index] = np.where((codes >= 0) & known[codes], codes, stand_in).astype(np.int16)
        return self._parts[index]
