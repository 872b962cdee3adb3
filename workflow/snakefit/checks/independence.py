"""Whether rows of one group, or rows that follow each other, have residuals that are alike."""

import math

import numpy as np
from scipy.special import fdtrc

from snakefit.arrays import Mask, sums_by
from snakefit.checks import remedies
from snakefit.checks.finding import ALPHA, Check, Finding, Remedy, finding
from snakefit.checks.residuals import LEAST_REST, Residuals
from snakefit.checks.structure import CORRELATION_IN_FILE, Series
from snakefit.linalg.absorb import is_nested

# A variance that is half as large again makes a 95% interval hold 89%.
_DESIGN_EFFECT = 1.5
_CORRELATION_IN_TIME = 0.2
# In standard errors: as for independent rows of equal variance, and as the products themselves vary.
_CLEAR, _CLEAR_ROBUST = 3, 2
_PERSISTENT = 0.85
_FEWEST_PAIRS = 10
# So large a share of the rows does not come together at the target's floor by chance.
_FLOOR_SHARE = 0.2
# A floor for 1 − ρ², so that a random walk asks for a finite number of lags.
_LEAST_INNOVATION = 1e-6


def independence(residuals: Residuals) -> Check:
    structure = residuals.structure
    groups = [group for group in structure.groups if group not in structure.with_effects]
    checks = [*(_within(residuals, group) for group in groups), _in_order(residuals)]
    # The same likeness shows in a unit's level and in its neighbouring rows, and has one remedy.
    found = sorted((found for check in checks for found in check.findings), key=lambda one: one.severity != "warning")
    return Check(found[:1]) if not all(check.obstacle for check in checks) else checks[0]


def _clustered(residuals: Residuals, group: str) -> bool:
    """Whether the standard errors keep each level of this column together."""
    problem, clusters = residuals.problem, residuals.variant.settings.clusters
    return group in clusters or any(
        is_nested(problem.ranks(group, slice(None)), problem.ranks(cluster, slice(None))) for cluster in clusters
    )


def _within(residuals: Residuals, group: str) -> Check:
    variant, kept = residuals.variant, residuals.variant.training.kept_rows
    codes, errors = residuals.problem.ranks(group, kept), residuals.scores[kept]
    totals, sizes = sums_by(codes, errors), sums_by(codes)
    between, df = totals**2 @ (1 / sizes), (len(sizes) - 1, len(errors) - len(sizes))
    if min(df) < 1:
        return Check(obstacle="no_neighbours")
    within, effect = max(errors @ errors - between, LEAST_REST * between), totals @ totals / (errors @ errors)
    if effect < _DESIGN_EFFECT or fdtrc(*df, between / df[0] / (within / df[1])) > ALPHA:
        return Check()
    state = None if not residuals.has_errors else "allowed" if _clustered(residuals, group) else "independent"
    split = variant.folds.validation.group or variant.settings.focus
    found = finding(
        "grouped_rows",
        state == "independent",
        remedies.errors(variant, "cluster", {"cluster": group}) if state == "independent" else None,
        None if split or state == "allowed" else remedies.validation(variant, "group_folds", group=group),
        group=group,
        correlation=min((effect - 1) / (sizes @ sizes / len(errors) - 1), 1.0),
        factor=math.sqrt(effect),
        errors=state,
    )
    return Check([found])


def _in_order(residuals: Residuals) -> Check:
    structure = residuals.structure
    if not structure.time and (residuals.variant.settings.clusters or _sorted_by_target(residuals)):
        return Check(obstacle="no_order")
    series, demeaned = residuals.series, structure.unit in structure.with_effects
    earlier, later = series.pairs
    scale = math.sqrt((earlier @ earlier) * (later @ later))
    # A unit's own effect makes its two residuals opposites, whatever the noise.
    if len(earlier) < _FEWEST_PAIRS or not scale or (demeaned and series.lengths.max() < 3):
        return Check(obstacle="no_neighbours" if structure.time else "no_order")
    # Residuals that sum to zero in each unit correlate at −1 / (T − 1) even when the noise is independent.
    expected = -np.count_nonzero(series.lengths > 1) / np.sum(series.lengths - 1) if demeaned else 0.0
    total, squares = earlier @ later, np.einsum("i,i,i,i", earlier, later, earlier, later)
    correlation = min(total / scale - expected, 1.0)
    least = max(
        _CORRELATION_IN_TIME if structure.time else CORRELATION_IN_FILE,
        _CLEAR / math.sqrt(len(earlier)),
        _CLEAR_ROBUST * math.sqrt(max(squares - total**2 / len(earlier), 0)) / scale,
    )
    if (abs(correlation) if structure.time else correlation) > least:
        return Check([_autocorrelated(residuals, correlation)])
    return Check(obstacle=None if structure.time else "no_order")


def _sorted_by_target(residuals: Residuals) -> bool:
    """Wholly, within the runs of a category's levels, or with all of its many zeros put first or last."""
    problem = residuals.problem
    observed = problem.observed()
    rises, falls, at_floor = observed[1:] > observed[:-1], observed[1:] < observed[:-1], observed == observed.min()

    def one_way(steps: Mask | bool) -> bool:
        return not (rises.any(where=steps) and falls.any(where=steps))

    if one_way(True) or (at_floor.mean() > _FLOOR_SHARE and np.count_nonzero(np.diff(at_floor)) == 1):
        return True
    in_runs = (codes[1:] == codes[:-1] for codes in map(problem.codes, problem.design.categories.values()))
    return any(same.mean() > 0.5 and one_way(same) for same in in_runs)


def _lags(series: Series, correlation: float) -> int:
    """Andrews' (1991) choice for Bartlett's weights and an AR(1), up to a third of the series."""
    length = int(series.lengths.max())
    strength = 2 * abs(correlation) / max(1 - correlation**2, _LEAST_INNOVATION)
    return max(min(round(1.1447 * (strength**2 * length) ** (1 / 3)), length // 3, 10_000), 1)


def _autocorrelated(residuals: Residuals, correlation: float) -> Finding:
    variant, structure, series = residuals.variant, residuals.structure, residuals.series
    settings, validation = variant.settings, variant.folds.validation
    unit = structure.unit or next(iter([*settings.clusters, *structure.absorbed]), None)
    lags, needed = None if isinstance(settings.errors, str) else settings.errors.hac, _lags(series, correlation)
    state = None
    if residuals.has_errors:
        # The choice is an optimum for the variance's error, which is flat enough for half of it to serve.
        allowed = (unit and unit != structure.time and _clustered(residuals, unit)) or 2 * (lags or 0) >= needed
        state = "allowed" if allowed else "negative" if correlation < 0 else "independent" if lags is None else "short"
    serious = state in ("independent", "short")
    if unit and unit != structure.time and lags is None:
        fix = remedies.errors(variant, "cluster", {"cluster": unit})
    else:
        fix = remedies.errors(variant, "newey_west" if structure.time else "newey_west_if_series", {"hac": needed})
    persistent = bool(structure.time and not structure.unit and correlation > _PERSISTENT and state)
    forecasts = structure.time and not (settings.focus or (structure.unit and state))
    shuffled = bool(forecasts and correlation > 0 and not (validation.time or validation.group))
    return finding(
        "autocorrelated",
        serious or persistent or (shuffled and not state),
        fix if serious else None,
        Remedy("differences") if persistent else None,
        remedies.validation(variant, "forward_folds", time=structure.time) if shuffled else None,
        time=structure.time,
        unit=structure.unit,
        correlation=correlation,
        errors=state,
        lags=lags,
        shuffled=shuffled,
        persistent=persistent,
    )
