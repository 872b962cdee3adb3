"""Result tables as files: full precision, empty cells where undefined, and text that no spreadsheet will run."""

import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np

from snakefit.storage import atomic

if TYPE_CHECKING:
    import polars as pl

Row = TypeVar("Row", bound=msgspec.Struct)
Block = Mapping[str, np.ndarray | str | bool]
"""Columns of equal length, or single values that stand for a whole column."""

_FORMULA_START = re.compile(r"'*\s*[=+\-@\t\r]")


def header(kind: type) -> list[str]:
    return [field.encode_name for field in msgspec.structs.fields(kind)]


def as_text(text: str) -> str:
    return f"'{text}" if _FORMULA_START.match(text) else text


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value) + 0.0)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return as_text(value) if isinstance(value, str) else value


def write_csv(path: Path, names: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(map(_cell, row) for row in rows)


def write_records(path: Path, kind: type, rows: Iterable[Any]) -> None:
    write_csv(path, header(kind), map(msgspec.structs.astuple, rows))


def read_csv(path: Path, kind: type[Row]) -> Iterator[tuple[str, Row]]:
    """The rows that `write_csv` wrote, each with its variant's label if the table has them."""
    fields = msgspec.structs.fields(kind)
    csv.field_size_limit(1 << 30)
    with path.open(encoding="utf-8", newline="") as file:
        for raw in csv.DictReader(file):
            cells = {
                name: text[1:] if text[:1] == "'" and _FORMULA_START.match(text) else text for name, text in raw.items()
            }
            empty = {field.encode_name: {float: "nan", str: ""}.get(field.type) for field in fields}
            yield (
                cells.get("variant", ""),
                msgspec.convert({n: cells[n] or empty[n] for n in empty}, kind, strict=False),
            )


def table_of(columns: Mapping[str, Any], for_csv: bool) -> "pl.DataFrame":
    """Arrays or Polars columns. An array of objects holds text, and None for an empty cell."""
    import polars as pl

    def series(values: Any) -> pl.Series:
        if isinstance(values, np.ndarray) and values.dtype == object:
            values = pl.Series(values.tolist(), dtype=pl.String)
        values = pl.Series(values, nan_to_null=True)
        if not for_csv or values.dtype != pl.String:
            return values
        # A negative number is no formula.
        safe = values.str.replace(f"^{_FORMULA_START.pattern}", "'${0}")
        return values.zip_with(values.str.contains(r"^[-+][\d.,]+([eE][-+]?\d+)?$").fill_null(False), safe)

    return pl.DataFrame({name: series(values) for name, values in columns.items()})


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    """A long table, as CSV or Parquet by the path's ending."""
    import polars as pl

    def frame(block: Block) -> pl.DataFrame:
        arrays = {name: values for name, values in block.items() if isinstance(values, np.ndarray)}
        text = as_text if path.suffix == ".csv" else str
        constants = {
            name: pl.lit(text(v) if isinstance(v, str) else v) for name, v in block.items() if name not in arrays
        }
        return table_of(arrays, path.suffix == ".csv").with_columns(**constants).select(*block)

    frames = map(frame, blocks)
    first = next(frames)
    with atomic(path) as draft, draft.open("wb") as file:
        if path.suffix == ".csv":
            for part in itertools.chain([first], frames):
                part.write_csv(file, include_header=part is first)
            return
        from pyarrow import parquet

        with parquet.ParquetWriter(
            file, first.to_arrow().schema, use_dictionary=["variant"], compression="none"
        ) as writer:
            for part in itertools.chain([first], frames):
                writer.write_table(part.to_arrow())
