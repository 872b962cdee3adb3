"""The rows of this layer's tables. NaN and None are written as empty cells."""

from math import nan
from typing import Literal

from msgspec import Struct, field

BASELINE = "(mean only)"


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


class Outlier(Struct):
    row: int
    rule: str
    statistic: float


class Excluded(Struct):
    row: int
    reason: str


class Lost(Struct):
    """The rows left out for one cause. `only` counts those that have no other."""

    cause: Literal["missing", "lag", "weight", "singleton", "same_rows"]
    column: str | None
    rows: int
    only: int


class Imputed(Struct):
    column: str
    rows: int
    value: float


class Absorbed(Struct):
    effect: str
    levels: int


class Learning(Struct):
    n: float
    train_mse: float
    cv_mse: float
    cv_mse_se: float


class Coverage(Struct):
    column: str | None
    level: str | None
    n: int
    nominal: float
    coverage: float
    quarter: int | None = None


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
    # Experiments that predict a quantile are ranked among themselves, by the pinball loss.
    quantile: float | None = None
    pinball: float = nan
