"""One row of figures for each variant."""

from collections.abc import Sequence

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import numbers
from snakefit.fitting.factor import Factor
from snakefit.fitting.problem import Problem
from snakefit.inference import schemas
from snakefit.inference.inference import Inference
from snakefit.io.table import Rows
from snakefit.linalg.dummies import dense_column
from snakefit.linalg.influence import LEVERAGE_ONE, Leverages
from snakefit.validation.scoring import Score
from snakefit.validation.variant import Variant

_PIECE = 16384


def summarise(inference: Inference, selected: bool, loo_mse: float) -> schemas.Summary:
    variant, estimator, training = inference.variant, inference.estimator, inference.training
    fit, problem, target, kept = variant.fit(), variant.problem, variant.predictor.target, training.kept_rows
    pair = _fitted_and_observed(variant)
    observed, fitted = pair.centred(pair.y), pair.centred(pair.x[:, 0])
    centred = estimator.learns_basis or inference.spans_constant
    r2 = _r2(inference, float(observed @ observed if centred else pair.y @ pair.y), pair.y_noise)
    lengths = np.linalg.norm(observed), np.linalg.norm(fitted)
    correlation = np.clip(observed @ fitted / np.prod(lengths), -1, 1) if min(lengths) > pair.y_noise else np.nan
    log_weights = float(np.log(problem.weights(kept)).sum()) / 2 if problem.weights_column else 0.0
    loglik = np.nan
    if fit.rss and estimator.normal_noise:
        loglik = log_weights - fit.n / 2 * (np.log(2 * np.pi * fit.rss / fit.n) + 1)
    jacobian = target.log_jacobian(problem.observed(kept)) if target.steps else 0.0
    f, f_p_value = inference.overall_f()
    score = Score(*np.full((3, 1), np.nan)) if variant.unscorable else variant.score(squared=True)
    holdout_mse, holdout_r2 = _holdout(variant)
    if not estimator.fits_mean:
        # These measure the spread around a mean.
        r2 = np.nan
    within = training.factor if problem.absorbed else None
    return schemas.Summary(
        selected=selected,
        n=fit.n,
        rank=None if estimator.learns_basis else training.factor.rank + training.factor.absorbed,
        df_resid=fit.df,
        train_mse=fit.rss / pair.weight,
        r2=r2,
        adj_r2=1 - (1 - r2) * (fit.n - 1 if centred else fit.n) / (fit.df or np.nan),
        pearson_r=float(correlation),
        sigma=fit.sigma if estimator.fits_mean else np.nan,
        sigma_mle=float(np.sqrt(fit.rss / fit.n)) if estimator.fits_mean else np.nan,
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
        within_r2=_explained(fit.rss, float(within.y @ within.y), within.y_noise) if within else np.nan,
        cv_pinball=np.nan if estimator.fits_mean or variant.unscorable else variant.score().mean[0],
    )


def facts(inference: Inference, singletons: int, calibrated: bool) -> schemas.Facts:
    variant, clusters = inference.variant, (*inference.covariance.clusters, None, None)
    return schemas.Facts(
        target=variant.design.target.name,
        left_side=variant.predictor.target.label,
        singletons=singletons,
        folds=len(variant.first_repeat),
        clusters=clusters[0],
        clusters_2=clusters[1],
        shared_times=_shares_times(variant),
        tuned=variant.tuned and len(variant.tuning().lambdas) > 1,
        intervals="calibrated" if calibrated else "normal",
        unscorable=variant.unscorable,
    )


def _shares_times(variant: Variant) -> bool:
    errors, problem = variant.settings.errors, variant.problem
    if isinstance(errors, str) or errors.hac is None or not problem.time:
        return False
    return bool(np.bincount(problem.ranks(problem.time, variant.training.kept_rows)).max() > 1)


def _fitted_and_observed(variant: Variant) -> Factor:
    """A factor whose one column is the fit, and whose target is the whole left side."""
    training, problem, predictor = variant.training, variant.problem, variant.predictor
    shift = predictor.target.shift
    if not (predictor.basis or problem.absorbed):
        factor = training.factor
        return Factor(factor.ones, factor.x @ predictor.theta[:, None], factor.y, factor.n, np.zeros(1), shift)

    def rows_of(part: Rows) -> Floats:
        observed = numbers(predictor.target.expr, problem.reader(part))
        rows = np.array([np.ones(len(observed)), np.nan_to_num(predictor.linear(part)) - shift, observed - shift])
        return (rows * np.sqrt(problem.weights(part))).T

    matrix = problem.factor_of(rows_of, training.kept)
    return Factor(matrix[:, 0], matrix[:, 1:2], matrix[:, 2], training.n, np.zeros(1), shift)


def _explained(rss: float, total: float, noise: float) -> float:
    return 1 - rss / total if total > noise**2 else np.nan


def _r2(inference: Inference, total: float, noise: float) -> float:
    fit = inference.variant.fit()
    r2 = _explained(fit.rss, total, noise)
    if r2 < 0.5 and inference.estimator.least_squares and not (fit.descent or inference.design.absorbed):
        # The explained part keeps its digits where 1 − RSS/TSS would cancel.
        return float(np.sum((inference.effects @ inference.slopes) ** 2) / total)
    return r2


def _holdout(variant: Variant) -> tuple[float, float]:
    for trial in variant.trials():
        if trial.split == variant.folds.holdout and not variant.unscorable:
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
        if variant.estimator.least_squares and variant.fit().status == "converged":
            by_problem.setdefault(variant.problem, []).append(variant)
    for problem, group in by_problem.items():
        for variant, total in zip(group, _press(problem, group), strict=True):
            fit = variant.fit()
            perfect = variant.training.kept is None and not fit.rss
            rounding = perfect or total <= variant.training.factor.residual_noise(fit.theta) ** 2
            errors[variant.label] = total * (0.0 if rounding else 1 / problem.weights().sum())
    return errors


def _press(problem: Problem, variants: list[Variant]) -> Floats:
    fits = [(variant.training, variant.fit(), Leverages(variant.fit().root, problem.n)) for variant in variants]
    # Not kept, as the folds that are scored next need the memory.
    absorbed = problem.absorbed.find_leverage() if problem.absorbed else None

    def sums(part: Rows) -> list[float]:
        block, totals = problem.compact_weighted_block(part), []
        for training, fit, leverages in fits:
            x = block[:, training.columns]
            leverage = leverages(x) + (0 if absorbed is None else absorbed[part])
            if training.kept is not None:
                # A removed row is scored too; it is already outside the fit.
                leverage[~training.fitted[part]] = 0
            if leverage.max() < LEVERAGE_ONE:
                errors = (dense_column(block, -1) - x @ fit.theta) / (1 - leverage)
                totals.append(errors @ errors)
            else:
                totals.append(np.nan)
        return totals

    return np.sum(list(problem.map(sums, size=_PIECE)), axis=0)
