"""Words for the findings about columns that repeat each other."""

from typing import Any

import numpy as np

from snakefit.design.equations import linear_combination
from snakefit.errors import counted
from snakefit.report.findings.phrases import Phrases, sentences, titled
from snakefit.report.rounding import number

Equations = dict[str, dict[str, float]]


def _written(say: Phrases, equations: Equations) -> str:
    def operand(term: str) -> str:
        return f"({name})" if ": " in (name := say.name(term)) else name

    return say.some(
        f"{operand(column)} = {linear_combination(np.array(list(weights.values())), list(map(operand, weights)))}"
        for column, weights in equations.items()
    )


@titled("Levels that look alike")
def similar_levels(say: Phrases, category: str, groups: list[str]) -> str:
    return (
        f"Levels of {say.name(category)} differ only in case, spacing or punctuation: {say.some(groups)}. "
        "They are fitted as separate groups."
    )


@titled("Terms without an estimate")
def aliased(
    say: Phrases, equations: Equations, covered: list[str], factors: list[str], shape: tuple[int, int], count: int,
    shared: bool, focus: list[str],
) -> str:  # fmt: skip
    rows, width = shape
    return sentences(
        f"There are more columns ({number(width)}) than rows ({number(rows)})." if width > rows else None,
        f"The effects of {say.names(factors)} account for all variation in {say.names(covered)}, so that no effect is "
        "identified there: only what varies within those levels can be estimated."
        if covered
        else None,
        f"Some columns carry no information of their own: {_written(say, equations)}." if equations else None,
        "The estimates are the smallest of many that fit equally well, and have no meaning one by one."
        if shared
        else f"{counted(count, 'column')} got no estimate, and any effect of {'theirs' if count > 1 else 'its own'} "
        "is part of the others'.",
        f"The effect of {say.names(focus)} alone cannot be had from this model." if focus else None,
    )


@titled("Redundant in a fold")
def aliased_in_fold(say: Phrases, count: int, equations: Equations) -> str:
    return (
        f"In {counted(count, 'training set')} a column is constant or depends on others ({_written(say, equations)}), "
        "and is left out there. The validation error includes that handicap."
    )


@titled("Overlapping predictors")
def collinear(say: Phrases, **values: Any) -> str:
    return _broken(say, **values) if "rows" in values else _inflated(say, **values)


def _broken(say: Phrases, equations: Equations, rows: list[int]) -> str:
    seen = f"{_written(say, equations)} holds in every row but {say.rows(rows)}."
    return f"{seen} Telling these terms apart rests on that alone."


def _inflated(say: Phrases, inflation: dict[str, float], spared: list[str], controls: list[str]) -> str:
    widened = (f"{say.name(name)} ({number(factor**0.5, 2)} times)" for name, factor in inflation.items())
    return sentences(
        f"Some predictors largely repeat the others, which widens their intervals: {say.some(widened)}.",
        f"Part of that is the price of controlling for {say.names(controls)}." if controls else None,
        "The intervals already include this, and the predictions are not harmed.",
        f"It does not affect {say.names(spared)}." if spared else None,
    )
