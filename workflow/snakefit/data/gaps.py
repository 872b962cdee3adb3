"""The rows on which an expression has no value because one is missing, and the columns to blame."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.data.evaluate import Reader, evaluate, numbers
from snakefit.data.expressions import Expr
from snakefit.data.functions import arguments
from snakefit.io.table import Coded, Table, is_missing
from snakefit.parallel import ordered_map

# Fewer are searched faster than they could be handed to a thread.
_MANY_ROWS = 200_000
_NONE, _ALL = np.array(False), np.array(True)


def gaps(expr: Expr, read: Reader) -> Mask:
    """A single False where there are none. What is merely undefined, such as log(-1), is no gap."""
    if expr.kind == "column":
        values = read(str(expr.value))
        with np.errstate(all="ignore"):
            return is_missing(values) if isinstance(values, Coded) or np.isnan(values.sum()) else _NONE
    if expr.calls("NA"):
        return _ALL
    if expr.calls("is_missing", "%in%"):
        return _NONE
    if expr.calls("event", "periods"):
        return gaps(arguments(expr)["time"], read)
    if expr.calls("ifelse") and _is_placed((given := arguments(expr))["test"]):
        chosen = np.where(numbers(given["test"], read) != 0, gaps(given["yes"], read), gaps(given["no"], read))
        return gaps(given["test"], read) | chosen
    if expr.calls("cut") and _is_placed(expr):
        return is_missing(evaluate(expr, read))
    found = reduce(np.logical_or, (gaps(arg, read) for arg in expr.args), _NONE)
    if expr.calls("and", "or") and found.any() and _is_placed(expr):
        return found & is_missing(evaluate(expr, read))
    return found


def causes(expr: Expr, read: Reader) -> Iterator[tuple[Expr, Mask]]:
    """Each column whose gaps leave the expression without a value, or the expression where it makes gaps itself."""
    found = unexplained = gaps(expr, read)
    if not found.any():
        return
    for name in expr.columns:
        if (blamed := found & is_missing(read(name))).any():
            unexplained = unexplained & ~blamed
            yield Expr("column", name), blamed
    if unexplained.any():
        yield expr, unexplained


def lacking(exprs: Sequence[Expr], table: Table, rows: Integers) -> Iterator[tuple[str, Mask]]:
    """By name, what some of the rows lack. Stray text is left for `refuse_strays`."""
    read = table.whole if len(rows) == table.layout.n_rows else partial(table.read, rows=rows)

    def is_ordinary(expr: Expr) -> bool:
        return expr.kind == "column" and table.is_ordinary(str(expr.value))

    ordinary = list(ordered_map(is_ordinary, exprs, most_threads=1 if len(rows) < _MANY_ROWS else None))
    for expr in (expr for expr, skipped in zip(exprs, ordinary, strict=True) if not skipped):
        for cause, mask in causes(expr, read):
            if cause.kind == "column" and (strays := table.layout.columns[cause.label].strays):
                mask = mask & ~np.isin(rows, list(strays))
            if mask.any():
                yield cause.label, np.broadcast_to(mask, len(rows))


def refuse_strays(names: Iterable[str], table: Table, rows: Integers) -> None:
    for name in names:
        if table.layout.columns[name].strays:
            table.complete([name], rows)


def _is_placed(expr: Expr) -> bool:
    """Whether it takes nothing from the rows in use, and so can help to decide which those are."""
    return not any(
        node.calls("center", "scale") or (node.calls("cut") and arguments(node)["breaks"].kind != "list")
        for node in expr.walk()
    )
