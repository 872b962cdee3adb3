"""The result tables. Each module here declares some with `registry.table`."""

import pkgutil
from importlib import import_module
from typing import Any, TypeAlias

from snakefit.results.registry import DECLARED

Labelled: TypeAlias = list[tuple[str, Any]]
"""The rows of a table, each with its variant's label."""

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

TABLES: dict[str, type] = {name: declaration.row for name, declaration in DECLARED.items()}


def tables_of(rule: str) -> list[str]:
    return [name for name, declaration in DECLARED.items() if declaration.rule == rule]
