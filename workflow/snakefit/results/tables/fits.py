"""The tables of a variant's final fit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from snakefit.estimators.penalized import Penalized
from snakefit.inference import anova, effects, importance
from snakefit.inference.schemas import Accuracy, Anova, Centre, Coefficient, Effect, Importance, Nested
from snakefit.results.registry import table
from snakefit.validation.schemas import PathPoint
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


@table("coefficients", Coefficient, rule="fit")
def coefficients(results: Results, variant: Variant) -> list[Coefficient]:
    return results.inference(variant).coefficients()


@table("centres", Centre, rule="fit")
def centres(results: Results, variant: Variant) -> list[Centre]:
    return [Centre(term, *pair) for term, pair in variant.design.centres.items()]


@table("anova", Anova, rule="fit")
def term_tests(results: Results, variant: Variant) -> list[Anova]:
    return anova.anova(results.inference(variant))


@table("nested", Nested, rule="fit")
def nested(results: Results, variant: Variant) -> list[Nested]:
    return [results.nested_tests[variant.label]] if variant.label in results.nested_tests else []


@table("accuracy", Accuracy, rule="fit")
def accuracy(results: Results, variant: Variant) -> list[Accuracy]:
    fit, estimates = variant.fit(), results.inference(variant).estimates()
    row = Accuracy(fit.optimality, estimates.digits, estimates.refined, None, None, None, None)
    if descent := fit.descent:
        row.distance, row.epochs = descent.distance if fit.status != "diverged" else None, int(descent.passes[-1])
        row.learning_rate, row.stable_rate = descent.rate, descent.stable_rate
    return [row]


@table("path", PathPoint, rule="fit")
def path(results: Results, variant: Variant) -> Iterator[PathPoint]:
    if not isinstance(variant.estimator, Penalized):
        return
    tuning, share = variant.tuning(), variant.estimator.ridge_share
    # glmnet scales the target in its own way, which only the default objective with an intercept matches.
    in_glmnet = variant.settings.standardize and variant.design.intercept and not variant.design.absorbed
    mixing, unit = (1 - share) / (1 + share), tuning.y_scale if in_glmnet else np.nan
    for index, penalty in enumerate(tuning.lambdas.tolist()):
        yield PathPoint(
            lambda_=penalty,
            nonzero=int(np.count_nonzero(tuning.solutions[:, index])),
            cv_mse=tuning.score.mean[index],
            cv_mse_se=tuning.score.se[index],
            sklearn_alpha=penalty * (1 + share) / 2,
            sklearn_l1_ratio=mixing,
            glmnet_lambda=unit * penalty * (1 + share) / 2,
            glmnet_alpha=mixing if in_glmnet else np.nan,
        )


@table("effects", Effect, rule="diagnose", selected_only=True)
def average_effects(results: Results, variant: Variant) -> list[Effect]:
    return effects.average_effects(results.inference(variant))


@table("importance", Importance, rule="diagnose", selected_only=True)
def importances(results: Results, variant: Variant) -> list[Importance]:
    return importance.importance(results.inference(variant))
