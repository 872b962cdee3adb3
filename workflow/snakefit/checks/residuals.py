"""A variant's residuals row by row, and the tests of its assumptions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from snakefit.arrays import Floats, Integers, Mask
from snakefit.checks import schemas
from snakefit.fitting.factor import Factor
from snakefit.inference.covariance import whiten
from snakefit.io.table import Rows
from snakefit.linalg import influence, normality
from snakefit.linalg.least_squares import rounding_noise, solve
from snakefit.validation.variant import Variant

TESTS = (
    "dagostino_pearson", "shapiro_wilk", "jarque_bera", "skew", "kurtosis", "durbin_watson", "breusch_pagan", "reset",
)  # fmt: skip
SHAPIRO_ROWS = 5000
_FEWEST_FOR_DAGOSTINO = 8


@dataclass
class Checks:
    """The tests, and the size of the departure that Breusch-Pagan's looks for."""

    tests: dict[str, schemas.Test]
    # The sd of the residual variance across rows that the predictors account for, relative to its mean.
    variance_spread: float = np.nan


class Residuals:
    """Vectors over all scored rows. A removed row's statistics are those it would have if put back."""

    def __init__(self, variant: Variant) -> None:
        self.variant, self.fit, self.problem, training = variant, variant.fit(), variant.problem, variant.training
        self.kept: Mask = training.fitted.copy()
        self._kept_rows = training.kept_rows
        self.centred_fit, self.residual, self.leverage = np.empty((3, self.problem.n))

        def fill(part: Rows) -> None:
            x, y = training.block(part)
            self.centred_fit[part] = x @ self.fit.theta
            self.residual[part] = y - self.centred_fit[part]
            self.leverage[part] = influence.row_squares(whiten(x, self.fit.root)) * self.problem.weights(part)

        for _ in self.problem.map(fill):
            pass
        self.leverage[~self.kept] /= 1 + self.leverage[~self.kept]
        alone = self.leverage >= influence.LEVERAGE_ONE
        self.leverage[alone] = 1
        if self.fit.status != "diverged":
            self.residual[self.kept & (alone | (self.fit.rss == 0))] = 0

    def pearson(self, part: Rows = slice(None)) -> Floats:
        weighted = self.problem.weights_column
        return self.residual[part] * np.sqrt(self.problem.weights(part)) if weighted else self.residual[part]

    def influence(self, part: Rows) -> tuple[Floats, Floats]:
        """Studentized residuals and Cook's distances."""
        fit, residuals, leverage, out = self.fit, self.pearson(part), self.leverage[part], ~self.kept[part]
        studentized = influence.studentized(residuals, leverage, fit.rss, fit.df)
        cooks = influence.cooks_distance(residuals, leverage, fit.rss, fit.df, fit.edf)
        if out.any() and fit.rss > 0 and fit.df and fit.edf:
            squares = residuals[out] ** 2 * (1 - leverage[out])
            studentized[out] = np.sign(residuals[out]) * np.sqrt(squares) / fit.sigma
            cooks[out] = residuals[out] ** 2 * leverage[out] * (fit.df + 1) / (fit.rss + squares) / fit.edf
        return studentized, cooks

    @cached_property
    def out_of_fold(self) -> Floats:
        """From the first repeat, in the target's own units."""
        return self.variant.out_of_fold()

    def observations(self) -> Iterator[dict[str, np.ndarray]]:
        for part in self.problem.blocks():
            studentized, cooks = self.influence(part)
            yield {
                "row": self.problem.rows[part] + 1,
                "removed": ~self.kept[part],
                "fitted": self.centred_fit[part] + self.variant.design.target.shift,
                "residual": self.residual[part],
                "leverage": self.leverage[part],
                "studentized": studentized,
                "cooks_distance": cooks,
                "out_of_fold": self.out_of_fold[part],
            }

    @cached_property
    def checks(self) -> Checks:
        checks = Checks({name: schemas.Test(name) for name in TESTS})
        # With one degree of freedom the residuals' shape follows from the design alone.
        if not self.fit.rss > 0 or self.fit.df < 2:
            return checks
        residuals = self.pearson(self._kept_rows)
        tests = [*_normality(residuals), schemas.Test("durbin_watson", self._durbin_watson())]
        checks.tests |= {test.test: test for test in tests}
        if self.fit.n > len(self.fit.theta) + 1:
            self._auxiliary_tests(checks)
        return checks

    def series(self) -> Floats:
        """The residuals in time or file order. Rows of one time have no order, so they are pooled."""
        residuals = self.pearson(self._kept_rows)
        if not (time := self.variant.folds.validation.time):
            return residuals
        ranks = self.problem.ranks(time, self._kept_rows)
        return np.bincount(ranks, residuals) / np.sqrt(np.bincount(ranks))

    def _durbin_watson(self) -> float:
        series = self.series()
        steps, squares = np.diff(series), series @ series
        return float(steps @ steps / squares) if len(steps) and squares > 1e-20 * self.fit.rss else np.nan

    def _auxiliary_tests(self, checks: Checks) -> None:
        """Breusch-Pagan and RESET, from one more factor: that of [1 Z y] and the columns that they add."""
        problem, training, width = self.problem, self.variant.training, self.problem.width
        fitted = self.centred_fit[self._kept_rows]
        centre = fitted.mean() if self.variant.design.intercept else 0.0
        scale = np.ptp(fitted) if np.ptp(fitted) > training.factor.y_noise else np.inf

        def factor(weighted: bool) -> tuple[Factor, Floats]:
            def rows_of(part: Rows) -> Floats:
                block = problem.block(part, spare=3)
                curve = (self.centred_fit[part] - centre) / scale
                block[:, width] = curve**2
                block[:, width + 1] = block[:, width] * curve
                block[:, width + 2] = self.pearson(part) ** 2 / self.fit.sigma**2
                return block * np.sqrt(problem.weights(part))[:, None] if weighted else block

            matrix = problem.factor_of(rows_of, training.kept)
            return training.as_factor(matrix[:, :width], self.fit.n), matrix[:, width:]

        base, added = factor(weighted=False)
        checks.tests["breusch_pagan"], checks.variance_spread = _breusch_pagan(base, added[:, 2])
        base, added = factor(weighted=True) if problem.weights_column else (base, added)
        checks.tests["reset"] = _reset(base, added[:, :2])


