"""The tables that need the folds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from snakefit.inference import summary
from snakefit.inference.schemas import Facts, Summary
from snakefit.results.registry import table
from snakefit.validation import coverage, learning_curve
from snakefit.validation.schemas import Coverage, Fold, Learning, Selection
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


@table("summary", Summary, rule="cross_validate")
def summaries(results: Results, variant: Variant) -> list[Summary]:
    loo_mse = results.leave_one_out[variant.label]
    return [summary.summarise(results.inference(variant), results.is_selected(variant), loo_mse)]


@table("facts", Facts, rule="cross_validate")
def facts(results: Results, variant: Variant) -> list[Facts]:
    return [summary.facts(results.inference(variant), results.experiment.setup(variant).singletons, variant.calibrated)]


@table("folds", Fold, rule="cross_validate")
def folds(results: Results, variant: Variant) -> list[Fold]:
    return [Fold(t.split.repeat, t.split.fold, t.n, t.mse, t.penalty) for t in variant.fold_trials]


@table("selection", Selection, rule="cross_validate")
def selection(results: Results, variant: Variant) -> list[Selection]:
    trials = [trial for trial in variant.fold_trials if trial.status != "diverged"] if variant.estimator.tuned else []
    if not trials:
        return []
    shares = np.mean([trial.nonzero for trial in trials], axis=0).tolist()
    rows = [Selection(*pair) for pair in zip(variant.design.names, shares, strict=True)]
    return rows[1:] if variant.design.intercept else rows


@table("learning", Learning, rule="cross_validate", selected_only=True)
def learning(results: Results, variant: Variant) -> list[Learning]:
    return learning_curve.learning_curve(variant)


@table("coverage", Coverage, rule="cross_validate", selected_only=True)
def coverages(results: Results, variant: Variant) -> list[Coverage]:
    return variant.memo.get(f"{variant.key}/coverage", coverage.coverage, variant)
