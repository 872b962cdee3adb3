"""Dependencies among a design's columns."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.fitting.training import Training
from snakefit.linalg.factors import lengths
from snakefit.linalg.influence import row_squares, whiten

Dependencies: TypeAlias = dict[int, dict[int, float]]
"""For each aliased column, the weights of the user's columns that add up to it."""

_SUSPECTS, _ROUNDS = 5, 4
# Each round factors the design again, which past this width costs more than all other checks.
_MOST_COLUMNS = 300
# A column's part in a dependency, or a row's miss of it, below this share of the whole is rounding.
_ROUNDING = 1e-9


def dependencies(training: Training) -> Dependencies:
    factor, expansion = training.factor, training.expansion
    own = factor.least_squares.aliased
    if not len(own):
        return {}
    sizes = lengths(factor.x @ expansion.to_working)
    lost = lengths(factor.x) <= factor.x_noise
    vectors = expansion.to_user @ factor.least_squares.null_vectors()
    # Undo the mixing that the change of basis brings, so that each equation has one aliased column.
    vectors = vectors @ np.linalg.pinv(vectors[own])
    # Beside columns that nearly depend on each other, rounding in the data grows into sizeable weights.
    growth = lengths((expansion.to_user @ factor.least_squares.root).T)
    found = {}
    for column, vector in zip(own.tolist(), vectors.T, strict=True):
        parts = np.abs(vector) * sizes
        used = parts > _ROUNDING / 100 * parts.max()
        used &= np.abs(vector) > growth * (factor.x_noise @ np.abs(expansion.to_working @ vector))
        used[own] = False
        # What absorbed effects leave of a column that they explain is noise, and depends on nothing.
        used &= bool(sizes[column]) and not (factor.absorbed and lost[column])
        found[column] = {int(other): float(-vector[other]) for other in np.flatnonzero(used)}
    return found


def named(found: Dependencies, names: list[str]) -> dict[str, dict[str, float]]:
    return {names[column]: {names[other]: by for other, by in parts.items()} for column, parts in found.items()}


@dataclass
class BrokenDependency:
    dependencies: Dependencies
    positions: Integers


def broken_dependency(training: Training, leverage: Floats) -> BrokenDependency | None:
    """A dependency that holds in all rows but a few. Those rows share its whole leverage, so they stand out."""
    problem, design, used = training.problem, training.design, training.fitted.copy()
    rank, suspects = training.factor.least_squares.rank, np.zeros(0, int)
    usual = max(0.15, 1.5 * rank / training.n)
    if rank > _MOST_COLUMNS or design.absorbed or not leverage.max() > usual:
        return None
    # The leverage that a row owes to a rare level has nothing to do with a dependency.
    usual += sum(1 / np.bincount(codes)[codes] for codes in map(problem.codes, design.categories.values()))
    # A large slip hides smaller ones until it is set aside.
    for _ in range(_ROUNDS):
        high = np.flatnonzero(used & (leverage > usual))
        high = high[np.argsort(-leverage[high], kind="stable")[: min(_SUSPECTS, used.sum() // 4)]]
        if not len(high) or used.sum() - len(high) < rank + 3:
            return None
        used[high], suspects = False, np.append(suspects, high)
        rest = training.on_rows(used.copy())
        if rest.factor.least_squares.rank < rank:
            return _describe(training, rest, np.sort(suspects))
        leverage = _leverage(rest)
    return None


def _leverage(training: Training) -> Floats:
    root = training.factor.least_squares.root
    return training.problem.gather(lambda part: row_squares(whiten(training.weighted_block(part)[0], root)))


def _describe(training: Training, rest: Training, suspects: Integers) -> BrokenDependency | None:
    design, x, solution = training.design, training.block(suspects)[0], rest.factor.least_squares
    # A column that is constant but for a few rows, or a rare combination, is an event that the model is meant to fit.
    found = {
        column: parts
        for column, parts in dependencies(rest).items()
        if column not in training.factor.least_squares.aliased
        and any(design.monomials[other] for other in parts)
        and all(len(design.monomials[other]) < 2 for other in [column, *parts])
    }
    vectors = solution.null_vectors()[:, np.isin(solution.aliased, list(found))]
    breaking = (np.abs(x @ vectors) > _ROUNDING * (np.abs(x) @ np.abs(vectors))).any(axis=1)
    # When many rows break it, it was an accident of setting rows aside.
    if not 0 < breaking.sum() <= min(_SUSPECTS, max(rest.n // 5, 1)):
        return None
    return BrokenDependency(found, suspects[breaking])
