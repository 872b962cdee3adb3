"""The cells of formats whose columns have types: Parquet, Feather, JSON, Stata, SPSS and SAS."""

import gzip
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, shortened
from snakefit.io.cells import Batch, Cells, batch_rows, keyed
from snakefit.io.distinct import number_label
from snakefit.io.header import tidy

_PACKAGES = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}

Source = Callable[[list[str]], Iterable[pa.RecordBatch]]
"""The batches of the columns with these names."""


def open_typed(path: Path, kind: str, options: Read) -> Cells:
    if kind in _PACKAGES:
        return _labelled(path, kind, options)
    with _refusing_damage(kind):
        if kind == "Parquet":
            from pyarrow import parquet

            file = parquet.ParquetFile(path, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20)
            return _cells(
                file.schema_arrow,
                file.metadata.num_rows,
                lambda names: file.iter_batches(batch_rows(len(names)), columns=names),
                kind,
                options,
            )
        if kind == "Feather":
            from pyarrow import feather

            return _in_memory(feather.read_table(path, memory_map=True), kind, options)
        return _in_memory(_json(path, lines=kind == "JSON Lines"), kind, options)


def _json(path: Path, lines: bool) -> pa.Table:
    """Python's own parser takes the NaN that Python writes, and names the line of a mistake."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        text = "[" + ",".join(filter(str.strip, file)) + "]" if lines else file.read()
    return pl.DataFrame(json.loads(text), infer_schema_length=None, strict=False).to_arrow()


@contextmanager
def _refusing_damage(kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except SnakefitError:
        raise
    except (pa.ArrowException, OSError, EOFError, ValueError, TypeError, pl.exceptions.PolarsError, *errors) as error:
        reason = shortened(str(error).partition("\n")[0], 200)
        raise SnakefitError(f"the file is damaged or not in {kind} format ({reason}). Save it again.") from None


def _labelled(path: Path, kind: str, options: Read) -> Cells:
    """A statistics package's file. The codes that it declares as missing arrive as missing values."""
    import pyreadstat

    given = {"encoding": options.encoding} if options.encoding else {}
    with _refusing_damage(kind, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError):
        frame, about = getattr(pyreadstat, _PACKAGES[kind])(path, output_format="polars", **given)
    singles = [name for name, stored in about.readstat_variable_types.items() if stored == "float"]
    frame = frame.cast({name: pl.Float32 for name in singles if frame[name].dtype.is_float()})
    cells = _in_memory(frame.to_arrow(), kind, options)
    for key, name in zip(cells.names, frame.columns, strict=True):
        if label := about.column_names_to_labels.get(name):
            cells.labels[key] = tidy(label)
        if options.labels and (labels := about.variable_value_labels.get(name)):
            numeric = frame[name].dtype.is_numeric()
            # Among numbers, a code that is a letter is one of Stata's missing values.
            labels = {code: tidy(label) for code, label in labels.items() if numeric != isinstance(code, str)}
            cells.value_labels[key] = {number_label(c) if numeric else c: labels[c] for c in sorted(labels)}
            if set(frame[name].drop_nulls().unique()) - {""} <= set(labels):
                cells.categories.add(key)
    return cells


def _in_memory(table: pa.Table, kind: str, options: Read) -> Cells:
    def source(names: list[str]) -> list[pa.RecordBatch]:
        return table.select(names).to_batches(batch_rows(len(names)))

    return _cells(table.schema, len(table), source, kind, options)


def _cells(schema: pa.Schema, n_rows: int, source: Source, kind: str, options: Read) -> Cells:
    fields = [field for field in schema if _is_plain(field.type) and not field.name.startswith("__index_level")]
    stored = keyed([field.name for field in fields])
    if not fields:
        raise SnakefitError("the file is empty, or no column holds plain numbers, dates or text.")
    if len(set(schema.names)) < len(schema):
        raise SnakefitError("two columns have the same name. Rename one, and save the file again.")
    if options.names and len(options.names) != len(fields):
        raise SnakefitError(f"`names` lists {len(options.names)} columns, but the file has {len(fields)}.")

    def batches(keys: Collection[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        done = 0
        with _refusing_damage(kind):
            for batch in filter(len, source([stored[key] for key in keys])):
                done += len(batch)
                yield Batch(pl.DataFrame({key: _series(batch[stored[key]]) for key in keys}), done / n_rows)

    cells = Cells(keyed(list(options.names) or list(map(tidy, stored.values()))), batches, {"format": kind}, options)
    for key, field in zip(stored, fields, strict=True):
        if pa.types.is_dictionary(field.type):
            cells.categories.add(key)
            if field.type.ordered and n_rows:
                levels = next(iter(source([field.name])))[0].dictionary.cast(pa.string()).to_pylist()
                cells.value_labels[key] = {level: level for level in map(tidy, levels)}
    return cells


def _is_plain(kind: pa.DataType) -> bool:
    binary = "binary" in str(kind)
    return not (binary or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _series(cells: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(cells.type):
        return _series(cells.dictionary).gather(pl.Series(cells.indices))
    if pa.types.is_decimal(cells.type):
        # Whole decimals may be identifiers, too long for floating point.
        text = cells.cast(pa.string())
        return pl.Series(text.cast(pa.float64()) if cells.type.scale else text)
    if pa.types.is_timestamp(cells.type):
        # Only the moment in UTC is needed, and Polars does not know every zone.
        return pl.Series(cells.cast(pa.timestamp(cells.type.unit)))
    return pl.Series(cells)
