"""Remedies that rewrite the formula: a transform of the target, or a curve in a predictor that is not the `focus`."""

import re

import numpy as np

from snakefit.arrays import Floats
from snakefit.checks.finding import Remedy
from snakefit.data.expressions import Expr
from snakefit.design.design import Design
from snakefit.design.features import Basis, Category
from snakefit.validation.variant import Variant

# Over a narrower range the log is all but a straight line.
_LOG_RANGE = 2.0
_QUANTILE_ROWS = 20_000
# A spline needs more distinct values than knots. Up to here, a level for each value is the curve.
_FEW_VALUES = 6
_SIDES = re.compile(r"((?:`[^`]*`|[^~])*)(.*)", re.DOTALL)


def log_target(variant: Variant) -> Remedy | None:
    """For a positive target that the log makes more symmetric."""
    target, observed = variant.design.target, variant.problem.observed()
    rescaled = all(step.kind == "multiply" and step.by > 0 for step in target.steps)
    if variant.settings.focus or not rescaled or variant.estimator.learns_basis:
        return None
    sample = observed[:: 1 + len(observed) // _QUANTILE_ROWS]
    if not 0 < observed.min() < observed.max() / _LOG_RANGE or abs(_lean(np.log(sample))) >= _lean(sample):
        return None
    left, right = _sides(variant)
    return Remedy("log_target", {"formula": f"log({left.strip()}) {right}"})


def _lean(values: Floats) -> float:
    """A skewness that one wild value cannot make."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    return float((high + low - 2 * middle) / (high - low)) if high > low else 0.0


def plain_target(variant: Variant) -> Remedy | None:
    original = variant.design.target.original
    left = str(original) if original.kind == "column" else f"I({original})"
    return None if variant.settings.focus else Remedy("plain_target", {"formula": f"{left} {_sides(variant)[1]}"})


def curve(variant: Variant, predictor: Expr, distinct: int) -> Remedy | None:
    """Wherever the formula has the predictor as it is, also in interactions."""
    design, settings, columns = variant.design, variant.settings, set(predictor.columns)
    named = " ".join([*settings.focus, *(text for texts in settings.equations.values() for text in texts)])
    if columns & curved_columns(design) or any(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", named) for name in columns
    ):
        return None
    filled = columns & set(design.gaps)
    few = distinct <= _FEW_VALUES and not filled
    curved, (left, right) = f"C({predictor})" if few else f"cr({predictor}, 5)", _sides(variant)
    terms, bar, effects = right.rpartition("|") if design.absorbed else (right, "", "")
    # After an operator or a bracket that is not a call's, and however it was spaced.
    typed = r"\s*".join(map(re.escape, str(predictor).replace(" ", "")))
    terms, count = re.subn(rf"(?<=[~+*:/(])(?<!\w\()(\s*){typed}(?=\s*([-+*:/)]|$))", lambda at: at[1] + curved, terms)
    if not count and re.search(r"[~+]\s*\.\s*([-+]|$)", terms):
        terms, count = f"{terms.rstrip()} - {predictor} + {curved} ", 1
    uses = [feature for feature in design.features if columns & set(feature.expr.columns)]
    alone = len(uses) == 1 + len(filled)
    change = {"formula": f"{left}{terms}{bar}{effects}".rstrip()} if count and alone else {}
    return Remedy("curve", change, " ".join(predictor.columns))


def _sides(variant: Variant) -> tuple[str, str]:
    """The right side starts with its tilde."""
    return _SIDES.findall(variant.settings.formula)[0]


def curved_columns(design: Design) -> set[str]:
    """The columns that the formula lets bend: by a basis, by levels, or by more than one function or power of them."""
    shapes: dict[str, set[object]] = {}
    for index, _, power in {atom for monomial in design.monomials for atom in monomial}:
        feature = design.features[index]
        if len(columns := feature.expr.columns) == 1 and not feature.expr.calls("is_missing"):
            flexible = isinstance(feature, Basis | Category)
            shapes.setdefault(columns[0], set()).update([1, 2] if flexible else [(index, power)])
    return {column for column, found in shapes.items() if len(found) > 1}
