"""Finding terms and coefficients by the names that users type for them."""

import re
from collections.abc import Iterator, Sequence

from snakefit.data.expressions import QUOTED, Expr, call, parse
from snakefit.data.functions import CATEGORIES, LAGS
from snakefit.errors import SnakefitError

# A level in square brackets may be an interval, such as [T.(0,5]].
_PIECE = re.compile(rf"{QUOTED}|\[[^\]]*\]+|.", re.DOTALL)


def matching(typed: str, names: Sequence[str]) -> list[int]:
    """The places of the names that `typed` spells, whatever its spaces, quotes and order of variables."""
    if exact := [place for place, name in enumerate(names) if name in (typed, typed.strip("`"))]:
        return exact
    key = _key(typed)
    return [place for place, name in enumerate(names) if _key(name) == key]


def outermost(text: str) -> Iterator[str]:
    """The text's characters, but with all that brackets or quotes enclose as one piece."""
    depth = start = 0
    for piece in _PIECE.finditer(text):
        if piece[0] == "(":
            depth += 1
        elif piece[0] == ")":
            depth = max(depth - 1, 0)
        if not depth or piece.end() == len(text):
            yield text[start : piece.end()]
            start = piece.end()


def _key(name: str) -> list[tuple[str, str]]:
    """Each variable with its level. g[b] stands for g[T.b]."""
    if name.isidentifier():
        return [(name, "")]
    variables, levels = [""], [""]
    for piece in outermost(name):
        if piece == ":":
            variables.append("")
            levels.append("")
        elif piece.startswith("["):
            levels[-1] += re.sub(r"^\[[TS]\.", "[", piece)
        else:
            variables[-1] += piece
    return sorted(zip(map(_short_name, variables), levels, strict=True))


def _short_name(variable: str) -> str:
    """g stands for C(g, ...), event for event(...), and lag(x) for lag(x, 1)."""
    try:
        expr = parse(variable)
    except SnakefitError:
        return variable.strip()
    while expr.calls(*CATEGORIES) and expr.args:
        expr = expr.args[0]
    if expr.calls(*LAGS) and expr.args[1:] == (Expr("number", 1.0),):
        expr = call(str(expr.value), expr.args[0])
    return "event" if expr.calls("event") else expr.label
