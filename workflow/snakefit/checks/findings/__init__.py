"""What a reader should know about a fit: what was seen, what it does to the conclusions, and what to change."""

from snakefit.checks.findings import assumptions, columns, dependence, rows, tuning
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Finding
from snakefit.fitting.setup import Setup
from snakefit.inference.inference import Inference


def find(inference: Inference, residuals: Residuals, setup: Setup) -> list[Finding]:
    """Warnings first."""
    variant = inference.variant
    found = [*tuning.convergence(variant), *tuning.lambda_range(variant), *rows.left_out(variant, setup)]
    found += [*rows.few_folds(variant), *rows.unseen_levels(variant), *columns.similar_levels(variant)]
    if variant.fit().status != "diverged":
        found += [*assumptions.no_noise(variant), *assumptions.no_freedom(variant), *assumptions.undoing(residuals)]
        found += rows.dominant(residuals)
        if inference.estimator.least_squares:
            found += [*columns.aliased(variant), *columns.collinear(residuals), *rows.influential(residuals)]
            found += [*dependence.clusters(inference), *dependence.dependent_rows(residuals)]
        found += [*assumptions.normality(residuals), *assumptions.variance(residuals), *assumptions.shape(residuals)]
    return sorted(found, key=lambda finding: finding.severity != "warning")
