"""What a variant's final fit says about its coefficients."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import stdtr

from snakefit.arrays import Floats, Mask
from snakefit.design.design import Design
from snakefit.fitting.memo import stage
from snakefit.fitting.scaling import whiten_all
from snakefit.inference import accuracy, covariance, sandwich, schemas
from snakefit.inference.accuracy import Estimates
from snakefit.inference.contributions import Contributions
from snakefit.inference.covariance import Covariance
from snakefit.inference.standardized import standardized
from snakefit.linalg.factors import largest_singular_value
from snakefit.validation.variant import Variant

_DENSE_ROWS = 500
# A contrast that misses the rows' span by less than this share of its size lies in it but for rounding.
_IN_SPAN = 1e-7


class Inference:
    def __init__(self, variant: Variant) -> None:
        self.variant, self.key, self.memo = variant, variant.key, variant.memo
        self.training, self.settings, self.estimator = variant.training, variant.settings, variant.estimator

    @property
    def design(self) -> Design:
        return self.training.design

    @stage
    def estimates(self) -> Estimates:
        return accuracy.estimates(self.variant)

    @stage
    def robust(self) -> Covariance:
        if self.estimator.uncertainty != "sampling":
            return covariance.classical(self.variant.fit())
        return sandwich.robust(self.training, self.variant.fit(), self.estimator, self.settings.errors)

    @cached_property
    def covariance(self) -> Covariance:
        """`robust`, with the digits that refinement added to a classical sigma."""
        found = self.robust()
        if found.spread is None and found.sigma > 0 and self.estimator.least_squares and self.estimates().refined:
            return Covariance(float(np.sqrt(self.estimates().rss / found.df)), found.df)
        return found

    @cached_property
    def effects(self) -> Floats:
        """The whitened coefficients of a fit without shrinkage: theta is the root times these."""
        found = self.training.factor.least_squares
        return found.effects if self.estimator.least_squares else found.projection @ self.variant.fit().theta

    @cached_property
    def reported(self) -> Mask:
        """The columns that are the user's coefficients. Absorbed effects take the intercept's place."""
        mask = np.full(len(self.design.names), not self.estimator.learns_basis)
        mask[0] &= not self.design.absorbed
        return mask

    @cached_property
    def aliased(self) -> Mask:
        """The columns that have no estimate."""
        mask = np.zeros(len(self.design.names), bool)
        if not self.estimator.shrinks and self.settings.solver != "pinv":
            mask[self.training.factor.least_squares.aliased] = True
        return mask

    @cached_property
    def beta(self) -> Floats:
        """The user's coefficients, NaN where there is none."""
        if self.estimator.learns_basis:
            return np.full(len(self.design.names), np.nan)
        return np.where(self.aliased | ~self.reported, np.nan, self.estimates().beta)

    def standard_errors(self, contrasts: sparse.csr_array) -> Floats:
        """For rows of working-basis contrasts. Penalised fits have none."""
        fit = self.variant.fit()
        if self.estimator.uncertainty is None:
            return np.full(contrasts.shape[0], np.nan)
        if fit.unseen is None:
            return self.covariance.sd(contrasts @ fit.root)
        whitened = (whiten_all(rows, fit.root, fit.unseen, self.training.expansion) for rows in _dense(contrasts))
        return np.concatenate([self.covariance.sd(rows) for rows in whitened])

    def covariance_matrix(self) -> Floats:
        """Of the user's coefficients, NaN for those without a standard error."""
        fit, expansion = self.variant.fit(), self.training.expansion
        if self.estimator.uncertainty is None or self.estimator.learns_basis:
            return np.full((len(self.beta),) * 2, np.nan)
        whitened = whiten_all(expansion.to_user.toarray(), fit.root, fit.unseen, expansion)
        whitened[np.isnan(self._coefficient_errors)] = np.nan
        return self.covariance.matrix(whitened)

    def estimable(self, contrasts: sparse.csr_array) -> Mask:
        """Which contrasts have one value, whichever solution of an unshrunk fit is taken."""
        factor = None if self.estimator.shrinks else self.training.factor
        if factor is None or not len((found := factor.least_squares).aliased):
            return np.ones(contrasts.shape[0], bool)
        units = 1 / np.where(factor.x_lengths > factor.x_noise, factor.x_lengths, np.sqrt(factor.weight))
        misses = [np.abs(rows - rows @ found.root @ found.projection) @ units for rows in _dense(contrasts)]
        return np.concatenate(misses) <= _IN_SPAN * (abs(contrasts) @ units)

    @cached_property
    def user_columns(self) -> Floats:
        """The factor of the user's columns, centred when there is an intercept."""
        factor = self.training.factor
        return (factor.centred(factor.x) if self.design.intercept else factor.x) @ self.training.expansion.to_working

    @cached_property
    def _coefficient_errors(self) -> Floats:
        to_user = self.training.expansion.to_user
        sd = np.where(np.isnan(self.beta), np.nan, self.standard_errors(to_user))
        if self.settings.solver == "pinv":
            sd[~self.estimable(to_user)] = np.nan
        return sd

    def coefficients(self) -> list[schemas.Coefficient]:
        if not self.reported.any():
            return []
        beta, sd, uncertainty = self.beta, self._coefficient_errors, self.covariance
        statistic = beta / np.where((sd > 0) & (self.estimator.uncertainty == "sampling"), sd, np.nan)
        p_value = 2 * stdtr(uncertainty.df, -np.abs(statistic))
        margin = uncertainty.critical(self.settings.level) * sd
        z_scored = np.where(np.isnan(beta), np.nan, standardized(self.training, self.variant.fit().theta))
        columns = np.column_stack([beta, sd, statistic, p_value, beta - margin, beta + margin, z_scored]).tolist()
        return [schemas.Coefficient(self.design.names[i], *columns[i]) for i in np.flatnonzero(self.reported)]

    @cached_property
    def spans_constant(self) -> bool:
        """Whether the columns can make a constant, as an intercept or all the dummies of a category do."""
        if self.design.intercept:
            return True
        factor = self.training.factor
        rest = factor.ones - factor.x @ (factor.least_squares.root @ self._constant)
        return bool(np.linalg.norm(rest) <= _IN_SPAN * np.sqrt(factor.weight))

    @cached_property
    def _constant(self) -> Floats:
        """The constant's projection on the columns, whitened."""
        factor = self.training.factor
        return factor.ones @ factor.x @ factor.least_squares.root

    @cached_property
    def slopes(self) -> Floats:
        """Orthonormal whitened directions for all that the columns explain beyond a constant."""
        rank = self.training.factor.least_squares.rank
        if self.design.intercept or not self.spans_constant:
            return np.eye(rank)[:, int(self.design.intercept) :]
        return np.linalg.qr(self._constant[:, None], mode="complete")[0][:, 1:]

    def overall_f(self) -> tuple[float, float]:
        """The test that all slopes are zero."""
        if self.estimator.uncertainty != "sampling":
            return np.nan, np.nan
        return self.robust().f_test(self.robust().wald(self.slopes, self.effects), self.slopes.shape[1])

    def condition_number(self) -> float:
        """Of the user's design matrix. The smallest singular value comes from the inverse, where it is accurate."""
        if self.estimator.learns_basis or self.design.absorbed:
            return np.nan
        factor, expansion = self.training.factor, self.training.expansion
        if factor.n < factor.x.shape[1] or len(factor.least_squares.aliased):
            return np.nan
        largest = largest_singular_value(factor.x, expansion.to_working)
        return largest * largest_singular_value(expansion.to_user, factor.least_squares.root)

    @cached_property
    def contributions(self) -> Contributions:
        return Contributions(self.design, self.variant.fit().theta)

    @stage
    def contribution_means(self) -> Floats:
        return self.contributions.means(self.training)


def _dense(matrix: sparse.csr_array) -> Iterator[Floats]:
    return (matrix[start : start + _DENSE_ROWS].toarray() for start in range(0, matrix.shape[0], _DENSE_ROWS))
