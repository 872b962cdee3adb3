"""A fitted model that predicts without its training data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import msgspec
import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.data.evaluate import Reader
from snakefit.design.design import Design
from snakefit.design.expansion import Expansion
from snakefit.design.learnt import LearntBasis
from snakefit.design.smearing import Smear
from snakefit.design.target import Target
from snakefit.errors import SnakefitError
from snakefit.fitting.absorbed import LevelEffects
from snakefit.fitting.scaling import Unseen, whiten_all
from snakefit.inference.contributions import Contributions
from snakefit.inference.covariance import Covariance
from snakefit.io.rules import Rules
from snakefit.io.table import Table
from snakefit.linalg.absorb import total_effect
from snakefit.linalg.distributions import critical_value
from snakefit.linalg.influence import row_squares, whiten
from snakefit.parallel import ordered_map
from snakefit.results.new_rows import with_reasons
from snakefit.validation.calibration import Calibration

_BLOCK_CELLS = 1 << 20
# A row that passes a limit, or breaks a dependency, by less than this share does so by rounding.
_ROUNDING = 1e-8
_BEYOND = "the fit lies beyond all that the target's transform can give"


class Hull(msgspec.Struct):
    """Where the training rows lie: within a leverage, and on the dependencies that their columns obey."""

    # None stands for the fit's own.
    root: Floats | None
    leverage: float
    dependencies: Floats


class Unbiased(msgspec.Struct):
    """Least squares on the same columns. A penalised fit's bias is unknown, so its band must hold this one's."""

    theta: Floats
    root: Floats
    covariance: Covariance
    dependencies: Floats


@dataclass
class _Linear:
    """Rows on the scale of the left side: the fit, its variance, and the confidence interval."""

    fit: Floats
    variance: Floats
    low: Floats
    high: Floats
    outside: Mask
    unseen: Mask


class Model(msgspec.Struct, dict=True, kw_only=True):
    """`saved.schema` is what a file holds of it."""

    variant: str
    method: str
    design: Design
    estimates: Floats
    theta: Floats
    root: Floats
    covariance: Covariance
    noise_sd: float
    noise_df: float
    level: float
    weights: str | None
    mean_weight: float
    fits_mean: bool
    known_levels: dict[int, Mask]
    smear: Smear | None
    hull: Hull | None
    unseen: Unseen | None
    unbiased: Unbiased | None
    calibration: Calibration | None
    effects: LevelEffects | None
    basis: LearntBasis | None
    piece_means: Floats | None
    rules: Rules

    @property
    def target(self) -> Target:
        return self.basis.target if self.basis else self.design.target

    def predict(self, table: Table, explain: bool = False) -> Iterator[dict[str, np.ndarray]]:
        """Blocks of the predictions table. A row without a prediction has a `reason`, and is not `extrapolated`."""
        n_rows = table.layout.n_rows
        table, reasons = with_reasons(self.design, table)
        complete = reasons.codes < 0
        weighted = self.weights in table.layout.columns and table.layout.columns[self.weights].kind == "number"
        size = max(_BLOCK_CELLS // max(len(self.root), 4 * len(self.design.features), 1), 1)

        def predict_block(start: int) -> dict[str, np.ndarray]:
            usable = complete[start : start + size]
            rows = start + np.flatnonzero(usable)
            read, weights = partial(table.read, rows=slice(start, start + size) if usable.all() else rows), None
            if weighted:
                given = np.asarray(read(str(self.weights)))
                weights = np.where(given > 0, given, self.mean_weight)
            found = self.bands(read, len(rows), weights) | (self.explain(read, len(rows), weights) if explain else {})
            texts = reasons.texts(slice(start, start + size))
            if (undefined := ~np.isfinite(found["fit"])).any() and np.isfinite(self.theta).all():
                texts[rows[undefined] - start] = _BEYOND
                for name in ("fit", "ci_low", "ci_high", "pi_low", "pi_high"):
                    found[name][undefined] = np.nan
            columns = {"row": np.arange(start, start + len(usable)) + 1}
            for name, values in found.items():
                columns[name] = np.full(len(usable), False if values.dtype == bool else np.nan)
                columns[name][usable] = values
            return columns | {"reason": texts}

        return ordered_map(predict_block, range(0, n_rows, size), "blocks of predictions")

    def bands(self, read: Reader, n_rows: int, weights: Floats | None = None) -> dict[str, np.ndarray]:
        """The fit with its confidence and prediction intervals, in the target's own units, and the flags."""
        linear = self._linear(read, n_rows)
        weight = self.mean_weight if weights is None else weights
        fit, *means = (self._mean(values, weight) for values in (linear.fit, linear.low, linear.high))
        ci_low, ci_high = np.minimum(*means), np.maximum(*means)
        if self.calibration:
            low, high = self._calibrated_interval(self.calibration, linear, fit, weight)
            if self.basis:
                ci_low = np.minimum(self.calibration.possible(ci_low), fit)
                ci_high = np.maximum(self.calibration.possible(ci_high), fit)
        else:
            low, high = self._normal_interval(linear, weight)
        flags = {"extrapolated": linear.outside | linear.unseen, "unseen_level": linear.unseen}
        return {"fit": fit, "ci_low": ci_low, "ci_high": ci_high, "pi_low": low, "pi_high": high} | flags

    def _mean(self, linear: Floats, weight: Floats | float) -> Floats:
        return self.smear.mean(self.target, linear, weight) if self.smear else self.target.undo(linear)

    def _calibrated_interval(
        self, calibration: Calibration, linear: _Linear, fit: Floats, weight: Floats | float
    ) -> tuple[Floats, Floats]:
        low, high = calibration.interval(self.design.target, fit, weight)
        # Held-out errors say little of rows unlike the training rows, where the fit itself is less sure.
        unlike, theory = linear.outside, self._normal_interval(linear, weight)
        if self.basis:
            # It knows how much levels differ, and its fit never leaves the target's range, as a line may.
            unlike = unlike | linear.unseen
            theory = calibration.possible(theory[0]), calibration.possible(theory[1])
        low, high = np.where(unlike, np.fmin(low, theory[0]), low), np.where(unlike, np.fmax(high, theory[1]), high)
        return (np.minimum(low, fit), np.maximum(high, fit)) if self.fits_mean else (low, high)

    def _normal_interval(self, linear: _Linear, weight: Floats | float) -> tuple[Floats, Floats]:
        reach = critical_value(self.level, self.noise_df) * np.sqrt(linear.variance + self.noise_sd**2 / weight)
        ends = self.target.undo(linear.fit - reach), self.target.undo(linear.fit + reach)
        return np.minimum(*ends), np.maximum(*ends)

    def _linear(self, read: Reader, n_rows: int) -> _Linear:
        critical = self.covariance.critical(self.level)
        if basis := self.basis:
            fit, sd = (
                basis.linear(read, n_rows),
                self.covariance.sigma * np.sqrt(basis.variance(read, n_rows, self.root)),
            )
            flags = basis.outside(read, n_rows), basis.unseen(read, n_rows)
            return _Linear(fit, sd**2, fit - critical * sd, fit + critical * sd, *flags)
        x, unseen = self.design.matrix(read, n_rows, self.known_levels), self._new_levels(read, n_rows)
        offset, codes = np.full(n_rows, self.target.shift), [effect.codes(read) for effect in self.design.absorbed]
        if self.effects:
            x -= total_effect(self.effects.in_columns, codes)
            offset += total_effect(self.effects.in_target, codes)
            unseen |= self.effects.undetermined(codes)
        fit, whitened = x @ self.theta + offset, whiten_all(x, self.root, self.unseen, self._expansion)
        sd, leverage = self.covariance.sd(whitened), row_squares(whitened)
        low, high = fit - critical * sd, fit + critical * sd
        variance = np.where(np.isnan(sd), self.noise_sd**2 * leverage, sd**2)
        if unbiased := self.unbiased:
            centre = np.where(_breaks(x, unbiased.dependencies), np.nan, x @ unbiased.theta + offset)
            margin = unbiased.covariance.critical(self.level) * unbiased.covariance.sd(whiten(x, unbiased.root))
            low, high = np.minimum(fit, centre - margin), np.maximum(fit, centre + margin)
        if self.effects:
            # The effects have no standard errors, and so their sum with the slopes has no confidence interval.
            low = high = np.full(n_rows, np.nan)
            variance = self.noise_sd**2 * leverage + self.effects.variance(codes, self.noise_sd)
        assert self.hull
        reach = leverage if self.hull.root is None else row_squares(whiten(x, self.hull.root))
        outside = (reach > self.hull.leverage * (1 + _ROUNDING)) | _breaks(x, self.hull.dependencies)
        return _Linear(fit, variance, low, high, outside, unseen)

    def _new_levels(self, read: Reader, n_rows: int) -> Mask:
        """Which rows have a level that the fit has not seen."""
        unseen = np.zeros(n_rows, bool)
        for index, category in self.design.categories.items():
            known = np.append(self.known_levels.get(index, np.ones(len(category.levels), bool)), False)
            unseen |= ~known[category.codes(read)]
        return unseen

    def explain(self, read: Reader, n_rows: int, weights: Floats | None = None) -> dict[str, Floats]:
        """A baseline and each predictor's contribution, which add up to the fit of the formula's left side."""
        if self.basis:
            parts, fit = self.basis.contributions(read, n_rows), self.basis.linear(read, n_rows)
            if self.target.steps != self.design.target.steps:
                parts, fit = self._in_own_units(parts, fit, self.mean_weight if weights is None else weights)
        elif self.piece_means is None:
            raise SnakefitError("this model was saved without what explains its predictions. Run its study again.")
        else:
            found = self._contributions.of(read, n_rows, self.piece_means, self.known_levels)
            parts, fit = dict(zip(self._contributions.predictors, found, strict=True)), self._linear(read, n_rows).fit
        for index, effect in enumerate(self.design.absorbed):
            assert self.effects
            levels = self.effects.in_target[index] - self.effects.in_columns[index] @ self.theta
            parts[effect.expr.label] = parts.get(effect.expr.label, 0) + levels[effect.codes(read)] - levels[-1]
        return {"baseline": fit - sum(parts.values())} | {f"contribution_{name}": part for name, part in parts.items()}

    def _in_own_units(
        self, parts: dict[str, Floats], linear: Floats, weight: Floats | float
    ) -> tuple[dict[str, Floats], Floats]:
        """Nobody asked for the scale that an additive model chose. A row's parts are all stretched alike."""
        total = sum(parts.values(), np.zeros(len(linear)))
        # Parts that cancel are stretched by the slope at the baseline.
        step = np.where(np.abs(total) > _ROUNDING, total, _ROUNDING)
        stretch = (self._mean(linear - total + step, weight) - self._mean(linear - total, weight)) / step
        return {name: part * stretch for name, part in parts.items()}, self._mean(linear, weight)

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self.design)

    @cached_property
    def _contributions(self) -> Contributions:
        return Contributions(self.design, self.theta)


def _breaks(x: Floats, dependencies: Floats) -> Mask:
    return (np.abs(x @ dependencies) > _ROUNDING * (1 + np.abs(x) @ np.abs(dependencies))).any(axis=1)
