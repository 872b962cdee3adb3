"""Findings about the noise. An assumption is questioned only when its test is sure and the departure is large."""

from collections.abc import Iterator

import numpy as np

from snakefit.analysis.diagnostics import SHAPIRO_ROWS, Residuals
from snakefit.analysis.findings.wording import note, p_is, warning
from snakefit.analysis.inference import Inference
from snakefit.analysis.schemas import Finding
from snakefit.analysis.variant import Variant
from snakefit.errors import counted
from snakefit.tables.expressions import quoted

_ALPHA = 0.005
_SKEW, _EXCESS_KURTOSIS, _VARIANCE_SPREAD, _CURVATURE, _AUTOCORRELATION = 0.5, 1.0, 0.25, 0.01, 0.2
_FEW_CLUSTERS = 30


def no_noise(variant: Variant) -> Iterator[Finding]:
    factor, fit = variant.training.final, variant.fit()
    if fit.rss:
        return
    cause, remedy = "The model fits every row exactly", "Check that no term of the `formula` comes from the target."
    if np.linalg.norm(factor.centred(factor.y)) <= factor.y_noise:
        cause, remedy = "The target is constant", "Check the `formula` and the `filter`."
    elif not fit.df:
        remedy = "It has as many terms as rows: use fewer, or `method: ridge`."
    yield warning("perfect_fit", f"{cause}, so there is no noise to judge by: tests and p-values are empty.", remedy)


def dependent_rows(inference: Inference, residuals: Residuals) -> Iterator[Finding]:
    if (clusters := inference.robust().clusters) and clusters < _FEW_CLUSTERS:
        yield warning(
            "few_clusters",
            f"With {counted(clusters, 'cluster')}, clustered standard errors",
            "cannot be estimated and are empty;" if clusters == 1 else "tend to be too small;",
            f"about {_FEW_CLUSTERS} are needed. Cluster at a finer level, or compare with `errors: hc3`.",
        )
    n, lag_one = residuals.fit.n, 1 - residuals.checks.tests["durbin_watson"].statistic / 2
    assumed_independent = inference.variant.folds.validation.time and isinstance(inference.settings.errors, str)
    if assumed_independent and lag_one > max(_AUTOCORRELATION, 3 / np.sqrt(n)):
        yield warning(
            "autocorrelated",
            f"Residuals that follow each other in time correlate at {lag_one:.2f},",
            f"so the standard errors are too small. Set `errors: {{hac: {int(4 * (n / 100) ** (2 / 9)) + 1}}}`.",
        )


def _log_target(residuals: Residuals) -> str | None:
    """The advice to take logs, where that is possible and likely to help."""
    target = residuals.variant.design.target
    promising = residuals.checks.tests["skew"].statistic > 0 and not target.steps
    return f"`log({target.original})` as the target" if promising and residuals.problem.observed().min() > 0 else None


def normality(residuals: Residuals) -> Iterator[Finding]:
    tests, n = residuals.checks.tests, residuals.fit.n
    skew, kurtosis, p = tests["skew"].statistic, tests["kurtosis"].statistic, tests["dagostino_pearson"].p_value
    if p < _ALPHA and (abs(skew) > _SKEW or abs(kurtosis - 3) > _EXCESS_KURTOSIS):
        shape = "skewed" if abs(skew) > _SKEW else "heavy-tailed" if kurtosis > 3 else "light-tailed"
        may_trim = residuals.variant.training.rule.rule == "keep" and kurtosis > 3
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
    if not ((p := checks.tests["breusch_pagan"].p_value) < _ALPHA and checks.variance_spread > _VARIANCE_SPREAD):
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
    checks, variant = residuals.checks, residuals.variant
    if not ((p := checks.tests["reset"].p_value) < _ALPHA and checks.curvature > _CURVATURE):
        return
    columns, categories = variant.problem.table.layout.columns, variant.design.categories.values()
    numeric = [
        name
        for name in variant.design.variables
        if columns[name].kind != "text" and all(name not in category.expr.columns for category in categories)
    ]
    curve = f"a curve such as `bs({quoted(numeric[0])}, 5)`, or " if numeric else ""
    yield warning(
        "nonlinear",
        f"A curve in the fitted values would explain {checks.curvature:.0%} of the residual variance ({p_is(p)}).",
        "The model errs systematically over parts of its range.",
        f"Add {curve}an interaction to the `formula`.",
    )
