"""An additive model as it is saved: a table of effects for each predictor and for each pair."""

from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

import msgspec
import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.data.evaluate import Reader
from snakefit.design.axes import Axis, Place, interpolate
from snakefit.design.features import Category
from snakefit.design.target import Target

# Rows of the wide matrix that are held at a time.
_BLOCK_ROWS = 2048
_BAND_COLUMNS = 128

Columns: TypeAlias = tuple[tuple[int, ...], list[Floats]]
"""A term's axes and functions, as in `Effect`."""


class Effect(msgspec.Struct):
    """A function of one axis or two, given at their nodes in `table`, with a training mean of zero."""

    axes: tuple[int, ...]
    table: Floats
    # Its columns in the model are the products of these functions, nodes × columns for each axis.
    functions: list[Floats]
    edf: float
    # Its sd over the training rows.
    sd: float
    # At each node of a single axis, the variance that its columns do not hold, over that of the noise.
    variances: Floats | None = None

    def at(self, places: Sequence[Place]) -> Floats:
        return interpolate([places[axis] for axis in self.axes], self.table)


def fill_columns(terms: Sequence[Columns], places: Sequence[Place], out: Floats) -> None:
    """Write Xᵀ on the placed rows."""
    start = 0
    for axes, functions in terms:
        if width := functions[0].shape[1]:
            factors = (interpolate([places[axis]], values.T) for axis, values in zip(axes, functions, strict=True))
            out[start : start + width] = reduce(np.multiply, factors)
            start += width


def triangular_squares(columns: Floats, root: Floats) -> Floats:
    """The sum of squares of each row of X · root, from Xᵀ. Most of the zeros below the root's diagonal are skipped."""
    bands = row_blocks(len(root), _BAND_COLUMNS)
    return np.sum([np.square(root[: band.stop, band].T @ columns[: band.stop]).sum(axis=0) for band in bands], axis=0)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


class LearntBasis(msgspec.Struct):
    """`target` is the left side that was fitted. Its `original` is the formula's. No fit leaves `bounds`."""

    target: Target
    axes: list[Axis]
    effects: list[Effect]
    intercept: float
    bounds: tuple[float, float]

    def places(self, read: Reader) -> list[Place]:
        return [axis.place(read) for axis in self.axes]

    def linear(self, read: Reader, n_rows: int) -> Floats:
        """The fit on the scale of `target.expr`."""
        places = self.places(read)
        total = sum((effect.at(places) for effect in self.effects), np.full(n_rows, self.intercept))
        return np.clip(total, *self.bounds)

    def contributions(self, read: Reader, n_rows: int) -> dict[str, Floats]:
        """Each table column's part of the fit less the intercept. Where a bound holds it back, all parts shrink."""
        places = self.places(read)
        parts = {name: np.zeros(n_rows) for axis in self.axes for name in axis.feature.expr.columns}
        for effect in self.effects:
            values = effect.at(places) / len(effect.axes)
            for axis in effect.axes:
                for name in (names := self.axes[axis].feature.expr.columns):
                    parts[name] += values / len(names)
        total = sum(parts.values(), np.zeros(n_rows))
        allowed = np.clip(total, *np.subtract(self.bounds, self.intercept))
        kept = np.divide(allowed, total, out=np.ones(n_rows), where=total != 0)
        return {name: part * kept for name, part in parts.items()}

    def variance(self, read: Reader, n_rows: int, root: Floats) -> Floats:
        """Of the fit, over that of the noise. The rows of `root` are the intercept's and then each effect's."""
        places, total = self.places(read), np.zeros(n_rows)
        terms = [(effect.axes, effect.functions) for effect in self.effects]
        for rows in row_blocks(n_rows, _BLOCK_ROWS):
            columns = np.ones((len(root), rows.stop - rows.start))
            fill_columns(terms, [Place(lower[rows], fraction[rows]) for lower, fraction in places], columns[1:])
            total[rows] = triangular_squares(columns, root)
        for effect in self.effects:
            if effect.variances is not None:
                total += interpolate([places[effect.axes[0]]], effect.variances)
        return total

    def outside(self, read: Reader, n_rows: int) -> Mask:
        """Which rows have a number outside the training range, or a gap where the training rows have none."""
        found = np.zeros(n_rows, bool)
        for axis in self.axes:
            if not isinstance(axis.feature, Category):
                found |= axis.outside(read)
        return found

    def unseen(self, read: Reader, n_rows: int) -> Mask:
        """Which rows have a level that the training rows lack."""
        found = np.zeros(n_rows, bool)
        for axis in self.axes:
            if isinstance(axis.feature, Category):
                found |= axis.shares[axis.feature.codes(read)] == 0
        return found
