"""The rows of this layer's tables. NaN and None are written as empty cells."""

from math import nan
from typing import Literal

from msgspec import Struct, field


class Summary(Struct, kw_only=True):
    selected: bool
    n: int
    rank: int | None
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
    within_r2: float
    cv_pinball: float


class Facts(Struct, kw_only=True):
    """What really ran, for the words of a report."""

    target: str
    left_side: str
    singletons: int
    folds: int
    clusters: int | None
    clusters_2: int | None
    # Whether errors with lags add up the rows of each time first.
    shared_times: bool
    tuned: bool
    intervals: str
    unscorable: str | None


class Importance(Struct):
    predictor: str
    importance: float
    share: float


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


class Nested(Struct):
    within: str
    n: int
    df: int
    f: float
    p_value: float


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
    # What `contrast` says in words.
    step: Literal["unit", "percent", "level"]
    level: str | None
    reference: str | None


class Sensitivity(Struct):
    term: str
    fit: str
    n: int
    estimate: float
    ci_low: float
    ci_high: float
    sign_changed: bool
    significance_changed: bool
