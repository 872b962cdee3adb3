"""A table for reading, before any layout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, TypeAlias

from snakefit.report.rounding import interval, level_percent, p_value, within

Cells: TypeAlias = Mapping[str, Callable[[Any], str]]
"""Each column's heading, and what gives its text for a row."""


class Column(NamedTuple):
    heading: str
    kind: str
    cells: list[str]


@dataclass
class Table:
    """`file` holds all rows at full precision. `marked` picks rows to stress, and `link` the experiment of a row."""

    title: str
    rows: Sequence[Any]
    names: Cells
    numbers: Cells = field(default_factory=dict)
    remarks: Cells = field(default_factory=dict)
    _: KW_ONLY
    note: str = ""
    file: str = ""
    marked: Callable[[Any], bool] = lambda _: False
    link: Callable[[Any], str] = lambda _: ""

    def columns(self, most: int | None = None) -> list[Column]:
        """Without the empty ones, so that a figure which a method does not offer leaves no trace."""
        rows = self.rows[:most]
        columns = (
            Column(heading, kind, [cell(row) for row in rows])
            for kind, cells in (("name", self.names), ("number", self.numbers), ("remark", self.remarks))
            for heading, cell in cells.items()
        )
        return [column for column in columns if any(column.cells)]


def estimates(level: float, heading: str = "Estimate", tested: bool = True) -> Cells:
    """The columns of any row that has an estimate, its error and its interval."""
    cells: Cells = {
        heading: lambda row: within(row.estimate, row.std_error) or "no estimate",
        "Std. error": lambda row: within(row.std_error, row.std_error),
        f"{level_percent(level)} interval": lambda row: interval(row.ci_low, row.ci_high, row.std_error),
    }
    return {**cells, "p": lambda row: p_value(row.p_value)} if tested else cells
