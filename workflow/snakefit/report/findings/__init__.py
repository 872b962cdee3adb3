"""Findings in words, with the advice that the study has not yet tried."""

import math
from collections.abc import Mapping, Sequence

from snakefit.checks.finding import Diagnosis
from snakefit.config.plan import ExperimentPlan
from snakefit.config.report import Report
from snakefit.report.findings import assumptions, columns, fit, rows  # noqa: F401  (they register their words)
from snakefit.report.findings.advice import Attempt, worded
from snakefit.report.findings.schemas import Advice, Verdict
from snakefit.report.findings.verdicts import verdict
from snakefit.report.grouping import grouped
from snakefit.report.labels import Labels
from snakefit.results.tables import Labelled
from snakefit.validation.schemas import Standing

WORDED: dict[str, type] = {"findings": Advice, "checks": Verdict}


def advise(
    plans: Mapping[str, ExperimentPlan],
    diagnoses: Mapping[str, Sequence[Diagnosis]],
    standings: Sequence[Standing],
    report: Report,
) -> dict[str, dict[str, Labelled]]:
    """The tables of `WORDED` for each experiment."""
    ranks = {standing.experiment: standing.rank for standing in standings}
    attempts = [
        Attempt(plans[name], diagnosis, ranks.get(name) or math.inf)
        for name, variants in diagnoses.items()
        for diagnosis in variants
    ]
    best_first = sorted(attempts, key=lambda attempt: (not attempt.diagnosis.selected, attempt.rank))
    contests = grouped(best_first, lambda attempt: attempt.contest)
    tables: dict[str, dict[str, Labelled]] = {name: {table: [] for table in WORDED} for name in diagnoses}
    for own in attempts:
        diagnosis, table = own.diagnosis, tables[own.plan.name]
        others = [other for other in contests[own.contest] if other is not own]
        labels = Labels(report.labels, diagnosis.columns)
        advice = [worded(finding, own, others, labels) for finding in diagnosis.findings]
        table["findings"] += [(diagnosis.variant, row) for row in advice]
        table["checks"] += [(diagnosis.variant, verdict(*check, advice)) for check in diagnosis.checks.items()]
    return tables
