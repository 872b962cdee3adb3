"""One variant of an experiment: its choice of λ, its fit, and both redone inside every training set."""

import math
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.config.grid import VariantPlan
from snakefit.data.folds import Split, Subset
from snakefit.design.design import Design
from snakefit.design.learnt import LearntBasis
from snakefit.estimators import estimator_of
from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.penalized import Penalized
from snakefit.fitting.memo import stage
from snakefit.fitting.problem import Problem
from snakefit.fitting.sets import TrainingSets
from snakefit.fitting.training import Training
from snakefit.validation.predictor import CommonRows, FitPredictor, Predictor
from snakefit.validation.scoring import Score
from snakefit.validation.tuning import Curve, Tuner

# The folds' covariances are kept for the coverage table while they are no larger than this together.
_KEPT_CELLS = 25_000_000
# That of a square design of 3,000 columns.
_COSTLY_WORK = 3000**3


@dataclass
class Tuning(Curve):
    """The search on all rows, with the scaled coefficients for each λ."""

    solutions: Floats
    y_scale: float


@dataclass
class Trial:
    """The variant, with every choice made anew, on one split. `loss` is `mse` for a method that predicts the mean."""

    split: Split
    n: int
    mse: float
    loss: float
    theta: Floats
    basis: LearntBasis | None
    nonzero: Mask
    rss: float
    edf: float
    penalty: float | None
    status: str


