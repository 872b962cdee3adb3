"""Findings about the noise. An assumption is questioned only when its test is sure and the departure is large."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks.curvature import curves
from snakefit.checks.findings.wording import ALPHA, note, p_is, warning
from snakefit.checks.residuals import SHAPIRO_ROWS, Residuals
from snakefit.checks.schemas import Finding
from snakefit.data.expressions import quoted
from snakefit.validation.variant import Variant

_ROBUST_ALPHA = 0.02
_SKEW, _EXCESS_KURTOSIS, _VARIANCE_SPREAD, _CURVATURE = 0.5, 1.0, 0.25, 0.01


def no_noise(variant: Variant) -> Iterator[Finding]:
    factor, fit = variant.training.factor, variant.fit()
    if fit.rss:
        return
    cause, remedy = "The model fits every row exactly", "Check that no term of the `formula` comes from the target."
    if np.linalg.norm(factor.centred(factor.y)) <= factor.y_noise:
        cause, remedy = "The target is constant", "Check the `formula` and the `filter`."
    elif not fit.df:
        remedy = "It has as many terms as rows: use fewer, or `method: ridge`."
    yield warning("perfect_fit", f"{cause}, so there is no noise to judge by: tests and p-values are empty.", remedy)


def no_freedom(variant: Variant) -> Iterator[Finding]:
    if (fit := variant.fit()).penalty and fit.df < 1 and fit.rss:
        bayesian = variant.settings.method == "bayesian"
        yield warning(
            "saturated",
            "The fit passes almost exactly through every row, so its residuals cannot show the noise.",
            "Intervals rest on the prior alone. Set `noise_sd`."
            if bayesian
            else "Intervals are empty; judge it by its validation error. Use a larger `lambda`, or `select: one_se`.",
        )


def _log_target(residuals: Residuals) -> str | None:
    """The advice to take logs, where that is possible and likely to help."""
    target = residuals.variant.design.target
    promising = residuals.checks.tests["skew"].statistic > 0 and not target.steps
    return f"`log({target.original})` as the target" if promising and residuals.problem.observed().min() > 0 else None


def normality(residuals: Residuals) -> Iterator[Finding]:
    tests, n = residuals.checks.tests, residuals.fit.n
    skew, kurtosis, p = tests["skew"].statistic, tests["kurtosis"].statistic, tests["dagostino_pearson"].p_value
    if p < ALPHA and (abs(skew) > _SKEW or abs(kurtosis - 3) > _EXCESS_KURTOSIS):
        shape = "skewed" if abs(skew) > _SKEW else "heavy-tailed" if kurtosis > 3 else "light-tailed"
        may_trim = residuals.variant.sets.rule.rule == "keep" and kurtosis > 3
        options = [_log_target(residuals), "`outliers: bonferroni` if a few rows are the cause" * may_trim]
        yield warning(
            "non_normal",
            f"The residuals are {shape}: skew {skew:.2f} and kurtosis {kurtosis:.1f}, where a normal has 0 and 3",
            f"({p_is(p)}). Prediction intervals may miss their level{', as may those of the terms' * (n < 100)}.",
            f"Try {', or '.join(filter(None, options)) or 'another `formula`'}.",
        )
    if n > SHAPIRO_ROWS and not np.isnan(skew):
        yield note(
            "shapiro_skipped",
            f"Shapiro-Wilk is unreliable above {SHAPIRO_ROWS:,} rows and is left empty.",
            "Read the skew, the kurtosis and the Q-Q plot instead; the config needs no change.",
        )


def variance(residuals: Residuals) -> Iterator[Finding]:
    checks, settings = residuals.checks, residuals.variant.settings
    if not ((p := checks.tests["breusch_pagan"].p_value) < ALPHA and checks.variance_spread > _VARIANCE_SPREAD):
        return
    seen = f"The residual variance changes with the predictors, by about {checks.variance_spread:.0%} ({p_is(p)})."
    logs = _log_target(residuals)
    if settings.method == "ols" and settings.errors == "classical":
        remedy = f"Set `errors: hc3`, or try {logs}." if logs else "Set `errors: hc3`."
        yield warning("heteroscedastic", seen, "Standard errors and p-values are unreliable.", remedy)
    else:
        effect = "Prediction intervals are too wide in some places and too narrow in others."
        robust = ["The robust standard errors allow for that."] * (settings.method == "ols")
        yield note("heteroscedastic", seen, *robust, effect, f"Try {logs or '`weights`'}.")


def shape(residuals: Residuals) -> Iterator[Finding]:
    sure = [curve for curve in curves(residuals) if curve.p_value < ALPHA and curve.robust_p_value < _ROBUST_ALPHA]
    # A curve in the fitted values that one predictor explains nearly as well is that predictor's.
    best = max(sure, key=lambda curve: curve.share * (1 if curve.predictor else 0.5), default=None)
    if best and best.share > _CURVATURE:
        remedy = "an interaction in the `formula`, or a transform of the target"
        if best.predictor:
            remedy = f"`bs({quoted(best.predictor)}, 5)` or another curve in the `formula`"
        yield warning(
            "nonlinear",
            f"A curve in {best.predictor or 'the fitted values'} would explain {best.share:.0%} of the residual",
            f"variance ({p_is(best.p_value)}). The model errs systematically over parts of its range. Try {remedy}.",
        )


def undoing(residuals: Residuals) -> Iterator[Finding]:
    target, fitted, errors = residuals.variant.design.target, residuals.centred_fit, residuals.residual[residuals.kept]
    extremes = np.array([fitted.min() + errors.min(), fitted.max() + errors.max()]) + target.shift
    if target.curves and not np.isfinite(target.undo(extremes)).all():
        yield warning(
            "unstable_transform",
            f"The fit and its residuals reach values that {target.label} cannot take.",
            f"Predictions of {target.name} are then unstable, and their intervals may have no end.",
            f"Try `log({target.original})` or the plain target in the `formula`.",
        )
