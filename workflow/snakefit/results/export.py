"""From a variant's final fit to the model that predicts without the training data."""

import numpy as np

from snakefit.inference.covariance import Covariance
from snakefit.inference.inference import Inference
from snakefit.io.table import Rows
from snakefit.linalg.influence import LEVERAGE_ONE, Leverages
from snakefit.results.model import Hull, Model, Unbiased
from snakefit.results.new_rows import rules_of
from snakefit.validation.coverage import calibration_of
from snakefit.validation.variant import Variant

# One nearly lone row should not stretch a shrunk fit's limit for all others.
_USUAL_ROWS = 0.99
# With fewer rows for each column, ordinary new rows exceed every least-squares leverage.
_ROWS_TO_MAP_A_COLUMN = 10


def export(inference: Inference) -> Model:
    variant, training, estimator = inference.variant, inference.training, inference.estimator
    fit, problem = variant.fit(), training.problem
    (noise_sd, noise_df), linear = fit.noise, not estimator.learns_basis
    return Model(
        variant=variant.label,
        method=variant.settings.method,
        design=training.design,
        estimates=inference.beta,
        theta=fit.theta,
        root=fit.root,
        covariance=inference.covariance if estimator.uncertainty else Covariance(np.nan, noise_df),
        noise_sd=noise_sd,
        noise_df=noise_df,
        level=variant.settings.level,
        weights=variant.settings.weights,
        mean_weight=float(problem.weights(training.kept_rows).mean()),
        fits_mean=estimator.fits_mean,
        known_levels=training.known_levels if linear else {},
        smear=variant.predictor.smear,
        hull=_hull(variant) if linear else None,
        unseen=fit.unseen,
        unbiased=None if estimator.uncertainty else _unbiased(variant),
        calibration=calibration_of(variant),
        effects=problem.absorbed.levels(fit.theta, training.columns) if problem.absorbed else None,
        basis=fit.basis,
        rules=rules_of([training.design], [variant.settings.weights], variant.folds.table),
        piece_means=inference.contribution_means() if linear else None,
    )


def _unbiased(variant: Variant) -> Unbiased | None:
    factor = variant.training.factor
    if factor.n <= factor.x.shape[1] + factor.absorbed:
        return None
    found = factor.least_squares
    df = factor.n - found.rank - factor.absorbed
    return Unbiased(found.theta, found.root, Covariance(float(np.sqrt(found.rss / df)), df), found.null_vectors())


def _hull(variant: Variant) -> Hull:
    training, fit, problem = variant.training, variant.fit(), variant.problem
    if variant.estimator.shrinks and fit.n < _ROWS_TO_MAP_A_COLUMN * len(fit.theta):
        # The fit's own leverage judges. A new row is compared with what a training row would have if it were new.
        leverage, weights = (
            problem.gather(variant.predictor.variance, training.kept),
            problem.weights(training.kept_rows),
        )
        left_out = leverage / np.maximum(1 - leverage * weights, 1 - LEVERAGE_ONE)
        limit = max(leverage.max(), np.quantile(left_out, _USUAL_ROWS))
        return Hull(None, float(limit), np.zeros((len(fit.theta), 0)))
    found = training.factor.least_squares
    wide = fit.n <= len(fit.theta)
    # With more columns than rows every new row leaves their span, so the fit's own leverage judges.
    root = fit.root if wide else found.root
    leverages = Leverages(root, fit.n)

    def largest(part: Rows) -> tuple[float, float]:
        leverage = leverages(training.compact_block(part)[0])
        return leverage[leverage * problem.weights(part) < LEVERAGE_ONE].max(initial=0), leverage.max()

    # A row of leverage 1 would stretch the limit for all others.
    ordinary, overall = np.max(list(problem.map(largest, training.kept)), axis=0)
    return Hull(None if root is fit.root else root, float(ordinary or overall), found.null_vectors(0 if wide else None))
