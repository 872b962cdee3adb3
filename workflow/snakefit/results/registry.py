"""How a result table is declared. The rules, the API and the report take their lists from here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

RowsOf = TypeVar("RowsOf", bound=Callable[..., Iterable[Any]])


@dataclass(frozen=True)
class Declaration:
    row: type
    rule: str
    selected_only: bool
    rows_of: Callable[..., Iterable[Any]]


DECLARED: dict[str, Declaration] = {}


def table(name: str, row: type, *, rule: str, selected_only: bool = False) -> Callable[[RowsOf], RowsOf]:
    """Declare the function from `Results` and a variant to the rows of `<name>.csv`, which `rule` writes."""

    def declare(rows_of: RowsOf) -> RowsOf:
        DECLARED[name] = Declaration(row, rule, selected_only, rows_of)
        return rows_of

    return declare
