"""How often a variant's prediction intervals hold rows that did not set their width."""

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.io.table import Rows
from snakefit.linalg.distributions import critical_value
from snakefit.validation.calibration import Calibration, calibrate
from snakefit.validation.predictor import FitPredictor
from snakefit.validation.schemas import Coverage
from snakefit.validation.variant import Trial, Variant

_FEWEST_FOR_QUARTERS = 20
_MOST_LEVELS = 1000
_MOST_ROWS, _MOST_ROWS_CALIBRATED = 200_000, 50_000


def calibration_of(variant: Variant, rows: Mask | None = None) -> Calibration | None:
    """From the out-of-fold errors at these positions, or at all. None where normal theory gives the intervals."""
    if not variant.calibrated:
        return None
    problem = variant.sets.problem
    part = np.arange(0, problem.n, problem.n // _MOST_ROWS_CALIBRATED + 1)
    part = part if rows is None else part[rows[part]]
    observed, predicted = problem.observed(part), variant.out_of_fold()[part]
    return calibrate(variant.design.target, observed, predicted, problem.weights(part), variant.settings.level)


def coverage(variant: Variant) -> list[Coverage]:
    """Over all rows, for each level of a category, and within each quarter of the predictions."""
    problem, level = variant.sets.problem, variant.settings.level
    covered = np.full(problem.n, -1, np.int8)
    mark = _mark_calibrated if variant.calibrated else _mark_normal
    trials = variant.first_repeat[-1:] if variant.costly and not variant.calibrated else variant.first_repeat
    for trial in [] if variant.unscorable else trials:
        mark(variant, trial, covered)
    judged = np.flatnonzero(covered >= 0)
    if not len(judged):
        return []

    def shares(codes: Integers) -> list[tuple[int, int, float]]:
        counts, hits = np.bincount(codes), np.bincount(codes, covered[judged])
        return [(code, int(counts[code]), hits[code] / counts[code]) for code in np.flatnonzero(counts).tolist()]

    rows = [Coverage(None, None, len(judged), level, float(covered[judged].mean(dtype=float)))]
    for category in variant.design.categories.values():
        if len(category.levels) <= _MOST_LEVELS:
            by_level = shares(problem.codes(category)[judged])
            rows += [
                Coverage(category.expr.label, category.levels[code], n, level, share) for code, n, share in by_level
            ]
    if len(judged) >= _FEWEST_FOR_QUARTERS:
        predicted = variant.out_of_fold()[judged]
        quarters = np.searchsorted(np.quantile(predicted, [0.25, 0.5, 0.75], method="lower"), predicted)
        rows += [
            Coverage("(prediction)", f"quarter {code + 1}", n, level, share, code + 1)
            for code, n, share in shares(quarters)
        ]
    return rows


def _judged(variant: Variant, trial: Trial) -> Integers:
    """The held-out positions, thinned evenly in a very long table."""
    return variant.sets.problem.positions(trial.split.test)[:: variant.sets.problem.n // _MOST_ROWS + 1]


def _mark_calibrated(variant: Variant, trial: Trial, covered: Integers) -> None:
    problem = variant.sets.problem
    tested = trial.split.test.holds(problem.labels(trial.split.test.partition))
    if calibration := calibration_of(variant, ~tested):
        part = _judged(variant, trial)
        low, high = calibration.interval(variant.design.target, variant.out_of_fold()[part], problem.weights(part))
        observed = problem.observed(part)
        covered[part] = (low <= observed) & (observed <= high)


def _mark_normal(variant: Variant, trial: Trial, covered: Integers) -> None:
    training = variant.sets[trial.split.train]
    predictor = FitPredictor(training, variant.exact, variant.refit(trial, training))
    (sigma, df), problem = predictor.fit.noise, training.problem
    if not sigma > 0:
        return
    reach = critical_value(variant.settings.level, df)
    levels = problem.absorbed.levels(predictor.theta, training.columns) if problem.absorbed else None

    def inside(part: Rows) -> tuple[Rows, Mask]:
        variance = sigma**2 * (predictor.variance(part) + 1 / problem.weights(part))
        if problem.absorbed and levels:
            variance += levels.variance([codes[part] for codes in problem.absorbed.codes], sigma)
        return part, predictor.residuals(part) ** 2 <= reach**2 * variance

    for part, flags in problem.map(inside, _judged(variant, trial)):
        covered[part] = flags
