"""The cells of a text, Excel or Parquet file, as named columns that are read in batches."""

import csv
import gzip
import io
import itertools
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, shortened, suggestion
from snakefit.io.header import find_header

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# On short files, statistics cannot tell the many single-byte code pages apart, so the choice is kept small.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DETECTION_BYTES = 1 << 23
_SAMPLE_LINES = 100
_LONGEST_CELL = 1 << 24
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass
class Cells:
    """`frame` has a column for each of `names`, called "0", "1" and so on. Any further ones should be empty."""

    frame: pl.LazyFrame
    names: list[str]
    reading: dict[str, str]


def open_cells(path: Path, options: Read, scratch: Path, header_only: bool = False) -> Cells:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _parquet(path, options)
    if suffix in _WORKBOOKS:
        return _workbook(path, options, scratch)
    return _text(path, options, scratch, header_only)


def _parquet(path: Path, options: Read) -> Cells:
    # Polars panics at a zone such as +05:30, though only the moment in UTC is needed here.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    frame = pl.scan_parquet(path.resolve(), glob=False)
    usable = {
        name: position
        for position, (name, kind) in enumerate(frame.collect_schema().items())
        if not (kind.is_nested() or isinstance(kind, pl.Binary | pl.BaseExtension) or name.startswith("__index_level"))
    }
    if not usable:
        raise SnakefitError("no column holds plain numbers, dates or text.")
    if options.names and len(options.names) != len(usable):
        raise SnakefitError(f"`names` lists {len(options.names)} columns, but the file has {len(usable)}.")
    columns = [pl.nth(position).alias(str(index)) for index, position in enumerate(usable.values())]
    return Cells(frame.select(columns), list(options.names or usable), {"format": "Parquet"})


def _workbook(path: Path, options: Read, scratch: Path) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    def spell(cell: object) -> object:
        if not isinstance(cell, float):
            return cell.value if isinstance(cell, CellError) else cell
        # A level or a header typed as 2020 must not become 2020.0, nor may the number 1.234 pass for 1234.
        text = str(cell).removesuffix(".0")
        return text.replace(".", options.decimal) if options.decimal else text + "0" * (text[-4:-3] == ".")

    try:
        book = CalamineWorkbook.from_path(path)
        numbered = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        wanted = options.sheet if options.sheet in book.sheet_names else numbered.get(options.sheet or "")
        if options.sheet and not wanted:
            raise SnakefitError(f"there is no sheet '{options.sheet}'. {suggestion(options.sheet, book.sheet_names)}")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        chosen = [wanted] if wanted else visible or book.sheet_names
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
    except CalamineError as error:
        raise SnakefitError(f"this is not a workbook that can be opened ({error}). Save it again.") from None
    sheets = [sheet for sheet in sheets if sheet.height > 1] or sheets[:1]
    tables = [sheet for sheet in sheets if sheet.width > 1] or sheets
    if len(tables) > 1:
        names = ", ".join(sheet.name for sheet in tables)
        raise SnakefitError(f"several sheets hold tables ({names}). Choose one with `read: {{sheet: ...}}`.")
    rows = (map(spell, row) for row in tables[0].to_python(skip_empty_area=False, preserve_errors=True))
    return _scan(_write_rows(rows, scratch), ",", options, {"format": "workbook", "sheet": tables[0].name})


def _text(path: Path, options: Read, scratch: Path, header_only: bool) -> Cells:
    decoded = scratch / "decoded.csv"
    encoding = _decode(path, decoded, options, header_only)
    separator = _separator(decoded, options)
    reading = {
        "format": "text",
        "encoding": encoding,
        "separator": {"\t": "tab", " ": "space"}.get(separator, separator),
    }
    if header_only:
        return _scan(decoded, separator, options, reading)
    _refuse_cut_off(decoded, separator)
    if separator == " " or _has_loose_quotes(decoded, separator):
        return _scan(_write_rows(_rows(decoded, separator), scratch), ",", options, reading)
    return _scan(decoded, separator, options, reading)


