"""The tables of a variant's checks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from snakefit.checks import findings
from snakefit.checks.schemas import Finding, Test
from snakefit.inference import sensitivity
from snakefit.inference.schemas import Sensitivity
from snakefit.results.registry import table
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


@table("tests", Test, rule="diagnose")
def tests(results: Results, variant: Variant) -> list[Test]:
    return list(results.residuals(variant).checks.tests.values())


@table("findings", Finding, rule="diagnose")
def found(results: Results, variant: Variant) -> list[Finding]:
    rows = findings.find(results.inference(variant), results.residuals(variant), results.experiment.setup(variant))
    if (common := results.experiment.common_rows) and results.is_selected(variant):
        rows.append(findings.rows.common(common))
    return rows


@table("sensitivity", Sensitivity, rule="diagnose", selected_only=True)
def sensitivities(results: Results, variant: Variant) -> list[Sensitivity]:
    if not variant.estimator.least_squares:
        return []
    return sensitivity.sensitivity(results.inference(variant), findings.rows.flagged(results.residuals(variant)))
