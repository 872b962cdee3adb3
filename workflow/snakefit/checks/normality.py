"""Whether the residuals are far from normal, by D'Agostino and Pearson's test."""

import math

from snakefit.checks import remedies, reshaping
from snakefit.checks.finding import ALPHA, Check, finding
from snakefit.checks.residual_tests import residual_tests
from snakefit.checks.sample import Sample

# Within these, a normal 95% interval still holds 93 to 97%.
_SKEW, _EXCESS_KURTOSIS = 0.5, 1.0
# From here on the estimates are close to normal, whatever the noise.
_MANY_DF = 100
_TWO_TAILS = 8


def normality(sample: Sample) -> Check:
    residuals, variant = sample.residuals, sample.variant
    if residuals.binary or not variant.estimator.normal_noise:
        return Check(obstacle="binary" if residuals.binary else "not_assumed")
    tests = residual_tests(residuals)
    statistic, skew, kurtosis = (tests[name].statistic for name in ("dagostino_pearson", "skew", "kurtosis"))
    if math.isnan(statistic):
        return Check(obstacle="few_rows")
    errors = residuals.pearson(sample.positions)
    z = (errors - errors.mean()) / (errors.std() or 1.0)
    # Hermite's polynomials are the rows' parts in the skew and the kurtosis. K² is χ² on two degrees of freedom.
    p = math.exp(-statistic / 2 / max(map(sample.design_effect, (z**3 - 3 * z, z**4 - 6 * z**2))))
    if p > ALPHA or (abs(skew) < _SKEW and abs(kurtosis - 3) < _EXCESS_KURTOSIS):
        return Check(p_value=p)
    # A single long tail has an excess kurtosis of two or three times its squared skew. Far more takes two tails.
    skewed = abs(skew) >= _SKEW and kurtosis - 3 < _TWO_TAILS * skew**2
    shape = "skewed" if skewed else "heavy-tailed" if kurtosis > 3 else "light-tailed"
    small = residuals.has_errors and residuals.fit.df < _MANY_DF and shape != "light-tailed"
    predicts = not variant.settings.focus
    found = finding(
        "non_normal",
        small or (predicts and not variant.calibrated),
        reshaping.log_target(variant) if skew >= _SKEW else None,
        remedies.calibrate(variant) if predicts else None,
        shape=shape,
        skew=skew,
        kurtosis=kurtosis,
        p=p,
        small=small,
        calibrated=variant.calibrated,
    )
    return Check([found])
