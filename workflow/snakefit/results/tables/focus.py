"""What each `focus` estimates: which change in a predictor, and what goes with it on the left side."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from snakefit.arrays import Floats
from snakefit.design.design import Design
from snakefit.design.features import Category, Numeric
from snakefit.inference.inference import Inference
from snakefit.inference.schemas import Coefficient
from snakefit.results.registry import table
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results

StepKind = Literal["unit", "percent", "level", "treatment"]
_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


class FocusEffect(Struct, kw_only=True):
    """`estimate` is the left side's change for the `step` in `predictor`, or with a `moderator` how that differs.

    Without a `term` it is an average over several terms, and without a `predictor` just the coefficient.
    """

    focus: str
    term: str | None = None
    predictor: str | None = None
    step: StepKind | None = None
    level: str | None = None
    reference: str | None = None
    moderator: str | None = None
    moderator_step: StepKind | None = None
    moderator_level: str | None = None
    moderator_reference: str | None = None
    # The condition under which it holds, where other terms share its variables.
    held: str | None = None
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    p_value: float = math.nan
    percent: float = math.nan
    percent_low: float = math.nan
    percent_high: float = math.nan


class _Step(NamedTuple):
    """A change in one variable, which moves its column by `size`."""

    predictor: str
    kind: StepKind
    level: str | None = None
    reference: str | None = None
    size: float = 1.0


@table("focus", FocusEffect, rule="diagnose", selected_only=True)
def focus_effects(results: Results, variant: Variant) -> Iterator[FocusEffect]:
    if variant.estimator.learns_basis or not variant.settings.focus:
        return
    design = variant.design
    coefficients = {row.term: row for _, row in results.table("coefficients", [variant])}
    for focus in variant.settings.focus:
        columns = design.columns_of(focus)
        # An event study's single periods have a table of their own.
        if not (effects := list(_after_treatment(focus, columns, results.inference(variant)))):
            averages = list(_averages(focus, columns, results, variant))
            own = (_of_column(focus, column, coefficients[design.names[column]], variant) for column in columns)
            effects = [*averages, *(effect for effect in own if effect.predictor or not averages)]
        yield from (_with_percentages(effect, design.target.percent_rate) for effect in effects)


def _with_percentages(effect: FocusEffect, rate: float | None) -> FocusEffect:
    if rate and effect.predictor:
        with np.errstate(over="ignore"):
            percent, *ends = (
                100 * np.expm1(rate * np.array([effect.estimate, effect.ci_low, effect.ci_high]))
            ).tolist()
        effect.percent, effect.percent_low, effect.percent_high = percent, min(ends), max(ends)
    return effect


def _of_column(focus: str, column: int, row: Coefficient, variant: Variant) -> FocusEffect:
    steps, conditions = _meaning(column, variant)
    size = math.prod(step.size for step in steps)
    effect = FocusEffect(
        focus=focus,
        term=row.term,
        estimate=size * row.estimate,
        std_error=size * row.std_error,
        ci_low=size * row.ci_low,
        ci_high=size * row.ci_high,
        p_value=row.p_value,
        held=" and ".join(conditions) or None,
    )
    for step in steps[:1]:
        effect.predictor, effect.step, effect.level, effect.reference, _ = step
    for step in steps[1:]:
        effect.moderator, effect.moderator_step, effect.moderator_level, effect.moderator_reference, _ = step
    return effect


def _meaning(column: int, variant: Variant) -> tuple[list[_Step], list[str]]:
    """The one or two steps that a coefficient measures and the conditions for it, or nothing if it has no plain one."""
    design, monomial = variant.design, variant.design.monomials[column]
    steps, conditions = [], []
    for atom in monomial:
        index, part, power = atom
        feature = design.features[index]
        if isinstance(feature, Numeric) and power == 1:
            steps.append(_numeric_step(index, feature, variant))
        elif not isinstance(feature, Category) or feature.sum_coded:
            return [], []
        elif {*monomial, (index, feature.reference, 1)} - {atom} in map(
            set, design.monomials
        ) or part == feature.reference:
            # The reference level has a column too, so this one is the effect within its level.
            conditions.append(f"{feature.expr.label} = '{feature.levels[part]}'")
        else:
            steps.append(_Step(feature.expr.label, "level", feature.levels[part], feature.levels[feature.reference]))
    moving = {index for index, _, _ in monomial}
    if not 1 <= len(steps) <= 2 or _sharing_columns(design, moving):
        return [], []
    return steps, [*conditions, *_others_at_zero(design, column)]


def _name(design: Design, index: int) -> str:
    """As the formula has it, where it is a term by itself: a feature holds scale(x) as its arithmetic."""
    alone = ((index, 0, 1),)
    if isinstance(design.features[index], Numeric) and alone in design.monomials:
        return design.names[design.monomials.index(alone)]
    return design.features[index].expr.label


def _numeric_step(index: int, feature: Numeric, variant: Variant) -> _Step:
    expr, name = feature.expr, _name(variant.design, index)
    if expr.calls(*_LOG_BASES) and len(expr.args) == 1:
        return _Step(expr.args[0].label, "percent", size=math.log(1.01, _LOG_BASES[str(expr.value)]))
    if np.isin(feature.values(variant.problem.reader()), (0, 1)).all():
        return _Step(name, "level", "1", "0")
    return _Step(name, "unit")


def _sharing_columns(design: Design, indices: set[int]) -> bool:
    """Whether another feature moves with these, as log(x) does with x. An indicator of gaps does not."""
    names = {name for index in indices for name in design.features[index].expr.columns}
    others = (feature.expr for index, feature in enumerate(design.features) if index not in indices)
    own = {design.features[index].expr for index in indices}
    return any(names & set(expr.columns) for expr in others if expr not in own and not expr.calls("is_missing"))


def _others_at_zero(design: Design, column: int) -> list[str]:
    """A term that contains this one drops out only where its further variables are zero, or at their reference."""
    own = {(index, part) for index, part, _ in design.monomials[column]}
    conditions = []
    for monomial in design.monomials:
        if not own <= {(index, part) for index, part, _ in monomial}:
            continue
        for index, part, power in monomial:
            feature = design.features[index]
            if (index, part) in own and power == 1:
                continue
            if not isinstance(feature, Category):
                conditions.append(f"{_name(design, index)} = 0")
            elif feature.sum_coded:
                conditions.append(f"the levels of {feature.expr.label} weigh equally")
            else:
                conditions.append(f"{feature.expr.label} = '{feature.levels[feature.reference]}'")
    return list(dict.fromkeys(conditions))


def _averages(focus: str, columns: list[int], results: Results, variant: Variant) -> Iterator[FocusEffect]:
    """Where a predictor enters through a curve or an interaction, no one coefficient is its effect."""
    design = variant.design
    if not columns or [power for _, _, power in design.monomials[columns[0]]] != [1]:
        return
    ((index, _, _),) = design.monomials[columns[0]]
    feature = design.features[index]
    if len(feature.expr.columns) > 1 or all(_is_whole_effect(column, variant) for column in columns):
        return
    (name,) = feature.expr.columns
    effects = [row for _, row in results.table("effects", [variant]) if row.predictor == name]
    own = _numeric_step(index, feature, variant) if isinstance(feature, Numeric) else _Step(name, "unit")
    in_percent = own.kind == "percent" and any(row.step == "percent" for row in effects)
    for row in [row for row in effects if (row.step == "percent") == in_percent]:
        # One unit of a 0/1 column is a change of level.
        is_plain_number = isinstance(feature, Numeric) and feature.expr.kind == "column"
        step = own if is_plain_number else _Step(name, row.step, row.level, row.reference)
        yield FocusEffect(
            focus=focus,
            predictor=name,
            step=step.kind,
            level=step.level,
            reference=step.reference,
            estimate=row.estimate,
            std_error=row.std_error,
            ci_low=row.ci_low,
            ci_high=row.ci_high,
        )


def _is_whole_effect(column: int, variant: Variant) -> bool:
    steps, conditions = _meaning(column, variant)
    return len(steps) == 1 and not conditions


def _after_treatment(focus: str, columns: list[int], inference: Inference) -> Iterator[FocusEffect]:
    """An event study's periods from the start of treatment on, weighing equally."""
    for event in inference.design.events:
        after = [column for period, column in zip(event.periods, event.columns, strict=True) if period >= 0]
        if event.columns != columns or not after:
            continue
        contrast: Floats = np.zeros((1, len(inference.design.names)))
        contrast[0, after] = 1 / len(after)
        estimate = float((contrast @ inference.variant.fit().theta)[0]) if inference.estimable(contrast)[0] else np.nan
        error = float(inference.standard_errors(contrast)[0])
        margin = inference.covariance.critical(inference.settings.level) * error
        yield FocusEffect(
            focus=focus,
            predictor=event.term,
            step="treatment",
            reference=str(event.reference),
            estimate=estimate,
            std_error=error,
            ci_low=estimate - margin,
            ci_high=estimate + margin,
        )
