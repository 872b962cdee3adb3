"""What one model says: its importances, coefficients and effects."""

import math
from itertools import permutations

from snakefit.design.features import MISSING
from snakefit.errors import counted
from snakefit.inference.schemas import Coefficient, Effect
from snakefit.report import describe
from snakefit.report.grouping import first_few, gathered, grouped
from snakefit.report.labels import names_in
from snakefit.report.overview import Overview
from snakefit.report.rounding import datum, fixed, interval, number, p_value, percent, signed, within
from snakefit.report.tables.table import Table, estimates
from snakefit.results.tables.shapes import TermRow

# A longer table is not read in the formula's order, so what matters most goes first.
_TERMS_IN_ORDER = 15
# Gaps in fewer rows than this share lie outside what a curve's reading covers.
_COMMON_GAPS = 0.1
_PARTNERS_NAMED = 3
FLAT = "No clear pattern"
_SHAPES = {
    "rising": "Rises by {size} as {name} goes from {lowest} to {highest}",
    "falling": "Falls by {size} as {name} goes from {highest} to {lowest}",
    "peak": "Peaks where {name} is {highest}, and is {size} lower at {lowest}",
    "valley": "Dips where {name} is {lowest}, and is {size} higher at {highest}",
    "wavy": "Goes up and down by {size}: lowest at {lowest}, highest at {highest}",
    "levels": "{size} higher for {highest} than for {lowest}",
}


def importance(model: Overview) -> Table:
    readings, unread = (_effect_readings(model), "") if model.has_equation else (curve_readings(model), FLAT)
    return Table(
        "What matters most",
        model.ranked_predictors if len(model.ranked_predictors) > 1 or not model.has_equation else [],
        {"Predictor": lambda row: model.labels(row.predictor)},
        {"Share": lambda row: percent(row.share), "Importance": lambda row: number(row.importance)},
        {f"What {model.labels.name(model.target)} does": lambda row: readings.get(row.predictor, unread)},
        note=f"Importance is the sd of a predictor's contribution to the fit of {model.labels(model.left_side)}. "
        "Predictors that overlap share theirs, and none is thereby shown to be a cause."
        + (
            "" if model.has_equation else " Each curve is read for the average row, over the central 90% of the values."
        ),
        file="importance.csv",
    )


def curve_readings(model: Overview) -> dict[str, str]:
    """Without the predictors that have no clear pattern, alone or in a pair."""
    paired = [(model.predictor_of(row.first), model.predictor_of(str(row.second))) for row in model.clear_pairs]
    partners = gathered((one, other) for pair in paired for one, other in permutations(pair) if one != other)
    shaped = grouped(
        (row for row in model.rows("terms") if row.shape in _SHAPES), lambda t: model.predictor_of(t.first)
    )
    readings = {}
    for predictor in dict.fromkeys([*shaped, *partners]):
        names = list(dict.fromkeys(map(model.labels.name, partners.get(predictor, []))))
        others = describe.everything(first_few(names, _PARTNERS_NAMED, "others"))
        if terms := shaped.get(predictor):
            clauses = (
                _shape(terms[0], model),
                others and f"how much depends on {others}",
                _where_missing(terms[0], model),
            )
            sentences = ["; ".join(filter(None, clauses)), *(_shape(term, model) for term in terms[1:])]
            readings[predictor] = ". ".join(sentences)
        else:
            readings[predictor] = f"Changes only together with {others}"
    return readings


def _shape(term: TermRow, model: Overview) -> str:
    lowest, highest = _extremes(term)
    size = model.amount(term.difference)
    name, predictor = model.labels.name(term.first), model.predictor_of(term.first)
    reading = _SHAPES[str(term.shape)].format(name=name, size=size, lowest=lowest, highest=highest)
    if term.kind != "levels" or term.first == predictor:
        return reading
    return f"Its values act as labels: {reading}" if term.first == f"C({predictor})" else f"By {name}, {reading}"


def _extremes(term: TermRow) -> tuple[str, str]:
    """Where a curve is lowest and highest, with the digits that tell the two places apart."""
    low, high = term.lowest_value or 0.0, term.highest_value or 0.0
    shared = math.log10(max(abs(low), abs(high)) / abs(high - low)) if low != high else 0
    digits = max(2 + math.ceil(shared), 3)
    return term.lowest_level or datum(low, digits), term.highest_level or datum(high, digits)


def _where_missing(term: TermRow, model: Overview) -> str:
    """A number that is often missing may matter mostly by that."""
    curve = [row for row in model.rows("curves") if row.predictor == term.first and term.kind == "curve"]
    gaps = next((row for row in curve if row.level == MISSING and row.share >= _COMMON_GAPS), None)
    if not gaps or term.lowest_value is None:
        return ""
    change = gaps.effect - next(row.effect for row in curve if row.value == term.lowest_value)
    size = f"{model.amount(abs(change))} {'higher' if change > 0 else 'lower'}"
    return f"where it is missing ({percent(gaps.share)} of rows), {size} than at {_extremes(term)[0]}"


