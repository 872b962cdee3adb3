"""Whether columns repeat each other, exactly or nearly."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks import remedies
from snakefit.checks.dependencies import Dependencies, broken_dependency, dependencies, named
from snakefit.checks.finding import Check, Finding, Remedy, finding, note, warning
from snakefit.checks.residuals import Residuals
from snakefit.checks.structure import focus_columns
from snakefit.design.design import Design
from snakefit.inference.anova import inflation
from snakefit.linalg.least_squares import solve
from snakefit.validation.variant import Variant

# The usual bound, at which an interval is over three times as wide as it could be.
_INFLATION = 10
# The dummies of a category with more levels are controls, which nobody reads one by one.
_MOST_JUDGED = 30


def collinearity(residuals: Residuals) -> Check:
    variant = residuals.variant
    if variant.estimator.shrinks or variant.estimator.learns_basis:
        return Check(obstacle="shrunk")
    found = list(_aliased(variant))
    if not residuals.fit.df:
        return Check(found, None if found else "few_rows")
    groups = _predictors(variant)
    if len(groups) > 1:
        found += _broken(residuals) or _inflated(variant, groups)
    return Check(found, None if found or len(groups) > 1 else "one_predictor")


def _aliased(variant: Variant) -> Iterator[Finding]:
    training, design = variant.training, variant.design
    if not len(lost := training.factor.least_squares.aliased):
        return
    wide = len(design.names) > training.n
    found = {} if wide else dependencies(training)
    covered = {column: factors for column in found if (factors := _covering(design, column, found))}
    involved = {*lost.tolist(), *(other for parts in found.values() for other in parts)}
    focus = [design.names[column] for column in sorted(involved.intersection(focus_columns(variant)))]
    yield finding(
        "aliased",
        bool(focus) or not variant.settings.focus,
        remedies.other_method(variant, "ridge") if wide else None,
        equations=named({column: parts for column, parts in found.items() if column not in covered}, design.names),
        covered=[design.names[column] for column in covered],
        factors=list(dict.fromkeys(factor for factors in covered.values() for factor in factors)),
        shape=(training.n, len(design.names)),
        count=len(lost),
        shared=variant.settings.solver == "pinv",
        focus=focus,
    )


def _covering(design: Design, column: int, found: Dependencies) -> list[str]:
    """The categories whose effects account for all of a column, if some do."""
    factors = [factor.expr.label for factor in design.absorbed]
    for monomial in filter(None, (design.monomials[other] for other in found[column])):
        category = design.categories.get(monomial[0][0])
        if len(monomial) > 1 or not category or len(category.levels) < 3:
            return []
        factors.append(category.expr.label)
    return factors


def aliased_in_fold(variant: Variant) -> Iterator[Finding]:
    """A level that a training set lacks has its own finding."""
    fit = variant.fit()
    if variant.estimator.shrinks or variant.estimator.learns_basis or variant.design.absorbed or not fit.df:
        return
    short = (variant.sets[trial.split.train] for trial in variant.fold_trials if trial.edf < fit.edf)
    if trainings := [training for training in short if not training.known_levels]:
        lost = variant.training.factor.least_squares.aliased
        found = {column: parts for column, parts in dependencies(trainings[0]).items() if column not in lost}
        yield note("aliased_in_fold", count=len(trainings), equations=named(found, variant.design.names))


def _broken(residuals: Residuals) -> list[Finding]:
    variant = residuals.variant
    if not (broken := broken_dependency(variant.training, residuals.leverage)):
        return []
    equations, rows = named(broken.dependencies, variant.design.names), residuals.row_numbers(broken.positions)
    return [warning("collinear", Remedy("verify_rows"), equations=equations, rows=rows)]


def _predictors(variant: Variant) -> dict[str, list[int]]:
    """Each predictor's own columns are judged together, and interactions not at all, so powers raise no alarm."""
    design, groups = variant.design, dict[str, list[int]]()
    for column in variant.training.factor.least_squares.kept.tolist():
        names = {name for index, _, _ in design.monomials[column] for name in design.features[index].expr.columns}
        if len(names) == 1 or len(design.monomials[column]) == 1:
            groups.setdefault(" and ".join(sorted(names)), []).append(column)
    return groups


def _inflated(variant: Variant, groups: dict[str, list[int]]) -> list[Finding]:
    factor = variant.training.factor
    order = np.sort(np.concatenate(list(groups.values())))
    kept, root = order, factor.least_squares.root
    if not (variant.design.intercept and len(order) == factor.least_squares.rank - 1):
        found = solve(factor.centred(factor.x[:, order]), factor.y, factor.x_noise[order], 0.0)
        kept, root = order[found.kept], np.zeros((len(root), found.rank))
        root[order] = found.root
    is_kept = np.isin(np.arange(len(root)), kept)
    factors = {
        name: inflation(factor.centred(factor.x[:, own]), root[own]) ** (1 / len(own))
        for name, group in groups.items()
        if 0 < len(own := [column for column in group if is_kept[column]]) <= _MOST_JUDGED
    }
    worst = {
        name: factors[name] for name in sorted(factors, key=lambda name: -factors[name]) if factors[name] > _INFLATION
    }
    if not worst:
        return []
    affected = set(focus_columns(variant)) & {column for name in worst for column in groups[name]}
    spared = [] if affected else list(variant.settings.focus)
    controls = [name for name, group in groups.items() if len(group) > _MOST_JUDGED]
    serious = not (spared or controls)
    return [finding("collinear", serious, Remedy("read_together"), inflation=worst, spared=spared, controls=controls)]
