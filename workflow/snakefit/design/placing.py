"""Fix what a numeric variable takes from the data: means, medians, breaks and knots."""

import math

import numpy as np

from snakefit import limits
from snakefit.arrays import Floats, Integers
from snakefit.data import evaluate, levels
from snakefit.data.expressions import Expr, call, option
from snakefit.data.functions import LAGS, arguments
from snakefit.data.gaps import gaps
from snakefit.data.lags import as_columns
from snakefit.design.features import Basis, Fills, Numeric
from snakefit.errors import SnakefitError, counted, listing
from snakefit.io.distinct import number_label
from snakefit.io.table import Coded, Table, Values, is_moderate

_REMEDY = "Correct the data, leave such rows out with `filter` or `exclude`, or change the term."
# A shift needs only be near the mean, which this many rows give.
_SHIFT_SAMPLE = 1000
# Spreads within 2 to this power of 1 can be raised to any allowed degree without scaling.
_UNSCALED_EXPONENT = 16


def whole_number(arg: Expr | None, expr: Expr, least: int, most: int) -> int:
    number = math.nan if arg is None else evaluate.constant(arg)
    if not least <= number <= most or number != int(number):
        raise SnakefitError(
            f"{expr} needs a size or degree that is a whole number from {least} to the limit of {most}."
        )
    return int(number)


def check_finite(values: Floats, expr: Expr, table: Table, rows: Integers, remedy: str = _REMEDY) -> None:
    if not is_moderate(values) and len(bad := rows[~(np.abs(values) < limits.MAGNITUDE)]):
        cells = [(name, table.read(name, bad[:1])) for name in expr.columns]
        where = listing(f"{name} is {number_label(cell[0])}" for name, cell in cells if not isinstance(cell, Coded))
        others = f" and {counted(len(bad) - 1, 'more row')}" if len(bad) > 1 else ""
        raise SnakefitError(
            f"{expr} is undefined or beyond ±{limits.MAGNITUDE:g} in {table.layout.source}, row {bad[0] + 1} "
            f"(where {where}){others}. {remedy}"
        )


def median(values: Floats) -> float | None:
    """Of the values that are there."""
    present = values[~np.isnan(values)]
    return float(np.median(present, overwrite_input=True)) if len(present) else None


