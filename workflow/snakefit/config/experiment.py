"""The keys of an experiment."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from snakefit.config.keys import Count, Keys, Penalty, Positive, Share, about
from snakefit.config.methods import IMPUTATION, Method, takes
from snakefit.config.teaching import DescentSetup, Teaching

RuleName = Literal["keep", "bonferroni", "studentized", "cooks", "iqr"]
# Variants are scored against each other, so these keys cannot be in a grid.
SHARED_BY_VARIANTS = ("dataset", "predict", "quantile")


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

    cluster: Annotated[
        str | Annotated[tuple[str, ...], Meta(min_length=1, max_length=2)] | None,
        about("Column whose groups may be correlated within, or two such columns."),
    ] = None
    hac: Annotated[Annotated[int, Meta(ge=0, le=10_000)] | None, about("Lags of Newey-West errors.")] = None


class Comparison(Keys, frozen=True, kw_only=True):
    """Adjusted means of a category's levels, and their differences."""

    levels: Annotated[str, about("The column whose levels are compared.")]
    within: Annotated[str | None, about("A column within each of whose levels they are compared.")] = None


class Experiment(Keys, frozen=True, kw_only=True):
    """A model, or a grid of them."""

    dataset: Annotated[str | None, about("Name of a dataset.", "the only one")] = None
    formula: Annotated[str, about("The model, such as `height ~ weight + age`. See [Formulas](../docs/formulas.md).")]
    method: Annotated[Method, about("The estimator.")] = "ols"
    lambda_: Annotated[
        Penalty | Annotated[tuple[Penalty, ...], Meta(min_length=1, max_length=1000)] | None,
        about("Strength of the penalty. One number is used as it is; a list is tuned.", "100 values, tuned"),
    ] = field(default=None, name="lambda")
    ridge_share: Annotated[float, Meta(ge=0, le=1), about("For `elastic_net`: 1 is ridge, 0 is lasso.")] = 0.5
    standardize: Annotated[bool, about("Penalties and priors act on columns scaled to standard deviation 1.")] = True
    penalize_intercept: Annotated[bool, about("Penalise the intercept too. Needs `standardize: false`.")] = False
    noise_sd: Annotated[Positive | None, about("For `bayesian`: sd of the noise.", "most evidence")] = None
    prior_sd: Annotated[Positive | None, about("For `bayesian`: sd of each slope's prior.", "most evidence")] = None
    pairs: Annotated[
        Annotated[int, Meta(ge=0, le=100)] | None,
        about("For `additive`: the most pairs of predictors. 0 keeps it purely additive.", "those that matter"),
    ] = None
    quantile: Annotated[Share, about("For `quantile`: which quantile of the target to fit.")] = 0.5
    impute: Annotated[bool, about("Keep rows with missing predictors, filling the gaps. `additive` always does.")] = (
        False
    )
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
    descent: Annotated[DescentSetup, about("For descent: see [descent](#descent).", "scaled columns, from zero")] = (
        DescentSetup()
    )
    outliers: Annotated[RuleName | OutlierRule, about("A rule's name, or see [outliers](#outliers).")] = "keep"
    weights: Annotated[str | None, about("Column of precision weights.")] = None
    errors: Annotated[
        Literal["classical", "hc0", "hc1", "hc2", "hc3"] | DependentErrors,
        about("For `ols`, `huber` and `quantile`: the kind of standard errors, or see [errors](#errors)."),
    ] = "classical"
    level: Annotated[Share, about("Level of every interval.")] = 0.95
    intervals: Annotated[
        Literal["normal", "calibrated"] | None,
        about(
            "Prediction intervals from normal theory, or from out-of-fold errors.",
            "`calibrated` for `additive`, `huber` and `quantile`; else `normal`",
        ),
    ] = None
    focus: Annotated[tuple[str, ...], about("The terms or columns whose effect is the study's question.")] = ()
    hypotheses: Annotated[
        tuple[str, ...] | dict[str, tuple[str, ...]],
        about("Wald tests by name, each an equation such as `a + b = 0`, or a list of them to test jointly."),
    ] = ()
    compare: Annotated[Comparison | None, about("See [compare](#compare).")] = None
    by: Annotated[str | None, about("Also fit each level of this column apart.")] = None
    anova: Annotated[
        Literal[2, 3], about("Type II or type III tests of the terms. Type III is that of sum-to-zero contrasts.")
    ] = 2
    select: Annotated[Literal["one_se", "min"], about("How λ and the best variant are chosen.")] = "one_se"
    predict: Annotated[str | None, about("Path of a table to predict for.")] = None
    teach: Annotated[Teaching, about("See [teach](#teach).", "none")] = Teaching()
    grid: Annotated[
        dict[str, Any] | None,
        about("Maps a key, or a `$name` in the formula, to a list or a range `a..b`. Each combination is a variant."),
    ] = None
    each: Annotated[
        dict[str, Any] | None, about("Written like `grid`. Each combination is an experiment, `<name>.<value>`.")
    ] = None

    @property
    def descends(self) -> bool:
        return self.solver not in ("exact", "pinv")

    @property
    def outlier_rule(self) -> OutlierRule:
        return OutlierRule(rule=self.outliers) if isinstance(self.outliers, str) else self.outliers

    @property
    def imputes(self) -> bool:
        return self.impute or takes(self.method, IMPUTATION)

    @property
    def clusters(self) -> tuple[str, ...]:
        if isinstance(self.errors, str) or self.errors.cluster is None:
            return ()
        return (self.errors.cluster,) if isinstance(self.errors.cluster, str) else self.errors.cluster

    @property
    def equations(self) -> dict[str, tuple[str, ...]]:
        """The hypotheses by name. One that was given no name goes by its equation."""
        return self.hypotheses if isinstance(self.hypotheses, dict) else {text: (text,) for text in self.hypotheses}

    @property
    def required_columns(self) -> list[tuple[str, str]]:
        """The columns outside the formula that a row needs a value in to be fitted, each with its key."""
        named = [
            ("weights", self.weights),
            *(("errors", column) for column in self.clusters),
            *(("outliers", column) for column in self.outlier_rule.columns),
        ]
        return [(key, column) for key, column in named if column]

    @property
    def row_keys(self) -> "Experiment":
        """Only the keys that decide which rows can be fitted."""
        return Experiment(
            formula=self.formula, impute=self.imputes, weights=self.weights, errors=self.errors, outliers=self.outliers
        )

    @property
    def other_columns(self) -> list[tuple[str, str]]:
        """The columns that keys other than the formula name, each with its key."""
        compared = [self.compare.levels, self.compare.within] if self.compare else []
        named = [("by", self.by), *(("compare", column) for column in compared)]
        return [*self.required_columns, *((key, column) for key, column in named if column)]
