"""The values of some of the rows that a variant leaves out, for a reader who has only the report."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from snakefit.data.audit import Cell, cells
from snakefit.results.registry import table
from snakefit.results.tables.rows import unused_rows
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results

_ROWS, _COLUMNS = 100, 30


@table("row_values", Cell, rule="diagnose", selected_only=True)
def row_values(results: Results, variant: Variant) -> list[Cell]:
    """The most extreme outliers, and the first rows that could not be used, with the columns that cost them."""
    problem, removed = variant.sets.problem, variant.training.removed
    costly = [row.column for _, row in results.table("lost", [variant]) if row.column]
    design = variant.design
    names = list(dict.fromkeys([*design.target.expr.columns, *costly, *design.inputs]))[:_COLUMNS]
    extreme = np.argsort(-np.abs(removed.statistics), kind="stable")[:_ROWS]
    rows = np.concatenate([problem.rows[removed.positions[extreme]], unused_rows(variant)[:_ROWS]])
    return cells(problem.table, rows, names) if len(rows) else []
