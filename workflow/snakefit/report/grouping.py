"""Rows that belong together, and lists too long to name."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Row = TypeVar("Row")
Key = TypeVar("Key")


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    return gathered((key(row), row) for row in rows)


def gathered(pairs: Iterable[tuple[Key, Row]]) -> dict[Key, list[Row]]:
    """Each key's values. Keys and values keep the order in which they first came."""
    groups: dict[Key, list[Row]] = {}
    for key, row in pairs:
        groups.setdefault(key, []).append(row)
    return groups


def first_few(items: list[str], most: int, rest: str) -> list[str]:
    """The `rest` are counted, as in `3 other columns`, unless there is only one."""
    return items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} {rest}"]
