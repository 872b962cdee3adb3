"""Which rows of a table a dataset keeps, and why each of the others is left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.config.dataset import Dataset
from snakefit.data import evaluate
from snakefit.errors import SnakefitError, listing, within
from snakefit.io.table import Coded, Table

_BLOCK_ROWS = 1 << 16
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15

Step = Literal["file", "exclude", "duplicates", "filter", "fold", "sample", "kept", "repeats"]


@dataclass
class Selection:
    """For each row of a table, 0 if it is kept, or else a position in `reasons` and `steps`."""

    verdicts: Integers
    reasons: list[str]
    steps: list[Step]

    @property
    def rows(self) -> Integers:
        """In half the memory of NumPy's own indices."""
        return np.arange(len(self.verdicts), dtype=np.int32)[self.verdicts == 0]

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
    repeats, hashes = np.zeros(len(rows), bool), np.zeros(len(rows), np.uint64)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(rows), _BLOCK_ROWS)]
    for count, values in enumerate(_comparable_columns(table), 1):
        for block in blocks:
            mixed = (hashes[block] ^ _bits(values[rows[block]])) * _ODD_MULTIPLIER
            hashes[block] = mixed ^ mixed >> 32
        # A few columns usually tell all rows apart.
        if count in (4, 16, 64) and not _has_ties(hashes):
            return repeats
    order = np.argsort(hashes, kind="stable")
    repeats[order[1:]] = True
    del hashes
    # Equal rows are now neighbours, the earliest first.
    for values in _comparable_columns(table):
        for block in blocks:
            pairs = order[block.start : block.stop + 1]
            bits = _bits(values[rows[pairs]])
            repeats[pairs[1:][bits[1:] != bits[:-1]]] = False
        if not repeats.any():
            break
    return repeats


def _has_ties(hashes: np.ndarray) -> bool:
    ordered = np.sort(hashes)
    return bool((ordered[1:] == ordered[:-1]).any())


def _bits(values: np.ndarray) -> np.ndarray:
    """The same for equal values, for 0 and -0, and for all that are missing."""
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def _comparable_columns(table: Table) -> Iterator[np.ndarray]:
    for name in table.layout.used:
        column, values = table.layout.columns[name], table.whole(name)
        yield values.codes if isinstance(values, Coded) else values
        # Stray text is stored as missing, but still tells rows apart.
        if column.strays:
            codes = np.full(table.layout.n_rows, -1)
            codes[list(column.strays)] = np.unique(list(column.strays.values()), return_inverse=True)[1]
            yield codes
