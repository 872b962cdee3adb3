"""What figures plot besides the result tables. Its size does not grow with the rows."""

from msgspec import Struct

from snakefit.arrays import Floats


class NamedRows(Struct):
    """`rows` are numbers in the file."""

    x: Floats
    y: Floats
    rows: list[int]


class Scatter(Struct):
    """Points or, with `counts`, the edges of a grid and the rows in each of its cells."""

    x: Floats
    y: Floats
    counts: Floats | None = None
    # The two rows are x and the smoothed y.
    trend: Floats | None = None
    named: NamedRows | None = None


class Sweep(Struct):
    """The values that a predictor runs over: numbers, days since 1970, or the commonest of a category's levels."""

    name: str
    values: Floats
    dated: bool = False
    # Whether the column holds only whole numbers, such as years.
    whole: bool = False
    levels: list[str] = []
    level_count: int = 0


class Effect(Struct):
    """The prediction in the target's units as one predictor varies. Intervals are NaN where there are none."""

    predictor: Sweep
    fit: Floats
    ci_low: Floats
    ci_high: Floats
    pi_low: Floats
    pi_high: Floats


class PartialResiduals(Struct):
    """On the scale of the left side."""

    predictor: Sweep
    line: Floats
    points: Scatter


class CurveFit(Struct):
    """A model of one number. Curves are at the predictor's values, in the target's units."""

    effect: Effect
    data: Scatter
    removed: NamedRows
    truth: Floats | None = None
    # One row for each draw from the posterior.
    draws: Floats | None = None
    least_squares: Floats | None = None
    # By variant: the next simpler, the selected and the most flexible one.
    flexibility: dict[str, Floats] = {}


class Quantiles(Struct):
    """Standardised residuals against normal quantiles, with the band that holds each of them 95% of the time."""

    points: Scatter
    low: Floats
    high: Floats
    variant: str
    removed: int


class Histogram(Struct):
    edges: Floats
    counts: Floats
    mean: float
    sd: float
    # The two rows are residuals, and the count that a normal distribution expects in a bar there.
    normal: Floats


class Influence(Struct):
    points: Scatter
    leverages: Floats
    # For a Cook's distance: the studentized residual that reaches it at each of `leverages`.
    bounds: dict[float, Floats]


class Diagnostics(Struct):
    residuals: Scatter
    spread: Scatter | None = None
    histogram: Histogram | None = None
    influence: Influence | None = None
    quantiles: list[Quantiles] = []


class CoefficientPaths(Struct):
    """A row of standardised coefficients for each term, the largest at the chosen λ first."""

    variant: str
    lambdas: Floats
    terms: list[str]
    coefficients: Floats


class Contours(Struct):
    """Closed curves of equal loss over two coefficients, each as two rows, around the `optimum`."""

    terms: list[str]
    scaled: bool
    optimum: Floats
    curves: list[Floats]


class DescentPaths(Struct):
    """By variant, two rows of coefficients: after each step."""

    contours: Contours
    paths: dict[str, Floats]


class PenaltyShape(Struct):
    """The contours are of the squared error alone. `touching` is the one through the `solution`."""

    variant: str
    contours: Contours
    solution: Floats
    boundary: Floats
    touching: Floats


class SplitFit(Struct):
    """A variant fitted to the training part of one split. Errors are mean squares in the target's units."""

    variant: str
    curve: Floats
    train_mse: float
    test_mse: float


class Split(Struct):
    train: Scatter
    test: Scatter
    fits: list[SplitFit]


class Posterior(Struct):
    """After the first `n` rows: the slopes' means and sds, and for a model of one number, curves and those rows."""

    n: int
    means: Floats
    sds: Floats
    draws: Floats | None = None
    data: Scatter | None = None


class Updates(Struct):
    """The first stage is the prior."""

    terms: list[str]
    stages: list[Posterior]


class BasisFunctions(Struct):
    """A row for each term, at the predictor's values."""

    terms: list[str]
    functions: Floats
    coefficients: Floats


class Lessons(Struct):
    # The three rows are the predictor, the target and the fit.
    segments: Floats | None = None
    # For each of a few values of the predictor, three rows: that value, the target, and its relative density.
    noise: list[Floats] = []
    errors: Floats | None = None
    basis: BasisFunctions | None = None
    split: Split | None = None
    updates: Updates | None = None
    penalties: list[PenaltyShape] = []


class PlotData(Struct):
    """A part is absent where it does not apply."""

    # The formula's left side, or the transform that the method chose.
    fitted_scale: str
    # The columns that the model uses, which labels must not take apart.
    columns: list[str]
    # Whether every variant fits the target as it is.
    untransformed: bool
    curve: CurveFit | None = None
    predicted: Scatter | None = None
    out_of_fold: bool = False
    # By term, the largest first: the standardised coefficient and the ends of its interval.
    coefficients: dict[str, Floats] = {}
    effects: list[Effect] = []
    # The level that each category is held at in `effects`.
    held_at: dict[str, str] = {}
    partial_residuals: list[PartialResiduals] = []
    diagnostics: Diagnostics | None = None
    coefficient_paths: list[CoefficientPaths] = []
    descents: list[DescentPaths] = []
    lessons: Lessons | None = None
