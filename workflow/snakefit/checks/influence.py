"""Whether single rows steer the fit or its validation error, and what they change."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincc

from snakefit.arrays import Integers, Mask
from snakefit.checks.finding import Check, Finding, Remedy, finding, warning
from snakefit.checks.residuals import Residuals
from snakefit.fitting.outliers import bonferroni_cutoff
from snakefit.io.table import Rows
from snakefit.linalg.factors import lengths

# Leaving such a row out moves the estimates to the edge of their 50% confidence region.
_COOKS = 1.0
_HALF, _CHANCE = 0.5, 0.05
_VERIFY = Remedy("verify_rows")


def influence(residuals: Residuals) -> Check:
    found, fit = list(_dominant(residuals)), residuals.fit
    if not residuals.has_influence or fit.df < 3:
        return Check(found, None if found else "few_rows" if residuals.has_influence else "no_leverage")
    return Check([*_influential(residuals), *found, *_alone(residuals)])


def flagged(residuals: Residuals) -> Integers:
    """The positions that the variant's rule removes or, if it keeps all, the outliers and influential rows."""
    if residuals.variant.settings.outlier_rule.rule != "keep":
        return np.flatnonzero(~residuals.kept)
    cutoff = bonferroni_cutoff(0.05, residuals.fit.n, residuals.fit.df)

    def stand_out(part: Rows) -> Mask:
        studentized, cooks = residuals.influence(part)
        # The rarer outcome of two is no outlier, however well the others are predicted.
        return (cooks > _COOKS) | (np.abs(studentized) > (np.inf if residuals.binary else cutoff))

    return np.flatnonzero(residuals.problem.gather(stand_out))


def _alone(residuals: Residuals) -> Iterator[Finding]:
    if len(alone := np.flatnonzero(residuals.kept & ~residuals.informative)):
        yield finding("leverage_one", residuals.has_errors, _VERIFY, rows=residuals.row_numbers(alone))


def _influential(residuals: Residuals) -> Iterator[Finding]:
    cooks = residuals.problem.gather(residuals.cooks_distances)
    heavy = np.flatnonzero(residuals.kept & (cooks > _COOKS))
    if len(heavy):
        heavy = heavy[np.argsort(-cooks[heavy], kind="stable")]
        change = None if residuals.fit.basis else _change(residuals, heavy[:1])
        yield warning(
            "influential", _VERIFY, rows=residuals.row_numbers(heavy), distance=cooks[heavy[0]], change=change
        )


def _change(residuals: Residuals, position: Integers) -> tuple[str, float, float] | None:
    """The focus, or else the term that moves by the most standard errors, with and without one row."""
    variant, fit, training = residuals.variant, residuals.fit, residuals.variant.training
    design, directions = variant.design, training.expansion.to_user @ fit.root
    whitened = training.weighted_block(position)[0][0] @ fit.root
    moves = directions @ whitened * (residuals.pearson(position) / (1 - residuals.leverage[position]))
    sizes = lengths(directions.T)
    columns = [column for focus in variant.settings.focus for column in design.columns_of(focus)]
    columns = [column for column in columns or range(design.intercept, len(sizes)) if sizes[column]]
    if not columns:
        return None
    column = max(columns, key=lambda column: abs(moves[column]) / sizes[column])
    before = (training.expansion.coefficients(fit.theta) if fit.beta is None else fit.beta)[column]
    return design.names[column], before, before - moves[column]


def _dominant(residuals: Residuals) -> Iterator[Finding]:
    variant, problem = residuals.variant, residuals.problem
    if not variant.score().mean[0] > 0:
        return
    observed, predicted = problem.observed(), variant.out_of_fold()
    with np.errstate(over="ignore"):
        losses = np.nan_to_num(variant.estimator.loss(observed - predicted) * problem.weights(), posinf=1e300)
    worst, scored = int(losses.argmax()), int(np.count_nonzero(~np.isnan(predicted)))
    share = losses[worst] / (losses.sum() or 1)
    # Among a few normal errors, one often has over half of the total by chance.
    if scored > 3 and share > _HALF and scored * betaincc(0.5, (scored - 1) / 2, share) < _CHANCE:
        row = int(problem.rows[worst]) + 1
        yield warning(
            "dominant_row", _VERIFY, row=row, share=share, observed=observed[worst], predicted=predicted[worst]
        )
