"""Tables and paragraphs as Markdown."""

import re

from snakefit.report.paper.regression import RegressionTable, Row, printable


def document(tables: list[RegressionTable]) -> str:
    return "\n".join(map(_table, tables))


def paragraphs(texts: list[str]) -> str:
    return "\n\n".join(map(_escaped, texts)) + "\n"


def _table(table: RegressionTable) -> str:
    first, *others = [*table.header, *table.estimates, *table.facts]
    lines = [_line(first), "|:--|" + ":-:|" * (len(first) - 1), *map(_line, others)]
    return "\n".join([f"## {_escaped(table.title)}", "", *lines, "", _escaped(table.note), ""])


def _line(row: Row) -> str:
    return "| " + " | ".join(_escaped(cell.text + cell.stars) for cell in row) + " |"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~^$&#])", r"\\\1", printable(text))
