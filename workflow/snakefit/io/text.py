"""The cells of a text file, which may be compressed."""

import bz2
import gzip
import io
import itertools
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, listing
from snakefit.io.cells import Batch, Cells, LayoutError, keyed
from snakefit.io.header import SAMPLE_ROWS, find_header, has_row_labels
from snakefit.io.splitting import Block, Splitter, filled_rows

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A table has too few words to tell two code pages of one script apart. Only other scripts fill words with high bytes.
_LATIN = (*_UNICODE, "cp1252")
_ANY_SCRIPT = (*_LATIN, "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030")
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}")
_DETECTION_BYTES = 1 << 23
_DETECTION_LINES = 2000
# Larger blocks cost more in fresh memory than they save, unless a block must be shared among many columns.
_BLOCK_CHARACTERS = 1 << 22
_MANY_COLUMNS = 300
# Inch marks leave quotes unpaired for good, so a block waits only so long for a quoted cell to end.
_LINES_IN_A_CELL = 1000
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def open_text(path: Path, options: Read, code_page: str | None = None) -> Cells:
    encoding = options.encoding or _detect_encoding(path)
    if code_page and not is_unicode(code_page) and not is_unicode(encoding):
        encoding = code_page
    skipped = options.skip_rows or 0
    with _opened(path, encoding) as (file, _):
        head = _block(file, 1, lines=skipped + SAMPLE_ROWS)
    separator = _named_separator(options.separator) if options.separator else _detect_separator(head, skipped)
    rows, ends = Splitter(separator).sample(head, skipped + SAMPLE_ROWS // 5)
    names, first_row = find_header(rows, options)
    start, lines = ends[first_row], [*head.text.split("\n"), ""]
    if not options.names and has_row_labels(names, rows[first_row:], lines[start], separator):
        names = ["", *names]
    splitter = Splitter(separator, len(names), lines[start - 1] if start else "")
    size = _BLOCK_CHARACTERS * (1 + min(len(names) // _MANY_COLUMNS, 7))

    def batches(keys: Collection[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        def read(line: int) -> tuple[Block, int, float]:
            block = _block(file, line, characters=size)
            return block, line + block.lines, done()

        # The next block is decoded while Polars splits this one.
        with _opened(path, encoding) as (file, done), ThreadPoolExecutor(1) as ahead:
            (block, line, share), n_rows = read(1 + len(list(itertools.islice(file, start)))), 0
            while block.text:
                coming = ahead.submit(read, line)
                if len(cells := filled_rows(splitter.frame(block, numbers), len(names), n_rows)):
                    n_rows += len(cells)
                    yield Batch(cells[list(keys)], share)
                block, line, share = coming.result()

    named = {"\t": "tab", " ": "space"}.get(separator, separator)
    facts = {"format": "text", "encoding": encoding, "separator": named, "data starts on line": str(start + 1)}
    return Cells(keyed(names), batches, facts, msgspec.structs.replace(options, encoding=encoding, separator=named))


def is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith("utf")


def _detect_encoding(path: Path) -> str:
    import chardet

    with _unpacked(path) as (file, _):
        telling = _telling(file.read(_DETECTION_BYTES))
    candidates = _ANY_SCRIPT if _OTHER_SCRIPT.search(telling) else _LATIN
    if not (encoding := chardet.detect(telling, include_encodings=candidates)["encoding"]):
        raise LayoutError(
            "this does not look like text. Any other format needs its usual ending, such as .xlsx, .dta or .gz.",
            "If it is text, name its encoding with `read: {encoding: ...}`.",
        )
    return encoding.lower()


def _telling(start: bytes) -> bytes:
    """The distinct cells that are not ASCII, which a table's numbers would drown. None at all is taken for UTF-8."""
    if b"\0" in start:
        return start
    lines = itertools.islice(itertools.filterfalse(bytes.isascii, start.splitlines()), _DETECTION_LINES)
    cells = (cell for line in lines for cell in re.split(b'[,;\t"]', line))
    return b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))


def _detect_separator(head: Block, skipped: int) -> str:
    from clevercsv import Detector

    lines = [line[:4000] for line in head.text.replace("\0", "").split("\n")[skipped : skipped + 40]]
    candidates = ",;\t| " if all(" " in line for line in lines if line) else ",;\t|"
    dialect = Detector().detect("\n".join(lines)[:20_000], delimiters=list(candidates))
    return (dialect and dialect.delimiter) or ","


def _named_separator(name: str) -> str:
    separator = _SEPARATOR_NAMES.get(name, name)
    if not re.fullmatch(r"[\t !#-~]", separator):
        raise SnakefitError(f"`separator` must be one character such as ';', `tab` or `space`, not '{separator}'.")
    return separator


def _block(file: IO[str], first_line: int, lines: int = 1, characters: int = 0) -> Block:
    """So much text, and as many further lines as a quoted cell needs to end."""
    parts = [file.read(characters), *itertools.islice(file, lines)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    for _ in range(_LINES_IN_A_CELL):
        if quotes % 2 == 0:
            break
        parts.append(file.readline())
        quotes += parts[-1].count('"')
    return Block("".join(parts), first_line)


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[tuple[IO[str], Callable[[], float]]]:
    try:
        with _unpacked(path) as (packed, done), io.TextIOWrapper(packed, encoding) as file:
            yield file, done
    except (UnicodeError, LookupError):
        raise LayoutError(
            f"the text cannot be read as {encoding}.", "Name its encoding with `read: {encoding: ...}`, such as cp1252."
        ) from None


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
    """The file's bytes, and a function for the share of them that has been read."""
    unpackers: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _member}
    unpack, size = unpackers.get(path.suffix.lower()), max(path.stat().st_size, 1)
    with path.open("rb") as file:
        try:
            yield unpack(file) if unpack else file, lambda: file.tell() / size
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
            if not unpack:
                raise
            raise SnakefitError(f"the archive is damaged or locked ({error}). Compress or copy it again.") from None


def _member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    tables = [name for name in names if name.lower().endswith((".csv", ".tsv"))]
    tables = tables or [name for name in names if name.lower().endswith((".txt", ".dat", ".tab"))]
    if len(tables) != 1:
        raise SnakefitError(
            f"a zip archive must hold one CSV or text table, but this holds {listing(tables or names) or 'nothing'}. "
            "Unpack it, and name the table itself."
        )
    return archive.open(tables[0])
