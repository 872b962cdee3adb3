"""Why cells of the tables are empty, where no other finding says so."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks.finding import Finding, note, warning
from snakefit.checks.residual_tests import SHAPIRO_ROWS, has_auxiliary_tests
from snakefit.checks.residuals import Residuals
from snakefit.inference.inference import Inference


def empty_cells(residuals: Residuals, inference: Inference) -> Iterator[Finding]:
    variant, estimator = residuals.variant, residuals.variant.estimator
    robust_fit = not estimator.normal_noise and residuals.testable and residuals.fit.status == "converged"
    if robust_fit and np.isnan(inference.covariance.sigma):
        yield warning("no_errors", tied=residuals.tied)
    reasons = {
        "shrunk": estimator.uncertainty is None,
        "posterior": estimator.uncertainty == "posterior" and residuals.has_errors,
        "learnt": estimator.learns_basis,
        "no_likelihood": not estimator.normal_noise,
        "no_influence": not residuals.has_influence,
        "one_df": residuals.fit.rss > 0 and not residuals.testable,
        "no_auxiliary": residuals.testable and not has_auxiliary_tests(residuals),
        "dependent": not isinstance(variant.settings.errors, str),
    }
    if found := [reason for reason, holds in reasons.items() if holds]:
        yield note("empty_cells", reasons=found)
    if residuals.testable and residuals.informative.sum() > SHAPIRO_ROWS:
        yield note("shapiro_skipped", most=SHAPIRO_ROWS)
