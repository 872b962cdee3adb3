"""Dependencies among a design's columns, written as equations."""

from dataclasses import dataclass

import numpy as np

from snakefit.analysis.covariance import whiten
from snakefit.analysis.factor import Factor
from snakefit.analysis.training import Training
from snakefit.arrays import Floats, Integers
from snakefit.design.equations import linear_combination
from snakefit.solvers.influence import row_squares

_MOST_EQUATIONS = 8
_SUSPECTS = 5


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
    problem, factor, used = training.problem, training.final, training.fitted(training.everything)
    rank, suspects = factor.least_squares.rank, np.zeros(0, int)
    for _ in range(2):
        high = np.flatnonzero(used & (leverage > max(0.15, 1.5 * rank / training.final.n)))
        high = high[np.argsort(-leverage[high], kind="stable")[: min(_SUSPECTS, used.sum() // 4)]]
        if not len(high) or used.sum() - len(high) < rank + 3:
            return None
        used[high], suspects = False, np.append(suspects, high)
        rest = np.flatnonzero(used)
        factor = training.as_factor(problem.factor_of(problem.weighted_block, rest), len(rest))
        if (found := factor.least_squares).rank < rank:
            return _describe(training, factor, np.sort(suspects))
        parts = problem.map(lambda part, root=found.root: row_squares(whiten(training.weighted_block(part)[0], root)))  # type: ignore[misc]
        leverage = np.concatenate(list(parts))
    return None


def _describe(training: Training, rest: Factor, suspects: Integers) -> BrokenDependency | None:
    found, design = rest.least_squares, training.design
    vectors = found.null_vectors()
    # A level that only these rows have is rare, which is not a dependency between columns.
    by_level = [any(index in design.categories for index, _, _ in design.monomials[c]) for c in found.aliased]
    rare = np.zeros(len(by_level), bool)
    for index in design.categories:
        codes = training.problem.codes(design.categories[index])
        if np.any(np.bincount(codes)[codes[suspects]] <= len(suspects)):
            rare = np.array(by_level)
    new = ~np.isin(found.aliased, training.final.least_squares.aliased) & ~rare
    x = training.block(suspects)[0]
    breaking = (np.abs(x @ vectors[:, new]) > 1e-9 * (np.abs(x) @ np.abs(vectors[:, new]))).any(axis=1)
    return (
        BrokenDependency(equations(training, rest, found.aliased[new]), suspects[breaking]) if breaking.any() else None
    )
