"""Findings about the timing of a treatment in a panel."""

from collections.abc import Iterable, Iterator

import numpy as np

from snakefit.checks.finding import Finding, Remedy, warning
from snakefit.checks.residuals import Residuals
from snakefit.inference.effect_schemas import EventTest

# The level at which papers report this test.
_TREND_ALPHA = 0.05


def events(tests: Iterable[EventTest]) -> Iterator[Finding]:
    for test in tests:
        if test.starts > 1:
            yield _staggered(test.term, test.starts, test.never_treated)
        if test.p_value < _TREND_ALPHA:
            yield warning("earlier_trend", term=test.term, p=test.p_value)


def switches(residuals: Residuals) -> Iterator[Finding]:
    """A 0/1 `focus` that, beside effects of unit and time, turns on for good at different times."""
    variant, problem, structure = residuals.variant, residuals.problem, residuals.structure
    if not (structure.unit and structure.time and {structure.unit, structure.time} <= structure.with_effects):
        return
    for name in set(variant.settings.focus) & set(variant.design.variables):
        if problem.table.layout.columns[name].kind != "number":
            continue
        values, times = (np.asarray(problem.reader()(column)) for column in (name, structure.time))
        if not np.isin(values, (0, 1)).all():
            continue
        units = problem.ranks(structure.unit, slice(None))
        starts = np.full(units.max() + 1, np.inf)
        np.minimum.at(starts, units[values == 1], times[values == 1])
        cohorts = len(np.unique(starts[np.isfinite(starts)]))
        if cohorts > 1 and np.array_equal(values == 1, times >= starts[units]):
            yield _staggered(name, cohorts, bool(np.isinf(starts).any()))


def _staggered(term: str, cohorts: int, never_treated: bool) -> Finding:
    return warning(
        "staggered_treatment", Remedy("by_cohort" if never_treated else "not_yet"), term=term, cohorts=cohorts
    )
