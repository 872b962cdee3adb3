"""A variant's residuals and their influence, row by row."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.checks.structure import Series, Structure
from snakefit.config.dataset import Panel
from snakefit.data.evaluate import numbers
from snakefit.io.table import Rows
from snakefit.linalg import influence
from snakefit.validation.variant import Variant

# The least share of a sum of squares that counts as unexplained, so that an exact pattern has a finite F.
LEAST_REST = 1e-16
# An exact solver leaves a row that it passes through less than this share of the mean residual.
_ON_THE_FIT = 1e-9
# A learnt basis has up to a thousand columns, and its leverages cost rows × columns²: about a second at this much.
_MOST_LEVERAGE_WORK = 2e10


class Residuals:
    """Vectors over all scored rows, on the scale of the left side. A removed row's are those it has if put back."""

    def __init__(self, variant: Variant, panel: Panel | None) -> None:
        self.structure = Structure(variant, panel)
        self.variant, self.fit, self.problem = variant, variant.fit(), variant.training.problem
        self.kept: Mask = variant.training.fitted
        self.residual, self.leverage = np.empty((2, self.problem.n))
        predictor = variant.predictor
        costly = self.fit.basis is not None and self.problem.n * self.fit.root.size > _MOST_LEVERAGE_WORK

        def fill(part: Rows) -> None:
            self.residual[part] = predictor.residuals(part)
            self.leverage[part] = np.nan if costly else predictor.leverage(part)

        for _ in self.problem.map(fill):
            pass
        self.leverage[~self.kept] /= 1 + self.leverage[~self.kept]
        alone = self.leverage >= influence.LEVERAGE_ONE
        self.leverage[alone] = 1
        # A row of leverage 1 has no residual, whatever its noise.
        self.informative: Mask = self.kept & ~alone
        if self.fit.status != "diverged":
            self.residual[self.kept & (alone | (self.fit.rss == 0))] = 0

    @property
    def testable(self) -> bool:
        """With one degree of freedom the residuals' shape follows from the design alone."""
        return self.fit.rss > 0 and self.fit.df >= 2

    @property
    def has_errors(self) -> bool:
        """Whether the fit reports terms with standard errors."""
        return self.variant.estimator.uncertainty is not None and not self.fit.basis

    @cached_property
    def has_influence(self) -> bool:
        """The closed forms are those of squared loss."""
        return self.variant.estimator.normal_noise and not np.isnan(self.leverage).any()

    @cached_property
    def binary(self) -> tuple[float, float] | None:
        """The target's two values, if it has no others and repeats them."""
        observed = self.problem.observed()
        low, high = float(observed.min()), float(observed.max())
        two = low < high and len(observed) > 4 and np.all((observed == low) | (observed == high))
        return (low, high) if two else None

    def fitted(self, part: Rows = slice(None)) -> Floats:
        return numbers(self.variant.predictor.target.expr, self.problem.reader(part)) - self.residual[part]

    def row_numbers(self, positions: Integers) -> list[int]:
        """As the user counts rows."""
        return (self.problem.rows[positions] + 1).tolist()

    def pearson(self, part: Rows = slice(None)) -> Floats:
        weighted = self.problem.weights_column
        return self.residual[part] * np.sqrt(self.problem.weights(part)) if weighted else self.residual[part]

    def standardized(self, part: Rows) -> Floats:
        """Of equal variance if the noise is."""
        return self.pearson(part) / np.sqrt(1 - self.leverage[part]) if self.has_influence else self.pearson(part)

    @cached_property
    def scores(self) -> Floats:
        """The residuals as the method's loss feels them: cut off for Huber's, and only signs for a quantile."""
        training, estimator = self.variant.training, self.variant.estimator
        if not estimator.fits_mean:
            weights = self.problem.weights()
            mean = np.einsum("i,i,i", self._sides, self.kept, weights) / weights.sum(where=self.kept)
            return (self._sides - mean) * (np.sqrt(weights) if self.problem.weights_column else 1)
        if estimator.normal_noise or not (
            found := estimator.equations(training, self.fit, self.pearson(training.kept_rows))
        ):
            return self.pearson()
        if training.kept is None:
            return found.scores
        scores = np.zeros(self.problem.n)
        scores[training.kept_rows] = found.scores
        return scores

    @cached_property
    def _sides(self) -> Integers:
        least = _ON_THE_FIT * np.abs(self.residual).mean()
        return (self.residual > least).astype(np.int8) - (self.residual < -least)

    @property
    def tied(self) -> bool:
        """Whether a robust fit passes through very many rows, as it does for a target with few values."""
        if self.variant.estimator.normal_noise:
            return False
        return np.count_nonzero(self._sides[self.kept] == 0) - self.fit.edf > np.sqrt(self.fit.n)

    @property
    def series(self) -> Series:
        """In time order it is worth keeping. In the file's, it would only be a second copy of the scores."""
        return self._in_time if self.structure.time else self._series()

    @cached_property
    def _in_time(self) -> Series:
        return self._series()

    def _series(self) -> Series:
        kept = self.variant.training.kept_rows
        return self.structure.series(self.scores[kept], kept)

    def studentized(self, part: Rows) -> Floats:
        fit, residuals, leverage, out = self.fit, self.pearson(part), self.leverage[part], ~self.kept[part]
        if not (self.has_influence and fit.rss > 0 and fit.df):
            return np.full(len(residuals), np.nan)
        found = influence.studentized(residuals, leverage, fit.rss, fit.df)
        found[out] = residuals[out] * np.sqrt(1 - leverage[out]) / fit.sigma
        return found

    def cooks_distances(self, part: Rows) -> Floats:
        fit, residuals, leverage, out = self.fit, self.pearson(part), self.leverage[part], ~self.kept[part]
        if not (self.has_influence and fit.rss > 0 and fit.df and fit.edf):
            return np.full(len(residuals), np.nan)
        found, squares = influence.cooks_distance(residuals, leverage, fit.rss, fit.df, fit.edf), residuals[out] ** 2
        found[out] = squares * leverage[out] * (fit.df + 1) / (fit.rss + squares * (1 - leverage[out])) / fit.edf
        return found

    def influence(self, part: Rows) -> tuple[Floats, Floats]:
        return self.studentized(part), self.cooks_distances(part)

    def observations(self) -> Iterator[dict[str, np.ndarray]]:
        # Where an earlier job left them, each call maps them anew, and the part that is written leaves memory.
        held = None if self.variant.keeps_predictions else self.variant.out_of_fold()
        for part in self.problem.blocks():
            yield {
                "row": self.problem.rows[part] + 1,
                "removed": ~self.kept[part],
                "fitted": self.fitted(part),
                "residual": self.residual[part],
                "leverage": self.leverage[part],
                "studentized": self.studentized(part),
                "cooks_distance": self.cooks_distances(part),
                "out_of_fold": (self.variant.out_of_fold() if held is None else held)[part],
            }
