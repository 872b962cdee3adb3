"""Errors when training on growing shares of the rows."""

import numpy as np

from snakefit.data.folds import Split, Subset
from snakefit.validation.predictor import Predictor
from snakefit.validation.schemas import Learning
from snakefit.validation.scoring import Score
from snakefit.validation.variant import Variant

_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75)
# Past these rows × columns², and columns, fewer and smaller sizes are tried. Every size uses every fold.
_LARGE_WORK, _MANY_COLUMNS = 5e7, 300
_MOST_ROWS = 20_000


def learning_curve(variant: Variant) -> list[Learning]:
    """Smaller sizes hold λ at its final value. The last point is the cross-validation itself."""
    if variant.unscorable or variant.estimator.learns_basis or not variant.first_repeat or variant.costly:
        return []
    sets, estimator, fit = variant.sets, variant.exact, variant.fit()
    steps = variant.folds.learning(_shares(variant))
    sets.prepare(split.train for splits in steps for split in splits)
    # Without shrinkage, a fit needs some rows to spare before its errors mean anything.
    fewest = 3 if estimator.shrinks else fit.edf + 2
    points = []
    for splits in steps:
        if splits and min(sets.size(split.train) for split in splits) >= fewest:
            errors = []
            for split in splits:
                training = sets[split.train]
                theta, rss = estimator.solve(training, fit.penalty or 0.0)
                predictor = Predictor(training, estimator, theta)
                own = _training_error(predictor, split.train, rss)
                errors.append([own, predictor.errors(split.test, squared=True)[0]])
            trained, tested = (Score.of(np.array(errors)[:, [side]], splits) for side in (0, 1))
            points.append(_point(variant, splits, trained, tested))
    splits = [trial.split for trial in variant.first_repeat]
    errors = [[_training_error(variant.trial_predictor(t), t.split.train, t.rss)] for t in variant.first_repeat]
    return [*points, _point(variant, splits, Score.of(np.array(errors), splits), variant.score(squared=True))]


def _shares(variant: Variant) -> tuple[float, ...]:
    problem = variant.sets.problem
    largest = min(0.5, _MOST_ROWS / problem.n)
    if problem.width > _MANY_COLUMNS:
        return (largest,)
    return (largest / 5, largest) if problem.n * problem.width**2 > _LARGE_WORK else _SHARES


def _training_error(predictor: Predictor, train: Subset, rss: float) -> float:
    """On all of the training set, outliers included, as held-out rows are scored."""
    problem, size = predictor.problem, predictor.problem.size(train)
    if not predictor.target.steps and predictor.training.n == size:
        return rss / (problem.weights(problem.positions(train)).sum() if problem.weights_column else size)
    return predictor.errors_by_row(problem.positions(train)[:: size // _MOST_ROWS + 1])[0]


def _point(variant: Variant, splits: list[Split], trained: Score, tested: Score) -> Learning:
    size = float(np.mean([variant.sets.problem.size(split.train) for split in splits]))
    return Learning(size, trained.mean[0], tested.mean[0], tested.se[0])
