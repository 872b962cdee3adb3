"""The rows of the tables that say how large an effect is. Estimates are on the scale of the formula's left side."""

from msgspec import Struct


class Hypothesis(Struct):
    """`estimate` is the left side minus the right, for a single equation. `df` counts the independent equations."""

    name: str
    equation: str
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    df: int
    df_resid: float
    f: float
    p_value: float


class Mean(Struct):
    """`within` is a level of that column, if one was given."""

    level: str
    within: str | None
    n: int
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float


class Contrast(Struct):
    """The mean of `level` minus that of `versus`. The interval and the p-value are Tukey's."""

    level: str
    versus: str
    within: str | None
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    p_value: float


class Subgroup(Struct):
    """The last three fields test that the term is the same in all levels, and repeat in each of the term's rows."""

    level: str
    term: str
    n: int
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    p_value: float
    equal_df: int
    equal_f: float
    equal_p_value: float


class EventPeriod(Struct):
    """`period` counts from the start of treatment. The reference period's estimate is zero, without an interval."""

    term: str
    period: int
    reference: bool
    n: int
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    p_value: float


class EventTest(Struct):
    """The joint test that all periods before treatment are zero. With several `starts`, treatment is staggered."""

    term: str
    starts: int
    never_treated: bool
    df: int
    df_resid: float
    f: float
    p_value: float


class QuantileCoefficient(Struct):
    """`fitted` marks the quantile that the experiment asked for."""

    quantile: float
    fitted: bool
    term: str
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
