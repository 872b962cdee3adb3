"""Fix what a factor takes from the data: means, levels, knots and centres."""

import math

import numpy as np

from snakefit import limits
from snakefit.arrays import Floats, Integers
from snakefit.data import evaluate
from snakefit.data.expressions import Expr, call
from snakefit.design.features import Basis, Category, Numeric
from snakefit.errors import SnakefitError, counted, listing, suggestion
from snakefit.io.table import Coded, Table, Values, number_label

_REMEDY = "Correct the data, leave such rows out with `filter` or `exclude`, or change the term."
_SIGNATURES = {
    "poly": ("x", "degree", "raw"),
    "bs": ("x", "df", "knots", "degree"),
    "cr": ("x", "df", "knots"),
    "gaussian": ("x", "k"),
    "sigmoid": ("x", "k"),
    "fourier": ("x", "k", "period"),
    "relevel": ("x", "ref"),
    "contr.treatment": ("base",),
    "Treatment": ("reference",),
} | dict.fromkeys(("C", "factor", "as.factor"), ("x", "contrasts", "levels"))


def arguments(expr: Expr) -> dict[str, Expr]:
    """A call's arguments by name."""
    signature = _SIGNATURES[str(expr.value)]
    positional = [arg for arg in expr.args if arg.kind != "option"]
    named = {str(arg.value): arg.args[0] for arg in expr.args if arg.kind == "option"}
    given = dict(zip(signature, positional, strict=False)) | named
    if len(given) < len(expr.args) or signature[0] not in given or not set(given) <= set(signature):
        raise SnakefitError(f"in {expr}, the arguments of `{expr.value}` are {listing(signature)}.")
    return given


def whole_number(arg: Expr | None, expr: Expr, least: int, most: int) -> int:
    number = math.nan if arg is None else evaluate.constant(arg)
    if not least <= number <= most or number != int(number):
        raise SnakefitError(
            f"{expr} needs a size or degree that is a whole number from {least} to the limit of {most}."
        )
    return int(number)


def check_finite(values: Floats, expr: Expr, table: Table, rows: Integers, remedy: str = _REMEDY) -> None:
    with np.errstate(all="ignore"):
        if values @ values < limits.MAGNITUDE**2:
            return
    if len(bad := rows[~(np.abs(values) < limits.MAGNITUDE)]):
        cells = [(name, table.read(name, bad[:1])) for name in expr.columns]
        where = listing(f"{name} is {number_label(cell[0])}" for name, cell in cells if not isinstance(cell, Coded))
        others = f" and {counted(len(bad) - 1, 'more row')}" if len(bad) > 1 else ""
        raise SnakefitError(
            f"{expr} is undefined or beyond ±{limits.MAGNITUDE:g} in {table.layout.source}, row {bad[0] + 1} "
            f"(where {where}){others}. {remedy}"
        )


