"""Reading a table to predict for, the way the training table was read."""

import re
from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np

from snakefit import limits
from snakefit.arrays import Integers, Mask
from snakefit.config.dataset import Dataset, Read
from snakefit.data.audit import Cell, cells
from snakefit.data.evaluate import numbers
from snakefit.design.design import Design
from snakefit.design.features import Category
from snakefit.design.placing import check_finite
from snakefit.errors import within
from snakefit.io.rules import Rule, Rules
from snakefit.io.table import Coded, Table

_ROWS_SHOWN = 200
_COLUMNS_SHOWN = 30
_UNREADABLE = {"number": "is not clearly a number", "date": "is not clearly a date, as 2024-12-31 would be"}


def assumed_rules(design: Design, weights: str | None = None) -> Rules:
    """For a model in format 1, which did not keep how its table was read."""
    columns = dict.fromkeys(design.variables, Rule())
    numeric = {n for i, f in enumerate(design.features) if i not in design.categories for n in f.expr.columns}
    for category in design.categories.values():
        if category.expr.kind == "column" and category.expr.label not in numeric:
            columns[category.expr.label] = Rule(kind="text")
    # A column that is compared with text, as in I(g == "a"), holds text, unless the text is a date.
    for node in (node for feature in design.features for node in feature.expr.walk() if node.kind == "call"):
        texts = [str(part.value) for arg in node.args if not arg.columns for part in arg.walk() if part.kind == "text"]
        if texts and not all(re.match(r"\d{4}-\d\d", text) for text in texts):
            columns |= {arg.label: Rule(kind="text") for arg in node.args if arg.kind == "column"}
    optional = (weights,) if weights and weights not in columns else ()
    return Rules(columns | dict.fromkeys(optional, Rule()), optional)


def with_reasons(design: Design, table: Table) -> tuple[Table, Coded]:
    """The table that the design reads, and for each row the first reason why it can have no prediction, or -1."""
    codes, texts = np.full(table.layout.n_rows, -1, np.int32), dict[str, int]()

    def note(rows: Integers, text: str) -> None:
        if len(rows := rows[codes[rows] < 0]):
            codes[rows] = texts.setdefault(text, len(texts))

    for name in design.inputs:
        column = table.layout.columns[name]
        for row, text in column.strays.items():
            note(np.array([row]), f"'{text}' in {name} {_UNREADABLE[column.kind]}")
    rows = np.arange(len(codes))
    table = design.with_lags(table.without_strays(), rows)
    for name, lacking in design.lacking(table, rows):
        note(rows[lacking], f"{name} is missing")
    rows = rows[codes < 0]
    read = partial(table.read, rows=rows if len(rows) < len(codes) else slice(None))
    for feature in design.features:
        if not isinstance(feature, Category):
            note(rows[~(np.abs(feature.values(read)) < limits.MAGNITUDE)], f"{feature.expr} is undefined or too large")
    return table, Coded(codes, list(texts))


def first_rows(table: Table) -> list[Cell]:
    """What the report shows of the rows that were predicted."""
    return cells(table, np.arange(min(table.layout.n_rows, _ROWS_SHOWN)), table.layout.used[:_COLUMNS_SHOWN])


def prediction_source(path: str, dataset: Dataset, designs: Sequence[Design]) -> Dataset:
    """Spellings carry over from the dataset; what describes that one file's layout does not."""
    numeric = {n for d in designs for i, f in enumerate(d.features) if i not in d.categories for n in f.expr.columns}
    categories = {f.expr.label for d in designs for f in d.categories.values() if f.expr.kind == "column"}
    read = Read(decimal=dataset.read.decimal, dates=dataset.read.dates, encoding=dataset.read.encoding)
    return msgspec.structs.replace(
        dataset,
        path=path,
        read=dataset.read if path == dataset.path else read,
        categorical=tuple(sorted((categories - numeric) | set(dataset.categorical))),
    )


def check_new_rows(design: Design, table: Table) -> Mask:
    """Which rows have every value that the design needs. A value that a term is undefined for is refused."""
    complete = table.complete(design.variables, np.arange(table.layout.n_rows))
    rows = np.flatnonzero(complete)
    with within(f"to predict for {table.layout.source}"):
        for index, feature in enumerate(design.features):
            if index not in design.categories:
                values = numbers(feature.expr, partial(table.read, rows=rows))
                check_finite(values, feature.expr, table, rows, "Correct such values, or empty their cells.")
    return complete
