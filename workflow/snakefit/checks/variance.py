"""Whether the residuals' spread changes with the fit, a predictor or the weights, by Brown and Forsythe's test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.checks import remedies, reshaping
from snakefit.checks.finding import Check, finding
from snakefit.checks.sample import Gain, Sample

# Spreads this far apart make one interval for all hold about 90% of the noisier rows, in place of 95%.
_RATIO = 1.4
# A group is compared if it has this many rows, and this share of all.
_FEWEST_ROWS, _LEAST_SHARE = 8, 0.05
_OWN_NOISE = 0.1
_THIRDS = ("low", "middling", "high")


@dataclass
class _Contrast:
    predictor: str | None
    widest: str
    narrowest: str
    ratio: float
    gain: Gain


def variance(sample: Sample) -> Check:
    residuals, variant = sample.residuals, sample.variant
    if residuals.binary or not variant.estimator.fits_mean:
        return Check(obstacle="binary" if residuals.binary else "not_assumed")
    errors = residuals.standardized(sample.positions)
    contrasts = list(filter(None, (_contrast(sample, errors, *grouping) for grouping in _groupings(sample))))
    if not contrasts:
        return Check(obstacle="no_predictor" if sample.n >= 3 * _FEWEST_ROWS else "few_rows")
    for contrast in contrasts:
        contrast.gain = contrast.gain.among(len(contrasts))
    sure = [contrast for contrast in contrasts if contrast.gain.sure and contrast.ratio > _RATIO]
    # A predictor that divides the rows as the fit does is the better name for it.
    if not (worst := max(sure, key=lambda one: (one.gain.share, one.predictor is not None), default=None)):
        return Check(p_value=min(contrast.gain.p_value for contrast in contrasts))
    classical = residuals.has_errors and variant.settings.errors == "classical"
    grows = any(contrast.predictor is None and contrast.widest == "high" for contrast in sure)
    found = finding(
        "heteroscedastic",
        classical,
        remedies.errors(variant, "robust_errors", "hc3") if classical else None,
        reshaping.log_target(variant) if grows else None,
        None if variant.settings.focus else remedies.calibrate(variant),
        predictor=worst.predictor,
        widest=worst.widest,
        narrowest=worst.narrowest,
        ratio=worst.ratio,
        p=worst.gain.p_value,
        weighted=bool(variant.settings.weights),
        errors="classical" if classical else "robust" if residuals.has_errors else None,
        calibrated=variant.calibrated,
    )
    return Check([found])


def _groupings(sample: Sample) -> Iterator[tuple[str | None, Integers, tuple[str, ...]]]:
    """The name of each way to divide the rows, their codes, and the groups' names."""
    columns = {expr.label if expr else None: values for expr, values in sample.predictors.items()}
    if None in columns and _holds_own_noise(sample):
        del columns[None]
    if weights := sample.variant.settings.weights:
        columns[weights] = sample.residuals.problem.weights(sample.positions)
    for name, values in columns.items():
        # By mid-rank, so that tied values stay together and a 0/1 column has a low and a high group.
        _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
        thirds = (3 * (np.cumsum(counts) - counts / 2) / sample.n).astype(int)
        thirds[0], thirds[-1] = 0, 2
        yield name, thirds[index], _THIRDS
    for category in [*sample.variant.design.categories.values(), *sample.variant.design.absorbed]:
        yield category.expr.label, category.codes(sample.read), category.levels


def _holds_own_noise(sample: Sample) -> bool:
    """Fitted values that are partly their own rows' noise, as in short panels, rise with the size of skewed errors."""
    fit = sample.residuals.fit
    leverage, weight = fit.edf / fit.n, sample.variant.training.factor.weight / fit.n
    return leverage > _OWN_NOISE and leverage * fit.sigma**2 / weight > _OWN_NOISE * sample.predictors[None].var()


def _contrast(
    sample: Sample, errors: Floats, name: str | None, codes: Integers, levels: tuple[str, ...]
) -> _Contrast | None:
    groups = np.flatnonzero(np.bincount(codes) >= max(_FEWEST_ROWS, _LEAST_SHARE * sample.n))
    if len(groups) < 2:
        return None
    members = codes == groups[:, None]
    deviations = np.zeros(sample.n)
    for rows in members:
        deviations[rows] = np.abs(errors[rows] - np.median(errors[rows]))
    spreads, used = members @ deviations / members.sum(axis=1), members.any(axis=0)
    centred = np.where(used, members - members[:, used].mean(axis=1, keepdims=True), 0)
    gain = sample.gain(centred[1:].T, 1.0, np.where(used, deviations - deviations[used].mean(), 0), used.sum() - 1)
    if not gain:
        return None
    ratio = spreads.max() / spreads.min() if spreads.min() else np.inf
    return _Contrast(name, levels[groups[spreads.argmax()]], levels[groups[spreads.argmin()]], float(ratio), gain)
