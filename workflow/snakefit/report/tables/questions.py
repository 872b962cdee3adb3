"""What the config asked of a model: hypotheses, means, subgroups, event studies and quantiles."""

from collections.abc import Iterator
from functools import partial

from snakefit.errors import counted
from snakefit.report import describe
from snakefit.report.captions import Section
from snakefit.report.overview import Overview, centre
from snakefit.report.rounding import level_percent, number, p_equals, p_value, within
from snakefit.report.tables.table import Cells, Table, estimates


def questions(model: Overview) -> dict[Section, list[Table]]:
    """The tables that have rows, by the section of the figures that go with them."""
    tables: dict[Section, list[Table]] = {
        "hypotheses": [_hypotheses(model)],
        "event_study": [_events(model)],
        "means": list(_means(model)),
        "subgroups": [_subgroups(model)],
        "quantiles": [_quantiles(model)],
    }
    return {section: group for section, group in tables.items() if any(table.rows for table in group)}


def _hypotheses(model: Overview) -> Table:
    def verdict(p: float) -> str:
        if p < 1 - model.settings.level:
            return "Rejected"
        return "Not rejected" if p >= 0 else "Not tested"

    wald = f"Wald tests at the {level_percent(1 - model.settings.level)} level. Not rejected does not mean true."
    return Table(
        "Hypotheses",
        model.rows("hypotheses"),
        {"Hypothesis": lambda row: row.name, "Equation": lambda row: "" if row.equation == row.name else row.equation},
        {
            **estimates(model.settings.level, "Left minus right", tested=False),
            "Left minus right": lambda row: within(row.estimate, row.std_error),
            "df": lambda row: number(row.df),
            "F": lambda row: number(row.f),
            "p": lambda row: p_value(row.p_value),
        },
        {"Verdict": lambda row: verdict(row.p_value)},
        note=wald if model.estimator.uncertainty == "sampling" else "A posterior gives intervals, and no tests.",
        file="hypotheses.csv",
    )


def _means(model: Overview) -> Iterator[Table]:
    if not (compare := model.settings.compare):
        return
    column, left_side, level = model.labels.name(compare.levels), model.labels(model.left_side), model.settings.level
    group: Cells = {model.labels.name(compare.within): lambda row: row.within or ""} if compare.within else {}
    kind = centre(model.estimator.quantile)
    yield Table(
        f"Adjusted {kind}s of {left_side} by {column}",
        model.rows("means"),
        {**group, column: lambda row: row.level},
        {"Rows": lambda row: number(row.n), **estimates(level, describe.sentence_case(kind), tested=False)},
        note="Other categories weigh equally, and numbers sit at their means.",
        file="means.csv",
    )
    yield Table(
        f"Differences in {left_side} between levels of {column}",
        model.rows("contrasts"),
        {**group, "Levels": lambda row: f"{row.level} − {row.versus}"},
        estimates(level, "Difference"),
        note="With Tukey's adjustment, so that the intervals hold for all pairs together.",
        file="contrasts.csv",
        marked=lambda row: row.ci_low > 0 or row.ci_high < 0,
    )


def _subgroups(model: Overview) -> Table:
    column, rows = model.labels.name(model.settings.by or ""), model.rows("subgroups")
    focus = {row.term for row in model.rows("focus")}
    order = {term: place for place, term in enumerate(dict.fromkeys(row.term for row in rows))}
    return Table(
        f"Fitted within each level of {column}",
        sorted(rows, key=lambda row: (row.term not in focus, order[row.term])),
        {"Term": lambda row: model.labels(row.term), f"Level of {column}": lambda row: row.level},
        {
            "Rows": lambda row: number(row.n),
            **estimates(model.settings.level, tested=False),
            "p that all levels agree": lambda row: p_value(row.equal_p_value),
        },
        note="Levels need not differ because the interval of only one excludes zero.",
        file="subgroups.csv",
        marked=lambda row: row.term in focus,
    )


def _events(model: Overview) -> Table:
    return Table(
        f"{model.labels(model.left_side)} around the start of treatment",
        model.rows("events"),
        {"Period": lambda row: number(row.period) + (" (reference)" if row.reference else "")},
        {"Rows": lambda row: number(row.n), **estimates(model.settings.level)},
        note=" ".join(earlier_periods(model)),
        file="events.csv",
    )


def earlier_periods(model: Overview) -> Iterator[str]:
    for test in model.rows("event_tests"):
        result = f"F = {number(test.f)} for {counted(test.df, 'period')}, {p_equals(test.p_value)}"
        if test.p_value < 1 - model.settings.level:
            yield f"The periods before treatment differ from the reference ({result}): doubt that trends are parallel."
        elif test.p_value >= 0:
            yield f"The periods before treatment do not clearly differ from the reference ({result})."
        else:
            yield "The periods before treatment could not be tested."


def _quantiles(model: Overview) -> Table:
    rows = model.rows("quantiles")
    by_cell = {(row.quantile, row.term): row for row in rows}

    def cell(quantile: float, term: str) -> str:
        if not (row := by_cell.get((quantile, term))):
            return ""
        error = within(row.std_error, row.std_error)
        return within(row.estimate, row.std_error) + (f"\n({error})" if error else "")

    return Table(
        f"Coefficients across the quantiles of {model.labels(model.left_side)}",
        list(dict.fromkeys(row.term for row in rows)),
        {"Term": model.labels},
        {f"{quantile:g}": partial(cell, quantile) for quantile in sorted({row.quantile for row in rows})},
        note=f"Standard errors, in brackets, are {describe.errors(model) or 'not available'}.",
        file="quantiles.csv",
    )
