"""The levels that a column takes on a fit's rows."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.data.levels import coded, compacted
from snakefit.fitting.training import Training
from snakefit.io.table import Coded


@dataclass
class Levels:
    """`codes` has each position's level, or -1 where it is missing or not fitted."""

    labels: list[str]
    codes: Integers

    @classmethod
    def among(cls, fitted: Mask, values: Coded) -> "Levels":
        present = compacted(Coded(np.where(fitted, values.codes, -1), values.labels))
        return cls(list(present.labels), present.codes)

    @property
    def examples(self) -> Integers:
        """A position with each level."""
        found = np.zeros(len(self.labels) + 1, int)
        found[self.codes] = np.arange(len(self.codes))
        return found[:-1]


def levels_of(training: Training, name: str) -> Levels:
    return Levels.among(training.fitted, coded(training.problem.reader()(name)))
