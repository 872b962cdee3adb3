"""One row of figures for each variant."""

from collections.abc import Sequence

import numpy as np

from snakefit.arrays import Floats
from snakefit.fitting.problem import Problem
from snakefit.inference import schemas
from snakefit.inference.covariance import whiten
from snakefit.inference.inference import Inference
from snakefit.io.table import Rows
from snakefit.linalg.influence import LEVERAGE_ONE, row_squares
from snakefit.validation.variant import Variant

_PIECE = 16384


def summarise(inference: Inference, selected: bool, loo_mse: float) -> schemas.Summary:
    variant, design = inference.variant, inference.design
    fit, factor, problem = variant.fit(), variant.training.final, variant.problem
    kept = variant.training.kept_rows
    observed, fitted = factor.centred(factor.y), factor.centred(factor.x @ fit.theta)
    total = float(observed @ observed if design.intercept else factor.y @ factor.y)
    r2 = 1 - fit.rss / total if total > factor.y_noise**2 else np.nan
    if inference.least_squares and not fit.descent and r2 < 0.5:
        # The explained part keeps its digits where 1 − RSS/TSS would cancel.
        r2 = float(np.sum(factor.least_squares.effects[design.intercept :] ** 2) / total)
    lengths = np.linalg.norm(observed), np.linalg.norm(fitted)
    log_weights = float(np.log(problem.weights(kept)).sum()) / 2 if problem.weights_column else 0.0
    loglik = log_weights - fit.n / 2 * (np.log(2 * np.pi * fit.rss / fit.n) + 1) if fit.rss else np.nan
    jacobian = design.target.log_jacobian(problem.observed(kept)) if design.target.steps else 0.0
    f, f_p_value = inference.overall_f()
    score = variant.score()
    holdout_mse, holdout_r2 = _holdout(variant)
    return schemas.Summary(
        selected=selected,
        n=fit.n,
        rank=factor.least_squares.rank,
        df_resid=fit.df,
        train_mse=fit.rss / factor.weight,
        r2=r2,
        adj_r2=1 - (1 - r2) * (fit.n - design.intercept) / fit.df if fit.df else np.nan,
        pearson_r=float(np.clip(observed @ fitted / np.prod(lengths), -1, 1))
        if min(lengths) > factor.y_noise
        else np.nan,
        sigma=fit.sigma,
        sigma_mle=float(np.sqrt(fit.rss / fit.n)),
        loglik=loglik,
        aic=2 * fit.edf - 2 * loglik,
        aic_original_scale=2 * fit.edf - 2 * (loglik + jacobian) if np.isfinite(jacobian) else np.nan,
        bic=np.log(fit.n) * fit.edf - 2 * loglik,
        f=f,
        f_p_value=f_p_value,
        condition_number=inference.condition_number(),
        lambda_=fit.penalty,
        loo_mse=loo_mse,
        cv_mse=score.mean[0],
        cv_mse_sd=score.sd[0],
        cv_mse_se=score.se[0],
        holdout_mse=holdout_mse,
        holdout_r2=holdout_r2,
        removed=problem.n - fit.n,
        edf=fit.edf,
        noise_sd=fit.noise_sd,
        prior_sd=fit.prior_sd,
        log_evidence=fit.log_evidence and fit.log_evidence + log_weights + jacobian,
        status=variant.status,
    )


def _holdout(variant: Variant) -> tuple[float, float]:
    for trial in variant.trials():
        if trial.split == variant.folds.holdout:
            positions = variant.problem.positions(trial.split.test)
            observed, weights = variant.problem.observed(positions), variant.problem.weights(positions)
            variance = np.average((observed - np.average(observed, weights=weights)) ** 2, weights=weights)
            return trial.mse, 1 - trial.mse / variance if np.ptp(observed) else np.nan
    return np.nan, np.nan


def leave_one_out(variants: Sequence[Variant]) -> dict[str, float]:
    """The closed form for least squares, in one pass for all variants that share their rows."""
    errors = dict.fromkeys((variant.label for variant in variants), np.nan)
    by_problem: dict[Problem, list[Variant]] = {}
    for variant in variants:
        if variant.settings.method == "ols" and variant.fit().status == "converged":
            by_problem.setdefault(variant.problem, []).append(variant)
    for problem, group in by_problem.items():
        for variant, total in zip(group, _press(problem, group), strict=True):
            factor = variant.training.untrimmed(variant.training.everything)
            noise = factor.residual_noise(variant.fit().theta)
            perfect = factor.n == variant.fit().n and not variant.fit().rss
            errors[variant.label] = total * (not perfect and total > noise**2) / factor.weight
    return errors


def _press(problem: Problem, variants: list[Variant]) -> Floats:
    fits = [(variant.training, variant.fit()) for variant in variants]
    fitted = [None if training.kept is None else training.fitted(training.everything) for training, _ in fits]

    def sums(part: Rows) -> list[float]:
        block, totals = problem.weighted_block(part), []
        for (training, fit), used in zip(fits, fitted, strict=True):
            x = block[:, training.columns]
            # A removed row is scored too; it is already outside the fit.
            leverage = row_squares(whiten(x, fit.root)) * (1 if used is None else used[part])
            if leverage.max() >= LEVERAGE_ONE:
                totals.append(np.nan)
            else:
                errors = (block[:, -1] - x @ fit.theta) / (1 - leverage)
                totals.append(errors @ errors)
        return totals

    return np.sum(list(problem.map(sums, size=_PIECE)), axis=0)