def _effect_readings(model: Overview) -> dict[str, str]:
    """A number's average slope, or the level that differs most from the reference."""
    estimated = (row for row in model.rows("effects") if math.isfinite(row.estimate))
    readings = {}
    for predictor, rows in grouped(estimated, lambda row: row.predictor).items():
        row = max(rows, key=lambda row: (row.step == "percent", abs(row.estimate)))
        if math.isfinite(row.percent):
            size = f"{signed(number(row.percent))}%"
        elif model.left_side == model.target:
            size = model.labels.amount(signed(number(row.estimate)), model.target)
        else:
            size = f"{signed(number(row.estimate))} in {model.labels.name(model.left_side)}"
        change = f"for {row.level} against {row.reference}" if row.step == "level" else f"{row.contrast}, on average"
        readings[predictor] = f"{size} {change}"
    return readings


def pairs(model: Overview) -> Table:
    faint = sum(row.kind == "pair" for row in model.rows("terms")) - len(model.clear_pairs)
    return Table(
        "Pairs that act together",
        model.clear_pairs,
        {"Pair": lambda row: f"{model.labels.name(row.first)} × {model.labels.name(row.second)}"},
        {"Importance": lambda row: number(row.importance)},
        note=f"The model has {counted(faint, 'further pair')}, too faint to tell from chance." if faint else "",
        file="terms.csv",
    )


def coefficients(model: Overview) -> Table:
    rows = model.rows("coefficients") if model.has_equation else []
    kept = {row.term: row.share for row in model.rows("selection")} if model.estimator.sparse else {}
    notes = [describe.centres(model)]
    if model.left_side != model.target:
        notes.insert(0, f"On the scale of {model.labels.name(model.left_side)}.")
    if len(rows) > _TERMS_IN_ORDER:
        rows = _by_importance(rows, model)
        notes.append("The most important predictors come first.")
        if zeros := sum(row.estimate == 0 for row in rows):
            notes.append(f"The last {counted(zeros, 'term')} came out as zero.")
    return Table(
        "Coefficients",
        rows,
        {"Term": lambda row: model.labels(row.term)},
        {
            **estimates(model.settings.level, tested=False),
            "t": lambda row: fixed(row.statistic, 2),
            "p": lambda row: p_value(row.p_value),
            "Kept in folds": lambda row: percent(kept.get(row.term)),
            "Standardised": lambda row: fixed(row.standardized, 2),
        },
        note=" ".join(filter(None, notes)),
        file="coefficients.csv",
    )


def _by_importance(rows: list[Coefficient], model: Overview) -> list[Coefficient]:
    """A category's levels stay together and in order. Standardised sizes would put its rarest level first."""
    shares = {row.predictor: row.share for row in model.ranked_predictors}

    def weight(row: Coefficient) -> tuple[bool, bool, float]:
        return row.term == "Intercept", row.estimate != 0, max(shares.get(name, 0) for name in names_in(row.term))

    return sorted(rows, key=weight, reverse=True)


def effects(model: Overview) -> Table:
    def in_percent(row: Effect) -> str:
        size = within(row.percent, (row.percent_high - row.percent_low) / 4)
        ends = interval(row.percent_low, row.percent_high)
        return size and (f"{size}% ({ends})" if ends else f"{size}%")

    return Table(
        "Average effects",
        model.rows("effects"),
        {"Predictor": lambda row: model.labels(row.predictor), "Change": lambda row: row.contrast},
        {**estimates(model.settings.level, "Effect", tested=False), "In percent": in_percent},
        note=f"The change in {model.labels(model.left_side)} for one more unit of a predictor, or for a level against "
        "the reference, averaged over the rows with all else fixed. These are associations, not causes.",
        file="effects.csv",
    )


def fit(model: Overview) -> Table:
    summary = model.summary
    rows = [
        ("R²", fixed(summary.r2), "Share of the variation that the fit follows"),
        ("Adjusted R²", fixed(summary.adj_r2), "The same, allowing for the number of coefficients"),
        ("Within R²", fixed(summary.within_r2), "Share of what the absorbed effects leave"),
        ("Correlation", fixed(summary.pearson_r), "Between fitted and observed values"),
        ("Training MSE", number(summary.train_mse, 4), "Mean squared residual; expect more on new rows"),
        ("Residual sd", number(summary.sigma, 4), f"On {number(summary.df_resid)} degrees of freedom"),
        ("Maximum-likelihood σ", number(summary.sigma_mle, 4), "The same without allowing for the coefficients"),
        ("Log-likelihood", fixed(summary.loglik, 1), ""),
        ("Log evidence", fixed(summary.log_evidence, 1), "With the coefficients integrated out"),
    ]
    return Table(
        "Fit to the training rows",
        # Squared residuals do not judge a quantile.
        [row for row in rows if row[1] and model.estimator.fits_mean],
        {"Statistic": lambda row: row[0]},
        {"Value": lambda row: row[1]},
        {"Meaning": lambda row: row[2]},
        note=f"On the scale of {model.labels(model.left_side)}.",
        file="summary.csv",
    )
