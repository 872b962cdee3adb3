"""Config changes that a variant would accept, and the remedies that it already uses.

None deletes rows or a term, and none changes what a `focus` term means.
"""

import re
from typing import Any

import msgspec
import numpy as np

from snakefit.checks.finding import Idea, Remedy
from snakefit.config.consistency import dataset_conflicts, experiment_conflicts
from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment
from snakefit.config.methods import ABSORBED, Method, takes
from snakefit.data.expressions import Expr
from snakefit.design.features import Basis, Category
from snakefit.validation.variant import Variant

# Over a narrower range the log is all but a straight line.
_LOG_RANGE = 2.0
# A spline needs more distinct values than knots. Up to here, a level for each value is the curve.
_FEW_VALUES = 6
_METHODS: dict[str, Method] = {"additive": "additive", "ridge": "ridge", "huber": "huber", "least_squares": "ols"}


def _given(keys: msgspec.Struct) -> dict[str, Any]:
    """The keys that differ from their defaults."""
    values = ((field, getattr(keys, field.name)) for field in msgspec.structs.fields(keys))
    return {field.encode_name: value for field, value in values if value != field.default}


def setting(variant: Variant, code: str, subject: str = "", **change: Any) -> Remedy | None:
    """The remedy that sets these keys, unless they are set already or the config would then be refused."""
    given = msgspec.to_builtins(_given(variant.settings))
    changed = msgspec.convert(given | change, Experiment)
    conflicts = any(experiment_conflicts([changed], [*given, *change]))
    if conflicts or changed == variant.settings or (variant.design.absorbed and not takes(changed.method, ABSORBED)):
        return None
    return Remedy(code, change, subject)


def other_method(variant: Variant, code: str) -> Remedy | None:
    return None if variant.settings.focus else setting(variant, code, method=_METHODS[code])


def errors(variant: Variant, code: str, kind: str | dict[str, Any]) -> Remedy | None:
    return setting(variant, code, _model(variant), errors=kind)


def less_penalty(variant: Variant) -> Remedy | None:
    change = {"select": "min"} if variant.tuned and variant.settings.lambda_ is None else {"lambda": None}
    return setting(variant, "less_penalty", **change)


def calibrate(variant: Variant) -> Remedy | None:
    if variant.estimator.intervals == "calibrated" or variant.unscorable:
        return None
    return setting(variant, "calibrate", _model(variant), intervals="calibrated")


def validation(variant: Variant, code: str, **change: Any) -> Remedy | None:
    changed = msgspec.structs.replace(variant.folds.validation, **change)
    refused = any(dataset_conflicts(Dataset(path="", validation=changed)))
    return None if refused else Remedy(code, {"validation": _given(changed)})


def log_target(variant: Variant) -> Remedy | None:
    """For a positive target that the log makes more symmetric."""
    target, observed = variant.design.target, variant.problem.observed()
    if variant.settings.focus or target.steps or variant.estimator.learns_basis:
        return None
    if not 0 < observed.min() < observed.max() / _LOG_RANGE or abs(_lean(np.log(observed))) >= _lean(observed):
        return None
    return _left_side(variant, "log_target", f"log({target.original})")


def plain_target(variant: Variant) -> Remedy | None:
    original = variant.design.target.original
    typed = str(original) if original.kind == "column" else f"I({original})"
    return None if variant.settings.focus else _left_side(variant, "plain_target", typed)


def _left_side(variant: Variant, code: str, typed: str) -> Remedy:
    left = re.match(r"(`[^`]*`|[^~])*", variant.settings.formula)
    assert left
    return Remedy(code, {"formula": f"{typed} {variant.settings.formula[left.end() :]}"})


def _lean(values: np.ndarray) -> float:
    """A skewness that one wild value cannot make."""
    low, middle, high = np.quantile(values[:: 1 + len(values) // 20_000], [0.05, 0.5, 0.95])
    return float((high + low - 2 * middle) / (high - low)) if high > low else 0.0


def curve(variant: Variant, predictor: Expr, distinct: int) -> Remedy | None:
    """For a predictor that enters the formula once, as a term of its own."""
    design, formula = variant.design, variant.settings.formula
    uses = [term for term in design.terms if set(design.predictors_of(term)) & set(predictor.columns)]
    named = [*variant.settings.focus, *(text for texts in variant.settings.equations.values() for text in texts)]
    if [term.name for term in uses] not in ([str(predictor)], [predictor.label]):
        return None
    asked_about = any(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in predictor.columns for text in named
    )
    if asked_about or (design.gaps and distinct <= _FEW_VALUES):
        return None
    curved = f"C({predictor})" if distinct <= _FEW_VALUES else f"cr({predictor}, 5)"
    typed = rf"(?<=[~+])(\s*){re.escape(str(predictor))}(?=\s*([-+|]|$))"
    changed, count = re.subn(typed, lambda match: match[1] + curved, formula, count=1)
    if not count:
        terms, bar, effects = formula.rpartition("|") if design.absorbed else (formula, "", "")
        changed = f"{terms.rstrip()} - {predictor} + {curved} {bar}{effects}".rstrip()
    return Remedy("curve", {"formula": changed}, " ".join(predictor.columns))


def _model(variant: Variant) -> str:
    """What two variants must share for the standard errors or intervals of one to serve the other."""
    settings = variant.settings
    return repr((variant.design.target.label, variant.design.names, settings.method, settings.weights, variant.fit().n))


def applied(variant: Variant) -> list[Idea]:
    settings, design = variant.settings, variant.design
    lags = None if isinstance(settings.errors, str) else settings.errors.hac
    of_any_model = {
        "log_target": design.target.log_rate,
        "plain_target": not design.target.curves,
        "impute": settings.imputes,
        "less_penalty": variant.tuned and settings.select == "min",
    } | {code: settings.method == method for code, method in _METHODS.items()}
    of_this_model = {
        "robust_errors": settings.errors != "classical",
        "cluster": settings.clusters,
        "newey_west": lags,
        "newey_west_if_series": lags,
        "calibrate": variant.calibrated,
    }
    ideas = [(code, "") for code, used in of_any_model.items() if used]
    ideas += [(code, _model(variant)) for code, used in of_this_model.items() if used]
    return ideas + [("curve", column) for column in curved_columns(variant)]


def curved_columns(variant: Variant) -> set[str]:
    """The columns that the formula lets bend: by a basis, by levels, or by more than one function or power of them."""
    design, shapes = variant.design, dict[str, set[object]]()
    for index, _, power in {atom for monomial in design.monomials for atom in monomial}:
        feature = design.features[index]
        if len(columns := feature.expr.columns) == 1 and not feature.expr.calls("is_missing"):
            flexible = isinstance(feature, Basis | Category)
            shapes.setdefault(columns[0], set()).update([1, 2] if flexible else [(index, power)])
    return {column for column, found in shapes.items() if len(found) > 1}
