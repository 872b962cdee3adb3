"""The coefficients of a refit on z-scored variables, found by a change of basis."""

import math

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import numbers
from snakefit.design.expansion import Expansion
from snakefit.design.features import Numeric
from snakefit.design.products import Atom, Monomial, Products
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.linalg.factors import lengths


def standardized(training: Training, theta: Floats) -> Floats:
    """Numbers and the left side get mean 0 and sample sd 1. Dummies and basis functions get only the sd."""
    design, factor = training.design, training.factor
    atoms = list(dict.fromkeys((index, part, 1) for monomial in design.monomials for index, part, _ in monomial))
    means, sds = _moments(training, atoms)
    if not sds[-1] * np.sqrt(factor.weight) > factor.y_noise:
        return np.full(len(theta), np.nan)
    pinned, features, scales = _pinned(design.monomials), list(design.features), {}
    for (index, part, _), mean, sd in zip(atoms, means, sds, strict=False):
        if isinstance(feature := features[index], Numeric):
            # The working value is then (z − shift) / scale.
            features[index] = Numeric(feature.expr, 0.0 if index in pinned or not sd else -mean / sd, 1 / (sd or 1))
        else:
            scales[index, part] = sd
    found = Expansion(msgspec.structs.replace(design, features=features)).to_user @ theta / sds[-1]
    found *= [math.prod(scales.get(atom[:2], 1.0) for atom in monomial) for monomial in design.monomials]
    numeric = {index for index in pinned if isinstance(design.features[index], Numeric)}
    found[_origin_bound(design.monomials, numeric, set(design.categories))] = np.nan
    return found


def _moments(training: Training, atoms: list[Atom]) -> tuple[Floats, Floats]:
    """The means and sds of the atoms' working values, and then of the left side."""
    design, factor, problem = training.design, training.factor, training.problem
    columns = {monomial: column for column, monomial in enumerate(design.monomials)}
    if not problem.absorbed and all((atom,) in columns for atom in atoms):
        values = np.column_stack([factor.x[:, [columns[(atom,)] for atom in atoms]], factor.y])
        means, variances = factor.mean(values), lengths(factor.centred(values)) ** 2 / factor.weight
    else:

        def sums(part: Rows) -> Floats:
            read, values = problem.reader(part), np.empty((problem.count(part), len(atoms) + 1), order="F")
            Products(design.features, read).fill([(atom,) for atom in atoms], values)
            values[:, -1] = numbers(design.target.expr, read) - design.target.shift
            weighted = values * problem.weights(part)[:, None] if problem.weights_column else values
            return np.array([weighted.sum(axis=0), np.einsum("ij,ij->j", weighted, values)])

        means, squares = np.sum(list(problem.map(sums, training.kept)), axis=0) / factor.weight
        variances = np.maximum(squares - means**2, 0)
    return means, np.sqrt(variances * factor.n / max(factor.n - 1, 1))


def _pinned(monomials: list[Monomial]) -> set[int]:
    """The features whose shift would change the model, because a column with one power less is not there."""
    present = set(monomials)
    return {
        index
        for monomial in monomials
        for index, _, _ in monomial
        if tuple((i, part, p - 1 if i == index else p) for i, part, p in monomial if i != index or p > 1) not in present
    }


def _origin_bound(monomials: list[Monomial], pinned: set[int], categories: set[int]) -> list[int]:
    """The columns whose value would depend on where such a feature has its zero. A slope within a level does not."""
    bound: set[frozenset[int]] = {frozenset()}
    curved: set[Monomial] = set()
    for monomial in monomials:
        if features := {index for index, _, _ in monomial} & pinned:
            bound |= {frozenset(index for index, _, _ in monomial) - {feature} for feature in features}
            if sum(power for index, _, power in monomial if index not in categories) > 1:
                curved.add(monomial)
    return [
        column
        for column, monomial in enumerate(monomials)
        if monomial in curved or frozenset(index for index, _, _ in monomial) in bound
    ]
