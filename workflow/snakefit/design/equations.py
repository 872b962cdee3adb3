"""Weighted sums of a design's coefficients, to text and from it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.expressions import NAME, Expr, parse
from snakefit.design.names import matching
from snakefit.errors import SnakefitError, shortened, suggestion

_MOST_TERMS = 12
_SIMPLE = re.compile(r"\s+|==?|[-+*/()]|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.])")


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
    try:
        sides = [_weights(parse(side), len(names)) for side in re.split("==?", " ".join(_tokens(text, names)))]
    except _NotLinearError:
        raise SnakefitError(
            f"'{shortened(text)}' is not linear. Coefficients may be added, and multiplied by numbers."
        ) from None
    for left, right in zip(sides, sides[1:] or [0.0], strict=False):
        if not np.isfinite(row := left - right).all() or not row[:-1].any():
            raise SnakefitError(f"'{shortened(text)}' says nothing about a coefficient. Write it like `a + b = 0`.")
        yield row


def _tokens(text: str, names: Sequence[str]) -> Iterator[str]:
    """With each coefficient's name replaced by b and its place."""
    rest = text
    while rest:
        # A name as it is printed may hold anything, even spaces and operators.
        printed = [name for name in names if rest.startswith(name) and not re.match(r"[\w.:^(\[]", rest[len(name) :])]
        if (simple := _SIMPLE.match(rest)) and all(
            len(name) <= simple.end() for name in printed if not re.match(NAME, name)
        ):
            token = typed = simple[0]
        else:
            typed = max([*printed, _name_at_start(rest)], key=len)
            if not (places := matching(typed, names) or matching(typed.strip("`"), names)):
                raise SnakefitError(
                    f"in '{shortened(text)}', '{shortened(typed)}' is no coefficient. {suggestion(typed, names)}"
                )
            token = f"b{places[0]}"
        yield token
        rest = rest[len(typed) :]


def _name_at_start(text: str) -> str:
    """Up to the first operator or space outside brackets and backticks."""
    depth = 0
    for piece in re.finditer(r"`[^`]*`|\[[^\[\]]*[])]?\]|\s*:\s*|.", text, re.DOTALL):
        if not depth and piece.start() and re.fullmatch(r"[-+*/=)\s]", piece[0]):
            return text[: piece.start()]
        if piece[0] in ("(", ")"):
            depth += 1 if piece[0] == "(" else -1
    return text


class _NotLinearError(Exception):
    pass


def _weights(expr: Expr, count: int) -> Floats:
    if expr.kind in ("column", "number"):
        weights = np.zeros(count + 1)
        if expr.kind == "column":
            weights[int(expr.label[1:])] = 1.0
        else:
            weights[-1] = expr.value
        return weights
    if not expr.calls("+", "-", "*", "/"):
        raise _NotLinearError
    first, *others = (_weights(arg, count) for arg in expr.args)
    if not others:
        return -first
    second = others[0]
    with np.errstate(all="ignore"):
        if expr.calls("+", "-"):
            return first + second if expr.calls("+") else first - second
        if not second[:-1].any():
            return first * second[-1] if expr.calls("*") else first / second[-1]
        if expr.calls("*") and not first[:-1].any():
            return first[-1] * second
    raise _NotLinearError
