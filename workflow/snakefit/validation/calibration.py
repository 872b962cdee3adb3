"""How a selected variant behaves out of sample: the coverage of its intervals, and its learning curve."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import estimate
from snakefit.inference import covariance
from snakefit.io.table import Rows
from snakefit.linalg.influence import row_squares
from snakefit.validation import schemas
from snakefit.validation.scoring import Predictor, Score
from snakefit.validation.variant import Trial, Variant

_LARGE_WORK = 5e7


def coverage(variant: Variant) -> list[schemas.Coverage]:
    """The share of held-out rows inside their prediction interval, over all and for each level of a category."""
    problem, level = variant.problem, variant.settings.level
    covered = np.full(problem.n, np.nan, np.float32)
    for trial in variant.first_repeat:
        _mark_covered(variant, trial, covered)
    judged = ~np.isnan(covered)
    if not judged.any():
        return []
    rows = [schemas.Coverage(None, None, int(judged.sum()), level, float(covered[judged].mean(dtype=float)))]
    for category in variant.design.categories.values():
        codes = problem.codes(category)[judged]
        counts, hits = np.bincount(codes), np.bincount(codes, covered[judged])
        rows += [
            schemas.Coverage(
                category.expr.label, category.levels[code], int(counts[code]), level, hits[code] / counts[code]
            )
            for code in np.flatnonzero(counts)
        ]
    return rows


def _mark_covered(variant: Variant, trial: Trial, covered: Floats) -> None:
    training, problem = variant.training, variant.problem
    fit = estimate(training, trial.split.train, variant.exact, trial.penalty or 0.0)
    noise, known = covariance.classical(fit), training.known_levels(trial.split.train)
    if not noise.sigma > 0:
        return
    reach = (noise.critical(variant.settings.level) * noise.sigma) ** 2

    def inside(part: Rows) -> tuple[Rows, Floats]:
        x, y = training.block(part, known)
        variance = row_squares(
            covariance.whiten_all(x, fit.root, fit.unseen, training.expansion)
        ) + 1 / problem.weights(part)
        return part, (y - x @ fit.theta) ** 2 <= reach * variance

    for part, flags in problem.map(inside, problem.positions(trial.split.test)):
        covered[part] = flags


def learning_curve(variant: Variant) -> list[schemas.Learning]:
    """Errors when training on growing shares of the rows, with λ held at its final value."""
    training, problem, penalty = variant.training, variant.problem, variant.fit().penalty or 0.0
    # On large data two folds show the trend as well as ten.
    large = problem.n * problem.width**2 > _LARGE_WORK
    steps = [splits[-2:] if large else splits for splits in variant.folds.learning]
    training.prepare(split.train for splits in steps for split in splits)
    points = []
    for splits in steps:
        # Least squares needs some rows to spare before its errors mean anything.
        fewest = variant.fit().edf + 2 if variant.settings.method == "ols" else 3
        if not splits or min(training.size(split.train) for split in splits) < fewest:
            continue
        errors = []
        for split in splits:
            theta = estimate(training, split.train, variant.exact, penalty).theta
            predictor = Predictor(training, split.train, theta[:, None])
            errors.append([predictor.errors(rows)[0] for rows in (split.train, split.test)])
        size = float(np.mean([problem.size(split.train) for split in splits]))
        trained, tested = (Score.of(np.array(errors)[:, [side]], splits) for side in (0, 1))
        points.append(schemas.Learning(size, trained.mean[0], tested.mean[0], tested.se[0]))
    return points
