"""The result tables."""

from typing import Any, TypeAlias

from snakefit.checks.schemas import Finding, Test
from snakefit.inference.schemas import Accuracy, Anova, Centre, Coefficient, Effect, Nested, Sensitivity, Summary
from snakefit.validation.schemas import (
    Coverage,
    Excluded,
    Fold,
    Learning,
    Outlier,
    PathPoint,
    Selection,
    Trace,
)

Labelled: TypeAlias = list[tuple[str, Any]]
"""The rows of a table, each with its variant's label."""


TABLES: dict[str, type] = {
    "excluded": Excluded,
    "outliers": Outlier,
    "coefficients": Coefficient,
    "centres": Centre,
    "anova": Anova,
    "path": PathPoint,
    "trace": Trace,
    "accuracy": Accuracy,
    "nested": Nested,
    "summary": Summary,
    "folds": Fold,
    "selection": Selection,
    "learning": Learning,
    "coverage": Coverage,
    "tests": Test,
    "findings": Finding,
    "effects": Effect,
    "sensitivity": Sensitivity,
}
