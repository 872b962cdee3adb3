"""The coefficients of a refit on z-scored variables, found by a change of basis."""

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import numbers
from snakefit.design.expansion import Expansion
from snakefit.design.features import Feature, Numeric
from snakefit.design.products import Monomial, working_value
from snakefit.fitting.training import Training


def standardized(training: Training, theta: Floats) -> Floats:
    """Numbers and the left side get mean 0 and sample sd 1. Dummies and bases stay as they are."""
    design, factor = training.design, training.factor
    y_sd = _moments(training, None, None)[1]
    if not y_sd * np.sqrt(factor.weight) > factor.y_noise:
        return np.full(len(theta), np.nan)
    pinned = _pinned(design.monomials)
    columns = {monomial: column for column, monomial in enumerate(design.monomials)}
    features: list[Feature] = []
    for index, feature in enumerate(design.features):
        if isinstance(feature, Numeric):
            # The working value is then (z − shift) / scale.
            mean, sd = _moments(training, feature, columns.get(((index, 0, 1),)))
            feature = Numeric(feature.expr, 0.0 if index in pinned or not sd else -mean / sd, 1 / (sd or 1))
        features.append(feature)
    found = Expansion(msgspec.structs.replace(design, features=features)).to_user @ theta / y_sd
    numeric = {index for index in pinned if isinstance(design.features[index], Numeric)}
    found[_origin_bound(design.monomials, numeric, set(design.categories))] = np.nan
    return found


def _moments(training: Training, feature: Numeric | None, column: int | None) -> tuple[float, float]:
    """Of a numeric feature's working values, which may be a `column` of the design, or of the left side."""
    design, factor, problem = training.design, training.factor, training.problem
    if not problem.absorbed and (feature is None or column is not None):
        values = factor.y if column is None else factor.x[:, column]
        mean, variance = factor.mean(values), np.sum(factor.centred(values) ** 2) / factor.weight
    else:
        read = problem.reader(training.kept_rows)
        values = (
            working_value(feature.values(read), feature)
            if feature
            else numbers(design.target.expr, read) - design.target.shift
        )
        weighted = values * problem.weights(training.kept_rows) if problem.weights_column else values
        mean = weighted.sum() / factor.weight
        variance = max(weighted @ values / factor.weight - mean**2, 0)
    return float(mean), float(np.sqrt(variance * factor.n / max(factor.n - 1, 1)))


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
