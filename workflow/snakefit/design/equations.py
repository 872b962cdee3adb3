"""Weighted sums of a design's coefficients, to text and from it."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.expressions import Expr, parse
from snakefit.design.names import matching, outermost
from snakefit.errors import SnakefitError, listing, shortened, suggestion

_MOST_TERMS = 12
_SIGN_OR_NUMBER = re.compile(r"\s+|==?|[-+*/()]|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.])")


def linear_combination(weights: Floats, names: list[str], digits: int = 6) -> str:
    used = np.flatnonzero(weights)
    text = ""
    for column in used[:_MOST_TERMS]:
        size, name = f"{abs(weights[column]):.{digits}g}", names[column]
        size = f"{float(size):.0f}" if 1000 < float(size) < 1e9 and "e" in size else size
        term = size if name == "Intercept" else name if size == "1" else f"{size}·{name}"
        text += f" {'−' if weights[column] < 0 else '+'} {term}"
    text = text[3:] if text.startswith(" +") else "−" + text[3:] if text else "0"
    return text + " + …" if len(used) > _MOST_TERMS else text


def restrictions(equations: Sequence[str], names: Sequence[str]) -> tuple[Floats, Floats]:
    """The matrix and values of matrix @ coefficients = values. `a = b = 0` is two rows, and `a` alone means a = 0."""
    rows = np.array([row for text in equations for row in _rows(text, names)])
    return rows[:, :-1], 0.0 - rows[:, -1]


def _rows(text: str, names: Sequence[str]) -> Iterator[Floats]:
    """Left side minus right: each coefficient's weight, and then the constant."""
    numbered = " ".join(_tokens(text, names))
    try:
        sides = [_weights(parse(side), len(names)) for side in re.split("==?", numbered)]
    except SnakefitError:
        raise SnakefitError(
            f"'{shortened(text)}' is no linear equation. Add coefficients and multiply them by numbers, as in "
            "`a + 2 * b = 1`."
        ) from None
    for left, right in itertools.pairwise(sides if len(sides) > 1 else [*sides, np.zeros(1)]):
        if not np.isfinite(row := left - right).all() or not row[:-1].any():
            raise SnakefitError(f"'{shortened(text)}' says nothing about a coefficient. Write it like `a + b = 0`.")
        yield row


def _tokens(text: str, names: Sequence[str]) -> Iterator[str]:
    """With each coefficient's name replaced by b and its place."""
    rest = text
    while rest:
        if simple := _SIGN_OR_NUMBER.match(rest):
            typed = simple[0]
            yield typed
        else:
            typed = "".join(itertools.takewhile(lambda piece: not re.fullmatch(r"[-+*/=)\s]", piece), outermost(rest)))
            yield f"b{_place(typed, names)}"
        rest = rest[len(typed) :]


def _place(typed: str, names: Sequence[str]) -> int:
    places = matching(typed, names)
    if len(places) > 1:
        raise SnakefitError(f"'{typed}' may be {listing(names[place] for place in places)}. Write it in full.")
    if not places:
        raise SnakefitError(
            f"'{shortened(typed)}' is no coefficient. {suggestion(typed, names)} A name with spaces or signs needs "
            "`backticks`."
        )
    return places[0]


def _weights(expr: Expr, count: int) -> Floats:
    if expr.kind == "column":
        return np.eye(1, count + 1, int(expr.label[1:]))[0]
    if expr.kind == "number":
        return np.append(np.zeros(count), expr.value)
    with np.errstate(all="ignore"):
        match expr.value, [_weights(arg, count) for arg in expr.args]:
            case "-", [only]:
                return -only
            case "-", [left, right]:
                return left - right
            case "+", [left, right]:
                return left + right
            case "*", [left, right] if not (left[:-1].any() and right[:-1].any()):
                return left[-1] * right if right[:-1].any() else left * right[-1]
            case "/", [left, right] if not right[:-1].any():
                return left / right[-1]
    raise SnakefitError(f"{expr} is not linear.")
