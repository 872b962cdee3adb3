"""Scores over folds, and the choice that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.folds import Split

# Errors that differ by less than this share differ by rounding, and the first of them wins on every machine.
_SAME_ERROR = 1e-10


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
    close = np.flatnonzero(means <= (means[best] + margin) * (1 + _SAME_ERROR)).tolist()
    simplest = min(complexity[index] for index in close)
    equals = np.array([index for index in close if complexity[index] == simplest])
    return int(equals[np.argmax(means[equals] <= means[equals].min() * (1 + _SAME_ERROR))])
