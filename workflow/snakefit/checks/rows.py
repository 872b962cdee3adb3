"""Findings about the rows: those left out, those filled in, and levels that look alike."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks import remedies
from snakefit.checks.finding import Finding, Remedy, finding, note, warning
from snakefit.data.audit import look_alike_levels
from snakefit.fitting.setup import Setup
from snakefit.io.table import is_missing
from snakefit.validation.variant import Variant

_MANY = 0.1


def left_out(variant: Variant, setup: Setup) -> Iterator[Finding]:
    settings, total = variant.settings, len(variant.folds.rows)
    if missing := total - variant.problem.n - setup.zero_weights - setup.singletons:
        columns = _most_first(setup.lacking)
        fillable = set(columns) & set(variant.design.variables) & set(variant.design.inputs)
        # A filled column is only partly controlled for, so filling is not offered where an effect is the question.
        fill = fillable and not (settings.imputes or settings.focus)
        remedy = remedies.setting(variant, "impute", impute=True) if fill else None
        values = {"count": missing, "total": total, "columns": columns, "unshared": setup.unshared}
        yield finding("missing_values", missing > _MANY * total, remedy, **values)
    if setup.zero_weights:
        yield note("zero_weights", count=setup.zero_weights, column=settings.weights)
    if setup.singletons:
        yield note("singletons", count=setup.singletons, factors=[c.expr.label for c in variant.design.absorbed])


def imputed(variant: Variant) -> Iterator[Finding]:
    if not variant.settings.imputes:
        return
    read, filled, columns = variant.problem.reader(), np.zeros(variant.problem.n, bool), {}
    for name in variant.design.variables:
        if (gaps := is_missing(read(name))).any():
            filled |= gaps
            columns[name] = int(gaps.sum())
    if columns:
        biased, by_median = bool(variant.settings.focus), not variant.estimator.learns_basis
        counts = _most_first(columns)
        yield finding("imputed", biased, count=int(filled.sum()), columns=counts, biased=biased, by_median=by_median)


def _most_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def similar_levels(variant: Variant) -> Iterator[Finding]:
    for category in variant.design.categories.values():
        if groups := look_alike_levels(list(category.levels)):
            yield warning("similar_levels", Remedy("respell"), category=category.expr.label, groups=groups)
