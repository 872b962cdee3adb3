"""Results in plain sentences. `Backticks` mark what is typed in a config."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snakefit.config.dataset import Validation
from snakefit.config.experiment import Experiment
from snakefit.design.equations import linear_combination
from snakefit.errors import counted, listing
from snakefit.report.overview import Contest, Overview, StudyOverview
from snakefit.report.rounding import number, p_value, percent

_METHODS = {
    "ols": "least squares",
    "ridge": "ridge regression",
    "lasso": "the lasso",
    "elastic_net": "the elastic net",
    "bayesian": "Bayesian regression with Gaussian priors",
}
_SOLVERS = {
    "pinv": "the pseudo-inverse",
    "newton": "Newton's method",
    "batch": "batch gradient descent",
    "stochastic": "stochastic gradient descent",
    "minibatch": "mini-batch gradient descent",
}
TESTS = {
    "dagostino_pearson": "D'Agostino-Pearson",
    "shapiro_wilk": "Shapiro-Wilk",
    "jarque_bera": "Jarque-Bera",
    "skew": "Skew",
    "kurtosis": "Kurtosis",
    "durbin_watson": "Durbin-Watson",
    "breusch_pagan": "Breusch-Pagan",
    "reset": "RESET",
}
_CATEGORY_CALL = re.compile(r"(?<![\w.])(?:C|factor|relevel)\((`[^`]*`|[\w.]+)(?:,(?:[^()]|\([^()]*\))*)?\)")
_FINDINGS = {
    "non_normal": "Residuals are not normal",
    "heteroscedastic": "Unequal variance",
    "nonlinear": "A curve is missing",
    "collinear": "Overlapping predictors",
    "aliased": "Redundant columns",
    "aliased_in_fold": "Redundant in a fold",
    "influential": "Influential rows",
    "leverage_one": "A row that stands alone",
    "lambda_at_edge": "λ at the edge",
    "shapiro_skipped": "No Shapiro-Wilk test",
    "saturated": "No noise left to measure",
    "one_cluster": "Terms within one cluster",
}
_REFITS = {
    "as_fitted": "As fitted",
    "hc3": "HC3 errors",
    "with_flagged": "With flagged rows",
    "without_flagged": "Without them",
    "huber": "Huber fit",
}


def finding_title(code: str) -> str:
    return _FINDINGS.get(code, code.replace("_", " ").capitalize())


def term(name: str) -> str:
    """A term without the notation of its coding: `species[Adelie]` for `C(species, ...)[T.Adelie]`."""
    return _CATEGORY_CALL.sub(lambda match: match[1].strip("`"), name).replace("[T.", "[")


def refit_titles(labels: list[str]) -> list[str]:
    return [_REFITS[label] for label in labels]


def method(settings: Experiment, penalty: float | None = None) -> str:
    text = f"{'weighted ' * bool(settings.weights)}{_METHODS[settings.method]}".replace("weighted the", "the weighted")
    details = [f"ridge share {settings.ridge_share:g}"] * (settings.method == "elastic_net")
    details += [f"λ = {number(penalty)}"] if settings.penalized and penalty is not None else []
    text += f" ({', '.join(details)})" if details else ""
    return text + (f", solved by {_SOLVERS[settings.solver]}" if settings.solver in _SOLVERS else "")


def errors(settings: Experiment) -> str:
    if isinstance(settings.errors, str):
        return (
            "classical" if settings.errors == "classical" else f"heteroscedasticity-robust ({settings.errors.upper()})"
        )
    return (
        f"clustered by {settings.cluster}"
        if settings.cluster
        else f"Newey-West with {counted(settings.errors.hac or 0, 'lag')}"
    )


def validation(settings: Validation) -> str:
    if settings.time:
        return f"{settings.folds}-fold validation forward in {settings.time}, training only on earlier rows"
    text = f"{settings.folds}-fold cross-validation"
    text += f", repeated {settings.repeats} times" if settings.repeats > 1 else ""
    text += f", keeping each {settings.group} whole" if settings.group else ""
    return text + (f" (shuffled, seed {settings.seed})" if settings.shuffle else " (in file order)")


def description(overview: Overview) -> str:
    settings, summary = overview.shown.settings, overview.summary
    text = f"Fitted by {method(settings, summary.lambda_)} to {counted(summary.n, 'row')}"
    if (rule := settings.outlier_rule.rule) != "keep":
        text += f", after the {rule} rule removed {counted(summary.removed, 'outlier')}"
    if len(overview.plan.variants) > 1 and summary.selected:
        reason = (
            "the simplest within one standard error of the best"
            if settings.select == "one_se"
            else "the lowest in error"
        )
        return f"{text}. Of {len(overview.plan.variants)} variants, `{overview.shown.label}` was selected as {reason}."
    return f"{text}." + ("" if summary.selected else " No variant converged, so none is selected.")


def equation(overview: Overview) -> str:
    rows = overview.rows("coefficients")
    # Terms that largely cancel need more digits for their sum to come out.
    offset = abs(rows[0].estimate) / (10 * overview.summary.sigma or math.inf) if rows[0].term == "Intercept" else 1.0
    cancelling = np.nanmax([1.0, offset, *(abs(row.standardized) for row in rows)])
    digits = min(4 + int(math.log10(cancelling)), 15)
    weights = np.nan_to_num([row.estimate for row in rows])
    return f"{overview.left_side} = {linear_combination(weights, [term(row.term) for row in rows], digits)}"


def centres(overview: Overview) -> str:
    """What the equation's `center` and `scale` stand for."""
    meanings = []
    for row in overview.rows("centres")[:12]:
        difference = f"{row.term.partition('(')[2][:-1]} {'−' if row.mean >= 0 else '+'} {number(abs(row.mean), 6)}"
        meanings.append(
            f"{row.term} = " + (difference if row.divisor == 1 else f"({difference}) / {number(row.divisor, 6)}")
        )
    return f"Here {listing(meanings, 12)}." if meanings else ""


