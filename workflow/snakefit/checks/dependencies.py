"""Dependencies among a design's columns, written as equations."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.design.equations import linear_combination
from snakefit.fitting.factor import Factor
from snakefit.fitting.training import Training
from snakefit.inference.covariance import whiten
from snakefit.linalg.influence import row_squares

_MOST_EQUATIONS = 8
_SUSPECTS, _ROUNDS = 5, 4


def equations(training: Training, factor: Factor, aliased: Integers | None = None) -> list[str]:
    """One for each aliased column (or each of those given), such as `f = 1 − m`."""
    found, expansion = factor.least_squares, training.expansion
    user = factor.x @ expansion.to_working
    lengths = np.linalg.norm(user, axis=0)
    vectors = expansion.to_user @ found.null_vectors(50)
    own = found.aliased[:50]
    # Undo the mixing that the change of basis brings, so that each equation has one aliased column.
    vectors = vectors @ np.linalg.pinv(vectors[own])
    written = []
    for column, vector in zip(own, vectors.T, strict=True):
        if aliased is None or column in aliased:
            sizes = np.abs(vector) * lengths
            weights = np.where((sizes > 1e-11 * sizes.max()) & (lengths[column] > 0), -vector, 0)
            weights[own] = 0
            written.append(f"{training.design.names[column]} = {linear_combination(weights, training.design.names)}")
    return written[:_MOST_EQUATIONS]


@dataclass
class BrokenDependency:
    equations: list[str]
    positions: Integers


def broken_dependency(training: Training, leverage: Floats) -> BrokenDependency | None:
    """A dependency that holds in all rows but a few. Those rows share its whole leverage, so they stand out."""
    problem, used = training.problem, training.fitted.copy()
    rank, suspects = training.factor.least_squares.rank, np.zeros(0, int)
    # The leverage that a row owes to a rare level has nothing to do with a dependency.
    all_codes = map(problem.codes, training.design.categories.values())
    usual = max(0.15, 1.5 * rank / training.factor.n) + sum(1 / np.bincount(codes)[codes] for codes in all_codes)
    # A large slip hides smaller ones until it is set aside.
    for _ in range(_ROUNDS):
        high = np.flatnonzero(used & (leverage > usual))
        high = high[np.argsort(-leverage[high], kind="stable")[: min(_SUSPECTS, used.sum() // 4)]]
        if not len(high) or used.sum() - len(high) < rank + 3:
            return None
        used[high], suspects = False, np.append(suspects, high)
        factor = training.on_rows(used).factor
        if factor.least_squares.rank < rank:
            return _describe(training, factor, np.sort(suspects))
        leverage = _leverage(training, factor.least_squares.root)
    return None


def _leverage(training: Training, root: Floats) -> Floats:
    blocks = training.problem.map(lambda part: row_squares(whiten(training.weighted_block(part)[0], root)))
    return np.concatenate(list(blocks))


def _describe(training: Training, rest: Factor, suspects: Integers) -> BrokenDependency | None:
    found, x = rest.least_squares, training.block(suspects)[0]
    new = ~np.isin(found.aliased, training.factor.least_squares.aliased)
    vectors = found.null_vectors()[:, new]
    breaking = (np.abs(x @ vectors) > 1e-9 * (np.abs(x) @ np.abs(vectors))).any(axis=1)
    # When many rows break it, it was an accident of setting rows aside.
    if not 0 < breaking.sum() <= min(_SUSPECTS, max(rest.n // 5, 1)):
        return None
    return BrokenDependency(equations(training, rest, found.aliased[new]), suspects[breaking])
