"""What a dataset holds, for the reader who has not seen the file."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from snakefit.arrays import Integers
from snakefit.data.clean import Selection, Step, repeated
from snakefit.errors import listing, shortened
from snakefit.io.distinct import number_label
from snakefit.io.table import Coded, Rows, Table, is_missing
from snakefit.parallel import ordered_map

# How much of the rows that were left out the report shows.
_ROWS_SHOWN = 100
_COLUMNS_SHOWN = 30
_LEVELS_COMPARED = 30_000


class ColumnAudit(Struct):
    column: str
    type: str
    missing: int | None = None
    distinct: int | None = None
    min: float | None = None
    median: float | None = None
    max: float | None = None
    levels: str | None = None
    note: str | None = None
    label: str | None = None


class Fact(Struct):
    item: str
    value: str


class RowCount(Struct):
    step: str
    rows: int
    kind: Step


class Cell(Struct):
    """One value of a row that the report shows."""

    row: int
    reason: str | None
    column: str
    value: str | None


class Audit(Struct):
    columns: list[ColumnAudit]
    reading: list[Fact]
    flow: list[RowCount]


def audit(table: Table, selection: Selection) -> Audit:
    layout, used = table.layout, table.layout.used
    rows = selection.rows if selection.verdicts.any() else slice(None)
    described = dict(zip(used, ordered_map(lambda name: _audit_column(table, name, rows), used), strict=True))
    return Audit(
        columns=[
            described.get(name) or ColumnAudit(name, "unused", label=column.label)
            for name, column in layout.columns.items()
        ],
        reading=[Fact(item, value) for item, value in ({"file": layout.source} | layout.reading).items()],
        flow=list(_flow(table, selection)),
    )


def _flow(table: Table, selection: Selection) -> Iterator[RowCount]:
    layout, rows = table.layout, selection.rows
    yield RowCount("in the file", layout.n_rows, "file")
    for verdict, count in enumerate(np.bincount(selection.verdicts)[1:].tolist(), 1):
        yield RowCount(f"left out: {selection.reasons[verdict]}", count, selection.steps[verdict])
    yield RowCount("kept", len(rows), "kept")
    repeats = int(repeated(table, rows).sum())
    # Rows that agree in the used columns may still differ in the others.
    if not repeats or len(layout.used) == len(layout.columns):
        yield RowCount("duplicates among those kept", repeats, "repeats")


def excluded_cells(table: Table, selection: Selection) -> list[Cell]:
    """The first rows that were left out one by one, rather than by a filter or a sample."""
    singly = [verdict for verdict, step in enumerate(selection.steps) if step in ("exclude", "duplicates", "fold")]
    rows = np.flatnonzero(np.isin(selection.verdicts, singly))[:_ROWS_SHOWN]
    found = cells(table, rows, table.layout.used[:_COLUMNS_SHOWN])
    for cell in found:
        cell.reason = selection.reasons[selection.verdicts[cell.row - 1]]
    return found


def cells(table: Table, rows: Integers, names: Sequence[str]) -> list[Cell]:
    texts = {name: _texts(table, name, rows) for name in names}
    return [Cell(row + 1, None, name, texts[name][at]) for at, row in enumerate(rows.tolist()) for name in names]


def _texts(table: Table, name: str, rows: Integers) -> list[str | None]:
    column, values = table.layout.columns[name], table.read(name, rows)
    if isinstance(values, Coded):
        return [values.labels[code] if code >= 0 else None for code in values.codes.tolist()]
    spell = date_label if column.kind == "date" else number_label
    return [
        column.strays.get(row) if np.isnan(value) else spell(value)
        for row, value in zip(rows.tolist(), values.tolist(), strict=True)
    ]


def _audit_column(table: Table, name: str, rows: Rows) -> ColumnAudit:
    column = table.layout.columns[name]
    values = table.read(name, rows)
    missing = is_missing(values)
    result = ColumnAudit(name, "category", int(np.count_nonzero(missing)), note=column.fault, label=column.label)
    if isinstance(values, Coded):
        counts = np.bincount(values.codes[~missing], minlength=len(values.labels))
        present = np.flatnonzero(counts)
        commonest = present[np.argsort(-counts[present], kind="stable")[:8]]
        levels = ", ".join(f"{shortened(values.labels[code], 40)} ({counts[code]})" for code in commonest)
        result.distinct, result.levels = len(present), levels + (", …" if len(present) > len(commonest) else "")
        result.note = result.note or _look_alikes([values.labels[code] for code in present[:_LEVELS_COMPARED]])
        return result
    ordered = np.sort(values)[: len(values) - np.count_nonzero(missing)]
    result.type, result.distinct = column.kind, int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    result.note = result.note or next((f"row {row + 1} holds '{text}'" for row, text in column.strays.items()), None)
    if labels := column.rule.value_labels:
        result.levels = listing(f"{code} is '{shortened(label, 40)}'" for code, label in labels.items())
    if len(ordered):
        result.distinct += 1
        middle = (float(ordered[(len(ordered) - 1) // 2]) + float(ordered[len(ordered) // 2])) / 2
        result.min, result.median, result.max = float(ordered[0]), middle, float(ordered[-1])
        if column.kind == "date":
            result.levels = f"{date_label(result.min)} to {date_label(result.max)}"
    return result


def date_label(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))


def _look_alikes(labels: list[str]) -> str | None:
    groups = look_alike_levels(labels)
    return f"levels differ only in case, spacing or punctuation: {listing(groups, 4)}" if groups else None


def look_alike_levels(labels: list[str]) -> list[str]:
    groups = defaultdict(list)
    for label in labels:
        folded = unicodedata.normalize("NFKC", label).casefold().replace("’", "'").rstrip(".")
        groups["".join(folded.split())].append(f"'{label}'")
    return [" / ".join(group) for group in groups.values() if len(group) > 1]
