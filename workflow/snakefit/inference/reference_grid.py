"""The design's rows behind marginal means: other categories weigh equally, and numbers sit at their means."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import Comparison
from snakefit.data.evaluate import Reader
from snakefit.design.features import Category
from snakefit.design.products import Products
from snakefit.errors import SnakefitError
from snakefit.fitting.training import Training
from snakefit.inference.levels import Levels, levels_of
from snakefit.io.table import Coded, Values, is_missing

# Their pairs grow as the square.
_MOST_LEVELS = 200


@dataclass(frozen=True, eq=False)
class _Axis:
    """One dimension of the grid: a position that stands for each of its levels."""

    examples: Integers


class ReferenceGrid:
    def __init__(self, training: Training, compare: Comparison) -> None:
        self._training, self._design, self._problem = training, training.design, training.problem
        names = [name for name in (compare.within, compare.levels) if name]
        self._compared = [self._levels(name) for name in names]
        self.levels = self._compared[-1].labels
        # A column is set by an axis or else held at its mean. A category made from held columns is an axis itself.
        self._axes = {name: _Axis(levels.examples) for name, levels in zip(names, self._compared, strict=True)}
        self._shown = list(self._axes.values())
        self._means: dict[str, float] = {}
        for name in self._design.variables:
            if name not in names:
                self._place(name)
        self._own_axes = {
            index: _Axis(self._present(category).examples)
            for index, category in self._design.categories.items()
            if not self._axes.keys() >= set(category.expr.columns) and not category.expr.calls("is_missing")
        }

    def panels(self) -> Iterator[tuple[str | None, Floats, Integers]]:
        """For each level of `within`: its label, a row of working columns for each level, and their numbers of rows."""
        *outer, inner = self._compared
        labels = outer[0].labels if outer else [None]
        rows = self._rows().reshape(len(labels), len(self.levels), -1)
        for code, label in enumerate(labels):
            codes = inner.codes[outer[0].codes == code] if outer else inner.codes
            yield label, rows[code], np.bincount(codes[codes >= 0], minlength=len(self.levels))

    def _levels(self, name: str) -> Levels:
        """The column's values, or the levels of the one category made from it, such as the intervals of `cut`."""
        first, *others = (feature for feature in self._design.features if name in feature.expr.columns)
        if isinstance(first, Category) and not others and len(first.expr.columns) == 1:
            levels = self._present(first)
        else:
            levels = levels_of(self._training, name)
        if len(levels.labels) > _MOST_LEVELS:
            raise SnakefitError(
                f"`compare` takes up to {_MOST_LEVELS} levels, and '{name}' has {len(levels.labels):,}. "
                "Name a category, or group the values with `cut` in the formula."
            )
        return levels

    def _present(self, category: Category) -> Levels:
        """Without the rows whose level was imputed."""
        read = self._problem.reader()
        gaps = np.any([is_missing(read(name)) for name in category.expr.columns], axis=0)
        codes = self._problem.codes(category)
        return Levels.among(self._training.fitted, Coded(np.where(gaps, -1, codes), category.levels))

    def _place(self, name: str) -> None:
        """As in emmeans, a number with two values counts as a category, so its coding does not matter."""
        values = self._problem.reader(self._training.kept_rows)(name)
        plain = [category.expr.label for category in self._design.categories.values() if category.expr.kind == "column"]
        if isinstance(values, Coded) or name in plain or _two_valued(values):
            self._axes[name] = _Axis(levels_of(self._training, name).examples)
        else:
            self._means[name] = float(np.nanmean(values))

    def _rows(self) -> Floats:
        """Each column is averaged over the few axes that it depends on, and never over the whole grid."""
        by_axes: dict[tuple[_Axis, ...], list[int]] = {}
        for column, monomial in enumerate(self._design.monomials):
            used = [axis for index, _, _ in monomial for axis in self._axes_of(index)]
            by_axes.setdefault(tuple(dict.fromkeys([*self._shown, *used])), []).append(column)
        rows = np.empty((np.prod([len(axis.examples) for axis in self._shown]), len(self._design.monomials)))
        for axes, columns in by_axes.items():
            mesh = np.meshgrid(*(axis.examples for axis in axes), indexing="ij")
            positions = {axis: examples.ravel() for axis, examples in zip(axes, mesh, strict=True)}
            products: dict[int, Products] = {}
            for column in columns:
                values = np.ones(mesh[0].size)
                for atom in self._design.monomials[column]:
                    if atom[0] not in products:
                        products[atom[0]] = Products(self._design.features, self._reader(atom[0], positions))
                    values *= products[atom[0]].value((atom,))
                rows[:, column] = values.reshape(len(rows), -1).mean(axis=1)
        return rows

    def _axes_of(self, feature: int) -> list[_Axis]:
        if feature in self._own_axes:
            return [self._own_axes[feature]]
        return [self._axes[name] for name in self._design.features[feature].expr.columns if name in self._axes]

    def _reader(self, feature: int, positions: dict[_Axis, Integers]) -> Reader:
        def read(name: str) -> Values:
            if axis := self._own_axes.get(feature) or self._axes.get(name):
                return self._problem.reader(positions[axis])(name)
            return np.full(len(positions[self._shown[0]]), self._means[name])

        return read


def _two_valued(values: Floats) -> bool:
    return not np.any((values > np.nanmin(values)) & (values < np.nanmax(values)))
