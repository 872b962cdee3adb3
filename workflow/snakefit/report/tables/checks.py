"""How far one model can be trusted: its checks, tests, refits and intervals."""

import math
from functools import partial

from snakefit.report.captions import REFITS
from snakefit.report.findings.phrases import QUARTERS
from snakefit.report.findings.schemas import Advice, Verdict
from snakefit.report.findings.verdicts import TESTS
from snakefit.report.overview import Overview
from snakefit.report.rounding import interval, level_percent, number, p_value, percent, within
from snakefit.report.tables.table import Table
from snakefit.validation.schemas import Coverage

# Among fewer rows, 95% intervals are not expected to miss even one.
_FEWEST_IN_LEVEL = 20


def outcome(verdict: Verdict) -> str:
    if verdict.state == "failed":
        return "Concern" if verdict.severity == "warning" else "Noted"
    return "Fine" if verdict.state == "passed" else "Not checked"


def verdicts(model: Overview) -> Table:
    return Table(
        "Checks",
        model.rows("checks"),
        {"Check": lambda row: row.title, "Result": outcome},
        remarks={"Evidence": lambda row: row.detail.replace("`", "")},
        file="checks.csv",
    )


def notes(model: Overview) -> list[Advice]:
    """The lesser findings that add something to the table of checks."""
    told = {row.detail for row in model.rows("checks")}
    lesser = (finding for finding in model.rows("findings") if finding.severity != "warning")
    return [finding for finding in lesser if finding.remedy or finding.explanation not in told]


def residual_tests(model: Overview) -> Table:
    return Table(
        "Residual tests",
        [row for row in model.rows("tests") if number(row.statistic)],
        {"Test": lambda row: TESTS[row.test]},
        {"Statistic": lambda row: number(row.statistic), "p": lambda row: p_value(row.p_value)},
        file="tests.csv",
    )


def anova(model: Overview) -> Table:
    return Table(
        f"Type {'I' * model.settings.anova} tests of the terms",
        model.rows("anova"),
        {"Term": lambda row: model.labels.name(row.term)},
        {
            "df": lambda row: number(row.df),
            "F": lambda row: number(row.f),
            "p": lambda row: p_value(row.p_value),
            "GVIF": lambda row: number(row.gvif),
        },
        file="anova.csv",
    )


def coverage(model: Overview) -> Table:
    def which(row: Coverage) -> str:
        if row.quarter:
            return f"The {QUARTERS[row.quarter]} quarter of predictions"
        return f"{model.labels.name(row.column)}: {row.level}" if row.column else "All"

    source = "the out-of-fold errors of other rows" if model.calibrated else "normal theory"
    overall = [row for row in model.rows("coverage") if row.quarter or not row.column]
    levels = [row for row in model.rows("coverage") if row not in overall]
    common = [row for row in levels if row.n >= _FEWEST_IN_LEVEL]
    rare = f" Levels of under {_FEWEST_IN_LEVEL} rows are left out." if common != levels else ""
    return Table(
        "Coverage of prediction intervals",
        overall + common,
        {"Held-out rows": which},
        {
            "Count": lambda row: number(row.n),
            f"Inside their {level_percent(model.settings.level)} interval": lambda row: percent(row.coverage),
        },
        note=f"The widths come from {source}.{rare}",
        file="coverage.csv",
    )


def sensitivity(model: Overview) -> Table:
    own = [row for row in model.rows("sensitivity") if row.fit == "as_fitted" and math.isfinite(row.estimate)]
    rows = own + model.refits if model.refits else []
    cells = {(row.fit, row.term): row for row in rows}

    def cell(refit: str, term: str) -> str:
        if not (row := cells.get((refit, term))):
            return ""
        estimate, ends = within(row.estimate, (row.ci_high - row.ci_low) / 4), interval(row.ci_low, row.ci_high)
        marks = (" †" if row.sign_changed else "") + (" ‡" if row.significance_changed else "")
        return estimate + marks + (f"\n({ends})" if ends else "")

    return Table(
        "Coefficients under other errors, rows and losses",
        sorted(dict.fromkeys(row.term for row in rows), key=lambda term: term not in model.fragile),
        {"Term": model.labels},
        {REFITS[row.fit]: partial(cell, row.fit) for row in rows},
        note="† The sign changes. ‡ The interval newly includes or excludes zero. Flagged rows are those that the "
        "outlier rule removes or, without a rule, Bonferroni outliers and rows with a Cook's distance above 1.",
        file="sensitivity.csv",
        marked=lambda term: term in model.fragile,
    )
