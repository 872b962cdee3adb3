"""Which rows of a table a dataset keeps, and why each of the others is left out."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.config.dataset import Dataset
from snakefit.data import evaluate
from snakefit.errors import SnakefitError, listing, within
from snakefit.io.table import Coded, Table

Step = Literal["file", "exclude", "duplicates", "filter", "fold", "sample", "kept", "repeats"]


@dataclass
class Selection:
    """For each row of a table, 0 if it is kept, or else a position in `reasons` and `steps`."""

    verdicts: Integers
    reasons: list[str]
    steps: list[Step]

    @property
    def rows(self) -> Integers:
        return np.flatnonzero(self.verdicts == 0)

    def drop(self, rows: Integers, step: Step, reason: str) -> None:
        if len(rows):
            self.verdicts[rows] = len(self.reasons)
            self.reasons.append(reason)
            self.steps.append(step)


def select_rows(table: Table, dataset: Dataset) -> Selection:
    layout, validation = table.layout, dataset.validation
    table.require([*dataset.categorical, *(dataset.missing if isinstance(dataset.missing, dict) else ())])
    table.require(filter(None, [dataset.panel.unit, dataset.panel.time] if dataset.panel else []))
    selection = Selection(np.zeros(layout.n_rows, np.int8), ["kept"], ["kept"])
    if beyond := [row for row in dataset.exclude if row > layout.n_rows]:
        raise SnakefitError(f"`exclude` lists row {listing(beyond)}, but {layout.source} has {layout.n_rows:,} rows.")
    selection.drop(np.array(dataset.exclude, int) - 1, "exclude", "listed in exclude")
    if dataset.drop_duplicates:
        rows = selection.rows
        selection.drop(rows[repeated(table, rows)], "duplicates", "duplicate of an earlier row")
    if dataset.filter:
        with within("filter"):
            _apply_filter(table, dataset.filter, selection)
    for row, sign in layout.suspect_rows.items():
        if not selection.verdicts[row]:
            raise SnakefitError(
                f"{layout.source}, row {row + 1} looks like a row of totals: it {sign}. If it is one, leave it out "
                f"with `exclude: [{row + 1}]`. If it is data, set `read: {{totals: false}}`."
            )
    for name in filter(None, [validation.group, validation.time]):
        rows = selection.rows
        selection.drop(rows[~table.complete([name], rows)], "fold", f"{name} is missing, so the row has no fold")
    if validation.time and layout.columns[validation.time].kind == "text":
        raise SnakefitError(
            f"{layout.source}, column '{validation.time}': `time` needs numbers or dates such as 2024-12-31, not text."
        )
    rows = selection.rows
    if not len(rows):
        raise SnakefitError(f"no row of {layout.source} is left. Loosen `filter` or `exclude`.")
    if dataset.sample:
        order = np.random.RandomState(validation.seed).permutation(len(rows))
        selection.drop(rows[order[dataset.sample :]], "sample", "not drawn in the sample")
    return selection


def _apply_filter(table: Table, text: str, selection: Selection) -> None:
    condition = evaluate.parse_for(text, table)
    rows = selection.rows
    truth = evaluate.numbers(condition, table.whole)[rows]
    unknown = np.isnan(truth)
    if not np.isin(truth[~unknown], (0, 1)).all():
        raise SnakefitError(f"'{text}' is not a condition. Compare it with something, as in `age >= 18`.")
    for name in condition.columns:
        table.complete([name], rows[truth != 0])
    selection.drop(rows[truth == 0], "filter", f"fails the filter {text}")
    selection.drop(rows[unknown], "filter", "a value that the filter needs is missing")


def repeated(table: Table, rows: Integers) -> Mask:
    """Which of `rows` repeat an earlier one in every column that was read."""
    # Rows that differ in a mix of their first few columns cannot repeat, which usually leaves none to compare.
    mixed = np.zeros(table.layout.n_rows, np.uint64)
    for values in itertools.islice(_comparable_columns(table), 4):
        mixed = (mixed ^ mixed >> 31) * 0x9E3779B97F4A7C15 + np.where(values == values, values + 0.0, 0.0).view(
            np.uint64
        )
    ordered = np.sort(mixed := mixed[rows])
    suspects = np.flatnonzero(np.isin(mixed, ordered[1:][ordered[1:] == ordered[:-1]]))
    groups = np.zeros(len(suspects), np.int64)
    for values in _comparable_columns(table):
        codes = np.unique(values[rows[suspects]], return_inverse=True)[1]
        _, groups, sizes = np.unique(groups * len(suspects) + codes, return_inverse=True, return_counts=True)
        shared = sizes[groups] > 1
        suspects, groups = suspects[shared], groups[shared]
    repeats = np.zeros(len(rows), bool)
    repeats[np.delete(suspects, np.unique(groups, return_index=True)[1])] = True
    return repeats


def _comparable_columns(table: Table) -> Iterator[np.ndarray]:
    for name in table.layout.used:
        column, values = table.layout.columns[name], table.whole(name)
        yield values.codes if isinstance(values, Coded) else values
        # Stray text is stored as missing, but still tells rows apart.
        if column.strays:
            codes = np.full(table.layout.n_rows, -1)
            codes[list(column.strays)] = np.unique(list(column.strays.values()), return_inverse=True)[1]
            yield codes
