"""Fix a category's levels, their order and their coding."""

import numpy as np
from msgspec.structs import replace

from snakefit.data import dates, evaluate
from snakefit.data.expressions import Expr
from snakefit.data.functions import CATEGORIES, CONTRASTS, arguments
from snakefit.data.gaps import gaps
from snakefit.data.levels import compacted
from snakefit.design import events
from snakefit.design.features import MISSING, Category
from snakefit.design.placing import Placer, check_finite
from snakefit.errors import SnakefitError, listing, suggestion
from snakefit.io.distinct import distinct, number_label, number_labels
from snakefit.io.table import Coded

_NAMED_PARTS = {"month": dates.MONTHS, "weekday": dates.WEEKDAYS}


def is_category(variable: Expr, placer: Placer) -> bool:
    return variable.calls(*CATEGORIES, *_NAMED_PARTS, "event") or placer.is_text(variable)


def place_category(expr: Expr, placer: Placer, most: float) -> Category:
    """`most` limits the number of levels."""
    if expr.calls("event"):
        return events.with_reference(_observed(events.resolved(expr, placer), expr, placer, most))
    if not expr.calls(*CATEGORIES):
        return _observed(placer.resolved(expr), expr, placer, most)
    given = arguments(expr)
    if given["x"].calls("event"):
        raise SnakefitError(f"in {expr}, make the event a term of its own, and choose its reference with ref=...")
    category = place_category(given["x"], placer, most)
    if "levels" in given:
        category = _ordered(category, given["levels"], expr)
    if "ref" in given:
        first = category.levels[_level_or_position(given["ref"], category, expr)]
        return Category(category.expr, tuple(dict.fromkeys([first, *category.levels])), 0)
    if "base" in given:
        return replace(category, reference=_level_or_position(given["base"], category, expr))
    return _contrasted(category, given["contrasts"], expr) if "contrasts" in given else category


def labelled(expr: Expr, placer: Placer) -> Coded:
    """The expression on the rows in use, with the levels that they have."""
    values = evaluate.evaluate(expr, placer.read)
    if isinstance(values, Coded):
        return compacted(values)
    numbers, codes = distinct(values)
    if not np.isfinite(numbers).all() or codes.min() < 0:
        check_finite(np.where(gaps(expr, placer.read), 0.0, values), expr, placer.table, placer.rows)
    if expr.calls(*_NAMED_PARTS):
        return Coded(codes, [_NAMED_PARTS[str(expr.value)][int(number) - 1] for number in numbers])
    if evaluate.is_date(expr, placer.table):
        labels = dates.spelled(numbers)
        # Times finer than a second keep their numbers, which alone tell them apart.
        if not np.any(numbers % 1) or np.array_equal([dates.number_of(label) for label in labels], numbers):
            return Coded(codes, labels)
    return Coded(codes, number_labels(numbers))


def _observed(inner: Expr, expr: Expr, placer: Placer, most: float) -> Category:
    values = labelled(inner, placer)
    if len(values.labels) > most:
        raise SnakefitError(
            f"{expr} has {len(values.labels):,} levels, past the limit of {most:,}. If it identifies rows, take it out "
            f"of the formula (with `.`, write `. - {expr}`). If it names groups, absorb them: `y ~ x | {expr}`."
        )
    has_gaps = values.codes.min() < 0 and MISSING not in values.labels
    return Category(inner, (*values.labels, MISSING) if has_gaps else tuple(values.labels), 0)


def _ordered(category: Category, listed: Expr, expr: Expr) -> Category:
    """C puts the listed levels first. R's factor would turn the others into gaps, which is refused."""
    items = evaluate.items(listed)
    if expr.calls("factor"):
        items = tuple(item for item in items if _find(item, category, expr) >= 0)
    first = [category.levels[_level(item, category, expr)] for item in items]
    if expr.calls("factor") and (others := [level for level in category.levels if level not in (*first, MISSING)]):
        raise SnakefitError(f"in {expr}, `levels` lacks {listing(others)}. List all, or leave rows out with `filter`.")
    return Category(category.expr, tuple(dict.fromkeys([*first, *category.levels])), 0)


def _contrasted(category: Category, contrast: Expr, expr: Expr) -> Category:
    if not contrast.calls(*CONTRASTS):
        return replace(category, reference=_level(contrast, category, expr))
    given, count = arguments(contrast), len([level for level in category.levels if level != MISSING])
    # R's first argument is the number of levels. Python's libraries take the reference level there.
    counts = "n" in given and given["n"] == Expr("number", float(count))
    if "n" in given and not counts and ("base" in given or contrast.calls("contr.sum")):
        raise SnakefitError(f"in {expr}, the number of levels is {count}, not {given['n']}.")
    if contrast.calls("contr.sum", "Sum"):
        return replace(category, reference=max(count - 1, 0), sum_coded=True)
    if counts and "base" in given:
        return replace(category, reference=_position(given["base"], category, expr))
    if "base" in given:
        return replace(category, reference=_level_or_position(given["base"], category, expr))
    if counts and _find(given["n"], category, expr) > 0:
        raise SnakefitError(
            f"in {expr}, {count} is the number of levels to R, but is also a level. To make that level the reference, "
            f"write contr.treatment('{count}'); for the first, leave the contrast out."
        )
    named = None if counts else next(iter(given.values()), None)
    return replace(category, reference=0 if named is None else _level(named, category, expr), sum_coded=False)


def _level_or_position(named: Expr, category: Category, expr: Expr) -> int:
    """R takes a number for a position among the levels. Where it could as well be another level, it is refused."""
    if named.kind != "number" or named.value not in range(1, len(category.levels) + 1):
        return _level(named, category, expr)
    position = _position(named, category, expr)
    if _find(named, category, expr) not in (-1, position):
        raise SnakefitError(
            f"in {expr}, {named} may be the level '{named}' or, as in R, level number {named}, which is "
            f"'{category.levels[position]}'. Put the one that you mean in quotes."
        )
    return position


def _position(named: Expr, category: Category, expr: Expr) -> int:
    if named.kind != "number":
        return _level(named, category, expr)
    if named.value not in range(1, len(category.levels) + 1):
        raise SnakefitError(f"in {expr}, `base` counts the levels, from 1 to {len(category.levels)}.")
    return int(named.value) - 1


def _level(named: Expr, category: Category, expr: Expr) -> int:
    if (position := _find(named, category, expr)) < 0:
        label = _label(named, expr)
        raise SnakefitError(
            f"in {expr}, no row that is used has the level '{label}'. {suggestion(label, category.levels)}"
        )
    return position


def _find(named: Expr, category: Category, expr: Expr) -> int:
    return int(category.positions([_label(named, expr)])[0])


def _label(named: Expr, expr: Expr) -> str:
    if named.kind not in ("text", "number", "truth"):
        raise SnakefitError(f"in {expr}, name a level in quotes, as in C(g, contr.treatment('b')).")
    return number_label(named.value) if isinstance(named.value, float) else named.value
