"""Errors when training on growing shares of the rows."""

import numpy as np

from snakefit.data.folds import LEARNING_SHARES, Split, Subset
from snakefit.validation.predictor import FitPredictor, Predictor
from snakefit.validation.schemas import Learning
from snakefit.validation.scoring import Score
from snakefit.validation.variant import Variant

# Past these rows × columns², and columns, fewer sizes are tried. Every size uses every fold.
_LARGE_WORK, _MANY_COLUMNS = 5e7, 300
_TRAINING_ROWS_SCORED = 20_000


def learning_curve(variant: Variant) -> list[Learning]:
    """Smaller sizes hold λ at its final value. The last point is the cross-validation itself."""
    if variant.unscorable or variant.estimator.learns_basis or not variant.first_repeat:
        return []
    sets, estimator, fit = variant.sets, variant.exact, variant.fit()
    steps = [variant.folds.learning(share) for share in _shares(variant)]
    sets.prepare(split.train for splits in steps for split in splits)
    # Without shrinkage, a fit needs some rows to spare before its errors mean anything.
    fewest = 3 if estimator.shrinks else fit.edf + 2
    points = []
    for splits in steps:
        if splits and min(sets.size(split.train) for split in splits) >= fewest:
            errors = []
            for split in splits:
                training = sets[split.train]
                predictor = FitPredictor(training, estimator, estimator.fit(training, fit.penalty or 0.0))
                errors.append([_training_error(predictor, split.train), predictor.errors(split.test, squared=True)[0]])
            trained, tested = (Score.of(np.array(errors)[:, [side]], splits) for side in (0, 1))
            points.append(_point(variant, splits, trained, tested))
    splits = [trial.split for trial in variant.first_repeat]
    own = [[_training_error(variant.trial_predictor(trial), trial.split.train)] for trial in variant.first_repeat]
    return [*points, _point(variant, splits, Score.of(np.array(own), splits), variant.score(squared=True))]


def _shares(variant: Variant) -> tuple[float, ...]:
    problem = variant.sets.problem
    if problem.width > _MANY_COLUMNS:
        return (0.5,)
    return (0.1, 0.35) if problem.n * problem.width**2 > _LARGE_WORK else LEARNING_SHARES[:-1]


def _training_error(predictor: Predictor, train: Subset) -> float:
    size = predictor.problem.size(train)
    if predictor.target.steps and size > _TRAINING_ROWS_SCORED:
        return predictor.errors_by_row(predictor.problem.positions(train)[:: size // _TRAINING_ROWS_SCORED])[0]
    return predictor.errors(train, squared=True)[0]


def _point(variant: Variant, splits: list[Split], trained: Score, tested: Score) -> Learning:
    size = float(np.mean([variant.sets.problem.size(split.train) for split in splits]))
    return Learning(size, trained.mean[0], tested.mean[0], tested.se[0])
