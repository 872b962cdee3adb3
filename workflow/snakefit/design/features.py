"""The pieces that design columns are products of. Each is placed once, and then applies to any rows."""

from functools import cached_property
from typing import TypeAlias

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader, evaluate, numbers
from snakefit.data.expressions import Expr
from snakefit.io.table import Coded, number_label


class Numeric(msgspec.Struct, frozen=True, tag="numeric"):
    """A number, which the working basis holds as (value − shift) / scale. The scale is a power of two."""

    expr: Expr
    shift: float = 0.0
    scale: float = 1.0


class Category(msgspec.Struct, frozen=True, dict=True, tag="category"):
    """One indicator for each level."""

    expr: Expr
    levels: tuple[str, ...]
    reference: int

    def codes(self, read: Reader) -> Integers:
        """Each row's position in `levels`, or -1."""
        values = evaluate(self.expr, read)
        coded = values if isinstance(values, Coded) else Coded.from_numbers(values)
        present = np.flatnonzero(np.bincount(coded.codes + 1)[1:])
        positions = np.full(len(coded.labels) + 1, -1)
        positions[present] = [self._position(coded.labels[code]) for code in present.tolist()]
        return positions[coded.codes]

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions = {level: position for position, level in enumerate(self.levels)}
        return {_as_number(level): position for level, position in positions.items()} | positions

    def _position(self, label: str) -> int:
        found = self._positions.get(label)
        return self._positions.get(_as_number(label), -1) if found is None else found


def _as_number(label: str) -> str:
    """One file may read a level as the text 01 or TRUE where another reads the number 1."""
    try:
        return number_label(float({"true": "1", "false": "0"}.get(label.lower(), label)))
    except ValueError:
        return label


class Basis(msgspec.Struct, frozen=True, tag="basis"):
    """`size` functions of one number. `knots` holds what was placed: knots, centres or recurrence coefficients."""

    expr: Expr
    kind: str
    size: int
    knots: tuple[float, ...]
    width: float = 1.0

    def columns(self, read: Reader) -> Floats:
        x, knots = numbers(self.expr, read), np.array(self.knots)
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
