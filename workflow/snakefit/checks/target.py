"""Findings about the target: no noise left in it, only two values, or a transform that is hard to undo."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks import remedies, reshaping
from snakefit.checks.finding import Finding, Remedy, finding, warning
from snakefit.checks.residuals import Residuals
from snakefit.validation.variant import Variant

# A prediction that passes a binary target's value by less than this share of their gap is at that value.
_ROUNDING = 1e-9


def no_noise(variant: Variant) -> Iterator[Finding]:
    fit = variant.fit()
    if not fit.rss:
        constant = not np.ptp(variant.problem.observed(variant.training.kept_rows))
        remedy = Remedy("verify_target" if constant else "verify_terms")
        if not (constant or fit.df):
            remedy = remedies.other_method(variant, "ridge") or Remedy("fewer_terms")
        yield warning("perfect_fit", remedy, constant=constant, saturated=not fit.df)
    elif fit.penalty and fit.df < 1:
        prior = variant.estimator.uncertainty == "posterior"
        yield warning("saturated", Remedy("known_noise" if prior else "more_penalty"), prior=prior)


def binary(residuals: Residuals) -> Iterator[Finding]:
    if not (values := residuals.binary):
        return
    variant, (low, high) = residuals.variant, values
    predicted = variant.predictor.target.undo(residuals.fitted())
    margin = _ROUNDING * (high - low)
    classical = residuals.has_errors and variant.estimator.fits_mean and variant.settings.errors == "classical"
    trimmed, robust_loss = variant.problem.n - residuals.fit.n, not variant.estimator.normal_noise
    yield finding(
        "binary_target",
        classical or robust_loss or trimmed > 0,
        remedies.setting(variant, "keep_rows", outliers="keep") if trimmed else None,
        remedies.setting(variant, "least_squares", method="ols") or Remedy("least_squares") if robust_loss else None,
        remedies.errors(variant, "robust_errors", "hc3") if classical else None,
        low=low,
        high=high,
        outside=np.mean((predicted < low - margin) | (predicted > high + margin)),
        classical=classical,
        trimmed=trimmed,
        robust_loss=robust_loss,
    )


def undoing(residuals: Residuals) -> Iterator[Finding]:
    variant, target = residuals.variant, residuals.variant.predictor.target
    if not target.curves:
        return
    fitted, errors = residuals.fitted(), residuals.residual[variant.training.kept_rows]
    if not np.isfinite(target.undo(np.array([fitted.min() + errors.min(), fitted.max() + errors.max()]))).all():
        yield warning("unstable_transform", reshaping.plain_target(variant), left_side=target.label)
    if len(capped := variant.predictor.capped):
        yield warning("smearing_capped", Remedy("verify_rows"), rows=residuals.row_numbers(capped))
