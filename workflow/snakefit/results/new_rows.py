"""Reading a table to predict for, the way the training table was read."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np

from snakefit import limits
from snakefit.arrays import Integers
from snakefit.data.audit import Cell, cells
from snakefit.data.levels import coded
from snakefit.design.design import Design
from snakefit.design.features import MISSING, Category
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


def new_levels(design: Design, table: Table, rows: Integers) -> Counter[str]:
    """How many of these rows have each level that the training table's column lacks."""
    found, read = Counter[str](), partial(table.read, rows=rows)
    for category in (*design.categories.values(), *design.absorbed):
        if category.expr.kind == "column":
            values = coded(read(name := str(category.expr.value)))
            for level, count in Counter(values.texts(np.flatnonzero(category.codes(read) < 0))).items():
                found[f"{name} = {MISSING if level is None else repr(level)}"] = count
    return found


def first_rows(table: Table) -> list[Cell]:
    """What the report shows of the rows that were predicted."""
    return cells(table, np.arange(min(table.layout.n_rows, _ROWS_SHOWN)), table.layout.used[:_COLUMNS_SHOWN])


def rules_of(designs: Iterable[Design], weights: Iterable[str | None], table: Table) -> Rules:
    """How to read new rows for these designs, given the table that they were placed on."""
    return table.rules(dict.fromkeys(name for design in designs for name in design.inputs), dict.fromkeys(weights))
