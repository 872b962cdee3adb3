"""Tables as a Word document."""

import io
import zipfile
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from snakefit.report.paper.regression import RegressionTable, Row, printable

# The column of terms, as a share of the page's width.
_TERMS_WIDTH = 0.28


def document(tables: list[RegressionTable]) -> bytes:
    file = docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    for section in file.sections:
        section.left_margin = section.right_margin = Cm(2)
    normal = file.styles["Normal"]
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Times New Roman", Pt(10), Pt(1)
    caption = file.styles["Caption"]
    caption.font.size, caption.font.color.rgb = Pt(11), RGBColor(0, 0, 0)
    caption.paragraph_format.space_before, caption.paragraph_format.keep_with_next = Pt(18), True
    for table in tables:
        file.add_paragraph(printable(table.title), "Caption")
        _add_table(file, table)
        file.add_paragraph().add_run(printable(table.note)).font.size = Pt(9)
    saved = io.BytesIO()
    file.save(saved)
    return _undated(saved)


def _add_table(file: Any, table: RegressionTable) -> None:
    grid = file.add_table(rows=0, cols=len(table.header[0]))
    page = sum(column.width for column in grid.columns)
    terms, *models = grid.columns
    terms.width = int(page * _TERMS_WIDTH)
    for column in models:
        column.width = (page - terms.width) // len(models)
    for block in filter(None, (table.header, table.estimates, table.facts)):
        rows = [_add_row(grid, cells) for cells in block]
        _rule(rows[-1], "bottom")
        if block is table.header:
            _rule(rows[0], "top")
            for row in rows:
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))


def _add_row(grid: Any, cells: Row) -> Any:
    row = grid.add_row()
    for position, (place, cell) in enumerate(zip(row.cells, cells, strict=True)):
        paragraph = place.paragraphs[0]
        paragraph.add_run(printable(cell.text))
        if cell.stars:
            paragraph.add_run(cell.stars).font.superscript = True
        if position:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    return row


def _rule(row: Any, side: str) -> None:
    """python-docx has no call for a border."""
    for cell in row.cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.append(borders := OxmlElement("w:tcBorders"))
        borders.insert(0, OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))


def _undated(saved: io.BytesIO) -> bytes:
    """A document is a zip archive, whose members carry the time of saving. Two runs must give the same bytes."""
    copy = io.BytesIO()
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(copy, "w") as archive:
        for name in dated.namelist():
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return copy.getvalue()