def lead(contest: Contest) -> str:
    """Whether the best model's lead is real."""
    best, *others = contest.ranked
    if best.r2 > 0.999999:
        return "It predicts all but exactly. Check that no predictor is computed from the target."
    if contest.baseline.tied is None:
        return "There are too few folds to say whether it beats simply predicting the mean."
    if contest.baseline.tied and best.r2 > 0.3:
        return "It does better than predicting the mean, but with folds this noisy that could be chance."
    if contest.baseline.tied:
        return (
            f"It is not clearly better than always predicting the mean of {contest.target}, so treat it with caution."
        )
    tied = [f"`{row.experiment}`" for row in others if row.tied]
    if tied:
        rivals = f"{listing(tied, 6)} {'does' if len(tied) == 1 else 'do'} as well"
        return f"Its lead may be chance: {rivals}, within the noise of validation. Of equals, prefer the simplest."
    if others:
        margin = percent(1 - best.rmse / others[0].rmse)
        return f"Its lead is real: its error is {margin} below that of the next, `{others[0].experiment}`."
    return "It is the only experiment here, and clearly better than predicting the mean."


def typical_error(contest: Contest) -> str:
    best = contest.ranked[0]
    text = (
        f"On rows it has not seen, it misses {contest.target} by {number(best.mae)} on average, where the mean alone "
        f"misses by {number(contest.baseline.mae)}. Its root mean squared error is {number(best.rmse)}."
    )
    return f"{text} It explains {percent(best.r2)} of the variation." if best.r2 > 0 else text


@dataclass
class Verdict:
    outcome: str
    detail: str


_CHECKS = {
    "linearity": ("reset", "nonlinear"),
    "variance": ("breusch_pagan", "heteroscedastic"),
    "normality": ("dagostino_pearson", "non_normal"),
}


def verdict(overview: Overview, check: str) -> Verdict:
    severities = {finding.code: finding.severity for finding in overview.rows("findings")}
    if check == "influence":
        if overview.shown.settings.method != "ols" and "dominant_row" not in severities:
            return Verdict("Fine", "No row dominates the validation error.")
        if {"influential", "leverage_one", "dominant_row"} & set(severities):
            return Verdict("Concern", "Single rows weigh heavily; the findings name them.")
        return Verdict("Fine", "No single row steers the fit.")
    name, code = _CHECKS[check]
    title = TESTS[name]
    p = next(row.p_value for row in overview.rows("tests") if row.test == name)
    if math.isnan(p):
        return Verdict("Not tested", f"The {title} test is undefined for this fit.")
    result = f"{title} p {'= ' * (p >= 0.001)}{p_value(p).replace('<', '< ')}"
    if code in severities:
        return Verdict("Concern", f"{result}. The finding above says what to do.")
    return Verdict(
        "Fine", f"{result}: a departure too slight or too uncertain to act on." if p < 0.05 else f"{result}."
    )


def closing_lines(study: StudyOverview, report: Path) -> str:
    lines = []
    for contest in study.contests:
        answer = "no model could be scored"
        if contest.ranked:
            best, ties = contest.ranked[0], sum(bool(row.tied) for row in contest.ranked[1:])
            answer = f"{best.experiment}{f' ({best.variant})' * (best.variant != 'default')}, RMSE {number(best.rmse)}"
            answer += (
                ", though the folds cannot tell it from the mean"
                if contest.baseline.tied
                else f", tied with {counted(ties, 'other')}" * bool(ties)
            )
        lines.append(f"Best for {contest.target} in {contest.dataset}: {answer}")
    count = sum(len(overview.warnings) for overview in study.experiments.values())
    return "\n".join([*lines, f"{counted(count, 'finding')} to read about the selected models.", f"Report: {report}"])
