"""Keys that are each valid but make no sense together."""

from collections.abc import Callable, Iterator

from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment, OutlierRule

_SHRINKS = ("a penalty or a prior", lambda settings: settings.method != "ols")
_BAYESIAN = ("`method: bayesian`", lambda settings: settings.method == "bayesian")
_DESCENDS = ("a descent solver", lambda settings: settings.descends)
_NEEDS: dict[str, tuple[str, Callable[[Experiment], bool]]] = {
    "lambda": ("`method: ridge`, `lasso` or `elastic_net`", lambda settings: settings.penalized),
    "ridge_share": ("`method: elastic_net`", lambda settings: settings.method == "elastic_net"),
    "standardize": _SHRINKS,
    "penalize_intercept": _SHRINKS,
    "noise_sd": _BAYESIAN,
    "prior_sd": _BAYESIAN,
    "learning_rate": _DESCENDS,
    "epochs": _DESCENDS,
    "tolerance": _DESCENDS,
    "batch_size": ("`solver: minibatch`", lambda settings: settings.solver == "minibatch"),
    "errors": ("`method: ols`", lambda settings: settings.method == "ols"),
}


def experiment_conflicts(variants: list[Experiment], given: set[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a key and what is wrong with it."""
    for key, (needed, applies) in _NEEDS.items():
        if key in given and not any(map(applies, variants)):
            yield key, f"`{key}` does nothing without {needed}. Add that, or remove `{key}`."
    for settings in variants:
        if settings.penalize_intercept and settings.standardize and settings.method != "ols":
            yield "penalize_intercept", "`penalize_intercept` needs `standardize: false`."
        if settings.solver == "pinv" and settings.method != "ols":
            yield "solver", f"`solver: pinv` is for `method: ols`, not `{settings.method}`. Remove one of them."
        elif settings.descends and settings.method == "bayesian":
            yield "solver", "`method: bayesian` has a closed form. Remove `solver`."
        if not isinstance(settings.errors, str) and (settings.errors.cluster is None) == (settings.errors.hac is None):
            yield "errors", "`errors` takes either {cluster: column} or {hac: lags}."
        yield from (("outliers", message) for message in _idle_rule_keys(settings.outlier_rule))


def _idle_rule_keys(rule: OutlierRule) -> Iterator[str]:
    default = OutlierRule(rule=rule.rule)
    users = {"alpha": ["bonferroni"], "threshold": ["studentized", "cooks", "iqr"], "columns": ["iqr"]}
    for key, rules in users.items():
        if getattr(rule, key) != getattr(default, key) and rule.rule not in rules:
            yield f"`{key}` does nothing for `rule: {rule.rule}`; it is for {', '.join(rules)}."


def dataset_conflicts(dataset: Dataset) -> Iterator[tuple[str, str]]:
    validation = dataset.validation
    if validation.group and validation.time:
        yield "validation", "folds follow either `group` or `time`. Remove one."
    if validation.repeats > 1 and (validation.time or not validation.shuffle):
        yield "validation", "`repeats` would repeat the same folds, as these are not shuffled. Remove it."
    if (separator := dataset.read.separator) not in (None, "tab", "space", "\\t") and len(str(separator).encode()) != 1:
        yield "read", "`separator` must be one character in quotes, such as ';', or `tab` or `space`."
