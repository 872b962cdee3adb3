"""The cells of a text, Excel or Parquet file, as named columns that are read in batches."""

import csv
import gzip
import io
import itertools
import shutil
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from snakefit.config.keys import Read
from snakefit.errors import SnakefitError, suggestion
from snakefit.tables.header import find_header

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# On short files, statistics cannot tell the many single-byte code pages apart, so the choice is kept small.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DETECTION_BYTES = 1 << 23
_SAMPLE_LINES = 100


@dataclass
class Cells:
    """`frame` has a column for each of `names`, called "0", "1" and so on."""

    frame: pl.LazyFrame
    names: list[str]
    reading: dict[str, str]


def open_cells(path: Path, options: Read, scratch: Path, header_only: bool = False) -> Cells:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _parquet(path, options)
    if suffix in _WORKBOOKS:
        return _workbook(path, options, scratch)
    return _text(path, options, scratch, header_only)


def _parquet(path: Path, options: Read) -> Cells:
    frame = pl.scan_parquet(path.resolve(), glob=False)
    schema = frame.collect_schema()
    names = [name for name, kind in schema.items() if not kind.is_nested() and not name.startswith("__index_level")]
    columns = [pl.nth(schema.names().index(name)).alias(str(index)) for index, name in enumerate(names)]
    return Cells(frame.select(columns), list(options.names or names), {"format": "Parquet"})


def _workbook(path: Path, options: Read, scratch: Path) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        numbered = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        wanted = options.sheet if options.sheet in book.sheet_names else numbered.get(options.sheet or "")
        if options.sheet and not wanted:
            raise SnakefitError(f"there is no sheet '{options.sheet}'. {suggestion(options.sheet, book.sheet_names)}")
        sheets = [book.get_sheet_by_name(name) for name in ([wanted] if wanted else book.sheet_names)]
    except CalamineError as error:
        raise SnakefitError(f"this is not a workbook that can be opened ({error}). Save it again.") from None
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets[:1]
    if len(tables) > 1:
        names = ", ".join(sheet.name for sheet in tables)
        raise SnakefitError(f"several sheets hold tables ({names}). Choose one with `read: {{sheet: ...}}`.")
    rows = tables[0].to_python(skip_empty_area=False)
    # Whole numbers arrive as floats, but a level or a header typed as 2020 must not become 2020.0.
    cells = ([str(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row] for row in rows)
    return _scan(_write_rows(cells, scratch), ",", options, {"format": "workbook", "sheet": tables[0].name})


def _text(path: Path, options: Read, scratch: Path, header_only: bool) -> Cells:
    import chardet
    from clevercsv import Detector

    decoded = scratch / "decoded.csv"
    try:
        with _binary(path) as file:
            start = file.read(_DETECTION_BYTES)
        detected = chardet.detect(start, max_bytes=_DETECTION_BYTES, include_encodings=_ENCODINGS)["encoding"]
        if not (encoding := options.encoding or ("utf-8" if detected == "ascii" else detected)):
            raise SnakefitError("this is not text. A workbook or Parquet file needs its usual ending, such as .xlsx.")
        with io.TextIOWrapper(_binary(path), encoding) as source, decoded.open("w", encoding="utf-8") as copy:
            if header_only:
                copy.writelines(itertools.islice(source, (options.skip_rows or 0) + 2 * _SAMPLE_LINES))
            else:
                shutil.copyfileobj(source, copy, 1 << 20)
    except (UnicodeError, LookupError) as error:
        raise SnakefitError(f"{error}. Name the encoding with `read: {{encoding: ...}}`, such as cp1252.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SnakefitError(f"the archive is damaged ({error}). Compress or copy it again.") from None
    with decoded.open(encoding="utf-8") as file:
        lines = [file.readline(4000) for _ in range((options.skip_rows or 0) + 40)][options.skip_rows :]
    separator = "\t" if options.separator in ("tab", "\\t") else options.separator
    if not separator:
        dialect = Detector().detect("".join(lines)[:20_000], delimiters=[",", ";", "\t", "|"])
        separator = (dialect.delimiter if dialect else "") or ","
    reading = {"format": "text", "encoding": encoding.lower(), "separator": separator.replace("\t", "tab")}
    if separator == " " or (not header_only and _has_loose_quotes(decoded, separator)):
        return _scan(_write_rows(_rows(decoded, separator), scratch), ",", options, reading)
    return _scan(decoded, separator, options, reading)


def _binary(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def _has_loose_quotes(path: Path, separator: str) -> bool:
    """Whether a line has quotes that do not simply wrap a cell, such as inch marks, which Polars cannot parse."""
    with path.open("rb") as file:
        if not any(b'"' in chunk for chunk in iter(lambda: file.read(1 << 20), b"")):
            return False
    mark = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
    line = pl.col("line")
    loose = line.str.contains('"', literal=True) & ~line.str.contains(f"^{cell}(?:{mark}{cell})*$")
    return bool(pl.scan_lines(path, glob=False).select(loose.any()).collect(engine="streaming").item())


def _rows(path: Path, separator: str) -> Iterator[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        start = 1
        try:
            for row in reader:
                # A quote that is never closed swallows the following lines into one cell.
                if any(
                    "\n" in cell and cell.count(separator) >= max(len(row) - 1, 1) * cell.count("\n") for cell in row
                ):
                    raise csv.Error
                yield row
                start = reader.line_num + 1
        except csv.Error:
            raise SnakefitError(f"line {start} opens a quote that is not closed. Close or remove it.") from None


def _write_rows(rows: Iterable[Iterable[object]], scratch: Path) -> Path:
    path = scratch / "rows.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return path


def _scan(path: Path, separator: str, options: Read, reading: dict[str, str]) -> Cells:
    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file, delimiter=separator)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
            if len(rows) == (options.skip_rows or 0) + _SAMPLE_LINES:
                break
    names, first_data = find_header(rows, options)
    # One column more than the header has, to catch rows with too many cells.
    schema = {str(index): pl.String for index in range(len(names) + 1)}
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=ends[first_data],
        schema=schema,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
        glob=False,
    )
    return Cells(frame, names, reading | {"data starts on line": str(ends[first_data] + 1)})
