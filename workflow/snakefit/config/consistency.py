"""Keys that are each valid but make no sense together."""

from collections.abc import Iterator

from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment, OutlierRule
from snakefit.config.methods import DESCENT, PINV, is_particular, methods_taking, takes


def experiment_conflicts(variants: list[Experiment], given: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a key and what is wrong with it."""
    for key in given:
        if needed := _lacking(key, variants):
            yield key, f"`{key}` does nothing without {needed}. Add that, or remove `{key}`."
    for settings in variants:
        yield from _variant_conflicts(settings)


def _lacking(key: str, variants: list[Experiment]) -> str | None:
    """What a key needs in order to act on any variant, if none has it."""
    if key in ("learning_rate", "epochs", "tolerance", "descent") and not any(
        settings.descends for settings in variants
    ):
        return "a descent solver"
    if key == "batch_size" and not any(settings.solver == "minibatch" for settings in variants):
        return "`solver: minibatch`"
    if key == "select" and len({settings.select for settings in variants}) > 1:
        # Across a grid it can only choose each variant's own λ.
        key = "lambda"
    if key != "outliers" and is_particular(key) and not any(takes(settings.method, key) for settings in variants):
        return methods_taking(key)
    return None


def _variant_conflicts(settings: Experiment) -> Iterator[tuple[str, str]]:
    method, errors = settings.method, settings.errors
    chosen = [
        ("solver", settings.solver, PINV, settings.solver == "pinv"),
        ("solver", settings.solver, DESCENT, settings.descends),
        ("outliers", settings.outlier_rule.rule, "outliers", settings.outlier_rule.rule != "keep"),
    ]
    for key, value, option, is_set in chosen:
        if is_set and not takes(method, option):
            yield key, f"`{key}: {value}` is for {methods_taking(option)}, not `{method}`. Remove one of them."
    if settings.penalize_intercept and settings.standardize and takes(method, "standardize"):
        yield "penalize_intercept", "`penalize_intercept` needs `standardize: false`."
    if not isinstance(errors, str) and bool(errors.cluster) == (errors.hac is not None):
        yield "errors", "`errors` takes either {cluster: column}, {cluster: [a, b]} or {hac: lags}."
    if len(set(settings.clusters)) < len(settings.clusters):
        yield "errors", "`cluster` lists a column twice. Remove the repeat."
    if settings.compare and settings.compare.levels == settings.compare.within:
        yield "compare", "`levels` and `within` must be different columns."
    for name, equations in settings.equations.items():
        if not equations:
            yield "hypotheses", f"the hypothesis '{name}' is empty. Give an equation, such as `a + b = 0`."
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
    if dataset.panel and dataset.sample:
        yield "sample", "`sample` draws single rows, which would leave gaps in the `panel`. Pick units with `filter`."
    if dataset.panel and dataset.panel.unit == dataset.panel.time:
        yield "panel", "`unit` and `time` must be different columns. Leave `unit` out for one series."
    if (separator := dataset.read.separator) not in (None, "tab", "space", "\\t") and len(str(separator).encode()) != 1:
        yield "read", "`separator` must be one character in quotes, such as ';', or `tab` or `space`."
