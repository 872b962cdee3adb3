"""The cells of a workbook's sheet, spelled as text."""

import datetime as dt
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, suggestion
from snakefit.io.cells import Batch, Cells, LayoutError, keyed
from snakefit.io.header import SAMPLE_ROWS, find_header
from snakefit.io.splitting import filled_rows, frame_of

# A formula's cell, its attributes and its value. One whose result is empty text has the attribute t="str".
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*)</v>)?')


def open_workbook(path: Path, options: Read) -> Cells:
    try:
        sheet = _sheet(CalamineWorkbook.from_path(path), options.sheet)
    except CalamineError as error:
        raise SnakefitError(f"this is not a workbook that can be opened ({error}). Save it again.") from None
    rows = [
        [_spelled(cell, options.decimal) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    names, first_row = find_header(rows[: (options.skip_rows or 0) + SAMPLE_ROWS], options)

    def batches(keys: Collection[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        if len(cells := filled_rows(frame_of(rows[first_row:], len(names)), len(names))):
            yield Batch(cells[list(keys)], 1)

    facts = {"format": "workbook", "sheet": sheet.name, "data starts on line": str(first_row + 1)}
    faults = {
        key: f"cell {cell} holds a formula whose value was never saved. Open the workbook in a spreadsheet program, "
        "and save it there."
        for key, cell in _uncalculated(path, sheet.name, first_row).items()
    }
    return Cells(keyed(names), batches, facts, options, faults=faults)


def _sheet(book: CalamineWorkbook, choice: str | None) -> CalamineSheet:
    numbered = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
    wanted = choice if choice in book.sheet_names else numbered.get(choice or "")
    if choice and not wanted:
        raise SnakefitError(f"there is no sheet '{choice}'. {suggestion(choice, book.sheet_names)}")
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    chosen = [wanted] if wanted else visible or book.sheet_names
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
    sheets = [sheet for sheet in sheets if sheet.height > 1] or sheets[:1]
    tables = [sheet for sheet in sheets if sheet.width > 1] or sheets
    if len(tables) > 1:
        names = ", ".join(sheet.name for sheet in tables)
        raise LayoutError(f"several sheets hold tables ({names}).", "Choose one with `read: {sheet: ...}`.")
    return tables[0]


def _spelled(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        # A level or a header typed as 2020 must not become 2020.0, nor may the number 1.234 pass for 1234.
        text = str(cell).removesuffix(".0")
        if decimal:
            return text.replace(".", decimal)
        return f"{text}0" if text[-4:-3] == "." else text
    if isinstance(cell, dt.timedelta):
        hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest)[1:]}"
    return cell.value if isinstance(cell, CellError) else str(cell)


def _uncalculated(path: Path, sheet: str, first_row: int) -> dict[str, str]:
    """For each column whose formulas a program wrote without working them out, the first such cell."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return {}
    with zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        entry = next(e for e in ElementTree.fromstring(book).iterfind(".//{*}sheet") if e.get("name") == sheet)
        link = next(value for name, value in entry.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(str(e.get("Target")) for e in links if e.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = defaultdict(list)
    for letters, row, attributes, value in _FORMULA.findall(content) if b"<f" in content else []:
        if int(row) > first_row:
            formulas[letters.decode()].append((int(row), value or b't="str"' in attributes))
    found = {}
    for letters, cells in formulas.items():
        # XlsxWriter saves a zero for each, and asks whoever opens the file to calculate.
        zeros = b"fullCalcOnLoad" in book and all(value == b"0" for _, value in cells)
        if rows := [row for row, value in cells if zeros or not value]:
            position = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
            found[str(position - 1)] = f"{letters}{rows[0]}"
    return found
