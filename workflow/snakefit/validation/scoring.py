"""Errors on held-out rows, in the target's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.data.folds import Split, Subset
from snakefit.design.target import Smear
from snakefit.fitting.training import Training
from snakefit.io.table import Rows

_PIECE_CELLS = 1 << 18


@dataclass
class Yardstick:
    """The table rows on which models that use different rows or weights are compared."""

    rows: Mask
    weighted: bool


def smear_of(training: Training, subset: Subset, thetas: Floats) -> Smear | None:
    """The training residuals of each model (a column of `thetas`), condensed for undoing a transform."""
    target, problem = training.design.target, training.problem
    if not target.curves:
        return None

    def condensed(part: Rows) -> Smear:
        x, y = training.block(part)
        residuals = x @ -thetas
        residuals += y[:, None]
        return target.condense(residuals, np.broadcast_to(problem.weights(part)[:, None], residuals.shape))

    parts = list(problem.map(condensed, np.flatnonzero(training.fitted(subset)), _piece(thetas)))
    return target.condense(np.vstack([part.nodes for part in parts]), np.vstack([part.weights for part in parts]))


def _piece(thetas: Floats) -> int:
    """Rows at a time, so that the residuals of a whole path of models stay in the processor's cache."""
    return max(_PIECE_CELLS // thetas.shape[1], 1000)


class Predictor:
    """Models fitted to one training set (the columns of `thetas`), ready for rows outside it."""

    def __init__(self, training: Training, train: Subset, thetas: Floats) -> None:
        self.training, self.thetas, self._train = training, thetas, train
        self.known = training.known_levels(train)

    @cached_property
    def _smear(self) -> Smear | None:
        return smear_of(self.training, self._train, self.thetas)

    def predict(self, positions: Integers) -> Iterator[tuple[Rows, Floats]]:
        """Blocks of positions, with each model's predictions in the target's units."""
        target, smear = self.training.design.target, self._smear

        def block(part: Rows) -> tuple[Rows, Floats]:
            return part, target.mean(self.training.block(part, self.known)[0] @ self.thetas + target.shift, smear)

        return self.training.problem.map(block, positions, _piece(self.thetas))

    def errors(self, test: Subset, yardstick: Yardstick | None = None) -> Floats:
        """Each model's mean squared error. NaN when there is nothing to score."""
        training, problem = self.training, self.training.problem
        unseen = any(np.any(training.level_counts(index, test)[~seen]) for index, seen in self.known.items())
        if not (training.design.target.steps or yardstick or unseen):
            factor = training.untrimmed(test)
            return factor.rss(self.thetas) / factor.weight if factor.n else np.full(self.thetas.shape[1], np.nan)
        positions = problem.positions(test)
        if yardstick:
            positions = positions[yardstick.rows[problem.rows[positions]]]
        return _errors_by_row(self, positions, not yardstick or yardstick.weighted)


def _errors_by_row(predictor: Predictor, positions: Integers, weighted: bool) -> Floats:
    problem, thetas = predictor.training.problem, predictor.thetas
    squares, total, size = np.zeros(thetas.shape[1]), 0.0, 0.0
    for part, predicted in predictor.predict(positions):
        observed = problem.observed(part)
        weights = problem.weights(part) if weighted else np.ones(len(observed))
        with np.errstate(over="ignore", invalid="ignore"):
            squares += weights @ (observed[:, None] - predicted) ** 2
        total, size = total + weights.sum(), size + weights @ observed**2
    # An undefined prediction is as bad as can be, and an error at the level of rounding is none.
    squares = np.where(np.isnan(squares) & ~np.isnan(thetas[0]), np.inf, squares)
    return np.where(squares < 1e-28 * size, 0.0, squares) / total if total else np.full(thetas.shape[1], np.nan)


@dataclass
class Score:
    """The mean, population sd and standard error over folds, for each of several models."""

    mean: Floats
    sd: Floats
    se: Floats

    @classmethod
    def of(cls, errors: Floats, splits: Sequence[Split]) -> "Score":
        scored = ~np.isnan(errors).all(axis=1)
        if not scored.any():
            return cls(*np.full((3, errors.shape[1]), np.nan))
        count = int(scored.sum())
        # Repeats reuse the same rows, so they do not shrink the standard error.
        folds = count / len({split.repeat for split, used in zip(splits, scored, strict=True) if used})
        with np.errstate(over="ignore", invalid="ignore"):
            sd = errors[scored].std(axis=0)
            se = sd * np.sqrt(count / (count - 1) / folds) if count > 1 else np.full_like(sd, np.nan)
            return cls(errors[scored].mean(axis=0), sd, se)


def choose(means: Floats, errors: Floats, complexity: Sequence[tuple[float, ...]], rule: str) -> int:
    """The index of the best candidate, or under `one_se` the simplest within a standard error of it."""
    means = np.where(np.isnan(means), np.inf, means)
    best = int(means.argmin())
    margin = errors[best] if rule == "one_se" and np.isfinite(errors[best]) else 0.0
    # Errors that differ only by rounding are equal, so that the first of them wins on every machine.
    close = np.flatnonzero(means <= (means[best] + margin) * (1 + 1e-12)).tolist()
    simplest = min(complexity[index] for index in close)
    equals = np.array([index for index in close if complexity[index] == simplest])
    return int(equals[np.argmax(means[equals] <= means[equals].min() * (1 + 1e-10))])
