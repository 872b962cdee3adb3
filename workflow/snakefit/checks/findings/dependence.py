"""Findings about rows that are not independent of each other."""

from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from snakefit.checks.findings.wording import ALPHA, note, warning
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Finding
from snakefit.errors import counted
from snakefit.inference.inference import Inference

_FEW_CLUSTERS, _DESIGN_EFFECT, _AUTOCORRELATION = 30, 1.5, 0.2


def clusters(inference: Inference) -> Iterator[Finding]:
    found, column = inference.robust(), inference.settings.cluster
    if min(found.clusters, default=0) and min(found.clusters, default=0) < _FEW_CLUSTERS:
        yield warning(
            "few_clusters",
            f"With {counted(min(found.clusters, default=0), 'cluster')}, clustered standard errors",
            "cannot be estimated and are empty;" if min(found.clusters, default=0) == 1 else "tend to be too small;",
            f"about {_FEW_CLUSTERS} are needed. Compare with `errors: hc3`, and trust the wider interval.",
        )
    if (
        min(found.clusters, default=0)
        and min(found.clusters, default=0) > 1
        and found.blind is not None
        and found.blind.size
    ):
        yield note(
            "one_cluster",
            f"Some terms rest on a single value of {column}, as its own dummies do, so clustered errors cannot judge",
            "them and are empty. The other terms are sound. To test those terms, use `errors: hc3`.",
        )


def dependent_rows(residuals: Residuals) -> Iterator[Finding]:
    settings, validation = residuals.variant.settings, residuals.variant.folds.validation
    lag_one = 1 - residuals.checks.tests["durbin_watson"].statistic / 2
    if not isinstance(settings.errors, str) or np.isnan(lag_one):
        return
    # File order may mean nothing, so it takes more to be worth a word.
    length, least = len(residuals.series()), _AUTOCORRELATION * (1 if validation.time else 2)
    if validation.group and (effect := _design_effect(residuals, validation.group)) > _DESIGN_EFFECT:
        yield warning(
            "grouped_rows",
            f"Residuals are alike within each {validation.group}, so standard errors may be {np.sqrt(effect):.1f}",
            f"times too small. Set `errors: {{cluster: {validation.group}}}`.",
        )
    elif lag_one > max(least, 3 / np.sqrt(length)):
        remedy = f"`errors: {{hac: {int(4 * (length / 100) ** (2 / 9)) + 1}}}`"
        yield warning(
            "autocorrelated",
            f"Residuals that follow each other in {'time' if validation.time else 'the file'} correlate at",
            f"{lag_one:.2f}. Unless the rows were sorted by the target, the standard errors are too small."
            if not validation.time
            else f"{lag_one:.2f}, so the standard errors are too small.",
            f"Set {remedy}." if validation.time else f"For rows in time set {remedy}; for groups, cluster by them.",
        )


def _design_effect(residuals: Residuals, group: str) -> float:
    """How much more the groups' totals vary than those of independent rows would, where chance cannot explain it."""
    positions = np.flatnonzero(residuals.kept)
    groups, errors = residuals.problem.ranks(group, positions), residuals.pearson(positions)
    totals, sizes = np.bincount(groups, errors), np.bincount(groups)
    between, df = totals**2 @ (1 / sizes), (len(sizes) - 1, len(errors) - len(sizes))
    within = max(errors @ errors - between, 1e-16 * between)
    sure = min(df) > 0 and fdtrc(*df, between / df[0] / (within / df[1])) < ALPHA
    return float(totals @ totals / (errors @ errors)) if sure else 1.0