def _normality(residuals: Floats) -> Iterator[schemas.Test]:
    n, centred = len(residuals), residuals - residuals.mean()
    if (variance := centred @ centred / n) < 1e-24 * residuals[0] ** 2:
        return
    centred /= np.sqrt(variance)
    squares = centred**2
    skew, kurtosis = float(squares @ centred / n), float(squares @ squares / n)
    yield from (schemas.Test("skew", skew), schemas.Test("kurtosis", kurtosis))
    yield schemas.Test("jarque_bera", *normality.jarque_bera(n, skew, kurtosis))
    if n >= _FEWEST_FOR_DAGOSTINO:
        yield schemas.Test("dagostino_pearson", *normality.dagostino_pearson(n, skew, kurtosis))
    if 3 <= n <= SHAPIRO_ROWS:
        yield schemas.Test("shapiro_wilk", *normality.shapiro_wilk(centred))


def _extended(base: Factor, before: Floats, after: Floats, y: Floats) -> tuple[Integers, Floats, float]:
    """Least squares on [before, x, after]: the columns kept, their effects, and the residual sum of squares."""
    noise = np.concatenate([rounding_noise(before, 0), base.x_noise, 1e3 * rounding_noise(after, 0)])
    found = solve(np.hstack([before, base.x, after]), y, noise, float(rounding_noise(y, 0)))
    return found.kept, found.effects, found.rss


def _breusch_pagan(base: Factor, squares: Floats) -> tuple[schemas.Test, float]:
    _, effects, rss = _extended(base, base.ones[:, None], base.x[:, :0], squares)
    explained, df = float(effects[1:] @ effects[1:]), len(effects) - 1
    if not df or explained + rss < 1e-20 * effects[0] ** 2:
        return schemas.Test("breusch_pagan"), np.nan
    statistic = base.n * explained / (explained + rss)
    spread = np.sqrt(max(explained - df * rss / max(base.n - df - 1, 1), 0)) / abs(effects[0])
    return schemas.Test("breusch_pagan", statistic, float(chdtrc(df, statistic))), float(spread)


def _reset(base: Factor, curves: Floats) -> schemas.Test:
    kept, effects, rss = _extended(base, base.x[:, :0], curves, base.y)
    gains = effects[kept >= base.x.shape[1]]
    gain, df = float(gains @ gains), base.n - len(kept)
    if not len(gains) or df < 1:
        return schemas.Test("reset")
    statistic = gain / len(gains) / (rss / df) if rss else np.inf
    return schemas.Test("reset", statistic, float(fdtrc(len(gains), df, statistic)))
