"""The tables of a variant's checks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from snakefit.checks.influence import flagged
from snakefit.checks.residual_tests import residual_tests
from snakefit.checks.schemas import Test
from snakefit.inference import sensitivity
from snakefit.inference.schemas import Sensitivity
from snakefit.results.registry import table
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


@table("tests", Test, rule="diagnose")
def tests(results: Results, variant: Variant) -> list[Test]:
    return list(residual_tests(results.residuals(variant)).values())


@table("sensitivity", Sensitivity, rule="diagnose", selected_only=True)
def sensitivities(results: Results, variant: Variant) -> list[Sensitivity]:
    if not variant.estimator.least_squares:
        return []
    return sensitivity.sensitivity(results.inference(variant), flagged(results.residuals(variant)))
