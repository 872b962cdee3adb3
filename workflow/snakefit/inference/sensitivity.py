"""Whether a least-squares conclusion survives other errors, other rows and a robust fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.estimators import estimator_of
from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.whitened import sparse_columns
from snakefit.fitting.training import Training
from snakefit.inference import sandwich
from snakefit.inference.covariance import Covariance
from snakefit.inference.inference import Inference
from snakefit.inference.meat import clusters_of
from snakefit.inference.schemas import Sensitivity

# Huber's fit passes over its rows many times. A table over twice this long gives a sample of about this many rows and
# cells, with enough rows from every level, and a design of more dense columns gets no such fit.
_HUBER_ROWS, _HUBER_CELLS, _ROWS_PER_LEVEL, _HUBER_COLUMNS = 100_000, 6_000_000, 30, 300
# A sample contradicts an estimate that lies this many of its margins away, or about four standard errors.
_CONTRADICTS = 2


@dataclass
class _Refit:
    n: int
    beta: Floats
    margin: Floats
    sampled: bool = False

    @property
    def judged(self) -> np.ndarray:
        return np.isfinite(self.beta + self.margin) & (self.margin > 0)

    @property
    def significant(self) -> np.ndarray:
        return np.abs(self.beta) > self.margin


def sensitivity(inference: Inference, flagged: Integers) -> list[Sensitivity]:
    if not inference.estimator.least_squares or inference.variant.costly or np.isnan(inference.covariance.sigma):
        return []
    refits, columns = dict(_refits(inference, flagged)), []
    first = refits["as_fitted"]
    for label, refit in refits.items():
        flipped = (refit.beta * first.beta < 0) & first.judged
        changed = (refit.significant != first.significant) & refit.judged & first.judged
        if refit.sampled:
            # Its wider interval, and its own noise, change nothing about the whole table.
            contradicts = np.abs(refit.beta - first.beta) > _CONTRADICTS * refit.margin
            flipped, changed = flipped & contradicts, changed & contradicts
        parts = [refit.beta, refit.beta - refit.margin, refit.beta + refit.margin, flipped, changed]
        rows = zip(inference.design.names, *(part.tolist() for part in parts), strict=True)
        columns.append([Sensitivity(name, label, refit.n, *values) for name, *values in rows])
    return [column[index] for index in np.flatnonzero(inference.reported) for column in columns]


def _refits(inference: Inference, flagged: Integers) -> Iterator[tuple[str, _Refit]]:
    training, fit, settings = inference.training, inference.variant.fit(), inference.settings

    def summarised(rows: Training, refit: Fit, uncertainty: Covariance) -> _Refit:
        beta = inference.estimates().beta.copy() if refit is fit else rows.expansion.coefficients(refit.theta)
        beta[rows.factor.least_squares.aliased] = np.nan
        margin = uncertainty.critical(settings.level) * uncertainty.sd(rows.expansion.to_user @ refit.root)
        return _Refit(refit.n, beta, margin)

    def refitted(rows: Training, estimator: Estimator) -> _Refit:
        refit = estimator.fit(rows)
        return summarised(rows, refit, sandwich.robust(rows, refit, estimator, settings.errors))

    as_fitted = summarised(training, fit, inference.covariance)
    yield "as_fitted", as_fitted
    if settings.errors == "hc3":
        yield "hc3", as_fitted
    elif not _has_cluster_effects(inference):
        # Rows that depend on each other still do.
        errors = "hc3" if isinstance(settings.errors, str) else settings.errors
        yield "hc3", summarised(training, fit, sandwich.robust(training, fit, inference.estimator, errors, power=1.0))
    exact = msgspec.structs.replace(settings, solver="exact")
    whole = training if training.kept is None else training.on_rows(None)
    others = whole.fitted.copy()
    others[flagged] = False
    for label, rows in (("with_flagged", whole), ("without_flagged", training.on_rows(others))):
        if rows.n:
            yield label, as_fitted if rows.n == training.n else refitted(rows, estimator_of(exact))
    if size := _huber_rows(whole):
        rows = whole.on_rows(_sample(whole, size)) if whole.n > 2 * size else whole
        huber = refitted(rows, estimator_of(msgspec.structs.replace(exact, method="huber")))
        huber.sampled = rows is not whole
        yield "huber", huber


def _huber_rows(whole: Training) -> int:
    """How many rows a Huber fit can afford, or 0."""
    width = len(whole.design.names)
    if sparse_columns(whole) is not None:
        return _HUBER_ROWS
    return 0 if whole.design.absorbed or width > _HUBER_COLUMNS else min(_HUBER_ROWS, _HUBER_CELLS // width)


def _sample(whole: Training, size: int) -> Mask:
    draws = np.random.default_rng(0).random(whole.n, np.float32)
    chosen = draws < size / whole.n
    for index, category in whole.design.categories.items():
        shares = (_ROWS_PER_LEVEL / np.maximum(whole.level_counts(index), 1)).astype(np.float32)
        chosen |= draws < shares[whole.problem.codes(category)]
    return chosen


def _has_cluster_effects(inference: Inference) -> bool:
    """Their leverage is no sign that a clustered error is too small, so hc3's correction would inflate it."""
    training = inference.training
    clusters = [clusters_of(training.problem, name, training.kept_rows) for name in inference.settings.clusters]
    return bool(clusters) and sandwich.nested_coefficients(training, clusters) > 0
