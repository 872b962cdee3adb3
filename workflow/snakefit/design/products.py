"""The values of a design's working columns on a block of rows."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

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
        plain, dummies = self._sorted(monomials)
        for column in plain:
            self._write(monomials[column], out[:, column])
        for (index, rest), columns in dummies.items():
            places, values = self._places(index, columns), np.broadcast_to(self.value(rest), len(out))
            rows = np.flatnonzero(places >= 0)
            out.T[list(columns.values())] = 0.0
            out[rows, places[rows]] = values[rows]

    def entries(self, monomials: Sequence[Monomial]) -> list[tuple[int | Integers, Any]]:
        """A column and its values or, for all dummies of a large category at once, each row's column or -1."""
        plain, dummies = self._sorted(monomials)
        return [
            *((column, self.value(monomials[column])) for column in plain),
            *((self._places(index, columns), self.value(rest)) for (index, rest), columns in dummies.items()),
        ]

    def sparse(self, monomials: Sequence[Monomial], last: Floats) -> csr_array:
        """The columns and then one more, at a cost that goes by the rows and not by the levels."""
        entries = [*self.entries(monomials), (len(monomials), last)]
        places, values = np.empty((len(last), len(entries)), np.int32), np.empty((len(last), len(entries)))
        for slot, entry in enumerate(entries):
            places[:, slot], values[:, slot] = entry
        used = (places >= 0) & (values != 0)
        ends = np.append(0, np.cumsum(np.count_nonzero(used, axis=1))).astype(np.int32)
        return csr_array((values[used], places[used], ends), (len(last), len(monomials) + 1)).sorted_indices()

    def _sorted(self, monomials: Sequence[Monomial]) -> tuple[list[int], dict[tuple[int, Monomial], dict[int, int]]]:
        """The plain columns. Then, for a large category and the rest of a product, the column of each level."""
        large = {
            index
            for index, feature in enumerate(self._features)
            if isinstance(feature, Category) and len(feature.levels) > _FEW_LEVELS and not feature.sum_coded
        }
        plain: list[int] = []
        dummies: dict[tuple[int, Monomial], dict[int, int]] = {}
        for column, monomial in enumerate(monomials):
            if large and (atom := next((atom for atom in monomial if atom[0] in large), None)):
                rest = tuple(other for other in monomial if other != atom)
                if dummies.setdefault((atom[0], rest), {}).setdefault(atom[1], column) == column:
                    continue
            plain.append(column)
        return plain, dummies

    def _write(self, monomial: Monomial, out: Floats) -> None:
        match monomial:
            case [(index, _, 1)] if isinstance(feature := self._features[index], Numeric):
                working_value(feature.values(self._read), feature, out)
            case _:
                out[:] = self.value(monomial)
        self._products[monomial] = out

    def _places(self, index: int, columns: dict[int, int]) -> Integers:
        """The column of each row's level, or -1."""
        category = self._features[index]
        assert isinstance(category, Category)
        column_of = np.full(len(category.levels), -1)
        column_of[list(columns)] = list(columns.values())
        return column_of[self._codes(index, category)]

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
