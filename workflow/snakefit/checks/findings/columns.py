"""Findings about columns that repeat each other."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks.dependencies import broken_dependency, equations
from snakefit.checks.findings.wording import exclude_line, named_rows, note, warning
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Finding
from snakefit.data.audit import look_alike_levels
from snakefit.errors import counted, listing
from snakefit.inference.anova import inflation
from snakefit.linalg.least_squares import solve
from snakefit.validation.variant import Variant

_INFLATION = 10


def similar_levels(variant: Variant) -> Iterator[Finding]:
    for category in variant.design.categories.values():
        if alike := look_alike_levels(list(category.levels)):
            yield warning(
                "similar_levels",
                f"Levels of {category.expr} differ only in case or spacing: {listing(alike, 4)}.",
                "They are fitted as separate groups.",
                "If they mean the same, correct the file, or leave the rows out with `exclude`.",
            )


def aliased(variant: Variant) -> Iterator[Finding]:
    training, design, fit = variant.training, variant.design, variant.fit()
    width, lost = len(fit.theta), training.factor.least_squares.aliased
    if len(lost):
        yield warning(
            "aliased",
            f"There are more columns ({width:,}) than rows ({fit.n:,})."
            if width > fit.n
            else f"Some columns carry no information of their own: {listing(equations(training, training.factor))}.",
            "The estimates are the smallest of many that fit equally well, and have no meaning one by one."
            if variant.settings.solver == "pinv"
            else f"{counted(len(lost), 'column')} got no estimate, and the others absorb that effect.",
            "A combination of levels that is 0 has no rows: merge levels, or drop the interaction from the `formula`."
            if any(len(design.monomials[c]) > 1 and not training.factor.x[:, c].any() for c in lost)
            and design.categories
            else "Take the surplus out of the `formula`, or use `method: ridge`.",
        )
    # A level that a training set lacks has its own finding.
    trains = [trial.split.train for trial in variant.fold_trials if trial.edf < fit.edf]
    if fit.df and (trains := [train for train in trains if not variant.sets[train].known_levels]):
        factor = variant.sets[trains[0]].factor
        examples = equations(training, factor, np.setdiff1d(factor.least_squares.aliased, lost))
        yield note(
            "aliased_in_fold",
            f"In {counted(len(trains), 'training set')} a column is constant or depends on others",
            f"({listing(examples, 2)}), and is left out there.",
            "The validation error includes that handicap. More `folds` make it rarer.",
        )


def collinear(residuals: Residuals) -> Iterator[Finding]:
    variant = residuals.variant
    if not variant.fit().df:
        return
    if broken := broken_dependency(variant.training, residuals.leverage):
        yield warning(
            "collinear",
            f"{listing(broken.equations)} holds in every row but {named_rows(variant, broken.positions)}.",
            "Telling these terms apart rests on that alone, which may be a typing error.",
            f"Take one out of the `formula`, or add {exclude_line(variant, broken.positions)}.",
        )
    elif inflated := _inflated_predictors(variant):
        yield warning(
            "collinear",
            f"Some predictors largely repeat the others: {listing(inflated, 5)}.",
            "Predictions hold, but their separate coefficients are imprecise.",
            "Take one out of the `formula`, or use `method: ridge`.",
        )


def _inflated_predictors(variant: Variant) -> list[str]:
    """Each predictor's own columns are judged together, and interactions not at all, so powers raise no alarm."""
    design, factor = variant.design, variant.training.factor
    groups: dict[str, list[int]] = {}
    for column in factor.least_squares.kept.tolist():
        names = {name for index, _, _ in design.monomials[column] for name in design.features[index].expr.columns}
        if len(names) == 1 or len(design.monomials[column]) == 1:
            groups.setdefault(" and ".join(sorted(names)), []).append(column)
    if len(groups) < 2:
        return []
    order = [column for group in groups.values() for column in group]
    columns = factor.centred(factor.x[:, order])
    found = solve(columns, factor.y, factor.x_noise[order], 0.0)
    inflated = {}
    for name, group in groups.items():
        if len(own := found.kept[np.isin(np.take(order, found.kept), group)]):
            inflated[name] = inflation(columns[:, own], found.root[own]) ** (1 / len(own))
    worst = sorted((name for name in inflated if inflated[name] > _INFLATION), key=lambda name: -inflated[name])
    return [f"{name} (variance inflated {inflated[name]:,.0f} times)" for name in worst]
