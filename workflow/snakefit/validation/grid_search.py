"""All variants of one experiment, sharing what passes over the rows they can, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.config.plan import ExperimentPlan
from snakefit.data.expressions import Expr
from snakefit.data.folds import Folds, Split
from snakefit.design.design import Design
from snakefit.fitting.memo import Memo, stage
from snakefit.fitting.problem import Problem
from snakefit.fitting.setup import Setup, set_up_all, setup_key
from snakefit.fitting.training import Training
from snakefit.validation.scoring import Yardstick, choose
from snakefit.validation.variant import Trial, Variant


@dataclass
class HeldOut:
    """An experiment's out-of-fold predictions for each repeat (rows) and table row (columns), or NaN."""

    target: Expr
    weights: str | None
    selected: str | None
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
        homes = self._homes()
        trainings: dict[str, Training] = {}
        variants = []
        for plan in self.plan.variants:
            key, rule = setup_key(plan.settings), plan.settings.outlier_rule
            name = f"training {key} {rule}"
            if name not in trainings:
                trainings[name] = Training(name, self.setups()[key].design, *homes[key], rule)
            variants.append(Variant(plan, trainings[name]))
        return variants

    def _homes(self) -> dict[str, tuple[Problem, Integers]]:
        """For each setup, a problem that holds its columns, and where. Nested designs share the widest one's."""
        weights = {setup_key(variant.settings): variant.settings.weights for variant in self.plan.variants}
        hosts: list[tuple[object, Problem]] = []
        homes = {}
        for key, setup in sorted(self.setups().items(), key=lambda item: -len(item[1].design.names)):
            design = setup.design
            kind = (design.target, design.intercept, weights[key], setup.used.tobytes())
            for problem in (problem for other, problem in hosts if other == kind):
                if (places := _places(design, problem.design)) is not None:
                    break
            else:
                problem = Problem(key, self.memo, design, self.folds, setup.rows(self.folds.rows), weights[key])
                places = np.arange(len(design.names))
                hosts.append((kind, problem))
            homes[key] = (problem, places + (not design.intercept))
        return homes

    @cached_property
    def yardstick(self) -> Yardstick | None:
        """None when the variants' own scores can be compared."""
        patterns = {setup.used.tobytes(): setup.used for setup in self.setups().values()}
        weighted = len({variant.settings.weights for variant in self.variants}) == 1
        if len(patterns) == 1 and weighted:
            return None
        common = np.zeros(self.table.layout.n_rows, bool)
        common[self.folds.rows] = np.unpackbits(
            np.bitwise_and.reduce(list(patterns.values())), count=len(self.folds.rows)
        )
        return Yardstick(common, weighted)

    @cached_property
    def candidates(self) -> list[Variant]:
        """The variants that reached their optimum."""
        return [variant for variant in self.variants if variant.status == "converged"]

    @stage
    def selected_label(self) -> str | None:
        if len(self.variants) == 1 and not self.variants[0].settings.descends:
            return self.variants[0].label if self.variants[0].fit().status == "converged" else None
        scores = [variant.score(self.yardstick) for variant in self.candidates]
        entries = [
            (
                score.mean[0],
                score.se[0],
                variant.fit().edf,
                len(variant.training.removed(self.folds.everything).positions),
            )
            for variant, score in zip(self.candidates, scores, strict=True)
        ]
        return self.candidates[self._choose(entries)].label if entries else None

    @property
    def selected(self) -> Variant | None:
        return next((variant for variant in self.variants if variant.label == self.selected_label()), None)

    def _choose(self, entries: list[tuple[float, float, float, int]]) -> int:
        """Each entry is a mean error, its standard error, degrees of freedom and the number of rows removed."""
        means, errors = np.array([entry[:2] for entry in entries]).T
        complexity = [(round(edf, 6), float(removed > 0)) for _, _, edf, removed in entries]
        return choose(means, errors, complexity, self.plan.variants[0].settings.select)

    def _choose_within(self, split: Split) -> tuple[Variant, Trial] | None:
        """The variant that the training rows alone would pick."""
        pairs = [(variant, trial) for variant in self.candidates for trial in variant.trials() if trial.split == split]
        if len(pairs) < 2:
            return pairs[0] if pairs else None
        entries = []
        for variant, trial in pairs:
            score, index = variant.inner_score(split.train, self.yardstick), variant.lambda_index(split.train)
            removed = len(variant.training.removed(split.train).positions)
            entries.append((score.mean[index], score.se[index], trial.edf, removed))
        return pairs[self._choose(entries)]

    def held_out(self) -> HeldOut:
        for variant in self.candidates if len(self.candidates) > 1 else ():
            variant.prepare_inner(self.yardstick)
        predictions = np.full((self.folds.validation.repeats, self.table.layout.n_rows), np.nan)
        for variant, trial in filter(None, map(self._choose_within, self.folds.outer)):
            for part, values in variant.predictions(trial):
                predictions[trial.split.repeat, variant.problem.rows[part]] = values
        first = self.variants[0]
        weights = first.settings.weights if not self.yardstick or self.yardstick.weighted else None
        return HeldOut(first.design.target.original, weights, self.selected_label(), predictions)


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
