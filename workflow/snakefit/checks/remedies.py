"""Config changes that a variant would accept, and the remedies that it already uses.

None deletes rows or a term, and none changes what a `focus` term means.
"""

from typing import Any

import msgspec
from msgspec.structs import replace

from snakefit.checks.finding import Finding, Idea, Remedy
from snakefit.checks.reshaping import curved_columns
from snakefit.config.consistency import dataset_conflicts, experiment_conflicts
from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment
from snakefit.config.methods import ABSORBED, Method, takes
from snakefit.validation.variant import Variant

_METHODS: dict[str, Method] = {"additive": "additive", "ridge": "ridge", "least_squares": "ols"}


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


def additive(variant: Variant) -> Remedy | None:
    """Where other keys, such as `errors`, stand in the way, it takes an experiment of its own."""
    if variant.settings.focus or variant.design.absorbed or not variant.estimator.fits_mean:
        return None
    return other_method(variant, "additive") or Remedy("additive")


def errors(variant: Variant, code: str, kind: str | dict[str, Any]) -> Remedy | None:
    return setting(variant, code, _model(variant), errors=kind)


def with_one_kind_of_errors(findings: list[Finding]) -> list[Finding]:
    """Errors for dependent rows also allow for unequal variance, and no other advice may undo them."""
    offered = (remedy for found in findings for remedy in found.remedies)
    if not (wider := next((remedy for remedy in offered if remedy.code in ("cluster", "newey_west")), None)):
        return findings
    return [
        replace(found, remedies=[wider if "errors" in remedy.change else remedy for remedy in found.remedies])
        for found in findings
    ]


def less_penalty(variant: Variant) -> Remedy | None:
    change = {"select": "min"} if variant.tuned and variant.settings.lambda_ is None else {"lambda": None}
    return setting(variant, "less_penalty", **change)


def calibrate(variant: Variant) -> Remedy | None:
    if variant.estimator.intervals == "calibrated" or variant.unscorable:
        return None
    return setting(variant, "calibrate", _model(variant), intervals="calibrated")


def validation(variant: Variant, code: str, **change: Any) -> Remedy | None:
    changed = replace(variant.folds.validation, **change)
    refused = any(dataset_conflicts(Dataset(path="", validation=changed)))
    return None if refused else Remedy(code, {"validation": _given(changed)})


def _model(variant: Variant) -> str:
    """What two variants must share for the standard errors or intervals of one to serve the other."""
    settings, design = variant.settings, variant.design
    terms = sorted([*(term.name for term in design.terms), *(factor.expr.label for factor in design.absorbed)])
    return repr((design.target.label, terms, settings.method, settings.weights, variant.fit().n))


def applied(variant: Variant) -> list[Idea]:
    settings, design, estimator = variant.settings, variant.design, variant.exact
    lags = None if isinstance(settings.errors, str) else settings.errors.hac
    of_any_model = {
        "log_target": design.target.log_rate,
        "plain_target": not design.target.curves,
        "impute": settings.imputes,
        "less_penalty": variant.tuned and settings.select == "min",
        "additive": estimator.learns_basis,
        "least_squares": estimator.least_squares,
        "ridge": estimator.tuned and not estimator.sparse,
    }
    of_this_model = {
        "robust_errors": settings.errors != "classical",
        "cluster": settings.clusters,
        "newey_west": lags,
        "newey_west_if_series": lags,
        "calibrate": variant.calibrated,
    }
    ideas = [(code, "") for code, used in of_any_model.items() if used]
    ideas += [(code, _model(variant)) for code, used in of_this_model.items() if used]
    curved = design.variables if estimator.learns_basis else sorted(curved_columns(design))
    return ideas + [("curve", column) for column in curved]
