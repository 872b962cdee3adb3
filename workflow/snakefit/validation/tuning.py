"""A variant's errors on the splits that make its choices, and the search for λ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.folds import Split, Subset
from snakefit.estimators.base import Estimator
from snakefit.estimators.penalized import Penalized
from snakefit.fitting.sets import TrainingSets
from snakefit.parallel import ordered_map
from snakefit.validation.predictor import CommonRows, Predictor
from snakefit.validation.scoring import Score, choose

_EXTENSIONS = 4
_EXTENSION = np.geomspace(1, 0.01, 26)[1:]
# An error that falls by less than this share with λ has levelled off at that of least squares.
_LEVEL = 1e-7
# Threads only get in each other's way on smaller factors.
_THREADED_CELLS = 50_000
_MANY_ROWS = 20_000


@dataclass
class Curve:
    """The candidates for λ in falling order, and their scores."""

    lambdas: Floats
    score: Score

    def best(self, rule: str) -> int:
        return choose(self.score.mean, self.score.se, [(index,) for index in range(len(self.lambdas))], rule)

    @property
    def still_falling(self) -> bool:
        return bool(self.score.mean[-1] < np.min(self.score.mean[:-1]) * (1 - _LEVEL))


class Tuner:
    """Each training set is fitted once for each λ, however many splits share it. A method without λ has λ = 0."""

    def __init__(self, sets: TrainingSets, estimator: Estimator) -> None:
        self._sets, self._estimator, self._folds = sets, estimator, sets.problem.folds
        self._errors: dict[tuple[Split, bool], dict[float, float]] = {}
        self._curves: dict[Subset, Curve] = {}
        # Solutions to start from: whole paths for the scored training sets, and the last one for the others.
        self._paths: dict[Subset, tuple[Floats, Floats]] = {}
        self._scored = {split.train for split in self._folds.scored}

    def curves(self, trains: Sequence[Subset]) -> list[Curve]:
        """The search for each training set, on its own inner splits and from its own list."""
        given = self._estimator.settings.lambda_
        pending = {train: self._candidates(train) for train in trains if train not in self._curves}
        for _ in range(1 + _EXTENSIONS):
            found = self.scores([(self._folds.inner(train), lambdas) for train, lambdas in pending.items()])
            self._curves |= {train: Curve(pending[train], score) for train, score in zip(pending, found, strict=True)}
            falling = [train for train in pending if given is None and self._curves[train].still_falling]
            pending = {train: self._extended(train, pending[train]) for train in falling}
        return [self._curves[train] for train in trains]

    def _candidates(self, train: Subset) -> Floats:
        assert isinstance(self._estimator, Penalized)
        if (given := self._estimator.settings.lambda_) is not None:
            return np.unique(given)[::-1]
        training = self._sets[train]
        own = self._estimator.scaled(training).problem.candidates(training.n)
        return own if train == self._sets.everything else self._round_values(own[0], own[-1])

    def _extended(self, train: Subset, lambdas: Floats) -> Floats:
        further = np.concatenate([lambdas, lambdas[-1] * _EXTENSION])
        return further if train == self._sets.everything else self._round_values(further[0], further[-1])

    def _round_values(self, top: float, bottom: float) -> Floats:
        """Fixed steps in log λ, which depend on no data, so that training sets can share their inner fits."""
        per_decade, problem = 24 if self._estimator.sparse else 12, self._sets.problem
        if problem.design.target.curves and problem.n > _MANY_ROWS:
            # Each λ is then scored row by row, and the error is smooth in λ.
            per_decade //= 4
        first, last = np.round(per_decade * np.log10([top, bottom]), 6)
        return np.array([10 ** (step / per_decade) for step in range(int(np.ceil(first)), int(np.floor(last)) - 1, -1)])

    def start(self, train: Subset, penalty: float) -> tuple[float, Floats] | None:
        """The known solution with the nearest λ that is no smaller."""
        lambdas, solutions = self._paths.get(train, (np.zeros(0), np.zeros((0, 0))))
        index = np.count_nonzero(lambdas >= penalty) - 1
        return (float(lambdas[index]), solutions[:, index]) if index >= 0 else None

    def scores(self, wanted: Sequence[tuple[list[Split], Floats]], common: CommonRows | None = None) -> list[Score]:
        """For each pair of splits and falling λ, one score for each λ."""
        missing: dict[Subset, tuple[dict[Split, None], set[float]]] = {}
        for splits, lambdas in wanted:
            for split in splits:
                if new := set(lambdas.tolist()) - self._errors.setdefault((split, bool(common)), {}).keys():
                    tests, values = missing.setdefault(split.train, ({}, set()))
                    tests[split] = None
                    values |= new
        self._sets.prepare(missing)

        def score(train: Subset) -> None:
            tests, values = missing[train]
            lambdas = sorted(values, reverse=True)
            predictor = self._predictor(train, np.array(lambdas)) if self._sets.size(train) else None
            for split in tests:
                errors = predictor.errors(split.test, common) if predictor else np.full(len(lambdas), np.nan)
                self._errors[split, bool(common)] |= zip(lambdas, errors.tolist(), strict=True)

        trains = list(missing)
        # The first set is done alone, since it makes the factors that all share.
        list(map(score, trains[:1]))
        list(ordered_map(score, trains[1:], "training sets") if self.threaded else map(score, trains[1:]))
        return [self._score(splits, lambdas.tolist(), bool(common)) for splits, lambdas in wanted]

    @property
    def threaded(self) -> bool:
        problem = self._sets.problem
        by_row = bool(problem.design.target.steps) or self._sets.columns.learner.learns
        if by_row and problem.n > _MANY_ROWS:
            return True
        return self._estimator.learns_basis or min(problem.n, problem.width) * problem.width > _THREADED_CELLS

    def _score(self, splits: list[Split], lambdas: list[float], common: bool) -> Score:
        errors = [[self._errors[split, common][value] for value in lambdas] for split in splits]
        return Score.of(np.array(errors).reshape(len(splits), len(lambdas)), splits)

    def _predictor(self, train: Subset, lambdas: Floats) -> Predictor:
        training, estimator = self._sets[train], self._estimator
        if not isinstance(estimator, Penalized):
            fit = estimator.fit_to_predict(training)
            return Predictor(training, estimator, fit.theta, fit.basis)
        scaled = estimator.scaled(training)
        solutions = scaled.path(lambdas, self.start(train, lambdas[0]))
        if train not in self._scored:
            self._paths[train] = lambdas[-1:], solutions[:, -1:].copy()
        elif train not in self._paths:
            self._paths[train] = lambdas, solutions
        return Predictor(training, estimator, scaled.working(solutions))
