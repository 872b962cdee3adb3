"""Result tables as files: full precision, empty cells where undefined, and text that no spreadsheet will run."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np

from snakefit.storage import atomic

if TYPE_CHECKING:
    import polars as pl

Row = TypeVar("Row", bound=msgspec.Struct)
Block = Mapping[str, Any]
"""Columns of equal length, or single values that stand for a whole column. An array of objects holds text."""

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


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    """A long table, as CSV or Parquet by the path's ending."""
    with atomic(path) as draft, draft.open("wb") as file:
        if path.suffix == ".csv":
            stream_csv(file, blocks)
        else:
            _stream_parquet(file, blocks)


def _stream_parquet(file: IO[bytes], blocks: Iterable[Block]) -> None:
    from pyarrow import parquet

    tables = (_frame(block, for_csv=False).to_arrow() for block in blocks)
    first = next(tables)
    few = ["variant"]
    with parquet.ParquetWriter(
        file, first.schema, compression="none", use_dictionary=few, write_statistics=few
    ) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def stream_csv(file: IO[bytes], blocks: Iterable[Block]) -> None:
    for index, block in enumerate(blocks):
        # Python does the writing, since Polars would hide a closed pipe among other errors.
        _frame(block, for_csv=True).write_csv(text := io.BytesIO(), include_header=not index)
        file.write(text.getbuffer())


def _frame(block: Block, for_csv: bool) -> "pl.DataFrame":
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

    columns = {name: series(v) for name, v in block.items() if isinstance(v, np.ndarray | pl.Series)}
    constants = {
        name: pl.lit(as_text(v) if for_csv and isinstance(v, str) else v)
        for name, v in block.items()
        if name not in columns
    }
    frame = pl.DataFrame(columns).with_columns(**constants)
    return frame[list(block)]