class Variant:
    def __init__(self, plan: VariantPlan, sets: TrainingSets) -> None:
        self.plan, self.sets, self.settings, self.label = plan, sets, plan.settings, plan.label
        self.key, self.memo, self.folds = f"variant {plan.label}", sets.memo, sets.problem.folds
        self.estimator = estimator_of(self.settings)
        self._tuner = Tuner(sets, self.exact)
        # Out-of-fold predictions are as long as the table, so an experiment keeps only its selected variant's.
        self.keeps_predictions = False
        self._fold_fits: dict[Split, Fit] = {}

    @property
    def training(self) -> Training:
        """The rows of the final fit."""
        return self.sets.final

    @property
    def design(self) -> Design:
        return self.training.design

    @property
    def problem(self) -> Problem:
        return self.training.problem

    @property
    def tuned(self) -> bool:
        """Whether λ is chosen, and not given."""
        return self.estimator.tuned and not isinstance(self.settings.lambda_, float)

    @cached_property
    def exact(self) -> Estimator:
        """Choices inside a training set use the exact optimum, which a converged descent stands for."""
        if not self.settings.descends:
            return self.estimator
        return estimator_of(msgspec.structs.replace(self.settings, solver="exact"))

    @stage
    def tuning(self) -> Tuning:
        assert isinstance(self.exact, Penalized)
        curve, scaled = self._tuner.curves([self.folds.everything])[0], self.exact.scaling(self.training)
        return Tuning(curve.lambdas, curve.score, scaled.path(curve.lambdas), scaled.y_scale)

    def penalty(self, train: Subset) -> float:
        """The λ that a training set chooses by itself."""
        if not self.tuned:
            return self.settings.lambda_ if isinstance(self.settings.lambda_, float) else 0.0
        curve = self.tuning() if train == self.folds.everything else self._tuner.curves([train])[0]
        return float(curve.lambdas[curve.best(self.settings.select)])

    def inner_scores(self, trains: list[Subset], common: CommonRows | None) -> list[Score]:
        """How each training set alone would judge the variant, at its own λ."""
        if self.tuned:
            self._tuner.curves(trains)
        wanted = [(self.folds.inner(train), np.array([self.penalty(train)])) for train in trains]
        return self._tuner.scores(wanted, common)

    def _fit_on(self, train: Subset, training: Training) -> Fit:
        penalty = self.penalty(train)
        if not isinstance(self.estimator, Penalized):
            final = train == self.folds.everything
            return self.estimator.fit(training) if final else self.estimator.fit_to_predict(training)
        if self.tuned and train == self.folds.everything:
            tuning = self.tuning()
            return self.estimator.fit(
                training, penalty, (penalty, tuning.solutions[:, tuning.best(self.settings.select)])
            )
        return self.estimator.fit(training, penalty, self._tuner.start(train, penalty))

    @stage
    def fit(self) -> Fit:
        return self._fit_on(self.folds.everything, self.training)

    @cached_property
    def predictor(self) -> FitPredictor:
        return FitPredictor(self.training, self.estimator, self.fit())

    @stage
    def trials(self) -> list[Trial]:
        """One for each fold that has rows to train on and to score, and then one for the holdout."""
        sets = self.sets
        sets.prepare(split.train for split in self.folds.scored)
        splits = [split for split in self.folds.scored if sets.problem.size(split.test) and sets.size(split.train)]
        if self.tuned:
            self._tuner.curves([split.train for split in splits])
        return list(self._tuner.map(self._trial, splits, [split.train for split in splits]))

    def _trial(self, split: Split) -> Trial:
        training = self.sets[split.train]
        fit = self._fit_on(split.train, training)
        small = math.prod(fit.root.shape) * len(self.folds.scored) <= _KEPT_CELLS
        if self.keeps_predictions and not fit.descent and small:
            self._fold_fits[split] = fit
        predictor = FitPredictor(training, self.estimator, fit)
        loss = float(predictor.errors(split.test)[0])
        mse = loss if self.estimator.fits_mean else float(predictor.errors(split.test, squared=True)[0])
        nonzero, n = (fit.theta if fit.beta is None else fit.beta) != 0, training.problem.size(split.test)
        return Trial(split, n, mse, loss, fit.theta, fit.basis, nonzero, fit.rss, fit.edf, fit.penalty, fit.status)

    @property
    def fold_trials(self) -> list[Trial]:
        return [trial for trial in self.trials() if trial.split != self.folds.holdout]

    @property
    def first_repeat(self) -> list[Trial]:
        """Trials that hold each row out once."""
        return [trial for trial in self.fold_trials if trial.split.repeat == 0]

    def trial_predictor(self, trial: Trial) -> Predictor:
        return Predictor(self.sets[trial.split.train], self.estimator, trial.theta, trial.basis)

    def refit(self, trial: Trial, training: Training) -> Fit:
        """The trial's exact fit, with its covariance, which may have been too large to keep for every fold."""
        if trial.split in self._fold_fits:
            return self._fold_fits.pop(trial.split)
        if not isinstance(self.exact, Penalized):
            return self.exact.fit_to_predict(training)
        penalty = trial.penalty or 0.0
        return self.exact.fit(training, penalty, self._tuner.start(trial.split.train, penalty))

    def predict_held_out(self, trials: list[Trial]) -> Floats:
        """At each position, in the target's units: NaN where no trial holds it out, and infinite where undefined."""
        predictions = np.full(self.sets.problem.n, np.nan)
        for trial in trials:
            if trial.status != "diverged":
                for part, values in self.trial_predictor(trial).predict(self.sets.problem.positions(trial.split.test)):
                    predictions[part] = np.where(np.isnan(values), np.inf, values)
        return predictions

    def out_of_fold(self) -> Floats:
        """The first repeat's predictions."""
        return self._kept_out_of_fold() if self.keeps_predictions else self.predict_held_out(self.first_repeat)

    @stage
    def _kept_out_of_fold(self) -> Floats:
        return self.predict_held_out(self.first_repeat)

    def score(self, common: CommonRows | None = None, squared: bool = False) -> Score:
        """By the estimator's loss, or by squared errors."""
        trials = self.fold_trials
        if any(trial.status == "diverged" for trial in trials) or self.fit().status == "diverged":
            errors = [np.nan] * len(trials)
        elif common:
            errors = [self.trial_predictor(trial).errors(trial.split.test, common, squared)[0] for trial in trials]
        else:
            errors = [trial.mse if squared else trial.loss for trial in trials]
        return Score.of(np.array(errors).reshape(-1, 1), [trial.split for trial in trials])

    @cached_property
    def unscorable(self) -> str | None:
        """A category with a coefficient for each level, of which group or time folds hold most levels out whole."""
        problem, validation, design = self.sets.problem, self.folds.validation, self.sets.columns.design
        if not (validation.group or validation.time) or self.estimator.learns_basis:
            return None
        splits = [split for split in self.folds.outer if split.repeat == 0]
        for category in [*design.absorbed, *design.categories.values()]:
            counts = [[problem.level_counts(category, rows) for rows in (split.train, split.test)] for split in splits]
            unseen = sum(tested[trained == 0].sum() for trained, tested in counts)
            if unseen > sum(tested.sum() for _, tested in counts) / 2:
                return category.expr.label
        return None

    @property
    def costly(self) -> bool:
        """Whether a fit takes so long that none is made only to describe the model."""
        problem = self.sets.problem
        return min(problem.n, problem.width) ** 2 * problem.width > _COSTLY_WORK

    @property
    def calibrated(self) -> bool:
        """Whether out-of-fold errors give its prediction intervals."""
        return self.estimator.intervals == "calibrated" and bool(self.first_repeat) and not self.unscorable

    @property
    def status(self) -> str:
        """The worst outcome among the final fit and those of the folds."""
        outcomes = {self.fit().status, *(trial.status for trial in self.trials())}
        return next(status for status in ("diverged", "not_converged", "converged") if status in outcomes)
