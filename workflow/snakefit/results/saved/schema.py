"""Format 3 of the saved model. It imports nothing that computes, and never changes once released.

`files.py` converts between it and `Model`. A field that is not listed here cannot be saved.
"""

from typing import Literal, TypeAlias

import msgspec

Array: TypeAlias = bytes
"""The content of a .npy file."""
Fills: TypeAlias = list[tuple[str, float]] | None


class Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Expr(Part):
    kind: Literal["column", "number", "truth", "text", "list", "call", "option"]
    value: str | float
    args: list["Expr"]
    typed: str = ""


class Numeric(Part, tag="numeric"):
    expr: Expr
    shift: float
    scale: float
    fills: Fills = None


class Category(Part, tag="category"):
    expr: Expr
    levels: list[str]
    reference: int
    sum_coded: bool = False


class Basis(Part, tag="basis"):
    expr: Expr
    kind: str
    size: int
    knots: list[float]
    width: float
    fills: Fills = None


class Step(Part):
    kind: Literal["add", "multiply", "power", "log", "exp", "asinh"]
    by: float


class Target(Part):
    label: str
    expr: Expr
    original: Expr
    steps: list[Step]
    shift: float


class Term(Part):
    factors: list[str]
    start: int
    stop: int


class Spacing(Part):
    clock: Literal["plain", "days", "months", "working days", "yyyymm", "yyyyq", "yyyy.q", "yyyy.mm"]
    size: float


class Lags(Part):
    calls: list[Expr]
    unit: str | None
    time: str
    spacing: Spacing


class Design(Part):
    """A column is a product of atoms: a feature's index, one of its parts, and a power."""

    formula: str
    target: Target
    features: list[Numeric | Category | Basis]
    monomials: list[list[tuple[int, int, int]]]
    names: list[str]
    terms: list[Term]
    centres: dict[str, tuple[float, float]]
    imputes: bool = False
    gaps: list[str] = []
    absorbed: list[Category] = []
    lags: Lags | None = None


class Covariance(Part):
    sigma: float
    df: float
    spread: Array | None
    blind: Array | None
    clusters: list[int]


class Smear(Part):
    nodes: Array
    shares: Array
    rows: float
    weighted: bool


class Hull(Part):
    root: Array | None
    leverage: float
    dependencies: Array


class Unseen(Part):
    means: Array
    scales: Array
    seen: Array


class Unbiased(Part):
    theta: Array
    root: Array
    covariance: Covariance
    dependencies: Array


class Limit(Part):
    value: float
    reached: float


class Calibration(Part):
    knots: Array
    below: Array
    above: Array
    floor: Limit
    ceiling: Limit


class LevelEffects(Part):
    in_columns: list[Array]
    in_target: list[Array]
    weights: list[Array]
    variances: list[float]
    null_effects: list[Array]


class Axis(Part):
    feature: Numeric | Category
    knots: Array
    shares: Array
    limits: tuple[float, float]


class Effect(Part):
    axes: list[int]
    table: Array
    functions: list[Array]
    edf: float
    sd: float
    variances: Array | None


class LearntBasis(Part):
    target: Target
    axes: list[Axis]
    effects: list[Effect]
    intercept: float
    bounds: tuple[float, float]


class ColumnRule(Part):
    kind: Literal["number", "date", "text"] | None = None
    missing: list[str] | None = None
    decimal: Literal[".", ","] = "."
    grouped: bool = False
    unit: str | None = None
    dates: str | None = None
    first_year: int | None = None
    numbered: bool = False
    value_labels: dict[str, str] = {}


class Rules(Part):
    columns: dict[str, ColumnRule]
    optional: list[str] = []
    # The dataset's `read` keys, as the config spells them.
    read: dict[str, str | int | bool | list[str] | None] = {}


class Model(Part):
    variant: str
    method: str
    design: Design
    estimates: Array
    theta: Array
    root: Array
    covariance: Covariance
    noise_sd: float
    noise_df: float
    level: float
    weights: str | None
    mean_weight: float
    fits_mean: bool
    known_levels: dict[int, Array]
    smear: Smear | None
    hull: Hull | None
    unseen: Unseen | None
    unbiased: Unbiased | None
    calibration: Calibration | None
    effects: LevelEffects | None
    basis: LearntBasis | None
    piece_means: Array | None
    rules: Rules
