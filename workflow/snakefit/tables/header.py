"""Which of a file's first rows names the columns."""

import re
import unicodedata

from snakefit.config.keys import Read
from snakefit.errors import SnakefitError

_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]?[.,]?\d[\d.,\s/:-]*([eE][-+]?\d+)?[)%]?")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")


def find_header(raw_rows: list[list[str]], options: Read) -> tuple[list[str], int]:
    """The names of the columns, and the index of the first row below them."""
    rows = [[tidy(cell) for cell in row] for row in raw_rows]
    filled = [index for index, row in enumerate(rows) if any(row) and index >= (options.skip_rows or 0)]
    if not filled:
        raise SnakefitError("the file is empty. It needs a header and at least one row.")
    index = filled[0] if options.skip_rows is not None else _guess(rows, filled)
    header = rows[index]
    numbers_only = all(_NUMBER_LIKE.fullmatch(cell) for cell in header if cell)
    if options.names:
        if any(header[len(options.names) :]) or len(options.names) > len(header):
            raise SnakefitError(f"`names` lists {len(options.names)} columns, but the file has {len(header)}.")
        return list(options.names), index + (not numbers_only)
    if numbers_only and options.skip_rows is None:
        raise SnakefitError(
            f"line {index + 1} holds numbers where the header should be. Name the columns with "
            f"`read: {{names: [...]}}`, or confirm this header with `read: {{skip_rows: {index}}}`."
        )
    return [header[0].removeprefix("# "), *header[1:]], index + 1


def _guess(rows: list[list[str]], filled: list[int]) -> int:
    """The first of the run of full rows that leads into the data. Titles, notes and comments lie above it."""
    body = [rows[index] for index in filled[len(filled) // 2 :]]
    width = sorted(sum(map(bool, row)) for row in body)[len(body) // 2]
    full = [index for index in filled if sum(map(bool, rows[index])) >= min(width, max(2, 0.75 * width))]
    numeric = [
        column for column in range(max(map(len, body))) if 2 * sum(_is_number(row, column) for row in body) > len(body)
    ]
    data = [index for index in filled if 2 * sum(_is_number(rows[index], column) for column in numeric) > len(numeric)]
    first_data = next((index for index in data if index > full[0]), 0)
    above = [index for index in full if index < first_data and not rows[index][0].startswith(("#", "sep="))]
    # A row with any number under a numeric column is data, however incomplete, unless it is all there is.
    texts = [index for index in above if not any(_is_number(rows[index], column) for column in numeric)]
    starts = [index for index in texts if index - 1 not in above and len(set(rows[index])) > 1]
    return starts[-1] if starts else (above or full)[0]


def _is_number(row: list[str], column: int) -> bool:
    return column < len(row) and _NUMBER_LIKE.fullmatch(row[column]) is not None
