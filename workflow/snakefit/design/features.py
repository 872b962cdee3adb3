"""The pieces that design columns are products of. Each is placed once, and then applies to any rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data import dates
from snakefit.data.evaluate import Reader, evaluate, numbers
from snakefit.data.expressions import Expr
from snakefit.data.gaps import gaps
from snakefit.io.distinct import distinct
from snakefit.io.table import Coded, Values

MISSING = "(missing)"
"""The level that `impute` gives to a category's gaps."""

Fills: TypeAlias = tuple[tuple[str, float], ...] | None
"""Under `impute`, the value that fills the gaps of each numeric column."""


class Numeric(msgspec.Struct, frozen=True, tag="numeric"):
    """A number, which the working basis holds as (value − shift) / scale. The scale is a power of two."""

    expr: Expr
    shift: float = 0.0
    scale: float = 1.0
    fills: Fills = None

    def values(self, read: Reader) -> Floats:
        return _filled(self.expr, self.fills, read)


def _filled(expr: Expr, fills: Fills, read: Reader) -> Floats:
    """Only rows that lack a value see the fills, so that is_missing(x) still sees the gap."""
    values = numbers(expr, read)
    if fills is None or not (unknown := np.isnan(values)).any():
        return values
    fill_of = dict(fills)
    if expr.kind == "column":
        return np.where(unknown, fill_of[expr.label], values)

    def read_filled(name: str) -> Values:
        column = read(name)
        return column if isinstance(column, Coded) else np.where(np.isnan(column), fill_of[name], column)

    # What no median can settle, such as a test on missing text, is 0. Its indicator makes up the difference.
    filled = np.nan_to_num(numbers(expr, read_filled), nan=0.0, posinf=0.0, neginf=0.0)
    return np.where(gaps(expr, read), filled, values)


class Category(msgspec.Struct, frozen=True, dict=True, tag="category"):
    """One indicator for each level. With `sum_coded`, each is also −1 at the reference."""

    expr: Expr
    levels: tuple[str, ...]
    reference: int
    sum_coded: bool = False

    def codes(self, read: Reader) -> Integers:
        """Each row's position in `levels`, or -1."""
        values = evaluate(self.expr, read)
        if isinstance(values, Coded):
            codes, positions = values.codes, np.full(len(values.labels), -1)
            present = np.flatnonzero(np.bincount(codes + 1)[1:])
            positions[present] = self.positions([values.labels[code] for code in present.tolist()])
        else:
            found, codes = distinct(values)
            positions = self.number_positions(found)
        return np.append(positions, self._missing).take(codes)

    def positions(self, labels: Sequence[str]) -> Integers:
        """Levels that are all different numbers or dates go by their value, so that 2.0 is 2. Others go by spelling."""
        positions = np.array([self._by_label.get(label, -1) for label in labels], int)
        if len(others := np.flatnonzero(positions < 0)) and self._numbered:
            positions[others] = self.number_positions(_as_numbers([labels[other] for other in others.tolist()]))
        return positions

    def number_positions(self, values: Floats) -> Integers:
        ordered, order = self._by_number
        places = np.minimum(np.searchsorted(ordered, values), len(order) - 1)
        return np.where(ordered[places] == values, order[places], -1)

    @cached_property
    def _missing(self) -> int:
        return self.levels.index(MISSING) if MISSING in self.levels else -1

    @cached_property
    def _numbered(self) -> bool:
        values = distinct(self._by_number[0])[0]
        return len(values) == len([level for level in self.levels if level != MISSING])

    @cached_property
    def _by_label(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def _by_number(self) -> tuple[Floats, Integers]:
        values = _as_numbers(self.levels)
        order = np.argsort(values, kind="stable")
        return values[order], order


def _as_numbers(labels: Sequence[str]) -> Floats:
    try:
        return np.array(labels, float)
    except ValueError:
        return np.array([_as_number(label) for label in labels])


def _as_number(label: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(label.lower(), label))
    except ValueError:
        return dates.number_of(label)


class Basis(msgspec.Struct, frozen=True, tag="basis"):
    """`size` functions of one number. `knots` holds what was placed: knots, centres or recurrence coefficients."""

    expr: Expr
    kind: str
    size: int
    knots: tuple[float, ...]
    width: float = 1.0
    fills: Fills = None

    def values(self, read: Reader) -> Floats:
        return _filled(self.expr, self.fills, read)

    def columns(self, read: Reader) -> Floats:
        x, knots = self.values(read), np.array(self.knots)
        match self.kind:
            case "gaussian":
                return np.exp(-0.5 * ((x - knots[:, None]) / self.width) ** 2)
            case "sigmoid":
                return np.exp(-np.logaddexp(0, (knots[:, None] - x) / self.width))
            case "fourier":
                angles = np.arange(1, self.size // 2 + 1)[:, None] * (2 * np.pi / self.width) * (x % self.width)
                return np.stack([np.sin(angles), np.cos(angles)], axis=1).reshape(self.size, -1)
            case "poly":
                return _orthogonal_polynomials(x - self.width, *knots.reshape(2, -1))
            case "bs":
                from scipy.interpolate import BSpline

                if not len(x):
                    return np.empty((self.size, 0))
                degree = len(knots) - self.size - 2
                return BSpline.design_matrix(x, knots, degree, extrapolate=True).toarray(order="F").T[1:]
        return _natural_splines(x, knots)[: self.size]


def _orthogonal_polynomials(x: Floats, centres: Floats, norms: Floats) -> Floats:
    """The three-term recurrence. The last centre is not used."""
    columns = [np.zeros_like(x), np.full_like(x, 1 / norms[0])]
    for degree in range(1, len(norms)):
        columns.append(((x - centres[degree - 1]) * columns[-1] - norms[degree - 1] * columns[-2]) / norms[degree])
    return np.array(columns[2:])


def _natural_splines(x: Floats, knots: Floats) -> Floats:
    """The natural cubic splines that are 1 at one knot and 0 at the others, continued as straight lines."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = np.clip(x, knots[0], knots[-1])
    values, beyond = spline(inside), x != inside
    values[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], 1)
    return values.T


Feature: TypeAlias = Numeric | Category | Basis
