"""The value of an expression on some rows. NaN is a missing number, and an unknown truth value."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.data import levels
from snakefit.data.conditions import COMPARISONS, calendar_number, choose, compare, logic
from snakefit.data.expressions import CONSTANTS, OPERATORS, Expr, parse
from snakefit.data.functions import DATE_PARTS, ELEMENTWISE, arguments, check_functions
from snakefit.data.time_steps import Spacing
from snakefit.errors import SnakefitError, shortened, suggestion
from snakefit.io.table import Coded, Table, Values, is_missing

Reader = Callable[[str], Values]

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "%": np.mod}
_ARITHMETIC |= {"//": np.floor_divide, "pmin": np.minimum, "pmax": np.maximum}
_MEMBERSHIP = ("in", "not in", "%in%")


def parse_for(text: str, table: Table) -> Expr:
    """An expression outside a formula, such as a filter, checked against the table that it is for."""
    expr = parse(text, table.layout.columns)
    check_functions(expr)
    table.require(expr.columns)
    check_against(expr, table)
    return expr


def check_against(expr: Expr, table: Table) -> None:
    for node in expr.walk():
        if node.calls("==", "!=", *_MEMBERSHIP):
            _check_levels(node, table)
        if node.calls(*DATE_PARTS) and not is_date(arguments(node)["x"], table):
            raise SnakefitError(f"{node} needs a column of dates, such as 2024-12-31, which {node.args[0]} is not.")


def _check_levels(test: Expr, table: Table) -> None:
    """Refuse a test for a level that its column does not have, which is nearly always a slip."""
    column, other = test.args[::-1] if test.args[0].kind == "text" else test.args
    if column.kind == "column" and isinstance(values := table.whole(column.label), Coded):
        for level in (str(item.value) for item in items(other) if item.kind == "text"):
            if level not in values.labels:
                raise SnakefitError(f"{column} is never '{level}'. {suggestion(level, values.labels[:5000])}")


def is_date(expr: Expr, table: Table) -> bool:
    """Whether it is a column of dates, perhaps lagged or moved by some days."""
    if expr.calls("lag", "lead", "I", "+") or (expr.calls("-") and not is_date(expr.args[-1], table)):
        return is_date(expr.args[0], table)
    return expr.kind == "column" and table.layout.columns[str(expr.value)].kind == "date"


def items(expr: Expr) -> tuple[Expr, ...]:
    """The members of a list, or else the one value."""
    return expr.args if expr.kind == "list" else (expr,)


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
        return float(_number(expr, refuse))


def event_starts(event: Expr, read: Reader) -> Floats:
    """When each row's unit is first treated, or NaN if it never is."""
    given = arguments(event)
    starts = _number(given["start"], read) + np.zeros_like(_number(given["time"], read))
    codes = [constant(code) for code in items(given["never"])] if "never" in given else []
    return np.where(np.isin(starts, [*codes, np.inf]), np.nan, starts)


def closed_ends(cut: dict[str, Expr]) -> tuple[bool, bool]:
    """From the arguments of `cut`: whether intervals hold their right end, and the outermost one both."""
    return "right" not in cut or bool(constant(cut["right"])), "include.lowest" in cut and bool(
        constant(cut["include.lowest"])
    )


def _number(expr: Expr, read: Reader) -> Floats:
    return _numeric(_value(expr, read), expr)


def _numeric(value: Any, expr: Expr) -> Floats:
    if isinstance(value, Coded | str):
        raise SnakefitError(f"{shortened(str(expr))} is text, where a number is needed.")
    return value


def _value(expr: Expr, read: Reader) -> Any:
    name = str(expr.value)
    match expr.kind:
        case "column":
            return read(name)
        case "text":
            return name
        case "number" | "truth":
            return np.float64(expr.value)
        case "call" if name in CONSTANTS:
            return np.float64(CONSTANTS[name])
        case "call":
            return _operation(expr, read) if name in OPERATORS or name in _ARITHMETIC else _function(expr, read)
    raise SnakefitError(f"{shortened(str(expr))} cannot stand here: a column or a number is needed.")


