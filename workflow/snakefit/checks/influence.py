"""Whether single rows steer the fit or its validation error, and what they change."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincc

from snakefit.arrays import Floats, Integers, Mask
from snakefit.checks.finding import Check, Finding, Remedy, finding, warning
from snakefit.checks.residuals import Residuals
from snakefit.checks.structure import focus_columns
from snakefit.fitting.outliers import bonferroni_cutoff
from snakefit.io.table import Rows
from snakefit.linalg.factors import lengths

# Leaving such a row out moves the estimates to the edge of their 50% confidence region.
_COOKS = 1.0
# Cook's distance is a mean over all coefficients, so beside many effects it hides a row that moves one of them.
_SHIFT = 2.0
# A move of fewer standard errors than this changes no conclusion.
_FELT = 0.5
_MOST_SUSPECTS = 500
# One row's share of the validation error: from which it is looked at, and from which it alone is a finding.
_NOTABLE, _DOMINANT = 0.1, 0.5
# How often sound data may give an outlier, or so large a share.
_CHANCE = 0.05
# A row with this much leverage beyond the mean can sway the choice of λ.
_FAR_OFF = 0.2
# An error below this share of the target's range comes from the digits that the file has kept.
_ROUNDING = 1e-6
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
    cutoff = bonferroni_cutoff(_CHANCE, residuals.fit.n, residuals.fit.df)

    def stand_out(part: Rows) -> Mask:
        studentized, cooks = residuals.influence(part)
        # The rarer outcome of two is no outlier, however well the others are predicted.
        return (cooks > _COOKS) | (np.abs(studentized) > (np.inf if residuals.binary else cutoff))

    return np.flatnonzero(residuals.problem.gather(stand_out))


def _alone(residuals: Residuals) -> Iterator[Finding]:
    if len(alone := np.flatnonzero(residuals.kept & ~residuals.informative)):
        yield finding("leverage_one", residuals.has_errors, _VERIFY, rows=residuals.row_numbers(alone))


def _influential(residuals: Residuals) -> Iterator[Finding]:
    fit = residuals.fit
    # A row moves no estimate by more than √(distance × edf) standard errors.
    least = min(_COOKS, _SHIFT**2 / max(fit.edf, 1))
    suspects = np.flatnonzero(
        residuals.kept & residuals.problem.gather(lambda part: residuals.cooks_distances(part) > least)
    )
    if not len(suspects):
        return
    suspects = suspects[np.argsort(-residuals.cooks_distances(suspects), kind="stable")[:_MOST_SUSPECTS]]
    cooks = residuals.cooks_distances(suspects)
    columns, moves, shifts = _moves(residuals, suspects)
    largest = shifts.max(axis=0, initial=0)
    if not len(heavy := np.flatnonzero((cooks > _COOKS) | (largest > _SHIFT))):
        return
    focus, change = residuals.variant.settings.focus, None
    first = heavy[largest[heavy].argmax()]
    heavy = np.append(first, heavy[heavy != first])
    if columns and (focus or largest[first] > _FELT):
        place, training = shifts[:, first].argmax(), residuals.variant.training
        before = (training.expansion.coefficients(fit.theta) if fit.beta is None else fit.beta)[columns[place]]
        change = training.design.names[columns[place]], before, before - moves[place, first]
    values = {
        "rows": residuals.row_numbers(suspects[heavy]),
        "distance": cooks[heavy].max(),
        "change": change,
    }
    yield finding("influential", not (focus and columns) or largest[first] > _FELT, _VERIFY, **values)


def _moves(residuals: Residuals, positions: Integers) -> tuple[list[int], Floats, Floats]:
    """The focus' columns or else the slopes', and what each row adds to their estimates, also in standard errors."""
    variant, fit, training = residuals.variant, residuals.fit, residuals.variant.training
    if fit.basis:
        return [], np.zeros((0, len(positions))), np.zeros((0, len(positions)))
    design, whitened = variant.design, training.weighted_block(positions)[0] @ fit.root
    # A level's dummy rests on that level's few rows by design.
    slopes = [
        column
        for column, monomial in enumerate(design.monomials)
        if monomial and not any(index in design.categories for index, _, _ in monomial)
    ]
    columns = focus_columns(variant) or slopes
    directions = training.expansion.to_user[columns] @ fit.root
    moves = directions @ whitened.T * (residuals.pearson(positions) / (1 - residuals.leverage[positions]))
    errors = fit.sigma * lengths(directions.T)
    return columns, moves, np.abs(moves) / np.where(errors > 0, errors, np.inf)[:, None]


def _dominant(residuals: Residuals) -> Iterator[Finding]:
    variant, problem = residuals.variant, residuals.problem
    if not variant.score().mean[0] > 0:
        return
    predicted, total, largest, worst = variant.out_of_fold(), 0.0, 0.0, 0
    for part in problem.blocks():
        assert isinstance(part, slice)
        with np.errstate(over="ignore"):
            loss = variant.estimator.loss(problem.observed(part) - predicted[part]) * problem.weights(part)
        loss = np.nan_to_num(loss, posinf=1e300)
        total += float(loss.sum())
        if loss.max() > largest:
            largest, worst = float(loss.max()), part.start + int(loss.argmax())
    share, scored = largest / (total or 1), int(np.count_nonzero(~np.isnan(predicted)))
    # Among a few normal errors, one often has over half of the total by chance.
    if scored < 4 or share < _NOTABLE or scored * betaincc(0.5, (scored - 1) / 2, share) > _CHANCE:
        return
    observed = problem.observed()
    if abs(observed[worst] - predicted[worst]) < _ROUNDING * np.ptp(observed):
        return
    # A far-off row can drive λ up until the fit is too flat for any Cook's distance to show it.
    steers = variant.tuned and _unshrunk_leverage(residuals, worst) > _FAR_OFF
    if steers or share > _DOMINANT:
        values = {"share": share, "observed": observed[worst], "predicted": predicted[worst], "steers": steers}
        yield warning("dominant_row", _VERIFY, rows=residuals.row_numbers(np.array([worst])), **values)


def _unshrunk_leverage(residuals: Residuals, position: int) -> float:
    """Beyond the mean leverage, which is near 1 for every row of a wide table."""
    training = residuals.variant.training
    found = training.factor.least_squares
    return float(np.sum((training.weighted_block(np.array([position]))[0] @ found.root) ** 2) - found.rank / training.n)
