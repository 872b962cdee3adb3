"""A variant's errors on the splits that make its choices, and the search for λ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.folds import Split, Subset
from snakefit.estimators.base import Estimator
from snakefit.estimators.penalized import Penalized
from snakefit.fitting.sets import TrainingSets
from snakefit.parallel import Item, Result, ordered_map
from snakefit.validation.predictor import CommonRows, Predictor
from snakefit.validation.scoring import Score, choose

_EXTENSIONS = 4
_EXTENSION = np.geomspace(1, 0.01, 26)[1:]
# An error that falls by less than this share with λ has levelled off at that of least squares.
_LEVEL = 1e-7
# A fold's list is not shown, so it grows only for a gain that could change its score.
_NOISE_SHARE = 0.01
# Threads only get in each other's way on smaller factors, and on a path through fewer sparse values.
_THREADED_CELLS, _THREADED_VALUES = 50_000, 250_000
# Each fit holds many arrays as large as its factor or as long as the table. `memory` allows for two large fits.
_LARGE_CELLS, _LARGE_AT_ONCE = 4_000_000, 2
_MANY_ROWS = 20_000
_FIRST_LAMBDAS, _STEPS_PAST_BEST = 32, 5


@dataclass
class Curve:
    """The candidates for λ in falling order, and their scores."""

    lambdas: Floats
    score: Score

    def best(self, rule: str) -> int:
        return choose(self.score.mean, self.score.se, [(index,) for index in range(len(self.lambdas))], rule)

    def still_falling(self, noise_share: float) -> bool:
        """Whether the last λ gains more than rounding, and more than this share of its standard error."""
        before = np.min(self.score.mean[:-1])
        return bool(before - self.score.mean[-1] > max(before * _LEVEL, noise_share * self.score.se[-1]))

    @property
    def has_turned(self) -> bool:
        return self.best("min") < len(self.lambdas) - _STEPS_PAST_BEST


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
        lists = {train: self._candidates(train) for train in trains if train not in self._curves}
        if self._estimator.settings.lambda_ is not None:
            self._search(lists)
            return [self._curves[train] for train in trains]
        problem, everything = self._sets.problem, self._sets.everything
        if self._estimator.sparse and problem.width > problem.n and everything not in lists:
            # The end of a wide path costs the most, and is not needed once the error has clearly turned upwards.
            self._search({train: lambdas[:_FIRST_LAMBDAS] for train, lambdas in lists.items()})
            lists = {train: lambdas for train, lambdas in lists.items() if not self._curves[train].has_turned}
        for _ in range(1 + _EXTENSIONS):
            self._search(lists)
            falling = [t for t in lists if self._curves[t].still_falling(0 if t == everything else _NOISE_SHARE)]
            lists = {train: self._extended(train, lists[train]) for train in falling}
        return [self._curves[train] for train in trains]

    def _search(self, lists: dict[Subset, Floats]) -> None:
        found = self.scores([(self._folds.inner(train), lambdas) for train, lambdas in lists.items()])
        self._curves |= {train: Curve(lists[train], score) for train, score in zip(lists, found, strict=True)}

    def _candidates(self, train: Subset) -> Floats:
        assert isinstance(self._estimator, Penalized)
        if (given := self._estimator.settings.lambda_) is not None:
            return np.unique(given)[::-1]
        training = self._sets[train]
        own = self._estimator.scaling(training).problem.candidates(training.n)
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
        list(self.map(score, trains, trains))
        return [self._score(splits, lambdas.tolist(), bool(common)) for splits, lambdas in wanted]

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], trains: list[Subset]) -> Iterator[Result]:
        """Over training sets, in threads where that pays. The factors that all share are made first."""
        if not self._threaded:
            return map(function, items)
        if (
            not (self._estimator.learns_basis or self._sets.columns.learner.learns)
            and self._sets.problem.sparse_rows is None
        ):
            for partition in dict.fromkeys(train.partition for train in trains):
                self._sets.problem.cells(partition)
        large = max(self._cells, self._sets.problem.n) > _LARGE_CELLS
        return ordered_map(function, items, "training sets", _LARGE_AT_ONCE if large else None)

    @property
    def _cells(self) -> int:
        """Of a training set's factor."""
        problem = self._sets.problem
        return min(problem.n, problem.width) * problem.width

    @property
    def _threaded(self) -> bool:
        problem = self._sets.problem
        by_row = bool(problem.design.target.steps) or self._sets.columns.learner.learns
        if by_row and problem.n > _MANY_ROWS:
            return True
        if self._estimator.tuned and problem.sparse_rows is not None:
            return bool(problem.sparse_rows.nnz > _THREADED_VALUES)
        return self._estimator.learns_basis or self._cells > _THREADED_CELLS

    def _score(self, splits: list[Split], lambdas: list[float], common: bool) -> Score:
        errors = [[self._errors[split, common][value] for value in lambdas] for split in splits]
        return Score.of(np.array(errors).reshape(len(splits), len(lambdas)), splits)

    def _predictor(self, train: Subset, lambdas: Floats) -> Predictor:
        training, estimator = self._sets[train], self._estimator
        if not isinstance(estimator, Penalized):
            fit = estimator.fit_to_predict(training)
            return Predictor(training, estimator, fit.theta, fit.basis)
        scaled = estimator.scaling(training)
        solutions = scaled.path(lambdas, self.start(train, lambdas[0]))
        if train not in self._scored:
            self._paths[train] = lambdas[-1:], solutions[:, -1:].copy()
        elif train not in self._paths:
            self._paths[train] = lambdas, solutions
        return Predictor(training, estimator, scaled.working(solutions))
