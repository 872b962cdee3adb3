"""What a change in one predictor does on average, through all the terms that it enters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.data.evaluate import is_date
from snakefit.data.expressions import Expr
from snakefit.data.functions import DATE_PARTS, STEPS
from snakefit.design.features import Category, Feature, Numeric
from snakefit.design.products import Monomial, Products
from snakefit.fitting.training import Training
from snakefit.inference import schemas
from snakefit.inference.inference import Inference
from snakefit.io.table import Coded, Rows, Values

# Central differences over this share of a column's spread balance their own error against rounding.
_STEP = 1e-5


class _Change(NamedTuple):
    contrast: str
    step: Literal["unit", "percent", "level"]
    level: str | None = None
    reference: str | None = None


class _Contrasts(NamedTuple):
    """A predictor's effects: for each change, a row of weights on some of the working coefficients."""

    predictor: str
    changes: list[_Change]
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
    changes = [(contrast.predictor, *change) for contrast in found for change in contrast.changes]
    return [schemas.Effect(name, words, *row, *step) for (name, words, *step), row in zip(changes, rows, strict=True)]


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
    # That a value is missing is no effect of it, and an event study has a table of its own.
    used = {i: design.features[i] for i in columns_of if not design.features[i].expr.calls("is_missing", "periods")}
    uses = Counter(name for expr in {feature.expr for feature in used.values()} for name in _variables(expr))
    features_of: dict[str, dict[int, Feature]] = {}
    for index, feature in used.items():
        # A step has no slope in its columns. Where nothing else moves with it, it is a predictor itself.
        alone = _is_step(feature) and all(uses[name] == 1 for name in _variables(feature.expr))
        for name in [feature.expr.label] if alone else feature.expr.columns:
            features_of.setdefault(name, {})[index] = feature
    for name, features in features_of.items():
        columns = sorted({column for index in features for column in columns_of[index]})
        changes, weights = _changes(training, name, features, [design.monomials[column] for column in columns])
        if changes:
            yield _Contrasts(name, changes, columns, weights)


def _is_step(feature: Feature) -> bool:
    return isinstance(feature, Category) or any(node.calls(*STEPS) for node in feature.expr.walk())


def _variables(expr: Expr) -> set[str]:
    """The columns and parts of dates that it is made of. A month can change while the weekday does not."""
    if expr.kind == "column" or expr.calls(*DATE_PARTS):
        return {expr.label}
    return set() if expr.calls("is_missing") else {name for arg in expr.args for name in _variables(arg)}


def _changes(
    training: Training, name: str, features: dict[int, Feature], monomials: list[Monomial]
) -> tuple[list[_Change], Floats]:
    """The changes in a predictor that have an average effect, and what each does to these columns."""
    first, indices = next(iter(features.values())), set(features)
    own = [tuple(atom for atom in monomial if atom[0] in indices) for monomial in monomials]
    dated = any(is_date(node, training.problem.table) and node.label == name for node in first.expr.walk())
    per_unit = _Change("per day" if dated else "per unit", "unit")
    if all(type(feature) is type(first) and feature.expr.label == name for feature in features.values()):
        if isinstance(first, Category):
            changes, moves = _level_changes(training.design.features, first, own)
            return changes, moves * _means_without(training, indices, monomials)
        is_linear = len(features) == 1 and all(power == 1 for ((_, _, power),) in own)
        # A column that interacts may have filled gaps, on which it has no slope.
        if isinstance(first, Numeric) and is_linear and (_is_step(first) or own == monomials):
            return [per_unit], _means_without(training, indices, monomials)[None] / first.scale
    involved = [training.design.features[index] for monomial in monomials for index, _, _ in monomial]
    moving = [feature for feature in involved if name in feature.expr.columns and not feature.expr.calls("is_missing")]
    if not moving or any(map(_is_step, moving)):
        return [], np.empty((0, len(monomials)))
    nodes = [node for feature in features.values() for node in feature.expr.walk()]
    logged = any(node.calls("log", "log2", "log10") and node.args[0].label == name for node in nodes)
    changes = [per_unit, _Change("per 1%", "percent")] if logged else [per_unit]
    return changes, _mean_slopes(training, name, monomials)[: len(changes)]


def _level_changes(
    features: Sequence[Feature], category: Category, own: list[Monomial]
) -> tuple[list[_Change], Floats]:
    """What each level, in place of the reference, does to these products of the category's own features."""
    levels, reference = category.levels, category.levels[category.reference]
    at_level = np.empty((len(levels), len(own)), order="F")
    # They are given the levels themselves, in place of what a call such as cut(x, 3) makes them from.
    plain = [replace(f, expr=Expr("column", "")) if f.expr == category.expr else f for f in features]
    Products(plain, lambda _: Coded(np.arange(len(levels)), levels)).fill(own, at_level)
    moves = np.delete(at_level, category.reference, axis=0) - at_level[category.reference]
    return [
        _Change(f"{level} − {reference}", "level", level, reference) for level in levels if level != reference
    ], moves


def _means_without(training: Training, indices: set[int], monomials: list[Monomial]) -> Floats:
    """Each column's mean over the fitted rows, with these features left out of its product."""
    problem = training.problem
    others = [tuple(atom for atom in monomial if atom[0] not in indices) for monomial in monomials]
    means: dict[Monomial, float] = {(): 1.0}

    def sums(part: Rows) -> Floats:
        products = map(Products(training.design.features, problem.reader(part)).value, distinct)
        return np.array([np.sum(values * problem.weights(part)) for values in products])

    if distinct := [other for other in dict.fromkeys(others) if other]:
        totals = np.sum(list(problem.map(sums, training.kept)), axis=0)
        means.update(zip(distinct, totals / training.factor.weight, strict=True))
    return np.array([means[other] for other in others])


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
