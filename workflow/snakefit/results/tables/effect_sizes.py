"""The tables that say how large an effect is, and whether it holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from snakefit.config.methods import takes
from snakefit.inference import effect_schemas as rows
from snakefit.inference.events import event_periods, event_tests
from snakefit.inference.hypotheses import hypothesis
from snakefit.inference.means import contrasts, means
from snakefit.inference.quantiles import across_quantiles
from snakefit.inference.subgroups import subgroups
from snakefit.results.registry import table
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


@table("hypotheses", rows.Hypothesis, rule="diagnose")
def _hypotheses(results: Results, variant: Variant) -> Iterable[rows.Hypothesis]:
    named = variant.settings.equations.items() if takes(variant.settings.method, "hypotheses") else ()
    return [hypothesis(results.inference(variant), name, equations) for name, equations in named]


@table("means", rows.Mean, rule="diagnose")
def _means(results: Results, variant: Variant) -> Iterable[rows.Mean]:
    compare = variant.settings.compare
    return means(results.inference(variant), compare) if compare and takes(variant.settings.method, "compare") else []


@table("contrasts", rows.Contrast, rule="diagnose")
def _contrasts(results: Results, variant: Variant) -> Iterable[rows.Contrast]:
    compare = variant.settings.compare
    return (
        contrasts(results.inference(variant), compare) if compare and takes(variant.settings.method, "compare") else []
    )


@table("subgroups", rows.Subgroup, rule="diagnose")
def _subgroups(results: Results, variant: Variant) -> Iterable[rows.Subgroup]:
    by = variant.settings.by
    return subgroups(results.inference(variant), by) if by and takes(variant.settings.method, "by") else []


@table("events", rows.EventPeriod, rule="diagnose")
def _events(results: Results, variant: Variant) -> Iterable[rows.EventPeriod]:
    return event_periods(results.inference(variant))


@table("event_tests", rows.EventTest, rule="diagnose")
def _event_tests(results: Results, variant: Variant) -> Iterable[rows.EventTest]:
    return event_tests(results.inference(variant))


@table("quantiles", rows.QuantileCoefficient, rule="diagnose", selected_only=True)
def _quantiles(results: Results, variant: Variant) -> Iterable[rows.QuantileCoefficient]:
    return across_quantiles(results.inference(variant))