def _decode(path: Path, decoded: Path, options: Read, header_only: bool) -> str:
    """Copy the text as UTF-8 with plain line ends, and return the encoding that it had."""
    import chardet

    try:
        with _binary(path) as file:
            start = file.read(_DETECTION_BYTES)
        detected = chardet.detect(start, max_bytes=_DETECTION_BYTES, include_encodings=_ENCODINGS)["encoding"]
        if not (encoding := options.encoding or ("utf-8" if detected == "ascii" else detected)):
            raise SnakefitError(
                "this does not look like text. A workbook, Parquet or gzip file needs its usual ending, such as .xlsx. "
                "If it is text, name its encoding with `read: {encoding: ...}`."
            )
        with (
            _binary(path) as file,
            io.TextIOWrapper(file, encoding) as source,
            decoded.open("w", encoding="utf-8", newline="") as copy,
        ):
            if header_only:
                copy.writelines(itertools.islice(source, (options.skip_rows or 0) + 2 * _SAMPLE_LINES))
            else:
                shutil.copyfileobj(source, copy, 1 << 20)
    except (UnicodeError, LookupError):
        raise SnakefitError(
            f"the text cannot be read as {encoding}. Name its encoding with `read: {{encoding: ...}}`, such as cp1252."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SnakefitError(f"the archive is damaged ({error}). Compress or copy it again.") from None
    return encoding.lower()


def _separator(path: Path, options: Read) -> str:
    if options.separator:
        separator = _SEPARATOR_NAMES.get(options.separator, options.separator)
        if not re.fullmatch(r"[\t !#-~]", separator):
            raise SnakefitError(f"`separator` must be one character such as ';', `tab` or `space`, not '{separator}'.")
        return separator
    from clevercsv import Detector

    with path.open(encoding="utf-8") as file:
        lines = [file.readline(4000) for _ in range((options.skip_rows or 0) + 40)][options.skip_rows :]
    dialect = Detector().detect("".join(lines)[:20_000].replace("\0", ""), delimiters=[",", ";", "\t", "|"])
    return (dialect.delimiter if dialect else "") or ","


def _binary(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def _refuse_cut_off(path: Path, separator: str) -> None:
    """An interrupted copy stops in the middle of a line, which then has fewer cells than those above."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - (1 << 20), 0))
        *above, last = file.read().decode(errors="replace").split("\n")[-4:]
    # An odd quote may end a cell of several lines; if not, the check of quotes finds it.
    if last.strip(f" {separator}") and last.count('"') % 2 == 0:
        lines = [*(line.strip(" ") for line in above if line.strip()), last]
        *widths, width = (len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in lines)
        if width < min(widths, default=0):
            raise SnakefitError(
                f"the file seems cut off: its last line, '{shortened(last)}', lacks cells and a line end. Copy the "
                "file again or, if it is whole, end that line."
            )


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
    """Cells as a spreadsheet would split them, except that a stray quote may not swallow the following lines."""
    lines: list[str] = []

    def remembered(file: Iterable[str]) -> Iterator[str]:
        for line in file:
            lines.append(line.rstrip("\n") + "\n")
            yield lines[-1]

    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(remembered(file), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                if len(lines) > 1 or (row and row[-1].endswith("\n")):
                    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
                    # Two ditto marks pair up as quotes, but leave every line with a full row's separators.
                    ditto = any(cell.startswith((separator, "\n")) for cell in row)
                    if ditto and all(line.count(separator) == len(row) - 1 for line in lines):
                        raise csv.Error
                lines.clear()
                yield row
        except csv.Error:
            start = reader.line_num - len(lines) + 1
            raise SnakefitError(f"line {start} opens a quote that is not closed. Close or remove it.") from None


def _write_rows(rows: Iterable[Iterable[object]], scratch: Path) -> Path:
    path = scratch / "rows.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return path


def _scan(path: Path, separator: str, options: Read, reading: dict[str, str]) -> Cells:
    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
            if len(rows) == (options.skip_rows or 0) + _SAMPLE_LINES:
                break
    names, first_data = find_header(rows, options)
    # Spare columns catch rows with too many cells.
    schema = {str(index): pl.String for index in range(max(len(names), *map(len, rows)) + 2)}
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
