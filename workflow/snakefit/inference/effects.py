"""What a change in one predictor does on average, through all the terms that it enters."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.data.functions import STEPS
from snakefit.design.features import Category, Numeric
from snakefit.design.products import Monomial, Products
from snakefit.fitting.training import Training
from snakefit.inference import schemas
from snakefit.inference.inference import Inference
from snakefit.io.table import Rows, Values

_STEP = 1e-5


def average_effects(inference: Inference) -> list[schemas.Effect]:
    """On the scale of the formula's left side, and as percentages for a log target."""
    fit, rate = inference.variant.fit(), inference.design.target.percent_rate
    if fit.basis or not (found := list(_contrasts(inference.training))):
        return []
    contrasts = sparse.vstack([rows for _, _, rows in found], format="csr")
    estimate = np.where(inference.estimable(contrasts), contrasts @ fit.theta, np.nan)
    sd = np.where(np.isnan(estimate), np.nan, inference.standard_errors(contrasts))
    margin = inference.covariance.critical(inference.settings.level) * sd
    low, high = estimate - margin, estimate + margin
    with np.errstate(over="ignore"):
        percent, *ends = (100 * np.expm1((rate or np.nan) * point) for point in (estimate, low, high))
    rows = np.column_stack([estimate, sd, low, high, percent, np.minimum(*ends), np.maximum(*ends)]).tolist()
    names = [(name, label) for name, labels, _ in found for label in labels]
    return [schemas.Effect(name, label, *row) for (name, label), row in zip(names, rows, strict=True)]


def _contrasts(training: Training) -> Iterator[tuple[str, list[str], sparse.csr_array]]:
    """For each predictor, rows that give its effects when multiplied by the working coefficients."""
    design = training.design
    columns_of: dict[int, list[int]] = {}
    for column, monomial in enumerate(design.monomials):
        for index, _, _ in monomial:
            columns_of.setdefault(index, []).append(column)
    features_of: dict[str, list[int]] = {}
    for index in columns_of:
        # That a value was filled is no effect of it.
        if design.imputes and design.features[index].expr.calls("is_missing"):
            continue
        for name in design.features[index].expr.columns:
            features_of.setdefault(name, []).append(index)
    for name, indices in features_of.items():
        features = [design.features[index] for index in indices]
        columns = sorted({column for index in indices for column in columns_of[index]})
        monomials = [design.monomials[column] for column in columns]
        first = features[0]
        if isinstance(first, Category) and len(features) == 1 and first.expr.kind == "column":
            labels, values = _level_contrasts(training, indices[0], first, monomials)
        elif any(isinstance(f, Category) or any(node.calls(*STEPS) for node in f.expr.walk()) for f in features):
            # A step has no slope; its coefficient is its effect.
            continue
        elif isinstance(first, Numeric) and first.expr.kind == "column" and monomials == [((indices[0], 0, 1),)]:
            labels, values = ["per unit"], np.array([[1 / first.scale]])
        else:
            logged = any(
                node.calls("log", "log2", "log10") and node.args[0].label == name
                for f in features
                for node in f.expr.walk()
            )
            labels, values = ["per unit", "per 1%"][: 1 + logged], _mean_slopes(training, name, monomials)[: 1 + logged]
        contrasts = np.zeros((len(labels), len(design.monomials)))
        contrasts[:, columns] = values
        if labels:
            yield name, labels, sparse.csr_array(contrasts)


def _level_contrasts(
    training: Training, index: int, category: Category, monomials: list[Monomial]
) -> tuple[list[str], Floats]:
    """Setting every row to a level leaves each of its columns with the mean of its other factors."""
    problem = training.problem
    others = [tuple(atom for atom in monomial if atom[0] != index) for monomial in monomials]
    distinct = list(dict.fromkeys(others))

    def sums(part: Rows) -> Floats:
        products = Products(training.design.features, problem.reader(part)).each(distinct)
        return np.array([np.sum(values * problem.weights(part)) for values in products])

    means = dict(
        zip(distinct, np.sum(list(problem.map(sums, training.kept)), axis=0) / training.factor.weight, strict=True)
    )
    at_level = np.zeros((len(category.levels), len(monomials)))
    for column, (monomial, other) in enumerate(zip(monomials, others, strict=True)):
        at_level[next(part for feature, part, _ in monomial if feature == index), column] = means[other]
    if category.sum_coded:
        at_level[category.reference] = -at_level.sum(axis=0)
    labels = [f"{level} − {category.levels[category.reference]}" for level in category.levels]
    del labels[category.reference]
    return labels, np.delete(at_level - at_level[category.reference], category.reference, axis=0)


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
