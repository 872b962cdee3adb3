"""All variants of one experiment, sharing what passes over the rows they can, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.config.plan import ExperimentPlan
from snakefit.data.expressions import Expr
from snakefit.data.folds import Folds
from snakefit.data.lags import Lags
from snakefit.design.design import Design
from snakefit.fitting.learning import Learner
from snakefit.fitting.memo import Memo, stage
from snakefit.fitting.problem import Problem
from snakefit.fitting.sets import TrainingSets
from snakefit.fitting.setup import Setup, set_up_all, setup_key
from snakefit.fitting.training import Columns
from snakefit.validation.predictor import CommonRows
from snakefit.validation.scoring import Score, choose
from snakefit.validation.variant import Trial, Variant


@dataclass
class HeldOut:
    """An experiment's out-of-fold predictions for each repeat (rows) and table row (columns), or NaN."""

    target: Expr
    lags: Lags | None
    quantile: float | None
    weights: str | None
    selected: str | None
    # The category that keeps the folds from scoring it, if any.
    unscorable: str | None
    predictions: Floats


class GridSearch:
    key = "experiment"

    def __init__(self, plan: ExperimentPlan, folds: Folds, memo: Memo | None = None) -> None:
        self.plan, self.folds, self.table, self.memo = plan, folds, folds.table, memo or Memo()

    @stage
    def setups(self) -> dict[str, Setup]:
        return set_up_all(self.plan, self.table, self.folds.rows)

    def setup(self, variant: Variant) -> Setup:
        return self.setups()[setup_key(variant.settings)]

    @cached_property
    def variants(self) -> list[Variant]:
        columns = self._columns()
        sets: dict[str, TrainingSets] = {}
        variants = []
        for plan in self.plan.variants:
            key, rule = setup_key(plan.settings), plan.settings.outlier_rule
            name = f"training {key} {rule}"
            variants.append(Variant(plan, sets.setdefault(name, TrainingSets(name, columns[key], rule))))
        variants[0].keeps_predictions = len(variants) == 1
        return variants

    def _columns(self) -> dict[str, Columns]:
        """For each setup, its place in a problem. Nested designs share the widest one's."""
        weights = {setup_key(variant.settings): variant.settings.weights for variant in self.plan.variants}
        hosts: list[tuple[object, Learner]] = []
        columns = {}
        for key, setup in sorted(self.setups().items(), key=lambda item: -len(item[1].design.names)):
            design = setup.design
            kind = (design.target, design.intercept, design.absorbed, design.lags, weights[key], setup.used.tobytes())
            for learner in (learner for other, learner in hosts if other == kind):
                if (places := _places(design, learner.placed.design)) is not None:
                    break
            else:
                problem = Problem(key, self.memo, design, self.folds, setup.rows(self.folds.rows), weights[key])
                problem.time = self.plan.panel.time if self.plan.panel else self.folds.validation.time
                learner, places = Learner(problem), np.arange(len(design.names))
                hosts.append((kind, learner))
            # A problem starts with the constant, also when the design has none.
            columns[key] = Columns(design, learner, places if design.intercept else places + 1)
        return columns

    @cached_property
    def common_rows(self) -> CommonRows | None:
        """None when the variants' own scores can be compared."""
        patterns = {setup.used.tobytes(): setup.used for setup in self.setups().values()}
        weighted = len({variant.settings.weights for variant in self.variants}) == 1
        if len(patterns) == 1 and weighted:
            return None
        common = np.zeros(self.table.layout.n_rows, bool)
        common[self.folds.rows] = np.unpackbits(
            np.bitwise_and.reduce(list(patterns.values())), count=len(self.folds.rows)
        )
        return CommonRows(common, weighted)

    @cached_property
    def candidates(self) -> list[Variant]:
        """The variants that reached their optimum."""
        return [variant for variant in self.variants if variant.status == "converged"]

    @stage
    def selected_label(self) -> str | None:
        if len(self.variants) == 1 and not self.variants[0].settings.descends:
            return self.variants[0].label if self.variants[0].fit().status == "converged" else None
        if not self.candidates:
            return None
        scores = [variant.score(self.common_rows) for variant in self.candidates]
        sizes = [(variant.fit().edf, len(variant.training.removed.positions)) for variant in self.candidates]
        return self.candidates[self._choose(scores, sizes)].label

    @cached_property
    def selected(self) -> Variant | None:
        found = next((variant for variant in self.variants if variant.label == self.selected_label()), None)
        if found:
            found.keeps_predictions = True
        return found

    def _choose(self, scores: list[Score], sizes: list[tuple[float, int]]) -> int:
        """`sizes` are each candidate's degrees of freedom and the number of rows that it removes."""
        means, errors = np.array([(score.mean[0], score.se[0]) for score in scores]).T
        complexity = [(round(edf, 6), min(removed, 1)) for edf, removed in sizes]
        return choose(means, errors, complexity, self.plan.select)

    def _chosen_trials(self) -> dict[Variant, list[Trial]]:
        """On each split, the trial of the variant that its training rows alone would pick."""
        if len(self.candidates) == 1:
            return {self.candidates[0]: self.candidates[0].fold_trials}
        entries: dict[object, list[tuple[Variant, Trial, Score]]] = {}
        for variant in self.candidates:
            scores = variant.inner_scores([trial.split.train for trial in variant.fold_trials], self.common_rows)
            for trial, score in zip(variant.fold_trials, scores, strict=True):
                entries.setdefault(trial.split, []).append((variant, trial, score))
        chosen: dict[Variant, list[Trial]] = {}
        for rivals in entries.values():
            sizes = [
                (trial.edf, len(variant.sets.removed(trial.split.train).positions)) for variant, trial, _ in rivals
            ]
            variant, trial, _ = rivals[self._choose([score for _, _, score in rivals], sizes)]
            chosen.setdefault(variant, []).append(trial)
        return chosen

    def _predictions(self, chosen: dict[Variant, list[Trial]]) -> Floats:
        shape = self.folds.validation.repeats, self.table.layout.n_rows
        for variant, trials in chosen.items():
            if shape == (1, variant.sets.problem.n) and len(chosen) == 1 and len(trials) == len(variant.first_repeat):
                # The usual case needs no copy.
                return variant.out_of_fold()[None]
        predictions = np.full(shape, np.nan)
        for variant, trials in chosen.items():
            for repeat in dict.fromkeys(trial.split.repeat for trial in trials):
                own = [trial for trial in trials if trial.split.repeat == repeat]
                whole = repeat == 0 and len(own) == len(variant.first_repeat)
                values = variant.out_of_fold() if whole else variant.predict_held_out(own)
                for part in variant.sets.problem.blocks():
                    scored = ~np.isnan(values[part])
                    predictions[repeat, variant.sets.problem.rows[part][scored]] = values[part][scored]
        return predictions

    def held_out(self) -> HeldOut:
        chosen, first = self._chosen_trials(), self.variants[0]
        design = first.sets.columns.design
        return HeldOut(
            target=design.target.original,
            lags=design.lags,
            quantile=first.estimator.quantile,
            weights=first.settings.weights if not self.common_rows or self.common_rows.weighted else None,
            selected=self.selected_label(),
            unscorable=next(filter(None, (variant.unscorable for variant in chosen)), None),
            predictions=self._predictions(chosen),
        )


def _places(design: Design, host: Design) -> Integers | None:
    """Where each of the design's working columns is among the host's, if all are."""
    features = {feature: index for index, feature in enumerate(host.features)}
    if not all(feature in features for feature in design.features):
        return None
    renamed = [features[feature] for feature in design.features]
    columns = {monomial: index for index, monomial in enumerate(host.monomials)}
    places = [
        columns.get(tuple(sorted((renamed[index], part, power) for index, part, power in monomial)), -1)
        for monomial in design.monomials
    ]
    return None if -1 in places else np.array(places)
