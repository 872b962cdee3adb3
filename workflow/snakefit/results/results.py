"""An experiment's result tables. The rules and the Python API both read them from here."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from snakefit.checks import findings
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Finding
from snakefit.inference import anova, effects, nesting, sensitivity, summary
from snakefit.inference.inference import Inference
from snakefit.inference.schemas import Accuracy, Centre, Nested, Sensitivity, Summary
from snakefit.io.output import Block
from snakefit.io.table import Table, is_missing
from snakefit.results.model import Model
from snakefit.results.tables import Labelled
from snakefit.validation import calibration
from snakefit.validation.grid_search import GridSearch
from snakefit.validation.schemas import Excluded, Fold, Outlier, PathPoint, Selection, Trace
from snakefit.validation.variant import Variant


class Results:
    def __init__(self, experiment: GridSearch) -> None:
        self.experiment, self.variants = experiment, experiment.variants
        self._inferences = {variant.label: Inference(variant) for variant in self.variants}
        self._residuals: Residuals | None = None

    def inference(self, variant: Variant) -> Inference:
        return self._inferences[variant.label]

    def residuals(self, variant: Variant) -> Residuals:
        """Only the latest variant's are kept, as they are as long as the table."""
        if self._residuals is None or self._residuals.variant is not variant:
            self._residuals = None
            self._residuals = Residuals(variant)
        return self._residuals

    def table(self, name: str, variants: Iterable[Variant] | None = None) -> Labelled:
        chosen = self.variants if variants is None else variants
        return [(variant.label, row) for variant in chosen for row in _ROWS[name](self, variant)]

    def model(self) -> Model | None:
        return self.inference(selected).model() if (selected := self.experiment.selected) else None

    def observations(self, variant: Variant) -> Iterator[Block]:
        return ({"variant": variant.label} | block for block in self.residuals(variant).observations())

    def predictions(self, table: Table) -> Iterator[Block]:
        """The selected variant's come first."""
        for variant in sorted(self.variants, key=lambda variant: not self._is_selected(variant)):
            for block in self.inference(variant).model().predict(table):
                yield {"variant": variant.label, **block, "selected": self._is_selected(variant)}

    def _is_selected(self, variant: Variant) -> bool:
        return variant.label == self.experiment.selected_label()

    @cached_property
    def _leave_one_out(self) -> dict[str, float]:
        return summary.leave_one_out(self.variants)

    @cached_property
    def _nested_tests(self) -> dict[str, Nested]:
        return dict(nesting.nested_tests(self.variants))

    def _summary(self, variant: Variant) -> list[Summary]:
        loo_mse = self._leave_one_out[variant.label]
        return [summary.summarise(self.inference(variant), self._is_selected(variant), loo_mse)]

    def _accuracy(self, variant: Variant) -> list[Accuracy]:
        fit, estimates = variant.fit(), self.inference(variant).estimates()
        row = Accuracy(fit.optimality, estimates.digits, estimates.refined, None, None, None, None)
        if descent := fit.descent:
            row.distance, row.epochs = descent.distance if fit.status != "diverged" else None, int(descent.passes[-1])
            row.learning_rate, row.stable_rate = descent.rate, descent.stable_rate
        return [row]

    def _trace(self, variant: Variant) -> list[Trace]:
        if not (descent := variant.fit().descent):
            return []
        return [Trace(*pair) for pair in zip(descent.passes.tolist(), descent.losses.tolist(), strict=True)]

    def _path(self, variant: Variant) -> Iterator[PathPoint]:
        if not variant.settings.penalized:
            return
        tuning, share = variant.tuning(), variant.settings.share_of_ridge
        # glmnet scales the target in its own way, which only the default objective with an intercept matches.
        in_glmnet = variant.settings.standardize and variant.design.intercept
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

    def _folds(self, variant: Variant) -> list[Fold]:
        return [Fold(t.split.repeat, t.split.fold, t.n, t.mse, t.penalty) for t in variant.fold_trials]

    def _selection(self, variant: Variant) -> list[Selection]:
        trials = (
            [trial for trial in variant.fold_trials if trial.status != "diverged"] if variant.settings.penalized else []
        )
        if not trials:
            return []
        shares = np.mean([trial.nonzero for trial in trials], axis=0).tolist()
        return [Selection(*pair) for pair in zip(variant.design.names, shares, strict=True)][variant.design.intercept :]

    def _outliers(self, variant: Variant) -> list[Outlier]:
        removed = variant.training.removed(variant.training.everything)
        rows, rule = (variant.problem.rows[removed.positions] + 1).tolist(), variant.training.rule.rule
        return [Outlier(row, rule, value) for row, value in zip(rows, removed.statistics.tolist(), strict=True)]

    def _excluded(self, variant: Variant) -> list[Excluded]:
        if variant.problem.n == len(variant.folds.rows):
            return []
        rows = np.setdiff1d(variant.folds.rows, variant.problem.rows, assume_unique=True)
        reasons = np.full(len(rows), "its weight is 0", object)
        for name in reversed(self.experiment.setup(variant).columns):
            reasons[is_missing(self.experiment.table.read(name, rows))] = f"{name} is missing"
        return [Excluded(row + 1, reason) for row, reason in zip(rows.tolist(), reasons, strict=True)]

    def _findings(self, variant: Variant) -> list[Finding]:
        found = findings.find(self.inference(variant), self.residuals(variant), self.experiment.setup(variant))
        if (yardstick := self.experiment.yardstick) and self._is_selected(variant):
            found.append(findings.rows.common(yardstick))
        return found

    def _sensitivity(self, variant: Variant) -> list[Sensitivity]:
        if variant.settings.method != "ols":
            return []
        return sensitivity.sensitivity(self.inference(variant), findings.rows.flagged(self.residuals(variant)))


RowsOf = Callable[[Results, Variant], Iterable[Any]]


def _for_selected(rows_of: RowsOf) -> RowsOf:
    return lambda results, variant: rows_of(results, variant) if results._is_selected(variant) else []


_ROWS: dict[str, RowsOf] = {
    "excluded": Results._excluded,
    "outliers": Results._outliers,
    "coefficients": lambda results, variant: results.inference(variant).coefficients(),
    "centres": lambda _, variant: [Centre(term, *pair) for term, pair in variant.design.centres.items()],
    "anova": lambda results, variant: anova.anova(results.inference(variant)),
    "path": Results._path,
    "trace": Results._trace,
    "accuracy": Results._accuracy,
    "nested": lambda results, variant: filter(None, [results._nested_tests.get(variant.label)]),
    "summary": Results._summary,
    "folds": Results._folds,
    "selection": Results._selection,
    "learning": _for_selected(lambda _, variant: calibration.learning_curve(variant)),
    "coverage": _for_selected(lambda _, variant: calibration.coverage(variant)),
    "tests": lambda results, variant: results.residuals(variant).checks.tests.values(),
    "findings": Results._findings,
    "effects": _for_selected(lambda results, variant: effects.average_effects(results.inference(variant))),
    "sensitivity": _for_selected(Results._sensitivity),
}
