"""Every check of one variant, as data."""

from typing import TYPE_CHECKING, Any

from snakefit.checks import clusters, collinearity, folds, remedies, rows, solver, target, treatment
from snakefit.checks.coverage import coverage
from snakefit.checks.empty_cells import empty_cells, untested
from snakefit.checks.finding import Check, Diagnosis, Finding, note
from snakefit.checks.independence import independence
from snakefit.checks.influence import influence
from snakefit.checks.linearity import linearity
from snakefit.checks.normality import normality
from snakefit.checks.residuals import Residuals
from snakefit.checks.sample import Sample
from snakefit.checks.variance import variance
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results

CHECKS = ("linearity", "variance", "normality", "independence", "influence", "collinearity", "coverage")
# What voids the answer comes first, then what makes it wrong, then what makes it less precise than it seems.
_PRIORITY = (
    "diverged", "not_converged", "perfect_fit", "saturated", "staggered_treatment", "earlier_trend", "grouped_rows",
    "autocorrelated", "few_clusters", "binary_target", "dominant_row", "missing_values", "nonlinear",
    "heteroscedastic", "influential",
)  # fmt: skip
# A weaker correlation in file order often comes from how a cross-section was sorted.
_SURELY_A_SERIES = 0.7


def diagnose(results: "Results", variant: Variant) -> Diagnosis:
    residuals, selected = results.residuals(variant), results.is_selected(variant)
    checks = _checks(results, residuals, selected)
    found = [*solver.convergence(variant), *(one for check in checks.values() for one in check.findings)]
    if variant.fit().status != "diverged":
        found += [*target.no_noise(variant), *target.binary(residuals), *target.undoing(residuals)]
        found += [*clusters.clusters(results.inference(variant)), *collinearity.aliased_in_fold(variant)]
        found += [*treatment.switches(residuals), *treatment.events(_rows(results, "event_tests", variant))]
    found += [*rows.left_out(variant, results.experiment.setup(variant)), *rows.imputed(variant)]
    found += [*rows.similar_levels(variant), *solver.lambda_range(variant)]
    found += [*folds.few_folds(variant), *folds.unseen_levels(variant)]
    if selected and (common := results.experiment.common_rows):
        found.append(note("common_rows", count=int(common.rows.sum()), weighted=common.weighted))
    if variant.fit().status != "diverged":
        found += empty_cells(residuals, results.inference(variant))
        found += untested(variant, _rows(results, "hypotheses", variant))
    design = variant.design
    return Diagnosis(
        variant=variant.label,
        selected=selected,
        target=design.target.name,
        quantile=variant.estimator.quantile,
        columns=[*design.target.expr.columns, *design.variables],
        checks=checks,
        findings=remedies.with_one_kind_of_errors(sorted(found, key=_urgency)),
        applied=remedies.applied(variant),
    )


def _rows(results: "Results", table: str, variant: Variant) -> list[Any]:
    return [row for _, row in results.table(table, [variant])]


def _urgency(finding: Finding) -> tuple[bool, int]:
    values = finding.values
    vague = finding.code == "autocorrelated" and not values["time"] and values["correlation"] < _SURELY_A_SERIES
    place = _PRIORITY.index(finding.code) if finding.code in _PRIORITY and not vague else len(_PRIORITY)
    return finding.severity != "warning", place


def _checks(results: "Results", residuals: Residuals, selected: bool) -> dict[str, Check]:
    fit, variant = residuals.fit, residuals.variant
    # The residuals of a solver that stopped early show only that it did.
    obstacles = {"no_fit": fit.status != "converged", "no_noise": not fit.rss, "few_rows": not residuals.testable}
    obstacle = next((name for name, holds in obstacles.items() if holds), "ties" if residuals.tied else None)
    checks = dict.fromkeys(CHECKS, Check(obstacle=obstacle))
    if fit.status != "diverged":
        checks["collinearity"] = collinearity.collinearity(residuals)
    if fit.status == "converged" and fit.rss:
        checks["influence"] = influence(residuals)
    if not obstacle:
        sample = Sample(residuals)
        checks["linearity"], checks["variance"] = linearity(sample), variance(sample)
        checks["normality"], checks["independence"] = normality(sample), independence(residuals)
    if obstacle in (None, "ties"):
        held_out = _rows(results, "coverage", variant)
        checks["coverage"] = coverage(residuals, held_out) if selected else Check(obstacle="not_selected")
    return checks
