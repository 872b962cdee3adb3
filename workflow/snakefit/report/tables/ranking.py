"""Experiments and variants beside each other."""

import math

from snakefit.errors import shortened
from snakefit.report import describe
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview, share_rows
from snakefit.report.rounding import fixed, number, p_value, percent, within
from snakefit.report.study import Contest, StudyOverview
from snakefit.report.tables.table import Table
from snakefit.validation.schemas import BASELINE, Standing


def leaderboard(contest: Contest, study: StudyOverview) -> Table:
    def model(row: Standing) -> str:
        if row.experiment == BASELINE:
            return f"The training rows' {contest.guess}"
        overview = study.experiments[row.experiment]
        return f"{describe.method_heading(overview)}: {shortened(overview.settings.formula, 70)}"

    def rows_used(row: Standing) -> str:
        return "" if row.experiment == BASELINE else number(study.experiments[row.experiment].summary.n)

    unit = study.labels.unit(contest.target)
    in_unit = f" ({unit})" if unit else ""
    folds = study.manifest.datasets[contest.dataset].validation
    scheme = describe.validation(folds, study.models_of(contest.dataset))
    notes = [scheme, *(row.note for row in contest.ranked[:1] if row.note)]
    if folds.time and contest.quantile is None:
        notes.append("R² is the gain over the mean of the past")
    return Table(
        f"Held-out errors for {study.predicted(contest)}{study.within(contest.dataset)}",
        contest.standings,
        {"Experiment": lambda row: row.experiment},
        {
            "Rank": lambda row: number(row.rank),
            describe.sentence_case(contest.measure) + in_unit: lambda row: number(contest.error(row)),
            f"MAE{in_unit}": lambda row: number(row.mae),
            "R²": lambda row: fixed(row.r2) if contest.quantile is None else "",
            "Rows fitted": rows_used,
        },
        {"Verdict": lambda row: _verdict(row, contest), "Model": model},
        note="; ".join(notes) + "." if scheme else "",
        marked=lambda row: row.rank == 1,
        link=lambda row: "" if row.experiment == BASELINE else row.experiment,
    )


def _verdict(row: Standing, contest: Contest) -> str:
    if not row.rank:
        return f"Not ranked: {row.note}"
    if row.rank == 1:
        return "Lowest error"
    if row.tied:
        return "Tied"
    first = contest.error(contest.standings[0])
    ratio = contest.error(row) / first if first else math.inf
    if ratio > 100:
        return "Over 100 times the error"
    return f"{percent(ratio - 1)} more error" if ratio < 2 else f"{number(ratio, 2)} times the error"


def variants(model: Overview) -> Table:
    rows = model.table("summary") if len(model.plan.variants) > 1 else []
    nested = {label: row.p_value for label, row in model.table("nested")}
    warnings = gathered((label, row.title) for label, row in model.table("findings") if row.severity == "warning")
    same_rows = share_rows((model, label) for label, _ in rows)
    same_scale = len({facts.left_side for _, facts in model.table("facts")}) == 1
    squared = model.estimator.fits_mean
    notes = ["These errors choose among the variants. The ranking's error also pays for that choice."]
    if not same_rows:
        notes.append("The variants fit different rows, so their AICs and R² are left out.")
    return Table(
        "Variants",
        rows,
        {"Variant": lambda row: row[0]},
        {
            "Rows": lambda row: number(row[1].n),
            "Degrees of freedom": lambda row: number(row[1].edf),
            "R²": lambda row: fixed(row[1].r2) if squared and same_rows and same_scale else "",
            "AIC": lambda row: fixed(row[1].aic_original_scale, 1) if same_rows else "",
            "Training MSE": lambda row: number(row[1].train_mse) if squared and same_scale else "",
            "Validation MSE": lambda row: within(row[1].cv_mse, row[1].cv_mse_se) if squared else "",
            "Its std. error": lambda row: within(row[1].cv_mse_se, row[1].cv_mse_se) if squared else "",
            "Pinball loss": lambda row: number(row[1].cv_pinball),
            "p against smaller": lambda row: p_value(nested.get(row[0])),
        },
        {"Findings": lambda row: "; ".join(warnings.get(row[0], []))},
        note=" ".join(notes),
        file="summary.csv",
        marked=lambda row: row[1].selected,
    )
