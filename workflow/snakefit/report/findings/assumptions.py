"""Words for the findings about the noise."""

from snakefit.errors import counted
from snakefit.report.findings.phrases import QUARTERS, Phrases, sentences, titled
from snakefit.report.rounding import fixed, number, p_equals, percent

_ALLOWED = "The standard errors allow for that."


@titled("A curve is missing")
def nonlinear(say: Phrases, predictor: str | None, share: float, p: float, flattened: bool) -> str:
    where = say.name(predictor) if predictor else "the fitted values"
    return sentences(
        f"A curve in {where} would explain {percent(share)} of what the model leaves unexplained ({p_equals(p)}),",
        "so it predicts too high in some ranges and too low in others.",
        "The formula has such a curve, but the penalty flattens it." if flattened else None,
    )


@titled("Unequal variance")
def heteroscedastic(
    say: Phrases, predictor: str | None, widest: str, narrowest: str, ratio: float, p: float, weighted: bool,
    errors: str | None, calibrated: bool,
) -> str:  # fmt: skip
    subject = say.name(predictor) if predictor else "the fitted value"
    size = f"{number(ratio, 2)} times as spread out" if ratio < 100 else "many times as spread out"
    on_errors = {
        "classical": "The terms' standard errors and intervals assume equal spread, and are unreliable.",
        "robust": _ALLOWED,
    }
    return sentences(
        "Even after weighting, the" if weighted else "The",
        f"residuals are {size} where {subject} is {widest} as where it is {narrowest} ({p_equals(p)}).",
        on_errors.get(errors or ""),
        "The prediction intervals take their width from held-out errors."
        if calibrated
        else "Prediction intervals are too narrow for some rows and too wide for others.",
    )


@titled("Residuals are not normal")
def non_normal(_: Phrases, shape: str, skew: float, kurtosis: float, p: float, small: bool, calibrated: bool) -> str:
    return sentences(
        f"The residuals are {shape}: skew {fixed(skew, 2)} and kurtosis {fixed(kurtosis, 1)}, where a normal",
        f"distribution has 0 and 3 ({p_equals(p)}).",
        "The prediction intervals do not assume normality."
        if calibrated
        else "Prediction intervals may miss their level.",
        "With so few rows, the terms' intervals and p-values are only approximate." if small else None,
    )


@titled("Neighbouring rows are alike")
def autocorrelated(
    say: Phrases, time: str | None, unit: str | None, correlation: float, errors: str | None, lags: int | None,
    shuffled: bool, persistent: bool,
) -> str:  # fmt: skip
    order = say.name(time) if time else "the file"
    on_errors = {
        "independent": "The standard errors assume independent rows, and are probably too small.",
        "short": f"Newey-West errors with {counted(lags or 0, 'lag')} cover too little of that, and are too small.",
        "negative": "The standard errors assume independent rows, and are probably too large.",
        "allowed": _ALLOWED,
    }
    return sentences(
        f"Residuals that follow each other in {order}{f', within one {say.name(unit)},' if unit else ''}",
        f"correlate at {fixed(correlation, 2)}.",
        None if time else "The rows may be a series, or be sorted by something that the model lacks.",
        on_errors.get(errors or ""),
        "The residuals wander so slowly that series which merely trend can look related, under any kind of errors."
        if persistent
        else None,
        "Shuffled folds train on a row's neighbours, so forecasts will err more than the validation suggests."
        if shuffled
        else None,
    )


@titled("Rows of one group are alike")
def grouped_rows(say: Phrases, group: str, correlation: float, factor: float, errors: str | None) -> str:
    on_errors = {
        "independent": f"The standard errors ignore that, and may be up to {fixed(factor, 1)} times too small.",
        "allowed": _ALLOWED,
    }
    return sentences(
        f"Residuals of the same {say.name(group)} correlate at {fixed(correlation, 2)}, so the rows hold less",
        "information than their number suggests.",
        on_errors.get(errors or ""),
    )


@titled("Few clusters")
def few_clusters(say: Phrases, column: str, count: int, needed: int, thin: dict[str, float]) -> str:
    clusters = f"{counted(count, 'cluster')} of {say.name(column)}"
    effect = "cannot be estimated, and are empty" if count == 1 else "tend to be too small"
    carried = say.some(f"{say.name(term)} on about {fixed(size, 0)}" for term, size in thin.items())
    return sentences(
        f"With {clusters}, clustered standard errors {effect}; about {needed} are needed." if count < needed else None,
        f"Some estimates rest on very few of the {clusters}: {carried}. Their errors can be far too small."
        if thin
        else None,
    )


@titled("Terms within one cluster")
def one_cluster(say: Phrases, columns: list[str], terms: list[str]) -> str:
    return (
        f"Clustered errors cannot judge a term that rests on a single {' or '.join(map(say.name, columns))}, as its "
        f"own dummy does. They are empty for {say.names(terms)}. The other terms are not affected."
    )


@titled("Treatment starts at different times")
def staggered_treatment(say: Phrases, term: str, cohorts: int) -> str:
    return (
        f"In {say.name(term)}, units are first treated at {cohorts} different times, so those treated early serve as "
        "controls for those treated later. If the effect differs between them or changes with time, the estimates are "
        "biased, and may even have the wrong sign."
    )


@titled("The groups differed before treatment")
def earlier_trend(_: Phrases, term: str, p: float) -> str:
    return (
        f"In `{term}`, the periods before treatment differ from the reference period ({p_equals(p)}). Treated and "
        "other units were already moving apart, so the later estimates need not be the treatment's effect."
    )


@titled("Intervals miss their level")
def miscalibrated(
    say: Phrases, nominal: float, coverage: float, n: int, part: tuple[str, str] | None, quarter: int | None
) -> str:
    rows = counted(n, "held-out row") + (f" with {say.name(part[0])} = {part[1]}" if part else "")
    rows += f" in the {QUARTERS[quarter]} quarter of the predictions" if quarter else ""
    return (
        f"The {percent(nominal)} prediction intervals hold {percent(coverage)} of the {rows}, so they are too "
        f"{'narrow' if coverage < nominal else 'wide'}{' there' if part or quarter else ''}."
    )
