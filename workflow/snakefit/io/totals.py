"""Rows of totals or means that a spreadsheet has added to its data."""

import re
from collections import Counter

import numpy as np
import polars as pl

from snakefit.arrays import Floats
from snakefit.config.dataset import Dataset
from snakefit.io.table import Coded, Table, is_missing

_SUMMARY = re.compile(r"(grand )?(totals?|totale|totaal|sum|suma|summe|soma|gesamt|mean|average):?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub[- ]?total:?", re.IGNORECASE)
_MOST_LABELS = 1000


def labelled_rows(cells: pl.Series, rows_above: int) -> dict[int, str]:
    """The cells of an unused column that `summary_rows` would look at."""
    rows = cells.str.contains(rf"(?i)^\s*({_SUMMARY.pattern}|{_SUBTOTAL.pattern})\s*$").arg_true()[:_MOST_LABELS]
    return {rows_above + row: cells[row].strip() for row in rows}


def summary_rows(table: Table, dataset: Dataset, unused: dict[str, dict[int, str]]) -> dict[int, str]:
    """Rows that are labelled as totals or means, or that add up the others, each with what gives it away."""
    n_rows, columns = table.layout.n_rows, table.layout.columns
    if n_rows < 3:
        return {}
    # Notes or a row of means may follow the totals.
    ends = [0, *range(max(n_rows - 3, 2), n_rows)]
    found, addends, gaps = {}, dict.fromkeys(ends, 0), np.zeros(len(ends), bool)
    for name in (*unused, *table.layout.used):
        column = columns[name]
        if column.kind == "unused":
            labels = unused[name]
            counts = Counter(labels.values())
            labels = {row: text for row, text in labels.items() if counts[text] == 1 or _SUBTOTAL.fullmatch(text)}
        else:
            values, labels = table.whole(name), column.strays
            gaps |= is_missing(table.read(name, np.array(ends)))
            if isinstance(values, Coded):
                labels = {} if name in dataset.categorical else _rare_labels(values, ends)
            elif column.kind == "number":
                for row in ends:
                    addends[row] += _addends(values[row], values[:row] if row else values[1:])
        for row, text in labels.items():
            if (row in ends and _SUMMARY.fullmatch(text)) or _SUBTOTAL.fullmatch(text):
                found[row] = (
                    f"is labelled '{text}' (if that is a level like any other, list '{name}' under `categorical`)"
                )
    for row, gap in zip(ends, gaps, strict=True):
        # A few small numbers may add up by chance.
        if addends[row] >= (3 if gap else 7):
            found.setdefault(row, "is the sum of the other rows (if by chance, move it to the middle of the file)")
    return dict(sorted(found.items()))


def _rare_labels(values: Coded, ends: list[int]) -> dict[int, str]:
    """Labels that only one row at an end has, and subtotals. A 'total' that recurs is an ordinary level."""
    rows = [row for row in ends if values.codes[row] >= 0 and np.count_nonzero(values.codes == values.codes[row]) == 1]
    subtotals = [code for code, label in enumerate(values.labels) if len(label) < 11 and _SUBTOTAL.fullmatch(label)]
    rows += np.flatnonzero(np.isin(values.codes, subtotals)).tolist()
    return {row: values.labels[values.codes[row]] for row in rows}


def _addends(total: float, others: Floats) -> int:
    """How many different numbers `others` holds, if `total` exceeds each of them and is their sum but for rounding."""
    if not np.isfinite(total) or (np.abs(others[:100]) >= abs(total)).any():
        return 0
    others = others[np.isfinite(others) & (others != 0)]
    if len(others) < 3 or np.abs(others).max() >= abs(total):
        return 0
    return len(np.unique(others)) if abs((others / total).sum() - 1) < 1e-3 else 0
