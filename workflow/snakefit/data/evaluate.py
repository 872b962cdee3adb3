"""The value of an expression on some rows. NaN is a missing number, and an unknown truth value."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.expressions import OPERATORS, Expr
from snakefit.errors import SnakefitError, shortened, suggestion
from snakefit.io.table import Coded, Values, is_missing

Reader = Callable[[str], Values]

FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt,
    "abs": np.abs, "sin": np.sin, "cos": np.cos, "floor": np.floor,
}  # fmt: skip
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "%": np.mod}
_ARITHMETIC |= {"//": np.floor_divide}
COMPARISONS = {"==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater}
COMPARISONS |= {">=": np.greater_equal}
_OTHERS = ("I", "is_missing")


def check_functions(expr: Expr, also: tuple[str, ...] = ()) -> None:
    allowed = [*FUNCTIONS, *_OTHERS, *also]
    for node in expr.walk():
        if node.kind == "call" and node.value not in OPERATORS and node.value not in allowed:
            name = shortened(str(node.value))
            raise SnakefitError(f"'{name}' is not one of the allowed functions. {suggestion(name, allowed)}")


def check_levels(expr: Expr, read: Reader) -> None:
    """Refuse a test for a level that its column does not have, which is nearly always a slip."""
    for node in expr.walk():
        if node.calls("==", "!=", "in", "not in") and node.args[0].kind == "column":
            values = read(str(node.args[0].value))
            for level in (str(item.value) for item in node.args[1].walk() if item.kind == "text"):
                if isinstance(values, Coded) and level not in values.labels:
                    raise SnakefitError(f"{node.args[0]} is never '{level}'. {suggestion(level, values.labels[:5000])}")


def evaluate(expr: Expr, read: Reader) -> Values:
    if expr.kind == "column":
        return read(str(expr.value))
    if not expr.columns:
        raise SnakefitError(f"{shortened(str(expr))} uses no column. Quotes make text; `backticks` name a column.")
    with np.errstate(all="ignore"):
        return _value(expr, read)


def numbers(expr: Expr, read: Reader) -> Floats:
    return _numeric(evaluate(expr, read), expr)


def constant(expr: Expr) -> float:
    def refuse(name: str) -> Values:
        raise SnakefitError(f"a number is needed where '{name}' stands.")

    with np.errstate(all="ignore"):
        return float(_numeric(_value(expr, refuse), expr))


def _numeric(value: Any, expr: Expr) -> Floats:
    if isinstance(value, Coded | str):
        raise SnakefitError(f"{shortened(str(expr))} is text, where a number is needed.")
    return value


def _value(expr: Expr, read: Reader) -> Any:
    name = str(expr.value)
    if expr.kind == "column":
        return read(name)
    if expr.kind in ("number", "truth", "text"):
        return name if expr.kind == "text" else np.float64(expr.value)
    if expr.kind != "call":
        raise SnakefitError(f"{shortened(str(expr))} cannot stand here: a column or a number is needed.")
    if name in ("in", "not in"):
        subject, options = expr.args
        value = _value(subject, read)
        items = options.args if options.kind == "list" else [options]
        found = np.minimum(sum(_compare("==", value, _value(item, read), expr) for item in items), 1)
        return (found if name == "in" else 1 - found) + 0 * _compare("==", value, value, expr)
    args = [_value(arg, read) for arg in expr.args]
    if name in COMPARISONS:
        return _compare(name, args[0], args[1], expr)
    if name not in OPERATORS and (len(args) != 1 or name not in (*FUNCTIONS, *_OTHERS)):
        raise SnakefitError(f"in {shortened(str(expr))}, `{name}` takes one column here, and nothing else.")
    if name == "I":
        return args[0]
    if name == "is_missing":
        return is_missing(args[0] if isinstance(args[0], Coded) else _numeric(args[0], expr)).astype(float)
    args = [_numeric(value, arg) for value, arg in zip(args, expr.args, strict=True)]
    if name in ("and", "or", "not"):
        return _logic(name, [np.abs(np.sign(arg)) for arg in args])
    if name in FUNCTIONS:
        return FUNCTIONS[name](args[0])
    return -args[0] if len(args) == 1 else _ARITHMETIC[name](*args)


def _logic(name: str, truths: list[Floats]) -> Floats:
    """As in R and SQL: false and unknown is false, and true or unknown is true."""
    if name == "not":
        return 1 - truths[0]
    decisive = float(name == "or")
    return reduce(lambda a, b: np.where((a == decisive) | (b == decisive), decisive, a * b), truths)


def _compare(name: str, left: Any, right: Any, expr: Expr) -> Floats:
    if isinstance(left, Coded) and isinstance(right, Coded):
        merged = np.unique([*left.labels, *right.labels])
        left, right = (_by_code(side, np.searchsorted(merged, side.labels)) for side in (left, right))
    elif isinstance(right, Coded):
        return _compare(name.translate(str.maketrans("<>", "><")), right, left, expr)
    elif isinstance(left, Coded):
        if not isinstance(right, str | float):
            raise SnakefitError(f"{shortened(str(expr))} compares text with numbers.")
        try:
            labels = np.array(left.labels, str if isinstance(right, str) else float)
        except ValueError:
            raise SnakefitError(f"{shortened(str(expr))} compares text with a number. Quote the number.") from None
        return _by_code(left, COMPARISONS[name](labels, right))
    left, right = (_day(side, expr) if isinstance(side, str) else side for side in (left, right))
    return np.where(np.isnan(left) | np.isnan(right), np.nan, COMPARISONS[name](left, right))


def _by_code(coded: Coded, per_label: np.ndarray) -> Floats:
    return np.append(per_label.astype(float), np.nan)[coded.codes]


def _day(text: str, expr: Expr) -> float:
    try:
        if "-" in text[4:]:
            return float((np.datetime64(text) - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    except ValueError:
        pass
    raise SnakefitError(f"{shortened(str(expr))} compares numbers with text. Write a date as '2024-12-31'.")
