"""What a dataset holds, for the reader who has not seen the file."""

import unicodedata
from collections import defaultdict

import numpy as np
from msgspec import Struct

from snakefit.arrays import Integers
from snakefit.data.clean import Selection, repeated
from snakefit.errors import listing, shortened
from snakefit.io.table import Coded, Table, is_missing
from snakefit.parallel import ordered_map


class ColumnAudit(Struct):
    column: str
    type: str
    missing: int
    distinct: int
    min: float | None = None
    median: float | None = None
    max: float | None = None
    levels: str | None = None
    note: str | None = None


class Fact(Struct):
    item: str
    value: str


class RowCount(Struct):
    step: str
    rows: int


class Audit(Struct):
    columns: list[ColumnAudit]
    reading: list[Fact]
    flow: list[RowCount]


def audit(table: Table, selection: Selection) -> Audit:
    layout, rows = table.layout, selection.rows
    counts = np.bincount(selection.verdicts).tolist()
    flow = [
        RowCount(f"left out: {reason}", count) for reason, count in zip(selection.reasons[1:], counts[1:], strict=True)
    ]
    return Audit(
        columns=list(ordered_map(lambda name: _audit_column(table, name, rows), list(layout.columns))),
        reading=[Fact(item, value) for item, value in ({"file": layout.source} | layout.reading).items()],
        flow=[
            RowCount("in the file", layout.n_rows),
            *flow,
            RowCount("kept", len(rows)),
            RowCount("duplicates among those kept", int(repeated(table, rows).sum())),
        ],
    )


def _audit_column(table: Table, name: str, rows: Integers) -> ColumnAudit:
    column = table.layout.columns[name]
    values = table.read(name, slice(None) if len(rows) == table.layout.n_rows else rows)
    missing = is_missing(values)
    if isinstance(values, Coded):
        counts = np.bincount(values.codes[~missing], minlength=len(values.labels))
        present = np.flatnonzero(counts)
        commonest = present[np.argsort(-counts[present], kind="stable")[:8]]
        levels = ", ".join(f"{shortened(values.labels[code], 40)} ({counts[code]})" for code in commonest)
        note = column.fault or _look_alikes([values.labels[code] for code in present[:100_000]])
        levels += ", …" if len(present) > len(commonest) else ""
        return ColumnAudit(name, "category", int(missing.sum()), len(present), levels=levels, note=note)
    ordered = np.sort(values)[: len(values) - missing.sum()]
    result = ColumnAudit(name, column.kind, int(missing.sum()), int(np.count_nonzero(ordered[1:] != ordered[:-1])))
    result.note = column.fault or next((f"row {row + 1} holds '{text}'" for row, text in column.strays.items()), None)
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
