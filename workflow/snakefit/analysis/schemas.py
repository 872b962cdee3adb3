"""The rows of the result tables. NaN and None are written as empty cells. docs/results.md explains the columns."""

from math import nan
from typing import Any, TypeAlias

from msgspec import Struct, field

BASELINE = "(mean only)"

Labelled: TypeAlias = list[tuple[str, Any]]
"""The rows of a table, each with its variant's label."""


class Summary(Struct, kw_only=True):
    selected: bool
    n: int
    rank: int
    df_resid: float
    train_mse: float
    r2: float
    adj_r2: float
    pearson_r: float
    sigma: float
    sigma_mle: float
    loglik: float
    aic: float
    aic_original_scale: float
    bic: float
    f: float
    f_p_value: float
    condition_number: float
    lambda_: float | None = field(name="lambda")
    loo_mse: float
    cv_mse: float
    cv_mse_sd: float
    cv_mse_se: float
    holdout_mse: float
    holdout_r2: float
    removed: int
    edf: float
    noise_sd: float | None
    prior_sd: float | None
    log_evidence: float | None
    status: str


class Coefficient(Struct):
    term: str
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    ci_low: float
    ci_high: float
    standardized: float


class Centre(Struct):
    term: str
    mean: float
    divisor: float


class Anova(Struct):
    term: str
    df: int
    sum_sq: float = nan
    f: float = nan
    p_value: float = nan
    gvif: float = nan


class Accuracy(Struct):
    optimality: float
    digits: float
    refined: bool
    distance: float | None
    epochs: int | None
    learning_rate: float | None
    stable_rate: float | None


class Test(Struct):
    test: str
    statistic: float = nan
    p_value: float = nan


class Fold(Struct):
    repeat: int
    fold: int
    n: int
    mse: float
    lambda_: float | None = field(name="lambda")


class PathPoint(Struct, kw_only=True):
    lambda_: float = field(name="lambda")
    nonzero: int
    cv_mse: float
    cv_mse_se: float
    sklearn_alpha: float
    sklearn_l1_ratio: float
    glmnet_lambda: float
    glmnet_alpha: float


class Selection(Struct):
    term: str
    share: float


class Trace(Struct):
    epoch: int
    loss: float


class Outlier(Struct):
    row: int
    rule: str
    statistic: float


class Excluded(Struct):
    row: int
    reason: str


class Finding(Struct):
    code: str
    severity: str
    message: str


class Nested(Struct):
    within: str
    n: int
    df: int
    f: float
    p_value: float


class Learning(Struct):
    n: float
    train_mse: float
    cv_mse: float
    cv_mse_se: float


class Effect(Struct):
    predictor: str
    contrast: str
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    percent: float
    percent_low: float
    percent_high: float


class Sensitivity(Struct):
    term: str
    fit: str
    n: int
    estimate: float
    ci_low: float
    ci_high: float
    sign_changed: bool
    significance_changed: bool


class Coverage(Struct):
    column: str | None
    level: str | None
    n: int
    nominal: float
    coverage: float


class Standing(Struct, kw_only=True):
    dataset: str
    target: str
    rank: int | None = None
    experiment: str
    variant: str | None = None
    n: int | None = None
    cv_mse: float = nan
    cv_mse_se: float = nan
    rmse: float = nan
    mae: float = nan
    r2: float = nan
    difference: float = nan
    difference_se: float = nan
    tied: bool | None = None
    note: str | None = None


TABLES: dict[str, type] = {
    "excluded": Excluded,
    "outliers": Outlier,
    "coefficients": Coefficient,
    "centres": Centre,
    "anova": Anova,
    "path": PathPoint,
    "trace": Trace,
    "accuracy": Accuracy,
    "nested": Nested,
    "summary": Summary,
    "folds": Fold,
    "selection": Selection,
    "learning": Learning,
    "coverage": Coverage,
    "tests": Test,
    "findings": Finding,
    "effects": Effect,
    "sensitivity": Sensitivity,
}
