"""Comparing and choosing between numbers, text and dates. A truth value is 1, 0 or, where unknown, NaN."""

from functools import reduce
from typing import TypeAlias

import numpy as np

from snakefit.arrays import Floats
from snakefit.data import dates
from snakefit.data.expressions import Expr
from snakefit.data.levels import on_common_labels
from snakefit.errors import SnakefitError, shortened
from snakefit.io.table import Coded, Values

Operand: TypeAlias = Values | float | str
"""A column, or one value for all rows."""

COMPARISONS = {"==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater}
COMPARISONS |= {">=": np.greater_equal}


def logic(name: str, operands: list[Floats]) -> Floats:
    """As in R and SQL: false and unknown is false, and true or unknown is true."""
    truths = [np.abs(np.sign(operand)) for operand in operands]
    if name == "not":
        return 1 - truths[0]
    decisive = 1.0 if name == "or" else 0.0
    return reduce(lambda a, b: np.where((a == decisive) | (b == decisive), decisive, a * b), truths)


def compare(name: str, left: Operand, right: Operand, expr: Expr) -> Floats:
    if isinstance(left, Coded) and isinstance(right, Coded):
        first, second = (np.where(side.codes < 0, np.nan, side.codes) for side in on_common_labels(left, right))
        return compare(name, first, second, expr)
    if isinstance(left, Coded):
        return _compare_text(name, left, right, expr)
    if isinstance(right, Coded):
        return _compare_text(name.translate(str.maketrans("<>", "><")), right, left, expr)
    a, b = (calendar_number(side, expr) if isinstance(side, str) else side for side in (left, right))
    return np.where(np.isnan(a) | np.isnan(b), np.nan, COMPARISONS[name](a, b))


def _compare_text(name: str, text: Coded, other: Operand, expr: Expr) -> Floats:
    if isinstance(other, str):
        by_label = COMPARISONS[name](np.array(text.labels, str), other)
    elif isinstance(other, float):
        try:
            labels = np.zeros(len(text.labels)) if np.isnan(other) else np.array(text.labels, float)
        except ValueError:
            raise SnakefitError(f"{shortened(str(expr))} compares text with a number. Quote the number.") from None
        by_label = compare(name, labels, other, expr)
    else:
        raise SnakefitError(f"{shortened(str(expr))} compares text with numbers.")
    return np.append(by_label, np.nan)[text.codes]


def calendar_number(text: str, expr: Expr) -> float:
    if np.isnan(number := np.float64(dates.number_of(text))):
        raise SnakefitError(
            f"{shortened(str(expr))} mixes numbers with text. Write a date as '2024-12-31', a month as 'Dec' and a "
            "weekday as 'Tue'."
        )
    return number


def choose(test: Floats, yes: Operand, no: Operand, expr: Expr) -> Values:
    if not isinstance(yes, Coded | str) and not isinstance(no, Coded | str):
        return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))
    yes, no = on_common_labels(_as_text(yes, expr), _as_text(no, expr))
    return Coded(np.where(np.isnan(test), -1, np.where(test != 0, yes.codes, no.codes)), yes.labels)


def _as_text(operand: Operand, expr: Expr) -> Coded:
    if isinstance(operand, Coded):
        return operand
    if isinstance(operand, str):
        return Coded(np.zeros(1, int), [operand])
    if isinstance(operand, float) and np.isnan(operand):
        return Coded(np.full(1, -1), [])
    raise SnakefitError(f"{shortened(str(expr))} mixes text and numbers. Give two numbers, or two texts.")