class Placer:
    def __init__(self, table: Table, rows: Integers, imputes: bool = False) -> None:
        self.table, self.rows, self.imputes = table, rows, imputes
        # The mean and the divisor behind each `center` and `scale`, by its label.
        self.centres: dict[str, tuple[float, float]] = {}
        self._selector = slice(None) if len(rows) == table.layout.n_rows else rows
        self._medians: dict[str, float] = {}

    def read(self, name: str) -> Values:
        return self.table.read(name, self._selector)

    def numbers(self, expr: Expr) -> Floats:
        """The values that are there: `impute` and `ifelse` keep rows with gaps."""
        values, rows = evaluate.numbers(expr, self.read), self.rows
        if (expr.kind == "column" and self.table.is_ordinary(str(expr.value))) or is_moderate(values):
            return values
        if (missing := gaps(expr, self.read)).any():
            if missing.all():
                raise SnakefitError(f"{expr} is missing in every row that is used. Take it out of the formula.")
            values, rows = values[~missing], rows[~missing]
        check_finite(values, expr, self.table, rows)
        return values

    def fills(self, expr: Expr) -> Fills:
        if not self.imputes:
            return None
        for name in expr.columns:
            if name not in self._medians and not isinstance(values := self.read(name), Coded):
                self._medians[name] = median(values) or 0.0
        return tuple((name, self._medians[name]) for name in expr.columns if name in self._medians)

    def is_text(self, expr: Expr) -> bool:
        if expr.calls("I", "ifelse"):
            return any(self.is_text(arg) for name, arg in arguments(expr).items() if name != "test")
        if expr.kind == "column" or expr.calls(*LAGS):
            return self.table.layout.columns[expr.label].kind == "text"
        return expr.kind == "text" or expr.calls("cut", ":")

    def resolved(self, expr: Expr) -> Expr:
        """The expression with what it takes from these rows written out, so that it applies to any others."""
        if not expr.args or expr.calls(*LAGS):
            return as_columns(expr)
        expr = Expr(expr.kind, expr.value, tuple(self.resolved(arg) for arg in expr.args))
        if expr.calls("cut") and arguments(expr)["breaks"].kind != "list":
            return self._even_cut(expr).standing_for(expr)
        if not expr.calls("center", "scale"):
            return expr
        values = self.numbers(inner := arguments(expr)["x"])
        spread = values.std(ddof=1) if len(values) > 1 and expr.calls("scale") else 0.0
        mean, divisor = self.centres[expr.label] = float(values.mean()), float(spread or 1)
        centred = call("-", inner, mean)
        return (centred if expr.calls("center") else call("/", centred, divisor)).standing_for(expr)

    def _even_cut(self, expr: Expr) -> Expr:
        """R's intervals of equal width. The outer two are left open, for new rows beyond the range."""
        given = arguments(expr)
        count = whole_number(given["breaks"], expr, 2, limits.LEVELS)
        low, high = _range(self.numbers(given["x"]), given["x"], expr)
        inside, margin = np.linspace(low, high, count + 1)[1:-1].tolist(), (high - low) / 1000
        if len(set(inside)) < len(inside):
            raise SnakefitError(f"{expr} needs a column that varies more. Give fewer `breaks`.")
        labels = levels.interval_labels([low - margin, *inside, high + margin], *evaluate.closed_ends(given))
        given.setdefault("labels", Expr("list", args=tuple(Expr("text", label) for label in labels)))
        given["breaks"] = Expr("list", args=tuple(Expr("number", value) for value in (-math.inf, *inside, math.inf)))
        return call("cut", *(option(name, arg) for name, arg in given.items()))

    def numeric(self, expr: Expr, power: int, shifted: bool) -> Numeric:
        values = self.numbers(expr)
        if power > 1 and np.abs(values).max() > limits.MAGNITUDE ** (1.5 / power):
            raise SnakefitError(f"{expr} is too large to raise to the power {power}. Divide it by a constant first.")
        # A value from the data, so that whole numbers stay whole and a constant becomes exactly zero.
        sample = values[:: 1 + len(values) // _SHIFT_SAMPLE]
        shift = float(sample[np.abs(sample - sample.sum() / len(sample)).argmin()]) if shifted else 0.0
        exponent = math.frexp(np.abs(sample - shift).max())[1]
        return Numeric(expr, shift, 2.0**exponent if abs(exponent) > _UNSCALED_EXPONENT else 1.0, self.fills(expr))

    def basis(self, expr: Expr) -> Basis:
        kind, given = str(expr.value), arguments(expr)
        inner = self.resolved(given["x"])
        x = self.numbers(inner)
        (low, high), fills = _range(x, inner, expr), self.fills(inner)
        if kind == "poly":
            degree = whole_number(given.get("degree", Expr("number", 1.0)), expr, 1, limits.DEGREE)
            if degree >= len(np.unique(x)):
                raise SnakefitError(f"{expr} needs more than {degree} distinct values. Lower the degree.")
            return Basis(inner, kind, degree, _recurrence(x - low, degree), low, fills)
        if kind in ("bs", "cr"):
            return Basis(inner, kind, *_spline_knots(expr, given, x), fills=fills)
        size = whole_number(given.get("k"), expr, 1, limits.BASIS_SIZE)
        if kind == "fourier":
            if "period" not in given or not 1e-100 < (period := evaluate.constant(given["period"])) < 1e100:
                raise SnakefitError(f"{expr} needs a positive period, as in fourier(month, 2, 12).")
            return Basis(inner, kind, 2 * size, (), period, fills)
        centres = np.linspace(low, high, size).tolist() if size > 1 else [(low + high) / 2]
        return Basis(inner, kind, size, tuple(centres), (high - low) / max(size - 1, 1), fills)


def _range(x: Floats, inner: Expr, expr: Expr) -> tuple[float, float]:
    low, high = float(x.min()), float(x.max())
    if low == high:
        raise SnakefitError(f"{expr} needs a column that varies, but {inner} is always {number_label(low)}.")
    return low, high


def _recurrence(x: Floats, degree: int) -> tuple[float, ...]:
    """The centres, then the norms, that make polynomials orthonormal on `x`."""
    centres, norms = [], [math.sqrt(len(x))]
    previous, current = np.zeros_like(x), np.full_like(x, 1 / norms[0])
    for _ in range(degree):
        centres.append(float(x @ current**2))
        following = (x - centres[-1]) * current - norms[-1] * previous
        norms.append(float(np.linalg.norm(following)))
        previous, current = current, following / norms[-1]
    return (*centres, 0.0, *norms)


def _spline_knots(expr: Expr, given: dict[str, Expr], x: Floats) -> tuple[int, tuple[float, ...]]:
    """The number of splines, and their knots."""
    natural = expr.calls("cr")
    degree = 0 if natural else whole_number(given.get("degree", Expr("number", 3.0)), expr, 1, 5)
    low, high = float(x.min()), float(x.max())
    if "knots" in given:
        inside = np.sort([evaluate.constant(knot) for knot in evaluate.items(given["knots"])])
        if "df" in given or len(inside) > limits.BASIS_SIZE or not np.all((low < inside) & (inside < high)):
            raise SnakefitError(f"{expr} takes either `df`, or a list of `knots` between {low:g} and {high:g}.")
    else:
        fewest = 2 if natural else degree
        df = whole_number(given.get("df", None if natural else Expr("number", degree)), expr, fewest, limits.BASIS_SIZE)
        inside = np.quantile(np.unique(x) if natural else x, np.linspace(0, 1, df - fewest + 2)[1:-1])
    # Ties can put several quantiles on one value, where they would break the curve.
    inside = np.unique(inside[(low < inside) & (inside < high)])
    knots = (*[low] * (degree + 1), *inside.tolist(), *[high] * (degree + 1))
    return len(knots) if natural else len(knots) - degree - 2, knots
