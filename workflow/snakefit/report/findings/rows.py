"""Words for the findings about rows and folds."""

from snakefit.errors import counted
from snakefit.report.findings.phrases import Phrases, sentences, titled
from snakefit.report.rounding import number, percent


def _counts(say: Phrases, columns: dict[str, int]) -> str:
    return say.some(f"{say.name(column)} ({number(count)})" for column, count in columns.items())


@titled("Rows with missing values")
def missing_values(say: Phrases, count: int, total: int, columns: dict[str, int], unshared: int) -> str:
    return sentences(
        f"Missing values leave out {number(count)} of the {counted(total, 'row')}.",
        f"The gaps are in {_counts(say, columns)}." if columns else None,
        f"Under `same_rows`, gaps in other experiments' columns cost {number(unshared)} of them." if unshared else None,
        "The conclusions hold for rows like the complete ones; excluded.csv lists the others.",
    )


@titled("Predictors with gaps")
def imputed(say: Phrases, count: int, columns: dict[str, int], biased: bool, by_median: bool) -> str:
    return sentences(
        f"Gaps were filled in {counted(count, 'row')}: {_counts(say, columns)}.",
        "A number gets the training rows' median and a term that marks it as missing, and a category gets the level "
        "(missing)."
        if by_median
        else "Being missing has an effect of its own in each.",
        "That suits prediction, but a filled column is only partly controlled for, which can bias the other terms."
        if biased
        else None,
    )


@titled("Rows of weight 0")
def zero_weights(say: Phrases, count: int, column: str) -> str:
    return f"A weight of 0 in {say.name(column)} leaves {counted(count, 'row')} out of the fit, the scores and n."


@titled("Rows alone in their level")
def singletons(say: Phrases, count: int, factors: list[str]) -> str:
    return (
        f"A row that is alone in its level of {' or '.join(map(say.name, factors))} is fitted exactly by that level's "
        f"effect, and says nothing about the other terms. That leaves out {counted(count, 'row')}, and changes no "
        "estimate."
    )


@titled("Variants compared on common rows")
def common_rows(_: Phrases, count: int, weighted: bool) -> str:
    return (
        f"The variants use different rows or weights, so they were compared on the {counted(count, 'row')} that all "
        f"share{'' if weighted else ', unweighted'}. Their own validation errors may rank them otherwise."
    )


@titled("Few folds")
def few_folds(_: Phrases, units: str, asked: int, count: int) -> str:
    effect = f"{count} could be scored, so the validation error is rough" if count else "there is no validation error"
    return f"There are too few {units} for {asked} folds: {effect}."


@titled("Levels unseen in training")
def unseen_level(
    say: Phrases, count: int, share: float, levels: list[tuple[str, str]], unfair: tuple[str, str] | None
) -> str:
    if unfair:
        category, splitter = map(say.name, unfair)
        return (
            f"The folds cannot score this model fairly. It has an effect for each {category}, but they split by "
            f"{splitter}, so {percent(share)} of the held-out rows have a level that training never saw. Its "
            "validation error does not show whether those effects belong in the model."
        )
    named = say.some(f"{say.name(category)} = {level}" for category, level in levels)
    return (
        f"{counted(count, 'held-out row')} had a level that the training rows lacked ({named}), and got a prediction "
        "without that level's own effect. The validation error includes that handicap."
    )


@titled("One row dominates the error")
def dominant_row(say: Phrases, rows: list[int], share: float, observed: float, predicted: float, steers: bool) -> str:
    return sentences(
        f"Row {rows[0]} alone makes up {percent(share)} of the validation error: its {say.target} is",
        f"{number(observed)}, and was predicted as {number(predicted)}.",
        "Its predictors are far from the others', so it also sways the choice of λ."
        if steers
        else "The scores say little about the other rows.",
    )


@titled("Rows that stand alone")
def leverage_one(say: Phrases, rows: list[int]) -> str:
    return (
        f"The fit passes exactly through {say.rows(rows)} (leverage 1), as it does for a level that is seen once. "
        "A term that rests on one row cannot be checked, and has no robust error. The other terms are not affected."
    )


@titled("Influential rows")
def influential(say: Phrases, rows: list[int], distance: float, change: tuple[str, float, float] | None) -> str:
    seen = f"The fit leans on {say.rows(rows)} (Cook's distance {'up to ' if rows[1:] else ''}{number(distance, 2)})."
    if not change:
        return f"{seen} The predictions for similar rows rest largely on {'them' if rows[1:] else 'it'}."
    term, before, after = change
    moves = f"goes from {number(before)} to about {number(after)}"
    return f"{seen} Without row {rows[0]}, the estimate for {say.name(term)} {moves}."
