"""The rows of this layer's tables. NaN and None are written as empty cells."""

from math import nan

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
