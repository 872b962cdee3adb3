"""Every config key, once: the source of validation, defaults, the JSON schema and the key reference."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Positive = Annotated[float, Meta(gt=0, le=1e300)]
Penalty = Annotated[float, Meta(ge=0, le=1e300)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=1, le=10**12)]


def about(description: str, default: str | None = None) -> Meta:
    """A key's description, and its default in words where the value itself would not say it."""
    return Meta(description=description, extra={"default": default})


class Keys(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Read(Keys, frozen=True, kw_only=True):
    """How to read a file that is ambiguous without help."""

    separator: Annotated[str | None, about("The character between cells, or `tab` or `space`.", "detected")] = None
    decimal: Annotated[Literal[".", ","] | None, about("The decimal mark.", "detected")] = None
    encoding: Annotated[str | None, about("Text encoding, such as `utf-8` or `cp1252`.", "detected")] = None
    skip_rows: Annotated[Annotated[int, Meta(ge=0, le=10_000)] | None, about("Lines above the header.", "detected")] = (
        None
    )
    sheet: Annotated[str | None, about("Name or number (from 1) of a workbook's sheet.", "the only one")] = None
    names: Annotated[tuple[str, ...], about("A name for every column, in order.", "the header's")] = ()
    totals: Annotated[bool, about("Refuse a row that looks like totals. `false` takes it as data.")] = True
    dates: Annotated[Literal["day_first", "month_first"] | None, about("How to read `03/04/2024`.", "detected")] = None


class Validation(Keys, frozen=True, kw_only=True):
    """How a dataset's rows are split. All of its experiments share the folds."""

    folds: Annotated[int, Meta(ge=2, le=1000), about("Number of folds.")] = 10
    repeats: Annotated[int, Meta(ge=1, le=100), about("Times the rows are shuffled and split.")] = 1
    shuffle: Annotated[bool, about("Shuffle the rows before splitting.")] = True
    seed: Annotated[int, Meta(ge=0, le=2**32 - 101), about("Seed of the folds, the sample and the descent.")] = 0
    holdout: Annotated[Share | None, about("Share of the rows for one further split.")] = None
    group: Annotated[str | None, about("Column whose groups are kept whole.")] = None
    time: Annotated[str | None, about("Column of numbers or dates; folds train on earlier rows only.")] = None


class Dataset(Keys, frozen=True, kw_only=True):
    """A table and the rows to use."""

    path: Annotated[str, about("CSV or TSV (also gzipped), Parquet or Excel file, from the working directory.")]
    filter: Annotated[str | None, about("Condition that a row must meet.", "all rows")] = None
    exclude: Annotated[tuple[Count, ...], about("Numbers of rows known to be wrong: not fitted, not scored.")] = ()
    sample: Annotated[Count | None, about("Keep this many rows, drawn with the validation seed.", "all rows")] = None
    categorical: Annotated[tuple[str, ...], about("Columns that are categories although they hold numbers.")] = ()
    missing: Annotated[
        tuple[str, ...] | dict[str, tuple[str, ...]] | None,
        about(
            "Spellings of a missing value, for all columns or as a mapping per column; replaces the default. "
            "An empty cell is always missing.",
            "`NA`, `N/A`, `#N/A`, `NaN`, `null`, in any case",
        ),
    ] = None
    drop_duplicates: Annotated[bool, about("Drop exact repeats of a row. The audit counts them either way.")] = False
    read: Annotated[Read, about("See [read](#read).", "detected")] = Read()
    validation: Annotated[Validation, about("See [validation](#validation).", "10 shuffled folds")] = Validation()


RuleName = Literal["keep", "bonferroni", "studentized", "cooks", "iqr"]


class OutlierRule(Keys, frozen=True, kw_only=True):
    """One pass that removes rows before the fit, redone inside every training set."""

    rule: Annotated[RuleName, about("Which statistic judges a row.")]
    alpha: Annotated[Share, about("For `bonferroni`: the family-wise error rate.")] = 0.05
    threshold: Annotated[Positive | None, about("For `studentized`, `cooks` and `iqr`.", "3, 1 and 1.5")] = None
    columns: Annotated[tuple[str, ...], about("For `iqr`: the columns to fence.", "the target")] = ()

    @property
    def cutoff(self) -> float:
        return self.threshold or {"studentized": 3.0, "cooks": 1.0, "iqr": 1.5}.get(self.rule, self.alpha)


class DependentErrors(Keys, frozen=True, kw_only=True):
    """Standard errors for rows that are not independent. Give one key."""

    cluster: Annotated[str | None, about("Column whose groups may be correlated within.")] = None
    hac: Annotated[Annotated[int, Meta(ge=0, le=10_000)] | None, about("Lags of Newey-West errors.")] = None


class Experiment(Keys, frozen=True, kw_only=True):
    """A model, or a grid of them."""

    dataset: Annotated[str | None, about("Name of a dataset.", "the only one")] = None
    formula: Annotated[str, about("The model, such as `height ~ weight + age`.")]
    method: Annotated[Literal["ols", "ridge", "lasso", "elastic_net", "bayesian"], about("The estimator.")] = "ols"
    lambda_: Annotated[
        Penalty | Annotated[tuple[Penalty, ...], Meta(min_length=1, max_length=1000)] | None,
        about("Strength of the penalty. One number is used as it is; a list is tuned.", "100 values, tuned"),
    ] = field(default=None, name="lambda")
    ridge_share: Annotated[float, Meta(ge=0, le=1), about("For `elastic_net`: 1 is ridge, 0 is lasso.")] = 0.5
    standardize: Annotated[bool, about("Penalties and priors act on columns scaled to standard deviation 1.")] = True
    penalize_intercept: Annotated[bool, about("Penalise the intercept too. Needs `standardize: false`.")] = False
    noise_sd: Annotated[Positive | None, about("For `bayesian`: sd of the noise.", "most evidence")] = None
    prior_sd: Annotated[Positive | None, about("For `bayesian`: sd of each slope's prior.", "most evidence")] = None
    solver: Annotated[
        Literal["exact", "pinv", "newton", "batch", "stochastic", "minibatch"], about("How the optimum is found.")
    ] = "exact"
    learning_rate: Annotated[Positive | None, about("For descent: the step size.", "chosen to converge")] = None
    epochs: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000)] | None,
        about("For descent: the most passes over the data.", "10,000; 500 for `stochastic` and `minibatch`"),
    ] = None
    batch_size: Annotated[Count, about("For `minibatch`: rows in a step.")] = 32
    tolerance: Annotated[
        Positive | None,
        about("For descent: the distance from the optimum to stop at.", "1e-8; 0.01 for `stochastic` and `minibatch`"),
    ] = None
    outliers: Annotated[RuleName | OutlierRule, about("A rule's name, or see [outliers](#outliers).")] = "keep"
    weights: Annotated[str | None, about("Column of precision weights.")] = None
    errors: Annotated[
        Literal["classical", "hc0", "hc1", "hc2", "hc3"] | DependentErrors,
        about("For `ols`: the kind of standard errors, or see [errors](#errors)."),
    ] = "classical"
    level: Annotated[Share, about("Level of every interval.")] = 0.95
    select: Annotated[Literal["one_se", "min"], about("How λ and the best variant are chosen.")] = "one_se"
    predict: Annotated[str | None, about("Path of a table to predict for.")] = None
    grid: Annotated[
        dict[str, Any] | None,
        about("Maps a key, or a `$name` in the formula, to a list or a range `a..b`. Each combination is a variant."),
    ] = None

    @property
    def penalized(self) -> bool:
        return self.method in ("ridge", "lasso", "elastic_net")

    @property
    def descends(self) -> bool:
        return self.solver not in ("exact", "pinv")

    @property
    def share_of_ridge(self) -> float:
        return {"lasso": 0.0, "elastic_net": self.ridge_share}.get(self.method, 1.0)

    @property
    def outlier_rule(self) -> OutlierRule:
        return OutlierRule(rule=self.outliers) if isinstance(self.outliers, str) else self.outliers

    @property
    def cluster(self) -> str | None:
        return None if isinstance(self.errors, str) else self.errors.cluster

    @property
    def other_columns(self) -> list[tuple[str, str]]:
        """The columns that keys other than the formula name, each with its key."""
        named = [
            ("weights", self.weights),
            ("errors", self.cluster),
            *(("outliers", c) for c in self.outlier_rule.columns),
        ]
        return [(key, column) for key, column in named if column]


class Report(Keys, frozen=True, kw_only=True):
    """The report and its figures."""

    title: Annotated[str, about("The report's heading.")] = "Regression study"
    figures: Annotated[
        tuple[Literal["png", "svg", "pdf"], ...], about("Formats of the figure files. PNG is always written.")
    ] = ("png",)


class Config(Keys, frozen=True, kw_only=True):
    """A snakefit study."""

    datasets: Annotated[dict[str, Dataset], about("Datasets by name.")]
    experiments: Annotated[dict[str, Experiment], about("Experiments by name.")]
    report: Annotated[Report, about("See [report](#report).")] = Report()
