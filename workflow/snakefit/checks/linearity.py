"""Whether the fit's own residuals follow a curve, in a predictor or in the fitted values."""

from functools import cached_property

import numpy as np

from snakefit.arrays import Floats
from snakefit.checks import remedies, reshaping
from snakefit.checks.finding import Check, Remedy, finding
from snakefit.checks.sample import Gain, Sample
from snakefit.data.expressions import Expr
from snakefit.io.table import Rows
from snakefit.linalg.absorb import ACCURACY, Absorber, total_effect
from snakefit.linalg.factors import lengths
from snakefit.linalg.least_squares import solve

# A curve that explains less of the residual variance changes the RMSE by under half a percent.
_SHARE = 0.01
# A learnt basis has weighed its curves already, and nothing simple would add this one.
_SHARE_OF_LEARNT = 0.05
# A category with more levels is taken out by its means, which costs by the rows and not by the levels squared.
_MOST_DUMMIES = 30
_MOST_COLUMNS = 500
_FEWEST_DF = 5


def linearity(sample: Sample) -> Check:
    model = _Model(sample)
    if model.df < _FEWEST_DF:
        return Check(obstacle="few_rows")
    gains = {key: gain for key, values in sample.predictors.items() if (gain := model.curve(values))}
    if not gains:
        return Check(obstacle="no_curve")
    # The predictors share one allowance for chance, and the fitted values have their own.
    gains = {key: gain.among(len(gains) if key else 1) for key, gain in gains.items()}
    if not (sure := {key: gain for key, gain in gains.items() if gain.sure and gain.share > _SHARE}):
        return Check(p_value=min(gain.p_value for gain in gains.values()))
    # A curve in the fitted values that one predictor explains nearly as well is that predictor's.
    predictor = max(sure, key=lambda key: sure[key].share * (1 if key else 0.5))
    variant, gain = sample.variant, sure[predictor]
    curved = reshaping.curved_columns(variant.design)
    flattened = variant.estimator.tuned and curved >= set(predictor.columns if predictor else variant.design.variables)
    found = finding(
        "nonlinear",
        gain.share > _SHARE_OF_LEARNT or not variant.estimator.learns_basis,
        remedies.less_penalty(variant) if flattened else None,
        *_curves(sample, predictor),
        predictor=predictor.label if predictor else None,
        share=gain.share,
        p=gain.p_value,
        flattened=flattened,
    )
    return Check([found])


def _curves(sample: Sample, predictor: Expr | None) -> list[Remedy | None]:
    variant = sample.variant
    if variant.estimator.learns_basis:
        return []
    if predictor:
        first = reshaping.curve(variant, predictor, len(np.unique(sample.predictors[predictor])))
    else:
        first = reshaping.log_target(variant)
    return [first, remedies.additive(variant), Remedy("other_shape")]


class _Model:
    """What the fit has already had the chance to explain, on the sample.

    A penalty leaves some of its columns' effect in the residuals, and that is a misfit to be found. So for such a
    fit, and for a very wide one, only the absorbed effects and a straight line are taken out.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample, variant, problem = sample, sample.variant, sample.residuals.problem
        design, weights = variant.design, problem.weights(sample.positions)
        self._roots = np.sqrt(weights)[:, None]
        large = {index for index, category in design.categories.items() if len(category.levels) > _MOST_DUMMIES}
        dummies = {
            column: monomial[0][0]
            for column, monomial in enumerate(design.monomials)
            if len(monomial) == 1 and monomial[0][0] in large
        }
        self._dense = [column for column in range(len(design.monomials)) if column not in dummies]
        self._whole = not (variant.estimator.shrinks or variant.estimator.learns_basis)
        self._whole &= len(self._dense) <= _MOST_COLUMNS
        categories = [design.categories[index] for index in set(dummies.values())] if self._whole else []
        factors = [np.unique(c.codes(sample.read), return_inverse=True) for c in [*design.absorbed, *categories]]
        codes, levels = [codes for _, codes in factors], [len(present) for present, _ in factors]
        self._absorber = Absorber(codes, levels, weights) if factors else None
        self.df = sample.n - self._basis.shape[1] - (self._absorber.rank if self._absorber else 0)

    def _within(self, columns: Floats) -> Floats:
        """Weighted, and without the effects of the large categories."""
        if self._absorber:
            columns = columns - total_effect(self._absorber.effects(columns), self._absorber.codes)
        return columns * self._roots

    @cached_property
    def _basis(self) -> Floats:
        sample, training = self._sample, self._sample.variant.training
        x = np.ones((sample.n, 1))
        if self._whole:
            x = training.problem.gather(self._columns, sample.positions) / self._roots
        return self._orthonormal(self._within(x), lengths(x * self._roots))

    def _columns(self, part: Rows) -> Floats:
        training = self._sample.variant.training
        rows = training.problem.compact_weighted_block(part)[:, training.places[self._dense]]
        return rows if isinstance(rows, np.ndarray) else rows.toarray()

    def _orthonormal(self, columns: Floats, sizes: Floats) -> Floats:
        noise = sizes * (ACCURACY if self._absorber else ACCURACY**1.5)
        return columns @ solve(columns, np.zeros(len(columns)), noise, 0.0).root

    def _free(self, columns: Floats) -> Floats:
        within = self._within(columns)
        return within - self._basis @ (self._basis.T @ within)

    @cached_property
    def _errors(self) -> Floats:
        return self._free(self._sample.residuals.scores[self._sample.positions, None] / self._roots)[:, 0]

    def curve(self, values: Floats) -> Gain | None:
        """What the square and the cube of these values would add."""
        unit = (values - (values.mean() if self._sample.variant.design.intercept else 0)) / np.ptp(values)
        powers = np.array([unit, unit * unit, unit * unit * unit]).T
        free, sizes, errors = self._free(powers), lengths(powers * self._roots), self._errors
        if self._whole:
            return self._sample.gain(free[:, 1:], sizes[1], errors, self.df)
        line = self._orthonormal(free[:, :1], sizes[:1])
        added, errors = free[:, 1:] - line @ (line.T @ free[:, 1:]), errors - line @ (errors @ line)
        return self._sample.gain(added, sizes[1], errors, self.df - 1)
