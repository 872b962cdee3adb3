"""Which of a file's first rows names the columns."""

import re
import unicodedata

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError
from snakefit.io.cells import LayoutError
from snakefit.io.rules import DEFAULT_MISSING
from snakefit.io.spelled import INVISIBLE

SAMPLE_ROWS = 100
_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]?[.,]?\d[\d.,'\s/:-]*([eE][-+]?\d+)?[)%€]?")
_INVISIBLE = re.compile(INVISIBLE)
_YEAR = re.compile(r"(19|20)\d\d")
_COLUMNS_JUDGED = 200


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def find_header(raw_rows: list[list[str]], options: Read) -> tuple[list[str], int]:
    """The names of the columns, and the index of the first row below them."""
    rows = {
        index: [tidy(cell) for cell in row[:_COLUMNS_JUDGED]]
        for index, row in enumerate(raw_rows)
        if index >= (options.skip_rows or 0) and any(map(tidy, row))
    }
    if not rows:
        below_skipped = " below `skip_rows`" if options.skip_rows else ""
        raise SnakefitError(f"the file is empty{below_skipped}. It needs a header and at least one row.")
    body = _Body(list(rows.values())[len(rows) // 2 :])
    index = min(rows) if options.skip_rows is not None else _guess(rows, body)
    names, numbers = body.names(rows[index]), body.numbers(rows[index])
    if options.names:
        below = raw_rows[index:]
        width = max(column + 1 for row in below for column, cell in enumerate(row) if cell.strip())
        if not width <= len(options.names) <= max(map(len, below)):
            raise SnakefitError(f"`names` lists {len(options.names)} columns, but the file has {width}.")
        # Without a header to end the titles, skipping any row could lose data.
        return list(options.names), index + 1 if names > numbers or not body.numeric else min(rows)
    if numbers and not names and options.skip_rows is None:
        raise LayoutError(
            f"line {index + 1} holds numbers where the header should be.",
            "Name the columns with `read: {names: [...]}`, or confirm this header with "
            f"`read: {{skip_rows: {index}}}`.",
        )
    header = [tidy(cell) for cell in raw_rows[index]]
    return [header[0].removeprefix("# "), *header[1:]], index + 1


def has_row_labels(names: list[str], rows: list[list[str]], first_line: str, separator: str) -> bool:
    """R's write.table starts each row with a label, and gives those no cell in the header."""
    rows = [row for row in rows if any(row)]
    if not rows or max(map(len, rows)) != len(names) + 1 or not any(row[-1] for row in rows if len(row) > len(names)):
        return False
    # Between commas, one cell too many is more often a decimal comma. Between spaces, rows may lack a blank cell.
    plausible = first_line.startswith('"') or (separator in "\t " and len(names) > 1)
    whole = separator == " " or min(map(len, rows)) > len(names)
    return plausible and whole and len({row[0] for row in rows}) == len(rows) and _are_labels([row[0] for row in rows])


def _are_labels(cells: list[str]) -> bool:
    return all(cell.isdigit() or not _NUMBER_LIKE.fullmatch(cell) for cell in cells)


class _Body:
    """Rows far enough down to be data, against which the rows above are judged."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.width = sorted(sum(map(bool, row)) for row in rows)[len(rows) // 2]
        self.numeric = set()
        for column in range(max(map(len, rows))):
            cells = [row[column] for row in rows if column < len(row)]
            if sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) >= max(sum(map(_is_word, cells)), 1):
                self.numeric.add(column)

    def _over_numbers(self, row: list[str]) -> list[str]:
        return [cell for column, cell in enumerate(row) if column in self.numeric]

    def numbers(self, row: list[str]) -> int:
        return sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in self._over_numbers(row))

    def names(self, row: list[str]) -> float:
        """How many columns of numbers the row could name. A run of years counts a little less than words."""
        cells = self._over_numbers(row)
        if len(cells) > 1 and all(map(_YEAR.fullmatch, cells)) and cells == sorted(set(cells)):
            return len(cells) - 0.5
        return len(set(filter(_is_word, cells)))


def _guess(rows: dict[int, list[str]], body: _Body) -> int:
    """The row that names most columns of numbers. Titles, notes and comments lie above it."""
    full = {index for index, row in rows.items() if 1 + sum(map(bool, row[1:])) >= 0.75 * body.width}
    data = {index for index in full if body.numbers(rows[index]) and not body.names(rows[index])}
    last = min((index for index in data if {index + 1, index + 2} <= data), default=max(rows))

    def merit(index: int) -> tuple[float, bool, bool, int]:
        row = rows[index]
        # Of equals, the first wins, unless an empty line sets a later one apart from the notes above.
        apart = body.names(row) and index - 1 not in rows and index + 1 in rows and list(rows.values()).count(row) == 1
        return body.names(row), index in full, not row[0].startswith(("#", "sep=")), index if apart else 0

    return max((index for index in rows if index <= last), key=merit)


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and cell.lower() not in DEFAULT_MISSING and not _NUMBER_LIKE.fullmatch(cell)
