"""The tables of the rows that a variant leaves out, and of the gaps that it fills."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.data import gaps
from snakefit.data.expressions import Expr
from snakefit.io.table import is_missing
from snakefit.results.registry import table
from snakefit.validation.schemas import Absorbed, Excluded, Imputed, Lost, Outlier
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results

_REASONS = {
    "weight": "its weight is 0",
    "singleton": "it is alone in a level of an absorbed effect",
    "same_rows": "another experiment cannot use it",
    "either": "it is alone in an absorbed level, or another experiment cannot use it",
}


@table("outliers", Outlier, rule="remove_outliers")
def outliers(results: Results, variant: Variant) -> list[Outlier]:
    removed, rule = variant.training.removed, variant.sets.rule.rule
    rows = (variant.sets.problem.rows[removed.positions] + 1).tolist()
    return [Outlier(row, rule, value) for row, value in zip(rows, removed.statistics.tolist(), strict=True)]


@table("excluded", Excluded, rule="remove_outliers")
def excluded(results: Results, variant: Variant) -> list[Excluded]:
    rows, setup = unused_rows(variant), results.experiment.setup(variant)
    if not len(rows):
        return []
    last = "either" if setup.singletons and setup.unshared else "singleton" if setup.singletons else "same_rows"
    reasons = np.full(len(rows), _REASONS[last], object)
    if weights := variant.settings.weights:
        reasons[np.asarray(variant.sets.problem.table.read(weights, rows)) == 0] = _REASONS["weight"]
    for name, mask in reversed(_lacking(variant, rows).items()):
        reasons[mask] = f"{name} is missing"
    return [Excluded(row + 1, reason) for row, reason in zip(rows.tolist(), reasons, strict=True)]


@table("lost", Lost, rule="remove_outliers")
def lost(results: Results, variant: Variant) -> Iterator[Lost]:
    setup, columns = results.experiment.setup(variant), variant.folds.table.layout.columns
    lacking = _lacking(variant, rows) if len(rows := unused_rows(variant)) else {}
    alone = np.sum(list(lacking.values()), axis=0) == 1
    for name, mask in sorted(lacking.items(), key=lambda item: -item[1].sum()):
        if mask.any():
            yield Lost("missing" if name in columns else "lag", name, int(mask.sum()), int(np.sum(mask & alone)))
    others = [
        Lost("weight", variant.settings.weights, setup.zero_weights, setup.zero_weights),
        Lost("same_rows", None, setup.unshared, setup.unshared),
        Lost("singleton", None, setup.singletons, setup.singletons),
    ]
    yield from (row for row in others if row.rows)


@table("imputed", Imputed, rule="remove_outliers")
def imputed(results: Results, variant: Variant) -> Iterator[Imputed]:
    design, read = variant.design, variant.problem.reader(variant.training.kept_rows)
    categories = {category.expr.label for category in design.categories.values()}
    for name in design.variables if design.imputes else ():
        if count := int(is_missing(read(name)).sum()):
            own_level = name in categories or variant.estimator.learns_basis
            yield Imputed(name, count, np.nan if own_level else design.fills.get(name, np.nan))


@table("absorbed", Absorbed, rule="remove_outliers")
def absorbed(results: Results, variant: Variant) -> list[Absorbed]:
    return [Absorbed(effect.expr.label, len(effect.levels)) for effect in variant.sets.columns.design.absorbed]


def unused_rows(variant: Variant) -> Integers:
    """The dataset's rows that the variant cannot use."""
    used, rows = variant.sets.problem.rows, variant.folds.rows
    return rows[:0] if len(used) == len(rows) else rows[~np.isin(rows, used, kind="table")]


def _lacking(variant: Variant, rows: Integers) -> dict[str, Mask]:
    design, table = variant.sets.columns.design, variant.sets.problem.table
    others = [Expr("column", name) for _, name in variant.settings.required_columns]
    found: dict[str, Mask] = {}
    for name, mask in [
        *gaps.lacking([design.target.expr], table, rows),
        *design.lacking(table, rows),
        *gaps.lacking(others, table, rows),
    ]:
        found[name] = found[name] | mask if name in found else mask
    return found
