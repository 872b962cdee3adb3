"""One variant of an experiment: its choice of λ, its fit, and both redone inside every training set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.config.experiment import Experiment
from snakefit.config.grid import VariantPlan
from snakefit.data.folds import Split, Subset
from snakefit.estimators.base import Fit, estimate, shrunk_fit
from snakefit.fitting.memo import stage
from snakefit.fitting.scaling import Scaled
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.parallel import ordered_map
from snakefit.validation.scoring import Predictor, Score, Yardstick, choose

_EXTENSIONS = 4
_EXTENSION = np.geomspace(1, 0.01, 26)[1:]
_THREADED_CELLS = 50_000


@dataclass
class Tuning:
    """The candidates for λ in falling order, their scores, and the scaled coefficients on all rows."""

    lambdas: Floats
    score: Score
    solutions: Floats
    y_scale: float


@dataclass
class Trial:
    """The variant, with every choice made anew, on one split."""

    split: Split
    n: int
    mse: float
    theta: Floats
    nonzero: np.ndarray
    edf: float
    penalty: float | None
    status: str


class Variant:
    def __init__(self, plan: VariantPlan, training: Training) -> None:
        self.plan, self.training, self.settings, self.label = plan, training, plan.settings, plan.label
        self.key, self.memo = f"variant {plan.label}", training.memo
        self.design, self.problem, self.folds = training.design, training.problem, training.problem.folds
        self._solutions: dict[Subset, Floats] = {}
        self._errors: dict[tuple[Split, bool], Floats] = {}

    @property
    def tuned(self) -> bool:
        return self.settings.penalized and not isinstance(self.settings.lambda_, float)

    @cached_property
    def exact(self) -> Experiment:
        """Choices inside a training set use the exact optimum, which a converged descent stands for."""
        return msgspec.structs.replace(self.settings, solver="exact") if self.settings.descends else self.settings

    @cached_property
    def _outer_trains(self) -> set[Subset]:
        return {split.train for split in self.folds.outer}

    def scaled(self, subset: Subset) -> Scaled:
        return Scaled(self.training, self.training.factor(subset), self.settings)

    @stage
    def tuning(self) -> Tuning:
        scaled, given, outer = self.scaled(self.folds.everything), self.settings.lambda_, self.folds.outer
        lambdas = scaled.problem.candidates(scaled.factor.n) if given is None else np.unique(given)[::-1]
        score = Score.of(self._score(outer, lambdas, None), outer)
        for _ in range(_EXTENSIONS if given is None else 0):
            # Stop once the best is inside, or the error has levelled off at that of least squares.
            if not score.mean[-1] < np.min(score.mean[:-1]) * (1 - 1e-7):
                break
            lambdas = np.concatenate([lambdas, lambdas[-1] * _EXTENSION])
            self._errors.clear()
            score = Score.of(self._score(outer, lambdas, None), outer)
        return Tuning(lambdas, score, self._path(self.folds.everything, scaled, lambdas), scaled.y_scale)

    def _path(self, subset: Subset, scaled: Scaled, lambdas: Floats) -> Floats:
        """Scaled solutions. They are kept for the outer training sets, and extended when the list grows."""
        known = self._solutions.get(subset)
        if known is None or known.shape[1] < len(lambdas):
            known = scaled.problem.path(lambdas, known)
        if subset in self._outer_trains:
            self._solutions[subset] = known
        return known

    def _score(self, splits: list[Split], lambdas: Floats | None, yardstick: Yardstick | None) -> Floats:
        """The error on each split (rows) for each λ, or for the one model of a variant without λ (columns)."""
        by_train: dict[Subset, list[Split]] = {}
        for split in splits:
            if (split, bool(yardstick)) not in self._errors:
                by_train.setdefault(split.train, []).append(split)
        for partition in {train.partition for train in by_train}:
            self.problem.cells(partition)
        self.training.prepare(by_train)
        count = 1 if lambdas is None else len(lambdas)

        def score(train: Subset) -> list[Floats]:
            if not self.training.size(train):
                return [np.full(count, np.nan)] * len(by_train[train])
            if lambdas is None:
                thetas = estimate(self.training, train, self.exact).theta[:, None]
            else:
                thetas = (scaled := self.scaled(train)).working(self._path(train, scaled, lambdas))
            predictor = Predictor(self.training, train, thetas)
            return [predictor.errors(split.test, yardstick) for split in by_train[train]]

        # Threads only get in each other's way on small matrices.
        large = self.training.final.x.size > _THREADED_CELLS
        results = ordered_map(score, list(by_train), "training sets") if large else map(score, by_train)
        for group, errors in zip(by_train.values(), results, strict=True):
            self._errors |= {(split, bool(yardstick)): error for split, error in zip(group, errors, strict=True)}
        return np.array([self._errors[split, bool(yardstick)] for split in splits]).reshape(len(splits), count)

    def inner_score(self, train: Subset, yardstick: Yardstick | None = None) -> Score:
        if self.settings.penalized and train == self.folds.everything and not yardstick:
            return self.tuning().score
        splits = self.folds.inner(train)
        return Score.of(self._score(splits, self._lambdas, yardstick), splits)

    def prepare_inner(self, yardstick: Yardstick | None = None) -> None:
        """Score all inner splits together, so that a training set shared by two is fitted once."""
        splits = [inner for split in self.folds.scored for inner in self.folds.inner(split.train)]
        self._score(splits, self._lambdas, yardstick)

    @property
    def _lambdas(self) -> Floats | None:
        if self.tuned:
            return self.tuning().lambdas
        return np.array([self.settings.lambda_]) if self.settings.penalized else None

    def lambda_index(self, train: Subset) -> int:
        if not self.tuned:
            return 0
        score = self.inner_score(train)
        return choose(score.mean, score.se, [(index,) for index in range(len(score.mean))], self.settings.select)

    def fit_on(self, train: Subset) -> Fit:
        whole, penalty = train == self.folds.everything, 0.0
        if (lambdas := self._lambdas) is not None:
            index = self.lambda_index(train)
            penalty = float(lambdas[index])
            solutions = self.tuning().solutions if whole and self.tuned else self._solutions.get(train)
            if solutions is not None and not self.settings.descends:
                return shrunk_fit(self.scaled(train), solutions[:, index], penalty)
        return estimate(self.training, train, self.settings, penalty)

    @stage
    def fit(self) -> Fit:
        return self.fit_on(self.folds.everything)

    @stage
    def trials(self) -> list[Trial]:
        """One for each fold that has rows to train on and to score, and then one for the holdout."""
        if self.tuned:
            self.prepare_inner()
        self.training.prepare(split.train for split in self.folds.scored)
        trials = []
        for split in self.folds.scored:
            if (n := self.problem.size(split.test)) and self.training.size(split.train):
                fit = self.fit_on(split.train)
                mse = float(Predictor(self.training, split.train, fit.theta[:, None]).errors(split.test)[0])
                nonzero = (fit.theta if fit.beta is None else fit.beta) != 0
                trials.append(Trial(split, n, mse, fit.theta, nonzero, fit.edf, fit.penalty, fit.status))
        return trials

    @property
    def fold_trials(self) -> list[Trial]:
        return [trial for trial in self.trials() if trial.split != self.folds.holdout]

    @property
    def first_repeat(self) -> list[Trial]:
        """Trials that hold each row out once."""
        return [trial for trial in self.fold_trials if trial.split.repeat == 0]

    def _predictor(self, trial: Trial) -> Predictor:
        return Predictor(self.training, trial.split.train, trial.theta[:, None])

    def predictions(self, trial: Trial) -> Iterator[tuple[Rows, Floats]]:
        """Blocks of the trial's held-out positions and their predictions, infinite where undefined."""
        for part, values in self._predictor(trial).predict(self.problem.positions(trial.split.test)):
            yield part, np.where(np.isnan(values[:, 0]) & (trial.status != "diverged"), np.inf, values[:, 0])

    def score(self, yardstick: Yardstick | None = None) -> Score:
        trials = self.fold_trials
        errors = [
            self._predictor(trial).errors(trial.split.test, yardstick)[0] if yardstick else trial.mse
            for trial in trials
        ]
        if any(trial.status == "diverged" for trial in trials) or self.fit().status == "diverged":
            errors = [np.nan] * len(trials)
        return Score.of(np.array(errors).reshape(-1, 1), [trial.split for trial in trials])

    @property
    def status(self) -> str:
        """The worst outcome among the final fit and those of the folds."""
        outcomes = {self.fit().status, *(trial.status for trial in self.trials())}
        return next(status for status in ("diverged", "not_converged", "converged") if status in outcomes)
