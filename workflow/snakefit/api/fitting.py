"""`fit`: one experiment's config as keyword arguments."""

import inspect
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias

from snakefit import limits
from snakefit.api.frames import Data
from snakefit.api.study import Study
from snakefit.config.convert import fields_of
from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment, RuleName
from snakefit.config.methods import Method
from snakefit.config.nodes import from_python
from snakefit.config.plan import ExperimentPlan, Plan, resolve
from snakefit.config.reference import description
from snakefit.config.report import Report
from snakefit.data.clean import select_rows
from snakefit.data.folds import Folds
from snakefit.io.sources import open_table, source_name
from snakefit.parallel import serial_blas
from snakefit.pipeline.columns import needs
from snakefit.results.results import Results
from snakefit.validation import memory
from snakefit.validation.grid_search import GridSearch

Keys: TypeAlias = Mapping[str, Any]
Names: TypeAlias = str | Sequence[str]


def fit(
    data: Data,
    formula: str,
    *,
    method: Method | None = None,
    lambda_: float | Sequence[float] | None = None,
    ridge_share: float | None = None,
    standardize: bool | None = None,
    penalize_intercept: bool | None = None,
    noise_sd: float | None = None,
    prior_sd: float | None = None,
    pairs: int | None = None,
    quantile: float | None = None,
    impute: bool | None = None,
    solver: Literal["exact", "pinv", "newton", "batch", "stochastic", "minibatch"] | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    tolerance: float | None = None,
    descent: Keys | None = None,
    outliers: RuleName | Keys | None = None,
    weights: str | None = None,
    errors: Literal["classical", "hc0", "hc1", "hc2", "hc3"] | Keys | None = None,
    level: float | None = None,
    intervals: Literal["normal", "calibrated"] | None = None,
    focus: Names | None = None,
    hypotheses: Names | Mapping[str, Names] | None = None,
    compare: Keys | None = None,
    by: str | None = None,
    anova: Literal[2, 3] | None = None,
    select: Literal["one_se", "min"] | None = None,
    predict: str | PathLike[str] | None = None,
    teach: Keys | None = None,
    grid: Keys | None = None,
    each: Keys | None = None,
    filter: str | None = None,
    exclude: Sequence[int] | None = None,
    sample: int | None = None,
    categorical: Names | None = None,
    missing: Sequence[str | float] | Keys | None = None,
    drop_duplicates: bool | None = None,
    same_rows: bool | None = None,
    panel: Keys | None = None,
    read: Keys | None = None,
    validation: Keys | None = None,
    labels: Keys | None = None,
    **others: Any,
) -> Study | dict[str, Study]:
    """Set up a study of a table. Its results are computed when they are first read.

    The keywords are a config's keys, with a dict wherever the config has a mapping. None is a key's default.

        study = snakefit.fit(frame, "log(price) ~ area + district", errors={"cluster": "district"})
        study.coefficients

    Returns:
        A `Study`. With `each`, a dict of them, by their values joined with dots.

    Raises:
        SnakefitError: A key, the formula or the data has a mistake. The message names it.

    Args:
        data: A DataFrame of pandas or Polars, or the path of a file. Numbers are not copied, so do not change the
            DataFrame in place while you use the study.
    """
    given = {name: value for name, value in locals().items() if name not in ("data", "others")} | others
    plan = _plan({key.removesuffix("_"): value for key, value in given.items() if value is not None}, source_name(data))
    dataset = plan.datasets["data"]
    table = open_table(data, dataset, needs(dataset, plan.experiments.values()).among)
    with serial_blas():
        folds = Folds(table, select_rows(table, dataset).rows, dataset.validation)
        studies = {name.removeprefix("fit."): _study(one, folds, plan.report) for name, one in plan.experiments.items()}
    return studies if each else studies["fit"]


def _study(plan: ExperimentPlan, folds: Folds, report: Report) -> Study:
    experiment = GridSearch(plan, folds)
    limits.require_memory(memory.megabytes(experiment))
    return Study(Results(experiment), report)


def _plan(keys: dict[str, Any], path: str) -> Plan:
    dataset = {key: keys.pop(key) for key in fields_of(Dataset) if key in keys} | {"path": path}
    report = {"labels": keys.pop("labels", None)}
    config = {"datasets": {"data": dataset}, "experiments": {"fit": keys}, "report": report}
    plan = resolve(from_python(config, "snakefit.fit"), "snakefit.fit", [])
    plan.refuse_problems()
    return plan


def _documented(function: Any) -> str:
    """The docstring, with each key described as in the config's reference."""
    fields = fields_of(Report) | fields_of(Dataset) | fields_of(Experiment)
    names = [name for name in inspect.signature(function).parameters if name.removesuffix("_") in fields]
    lines = [f"    {name}: {description(fields[name.removesuffix('_')])}" for name in names]
    return "\n".join([inspect.getdoc(function) or "", *lines])


fit.__doc__ = _documented(fit)