def _operation(expr: Expr, read: Reader) -> Any:
    name = str(expr.value)
    if name in _MEMBERSHIP:
        return _membership(expr, read)
    if name in COMPARISONS:
        return compare(name, _value(expr.args[0], read), _value(expr.args[1], read), expr)
    if name == ":":
        return levels.combined(*(levels.coded(evaluate(arg, read)) for arg in expr.args))
    args = [_number(arg, read) for arg in expr.args]
    if name in ("and", "or", "not"):
        return logic(name, args)
    return -args[0] if len(args) == 1 else reduce(_ARITHMETIC[name], args)


def _function(expr: Expr, read: Reader) -> Any:
    given = {} if expr.calls("powers") else arguments(expr)
    match expr.value:
        case str(name) if name in ELEMENTWISE:
            return ELEMENTWISE[name](_number(given["x"], read))
        case "I":
            return _value(given["x"], read)
        case "is_missing":
            return is_missing(evaluate(given["x"], read)).astype(float)
        case "log":
            logs = np.log(_number(given["x"], read))
            return logs / np.log(_number(given["base"], read)) if "base" in given else logs
        case "round":
            unit = 10.0 ** np.round(constant(given["digits"])) if "digits" in given else 1.0
            return np.round(_number(given["x"], read) * unit) / unit
        case "as.Date":
            value = _value(given["x"], read)
            return calendar_number(value, expr) if isinstance(value, str) else _numeric(value, given["x"])
        case "ifelse":
            return choose(numbers(given["test"], read), _value(given["yes"], read), _value(given["no"], read), expr)
        case "cut" if given["breaks"].kind == "list":
            return _cut(expr, given, read)
        case "periods":
            return _event_periods(expr, given, read)
    remedy = "Put it outside of the lag." if expr.calls("center", "scale", "cut") else "Make it a term of its own."
    raise SnakefitError(f"{shortened(str(expr))} cannot stand inside another function. {remedy}")


def _membership(expr: Expr, read: Reader) -> Floats:
    """`in` is unknown for a missing value, as in SQL; R's `%in%` is false."""
    subject, options = expr.args
    if options.kind != "list" and options.columns:
        raise SnakefitError(f"{shortened(str(expr))} needs a list of values. Compare two columns with ==.")
    value = evaluate(subject, read)
    missing = is_missing(value)
    found = missing & any(item.calls("NA") for item in items(options))
    for item in items(options):
        found |= compare("==", value, _value(item, read), expr) == 1
    if expr.calls("%in%"):
        return found.astype(float)
    return np.where(missing, np.nan, found if expr.calls("in") else ~found)


def _cut(expr: Expr, given: dict[str, Expr], read: Reader) -> Coded:
    breaks = np.sort([constant(item) for item in given["breaks"].args])
    if len(breaks) < 2 or not np.all(breaks[1:] > breaks[:-1]):
        raise SnakefitError(f"{shortened(str(expr))} needs two or more different `breaks`.")
    right, lowest = closed_ends(given)
    labels = levels.interval_labels(breaks.tolist(), right, lowest)
    if "labels" in given:
        labels = [str(item.value if item.kind == "text" else item) for item in given["labels"].args]
        if not len(labels) == len(set(labels)) == len(breaks) - 1:
            raise SnakefitError(f"{shortened(str(expr))} needs a list of {len(breaks) - 1} different `labels`.")
    return Coded(levels.intervals(numbers(given["x"], read), breaks, right, lowest), labels)


def _event_periods(event: Expr, given: dict[str, Expr], read: Reader) -> Floats:
    """The period since treatment. Rows that are never treated count as the reference period."""
    times, starts = numbers(given["time"], read), event_starts(event, read)
    spacing = msgspec.convert({"clock": given["clock"].value, "size": given["step"].value}, Spacing)
    periods = spacing.since(starts, times)
    if "window" in given:
        first, last = map(constant, given["window"].args)
        periods = np.clip(periods, first, last)
    return np.where(np.isnan(starts) & ~np.isnan(times), constant(given["ref"]), periods)
