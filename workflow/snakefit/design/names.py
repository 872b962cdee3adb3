"""Finding terms and coefficients by the names that users type for them."""

import re
from collections.abc import Sequence

from snakefit.data.expressions import QUOTED, parse
from snakefit.errors import SnakefitError

# A colon outside of brackets and quotes.
_PIECE = re.compile(rf"{QUOTED}|\[[^\]]*\]|.", re.DOTALL)
_LEVEL = re.compile(r"(.+?)\[(?:[TS]\.)?(.*)\]", re.DOTALL)


def matching(typed: str, names: Sequence[str]) -> list[int]:
    """The places of the names that `typed` spells, whatever its spaces, quotes and order of variables."""
    if exact := [place for place, name in enumerate(names) if name == typed]:
        return exact
    key = _key(typed)
    return [place for place, name in enumerate(names) if _key(name) == key]


def _key(name: str) -> list[str]:
    return sorted(map(_canonical, _variables(name)))


def _variables(name: str) -> list[str]:
    variables, depth = [""], 0
    for piece in _PIECE.findall(name):
        if piece in ("(", ")"):
            depth += 1 if piece == "(" else -1
        if piece == ":" and not depth:
            variables.append("")
        else:
            variables[-1] += piece
    return variables


def _canonical(variable: str) -> str:
    """g[b] stands for g[T.b], lag(x) for lag(x, 1), and R's (Intercept) for Intercept."""
    variable = variable.strip()
    if variable.isidentifier():
        return variable
    try:
        return re.sub(r"^((?:lag|lead|diff)\(.*), (?:k=)?1\)$", r"\1)", parse(variable).label)
    except SnakefitError:
        level = _LEVEL.fullmatch(variable)
        return f"{_canonical(level[1])}[{level[2].strip()}]" if level else variable
