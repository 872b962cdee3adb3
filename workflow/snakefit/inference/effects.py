"""What a change in one predictor does on average, through all the terms that it enters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.data.functions import STEPS
from snakefit.design.features import Category, Feature, Numeric
from snakefit.design.products import Monomial, Products
from snakefit.fitting.training import Training
from snakefit.inference import schemas
from snakefit.inference.inference import Inference
from snakefit.io.table import Coded, Rows, Values

# Central differences over this share of a column's spread balance their own error against rounding.
_STEP = 1e-5


class _Contrasts(NamedTuple):
    """A predictor's effects: for each label, a row of weights on some of the working coefficients."""

    predictor: str
    labels: list[str]
    columns: list[int]
    weights: Floats


def average_effects(inference: Inference) -> list[schemas.Effect]:
    """On the scale of the formula's left side, and as percentages for a log target."""
    fit, rate = inference.variant.fit(), inference.design.target.percent_rate
    if fit.basis or not (found := list(_contrasts(inference.training))):
        return []
    contrasts = _stacked(found, len(fit.theta))
    estimate = np.where(inference.estimable(contrasts), contrasts @ fit.theta, np.nan)
    sd = np.where(np.isnan(estimate), np.nan, inference.standard_errors(contrasts))
    margin = inference.covariance.critical(inference.settings.level) * sd
    low, high = estimate - margin, estimate + margin
    with np.errstate(over="ignore"):
        percent, *ends = (100 * np.expm1((rate or np.nan) * point) for point in (estimate, low, high))
    rows = np.column_stack([estimate, sd, low, high, percent, np.minimum(*ends), np.maximum(*ends)]).tolist()
    names = [(contrast.predictor, label) for contrast in found for label in contrast.labels]
    return [schemas.Effect(name, label, *row) for (name, label), row in zip(names, rows, strict=True)]


def _stacked(found: list[_Contrasts], width: int) -> sparse.csr_array:
    """One row for each effect, over all working coefficients."""
    weights, columns, counts = [], [], []
    for contrast in found:
        used = contrast.weights != 0
        weights.append(contrast.weights[used])
        columns.append(np.array(contrast.columns)[used.nonzero()[1]])
        counts.append(used.sum(axis=1))
    starts = np.append(0, np.cumsum(np.concatenate(counts)))
    return sparse.csr_array((np.concatenate(weights), np.concatenate(columns), starts), (len(starts) - 1, width))


def _contrasts(training: Training) -> Iterator[_Contrasts]:
    design = training.design
    columns_of: dict[int, list[int]] = {}
    for column, monomial in enumerate(design.monomials):
        for index, _, _ in monomial:
            columns_of.setdefault(index, []).append(column)
    features_of: dict[str, dict[int, Feature]] = {}
    for index in columns_of:
        feature = design.features[index]
        # That a value is missing is no effect of it.
        for name in [] if feature.expr.calls("is_missing") else feature.expr.columns:
            features_of.setdefault(name, {})[index] = feature
    for name, features in features_of.items():
        columns = sorted({column for index in features for column in columns_of[index]})
        labels, weights = _changes(training, name, features, [design.monomials[column] for column in columns])
        if labels:
            yield _Contrasts(name, labels, columns, weights)


def _changes(
    training: Training, name: str, features: dict[int, Feature], monomials: list[Monomial]
) -> tuple[list[str], Floats]:
    """The changes in a predictor that have an average effect, and what each does to these columns."""
    index, first = next(iter(features.items()))
    categories = [feature for feature in features.values() if isinstance(feature, Category)]
    if len(categories) == len(features) and all(category.expr.kind == "column" for category in categories):
        return _level_changes(training, set(features), categories[0], monomials)
    nodes = [node for feature in features.values() for node in feature.expr.walk()]
    if categories or any(node.calls(*STEPS) for node in nodes):
        # A step has no slope; its coefficient is its effect.
        return [], np.empty((0, len(monomials)))
    if isinstance(first, Numeric) and first.expr.kind == "column" and monomials == [((index, 0, 1),)]:
        return ["per unit"], np.array([[1 / first.scale]])
    logged = any(node.calls("log", "log2", "log10") and node.args[0].label == name for node in nodes)
    labels = ["per unit", "per 1%"] if logged else ["per unit"]
    return labels, _mean_slopes(training, name, monomials)[: len(labels)]


def _level_changes(
    training: Training, indices: set[int], category: Category, monomials: list[Monomial]
) -> tuple[list[str], Floats]:
    """Setting every row to a level leaves each of its columns with the mean of its other features."""
    problem, features, levels = training.problem, training.design.features, category.levels
    own = [tuple(atom for atom in monomial if atom[0] in indices) for monomial in monomials]
    others = [tuple(atom for atom in monomial if atom[0] not in indices) for monomial in monomials]
    means: dict[Monomial, float] = {(): 1.0}

    def sums(part: Rows) -> Floats:
        products = Products(features, problem.reader(part)).each(distinct)
        return np.array([np.sum(values * problem.weights(part)) for values in products])

    if distinct := [other for other in dict.fromkeys(others) if other]:
        totals = np.sum(list(problem.map(sums, training.kept)), axis=0)
        means.update(zip(distinct, totals / training.factor.weight, strict=True))
    at_level = np.empty((len(levels), len(monomials)), order="F")
    Products(features, lambda _: Coded(np.arange(len(levels)), levels)).fill(own, at_level)
    changes = np.delete(at_level, category.reference, axis=0) - at_level[category.reference]
    reference = levels[category.reference]
    return [f"{level} − {reference}" for level in levels if level != reference], changes * [means[o] for o in others]


def _mean_slopes(training: Training, name: str, monomials: list[Monomial]) -> Floats:
    """Per unit and per 1%, by central differences, averaged over the rows where the slope is finite."""
    problem = training.problem
    whole = np.asarray(problem.reader()(name))
    spread, positive = float(np.nanstd(whole)) or 1.0, np.nanmin(whole) > 0

    def sums(part: Rows) -> tuple[Floats, float]:
        read = problem.reader(part)
        x = np.asarray(read(name))
        # On a positive column a step never crosses zero, where logs and roots end.
        step = np.maximum(_STEP * (np.minimum(x, spread) if positive else spread), 4 * np.spacing(np.abs(x)))

        def at(moved: Floats) -> Floats:
            def read_moved(column: str) -> Values:
                return moved if column == name else read(column)

            out = np.empty((len(x), len(monomials)), order="F")
            Products(training.design.features, read_moved).fill(monomials, out)
            return out

        with np.errstate(all="ignore"):
            slopes = (at(x + step) - at(x - step)) / ((x + step) - (x - step))[:, None]
        finite = np.isfinite(slopes).all(axis=1)
        weights = problem.weights(part)[finite]
        return np.array([weights, weights * x[finite] / 100]) @ slopes[finite], float(weights.sum())

    totals, weights = zip(*problem.map(sums, training.kept), strict=True)
    return np.sum(totals, axis=0) / (sum(weights) or np.nan)