class Placer:
    def __init__(self, table: Table, rows: Integers) -> None:
        self.table, self.rows = table, rows
        # The mean and the divisor behind each `center` and `scale`, by its label.
        self.centres: dict[str, tuple[float, float]] = {}
        self._selector = slice(None) if len(rows) == table.layout.n_rows else rows

    def read(self, name: str) -> Values:
        return self.table.read(name, self._selector)

    def numbers(self, expr: Expr) -> Floats:
        values = evaluate.numbers(expr, self.read)
        check_finite(values, expr, self.table, self.rows)
        return values

    def is_text(self, expr: Expr) -> bool:
        while expr.calls("I") and expr.args:
            expr = expr.args[0]
        return expr.kind == "column" and self.table.layout.columns[str(expr.value)].kind == "text"

    def resolved(self, expr: Expr) -> Expr:
        """The expression with `center` and `scale` written out as arithmetic."""
        if not expr.args:
            return expr
        label, expr = expr.label, Expr(expr.kind, expr.value, tuple(self.resolved(arg) for arg in expr.args))
        if not expr.calls("center", "scale") or len(expr.args) != 1:
            return expr
        values = self.numbers(expr.args[0])
        spread = values.std(ddof=1) if len(values) > 1 and expr.calls("scale") else 0.0
        mean, divisor = self.centres[label] = float(values.mean()), float(spread or 1)
        centred = call("-", expr.args[0], mean)
        return centred if expr.calls("center") else call("/", centred, divisor)

    def numeric(self, expr: Expr, power: int, shifted: bool) -> Numeric:
        values = self.numbers(expr)
        if power > 1 and np.abs(values).max() > limits.MAGNITUDE ** (1.5 / power):
            raise SnakefitError(f"{expr} is too large to raise to the power {power}. Divide it by a constant first.")
        # A value from the data, so that whole numbers stay whole and a constant becomes exactly zero.
        sample = values[:: 1 + len(values) // 1000]
        shift = float(sample[np.abs(sample - sample.mean()).argmin()]) if shifted else 0.0
        exponent = math.frexp(np.abs(sample - shift).max())[1]
        return Numeric(expr, shift, 2.0**exponent if abs(exponent) > 16 else 1.0)

    def category(self, expr: Expr) -> Category:
        given = {"x": expr} if self.is_text(expr) else arguments(expr)
        inner = given["x"].args[0] if given["x"].calls("factor", "as.factor") and given["x"].args else given["x"]
        inner = self.resolved(inner)
        values = evaluate.evaluate(inner, self.read)
        if not isinstance(values, Coded):
            check_finite(values, inner, self.table, self.rows)
            self._check_count(expr, len(np.unique(values)))
            values = Coded.from_numbers(values)
        present = np.flatnonzero(np.bincount(values.codes))
        self._check_count(expr, len(present))
        levels = [values.labels[code] for code in present.tolist()]
        if "levels" in given:
            first = [_level(item, levels, expr) for item in given["levels"].args]
            levels = list(dict.fromkeys([*first, *levels]))
        named = given.get("contrasts", given.get("ref"))
        if named is not None and named.calls("contr.treatment", "Treatment"):
            named = next(iter(arguments(named).values()))
        return Category(inner, tuple(levels), 0 if named is None else levels.index(_level(named, levels, expr)))

    def _check_count(self, expr: Expr, count: int) -> None:
        if count > limits.LEVELS:
            raise SnakefitError(
                f"{expr} has {count:,} levels, past the limit of {limits.LEVELS:,}. If it identifies rows, take it out "
                f"of the formula (with `.`, write `. - {expr}`)."
            )

    def basis(self, expr: Expr) -> Basis:
        kind, given = str(expr.value), arguments(expr)
        inner = self.resolved(given["x"])
        x = self.numbers(inner)
        low, high = float(x.min()), float(x.max())
        if low == high:
            raise SnakefitError(f"{expr} needs a column that varies, but {inner} is always {number_label(low)}.")
        if kind == "poly":
            degree = whole_number(given.get("degree", Expr("number", 1.0)), expr, 1, limits.DEGREE)
            if degree >= len(np.unique(x)):
                raise SnakefitError(f"{expr} needs more than {degree} distinct values. Lower the degree.")
            return Basis(inner, kind, degree, _recurrence(x - low, degree), low)
        if kind in ("bs", "cr"):
            return _spline(expr, inner, given, x)
        size = whole_number(given.get("k"), expr, 1, limits.BASIS_SIZE)
        if kind == "fourier":
            if "period" not in given or not 1e-100 < (period := evaluate.constant(given["period"])) < 1e100:
                raise SnakefitError(f"{expr} needs a positive period, as in fourier(month, 2, 12).")
            return Basis(inner, kind, 2 * size, (), period)
        centres = np.linspace(low, high, size).tolist() if size > 1 else [(low + high) / 2]
        return Basis(inner, kind, size, tuple(centres), (high - low) / max(size - 1, 1))


def _level(named: Expr, levels: list[str], expr: Expr) -> str:
    label = number_label(named.value) if isinstance(named.value, float) else named.value
    if named.kind not in ("text", "number", "truth"):
        raise SnakefitError(f"in {expr}, name the reference level in quotes, as in C(g, contr.treatment('b')).")
    if label not in levels:
        raise SnakefitError(f"in {expr}, no row that is used has the level '{label}'. {suggestion(label, levels)}")
    return label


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


def _spline(expr: Expr, inner: Expr, given: dict[str, Expr], x: Floats) -> Basis:
    natural = expr.calls("cr")
    degree = 0 if natural else whole_number(given.get("degree", Expr("number", 3.0)), expr, 1, 5)
    low, high = float(x.min()), float(x.max())
    if "knots" in given:
        inside = np.sort([evaluate.constant(knot) for knot in given["knots"].args or [given["knots"]]])
        if "df" in given or len(inside) > limits.BASIS_SIZE or not np.all((low < inside) & (inside < high)):
            raise SnakefitError(f"{expr} takes either `df`, or a list of `knots` between {low:g} and {high:g}.")
    else:
        fewest = 2 if natural else degree
        df = whole_number(given.get("df", None if natural else Expr("number", degree)), expr, fewest, limits.BASIS_SIZE)
        inside = np.quantile(np.unique(x) if natural else x, np.linspace(0, 1, df - fewest + 2)[1:-1])
    # Ties can put several quantiles on one value, where they would break the curve.
    inside = np.unique(inside[(low < inside) & (inside < high)])
    knots = (*[low] * (degree + 1), *inside.tolist(), *[high] * (degree + 1))
    return Basis(inner, str(expr.value), len(knots) if natural else len(knots) - degree - 2, knots)
