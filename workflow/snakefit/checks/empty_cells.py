"""Why cells of the tables are empty, where no other finding says so."""

from collections.abc import Iterable, Iterator

import numpy as np

from snakefit.checks.finding import Finding, note, warning
from snakefit.checks.residual_tests import SHAPIRO_ROWS, has_auxiliary_tests
from snakefit.checks.residuals import Residuals
from snakefit.inference.effect_schemas import Hypothesis
from snakefit.inference.inference import Inference
from snakefit.validation.variant import Variant


def empty_cells(residuals: Residuals, inference: Inference) -> Iterator[Finding]:
    variant, estimator = residuals.variant, residuals.variant.estimator
    robust_fit = not estimator.normal_noise and residuals.testable and residuals.fit.status == "converged"
    if robust_fit and np.isnan(inference.covariance.sigma):
        yield warning("no_errors", tied=residuals.tied)
    reasons = {
        "shrunk": estimator.uncertainty is None,
        "posterior": estimator.uncertainty == "posterior" and residuals.has_errors,
        "learnt": estimator.learns_basis,
        "not_least_squares": not estimator.least_squares,
        "absorbed": bool(variant.design.absorbed),
        "no_joint_test": estimator.least_squares
        and bool(variant.settings.clusters)
        and np.isnan(inference.overall_f()[0]),
        "costly": variant.costly,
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


def untested(variant: Variant, hypotheses: Iterable[Hypothesis]) -> Iterator[Finding]:
    tests = variant.estimator.uncertainty == "sampling" and variant.fit().rss
    if tests and (names := [row.name for row in hypotheses if np.isnan(row.p_value)]):
        yield warning("untested", names=names)
