"""Words for the findings about the solver, the target and the cells left empty."""

from snakefit.errors import counted
from snakefit.report.findings.phrases import Phrases, sentences, titled
from snakefit.report.rounding import number, percent

_EMPTY = {
    "shrunk": "Penalised estimates are pulled towards zero, so they have no standard errors or p-values.",
    "posterior": "A Bayesian fit has credible intervals in place of tests and p-values.",
    "learnt": "This model has curves in place of coefficients, so the tables of terms are empty.",
    "not_least_squares": "The leave-one-out error and the sums of squares are given only for least squares.",
    "absorbed": "Absorbed effects have no errors of their own, so means and predictions have no confidence interval.",
    "no_joint_test": "The clusters cannot carry a test of all terms at once, so the overall F is empty.",
    "costly": "With so many columns there is no learning curve or sensitivity table, and coverage is of one fold.",
    "no_likelihood": "This method assumes no distribution of the noise, so it has no likelihood, AIC or BIC.",
    "no_influence": "Studentized residuals and Cook's distances are empty: they need squared loss, "
    "and a model small enough for leverages.",
    "no_auxiliary": "Breusch-Pagan and RESET do not hold for this fit, and are empty.",
    "one_df": "With under two residual degrees of freedom, the residuals cannot be tested.",
    "dependent": "The residual tests assume independent rows, so their p-values are empty.",
}


@titled("The descent diverged")
def diverged(_: Phrases, in_fold: bool, rate: float, stable_rate: float) -> str:
    return (
        f"The descent diverged{' in a fold' if in_fold else ''} at learning rate {number(rate)}; the largest stable "
        f"rate is about {number(stable_rate)}. This variant is not a fit, and is never selected."
    )


@titled("Not converged")
def not_converged(_: Phrases, in_fold: bool, epochs: int | None) -> str:
    where = " in a fold" if in_fold else f" after {counted(epochs, 'epoch')}" if epochs else ""
    return (
        f"The solver stopped short of the optimum{where}. Its estimates are only a waypoint, and this variant is "
        "never selected."
    )


@titled("λ at the edge")
def lambda_at_edge(_: Phrases, smallest: bool, edge: float) -> str:
    return (
        f"The lowest error is at the {'smallest' if smallest else 'largest'} λ tried, {number(edge)}, so a better one "
        "may lie beyond it."
    )


@titled("Perfect fit")
def perfect_fit(say: Phrases, constant: bool, saturated: bool) -> str:
    cause = "The model has as many terms as rows" if saturated else "The model fits every row exactly"
    cause = f"The target, {say.target}, is constant" if constant else cause
    return f"{cause}, so there is no noise to judge by: tests and p-values are empty."


@titled("No noise left to measure")
def saturated(_: Phrases, prior: bool) -> str:
    return sentences(
        "The fit passes almost exactly through every row, so its residuals cannot show the noise.",
        "Intervals rest on the prior alone." if prior else "Judge it by its validation error alone.",
    )


@titled("Unstable transform")
def unstable_transform(say: Phrases, left_side: str) -> str:
    return (
        f"The fit and its residuals reach values that {say.name(left_side)} cannot take. Predictions of {say.target} "
        "are then unstable, and their intervals may have no end."
    )


@titled("Rows capped when undoing the transform")
def smearing_capped(say: Phrases, rows: list[int]) -> str:
    return (
        f"Predictions of {say.target} are scaled by an average over the residuals, which {say.rows(rows)} would have "
        f"dominated. {'Their' if rows[1:] else 'Its'} part in that average was capped; the fit itself is unchanged."
    )


@titled("A yes-or-no target")
def binary_target(
    say: Phrases, low: float, high: float, outside: float, classical: bool, trimmed: int, robust_loss: bool
) -> str:
    meaning = "a probability" if (low, high) == (0, 1) else f"the chance of {number(high)}, scaled to that range"
    return sentences(
        f"The target, {say.target}, is always {number(low)} or {number(high)}.",
        "This method discounts the less likely outcome, so its predictions are not probabilities."
        if robust_loss
        else f"That makes this a linear probability model: a prediction is {meaning}.",
        "Logit and probit models are not offered.",
        f"{percent(outside)} of the fitted values lie outside that range." if outside else None,
        "Its variance cannot be equal, so the classical standard errors are unreliable." if classical else None,
        f"The outlier rule removed {counted(trimmed, 'row')} for having the less likely outcome, which biases the fit."
        if trimmed
        else None,
    )


@titled("No standard errors")
def no_errors(_: Phrases, tied: bool) -> str:
    cause = "Too few rows lie beyond this quantile for the number of terms"
    if tied:
        cause = "Very many rows lie exactly on the fit, as with a target that has few values"
    return f"{cause}, so standard errors would not hold, and are empty."


@titled("Hypotheses without a test")
def untested(say: Phrases, names: list[str]) -> str:
    return (
        f"There is no p-value for {say.some(f'`{name}`' for name in names)}. A test needs an estimate and a standard "
        "error for each of its terms, and more clusters than equations."
    )


@titled("No Shapiro-Wilk test")
def shapiro_skipped(_: Phrases, most: int) -> str:
    return (
        f"Shapiro-Wilk is unreliable above {counted(most, 'row')}, and is left empty. The other tests stand in for it."
    )


@titled("Cells left empty")
def empty_cells(_: Phrases, reasons: list[str]) -> str:
    return sentences(*(_EMPTY[reason] for reason in reasons))
