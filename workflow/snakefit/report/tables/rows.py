"""Rows and columns of the user's own tables: those read, lost, removed, filled and predicted."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from snakefit.data.audit import Cell, ColumnAudit
from snakefit.errors import shortened
from snakefit.report import describe
from snakefit.report.grouping import grouped
from snakefit.report.labels import Labels
from snakefit.report.overview import PREDICTIONS_SHOWN, Overview, Prediction
from snakefit.report.rounding import datum, interval, level_percent, number, within
from snakefit.report.study import StudyOverview
from snakefit.report.tables.table import Cells, Table

# Enough to recognise a row by, and few enough to print.
_COLUMNS_SHOWN, _COLUMNS_BESIDE_PREDICTIONS = 7, 4


def predictions(model: Overview) -> Table:
    def remark(row: Prediction) -> str:
        if row.reason:
            return f"No prediction: {row.reason}"
        if row.unseen_level:
            return "Has a new level"
        return "Unlike the training rows" if row.extrapolated else ""

    def precision(row: Prediction) -> float:
        return (row.pi_high - row.pi_low) / 10

    level = level_percent(model.settings.level)
    weightiest = [row.predictor for row in model.ranked_predictors]
    note = "The first interval is for this one row; the second, for the average of many like it."
    if model.predictions[PREDICTIONS_SHOWN:]:
        note += f" These are the file's first {PREDICTIONS_SHOWN} rows; `predictions.csv` has all."
    return Table(
        f"{model.labels(model.target)} predicted by {model.plan.name} for {model.plan.predict}",
        model.predictions[:PREDICTIONS_SHOWN],
        {"Row": lambda row: str(row.row)},
        {
            "Prediction": lambda row: within(row.fit, precision(row)),
            f"{level} interval for the row": lambda row: interval(row.pi_low, row.pi_high, precision(row)),
            f"{level} interval for the mean": lambda row: interval(row.ci_low, row.ci_high, precision(row)),
            **_values(model.predicted_rows, model.labels, weightiest, _COLUMNS_BESIDE_PREDICTIONS),
        },
        {"Take care": remark},
        note=note,
        file="predictions.csv",
    )


def _values(cells: Iterable[Cell], labels: Labels, first: list[str], most: int = _COLUMNS_SHOWN) -> Cells:
    """A column for each of the user's: the leading one, which may name the row, and then those in `first`."""
    by_column: dict[str, dict[int, str]] = {}
    for cell in cells:
        by_column.setdefault(cell.column, {})[cell.row] = _shown(cell.value)
    names = dict.fromkeys([*list(by_column)[:1], *(name for name in first if name in by_column), *by_column])

    def value(name: str, row: Any) -> str:
        return by_column[name].get(row.row, "")

    # The space keeps a column of the user's apart from one of ours with the same heading.
    return {f"{labels(name)} ": partial(value, name) for name in list(names)[:most]}


def _shown(value: str | None) -> str:
    """As in the file, but for the many decimals of a computed number."""
    if value is None:
        return "(missing)"
    return datum(float(value)) if re.fullmatch(r"-?\d+\.\d{6,}", value) else shortened(value, 40)


def _listed(title: str, cells: list[Cell], labels: Labels, first: list[str], note: str = "") -> Table:
    rows = list({cell.row: cell for cell in cells}.values())
    names: Cells = {"Row": lambda row: str(row.row), **_values(cells, labels, first)}
    return Table(title, rows, names, remarks={"Why": lambda row: row.reason or ""}, note=note)


def _of_all(cells: list[Cell], total: int, file: str) -> str:
    shown = len({cell.row for cell in cells})
    return f"{shown} of {number(total)}; `{file}` numbers them all." if total > shown else ""


def left_out(name: str, study: StudyOverview) -> Table:
    return _listed(f"Rows left out{study.within(name)}", study.datasets[name].excluded, study.labels, [])


def rows_used(name: str, study: StudyOverview) -> Table:
    """Empty where every experiment uses every row as it is."""
    kept, models = study.datasets[name].count("kept"), study.models_of(name)
    complete = all(model.summary.n == kept and not model.rows("imputed") for model in models)
    return Table(
        f"Rows that each experiment uses{study.within(name)}",
        [] if complete else models,
        {"Experiment": lambda model: model.plan.name},
        {
            "Fitted": lambda model: number(model.summary.n),
            "Cells filled": lambda model: number(sum(row.rows for row in model.rows("imputed")) or None),
        },
        {"The others": lambda model: "; ".join(describe.fates(model, kept))},
        link=lambda model: model.plan.name,
    )


def accounts(name: str, study: StudyOverview) -> Iterator[tuple[list[str], list[Table]]]:
    """What became of the rows that were not taken as they were, once for all experiments that treat them alike."""
    tables_of_rows = ("lost", "outliers", "imputed")
    alike = grouped(study.models_of(name), lambda model: repr([model.rows(table) for table in tables_of_rows]))
    for models in alike.values():
        if tables := [table for table in _account(models[0], study.datasets[name].count("kept")) if table.rows]:
            yield [model.plan.name for model in models], tables


def _account(model: Overview, kept: int) -> Iterator[Table]:
    labels, lost = model.labels, model.costly_columns
    weightiest = [model.target, *(row.predictor for row in model.ranked_predictors)]
    removed = {row.row for row in model.rows("outliers")}
    cells = [cell for cell in model.rows("row_values") if cell.row in removed]
    yield _listed("Rows removed as outliers", cells, labels, weightiest, _of_all(cells, len(removed), "outliers.csv"))
    yield Table(
        "Columns that cost rows",
        lost,
        {"Column": lambda row: labels.name(row.column)},
        {"Rows without it": lambda row: number(row.rows), "Lost to it alone": lambda row: number(row.only)},
        file="lost.csv",
    )
    cells = [cell for cell in model.rows("row_values") if cell.row not in removed]
    note = _of_all(cells, kept - model.summary.n - len(removed), "excluded.csv")
    yield _listed("Rows lost", cells, labels, [*(str(row.column) for row in lost[:3]), *weightiest], note)
    instead = "A level of its own, (missing)" if model.has_equation else "An effect of its own"
    yield Table(
        "Gaps that were filled",
        sorted(model.rows("imputed"), key=lambda row: -row.rows),
        {"Column": lambda row: labels(row.column)},
        {"Rows": lambda row: number(row.rows)},
        {"Filled with": lambda row: datum(row.value) or instead},
        note="A value is the training rows' median, and a further term marks the gap." if model.has_equation else "",
        file="imputed.csv",
    )


def columns(name: str, study: StudyOverview) -> Table:
    def value(row: ColumnAudit, figure: float | None) -> str:
        return "" if row.type == "date" else datum(figure)

    data, labels = study.datasets[name], study.labels
    return Table(
        f"Columns{study.within(name)}",
        data.columns,
        {
            "Column": lambda row: row.column,
            "Label": lambda row: "" if labels(row.column) == row.column else labels(row.column),
            "Type": lambda row: row.type,
        },
        {
            "Missing": lambda row: number(row.missing),
            "Distinct": lambda row: number(row.distinct),
            "Min": lambda row: value(row, row.min),
            "Median": lambda row: value(row, row.median),
            "Max": lambda row: value(row, row.max),
        },
        {"Levels": lambda row: row.levels or ""},
        note="Read with " + "; ".join(f"{fact.item} “{fact.value}”" for fact in data.reading[1:]) + ".",
        file="audit.csv",
    )
