"""Each check's state in words."""

from snakefit.checks.finding import Check
from snakefit.report.findings.schemas import Advice, Verdict
from snakefit.report.rounding import p_equals

_HINT = 0.05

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
# A check can only fail to find a departure, so none of these says that the assumption is true.
_PASSED = {
    "linearity": ("Linearity", "No missing curve is both clear and large enough to matter."),
    "variance": ("Equal variance", "No change in the residuals' spread is both clear and large enough to matter."),
    "normality": ("Normality", "No departure from normal residuals is both clear and large enough to matter."),
    "independence": (
        "Independence",
        "No likeness among neighbouring or grouped rows is clear and large enough to matter.",
    ),
    "influence": ("Influence", "No single row steers the fit."),
    "collinearity": ("Distinct predictors", "No predictor largely repeats the others."),
    "coverage": ("Prediction intervals", "They hold about the stated share of held-out rows."),
}
OBSTACLES = {
    "no_fit": "The solver did not reach a fit.",
    "no_noise": "The fit leaves no residuals to judge by.",
    "few_rows": "There are too few rows to tell.",
    "ties": "Too many rows lie exactly on the fit, as with a target that has few values.",
    "binary": "This does not apply to a target with two values.",
    "no_curve": "No predictor has room for a further curve.",
    "no_predictor": "No predictor divides the rows into groups large enough to compare.",
    "not_assumed": "This method does not assume it.",
    "no_order": "The dataset names no time. If its rows are a series or a panel, set `panel`.",
    "no_neighbours": "Too few rows follow each other in time, or share a group.",
    "no_leverage": "This fit has no Cook's distances. No row dominates its validation error.",
    "shrunk": "The penalty already steadies overlapping predictors.",
    "one_predictor": "There are no two predictors to compare.",
    "no_intervals": "No held-out row has a prediction interval.",
    "not_selected": "Only the selected variant's intervals are checked.",
}


def verdict(name: str, check: Check, advice: list[Advice]) -> Verdict:
    """`advice` is the variant's, with the most serious first."""
    title, passed = _PASSED[name]
    if check.obstacle:
        return Verdict(name, "not_run", "", title, OBSTACLES[check.obstacle])
    codes = {finding.code for finding in check.findings}
    if found := next((row for row in advice if row.code in codes), None):
        return Verdict(name, "failed", found.severity, title, found.explanation)
    if check.p_value is not None and check.p_value < _HINT:
        passed = f"A departure shows ({p_equals(check.p_value)}), but it is too slight or too uncertain to act on."
    return Verdict(name, "passed", "", title, passed)
