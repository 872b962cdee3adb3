"""What a variant's final fit says about its coefficients, and the model that predicts from it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import stdtr

from snakefit.arrays import Floats, Mask
from snakefit.fitting.memo import stage
from snakefit.inference import accuracy, covariance, sandwich, schemas
from snakefit.inference.accuracy import Estimates
from snakefit.inference.covariance import Covariance, whiten, whiten_all
from snakefit.io.table import Rows
from snakefit.linalg.influence import LEVERAGE_ONE, row_squares
from snakefit.results.model import Hull, Model
from snakefit.validation.scoring import smear_of
from snakefit.validation.variant import Variant

_DENSE_ROWS = 500


class Inference:
    def __init__(self, variant: Variant) -> None:
        self.variant, self.key, self.memo = variant, variant.key, variant.memo
        self.training, self.design, self.settings = variant.training, variant.design, variant.settings
        self.least_squares = variant.settings.method == "ols"

    @stage
    def estimates(self) -> Estimates:
        return accuracy.estimates(self.variant)

    @stage
    def robust(self) -> Covariance:
        errors = self.settings.errors if self.least_squares else "classical"
        return sandwich.robust(self.training, self.variant.fit(), errors, self.training.kept)

    @cached_property
    def covariance(self) -> Covariance:
        found = self.robust()
        return covariance.classical(self.variant.fit(), self.estimates().rss) if found.spread is None else found

    @cached_property
    def aliased(self) -> Mask:
        """The columns that have no estimate."""
        mask = np.zeros(len(self.design.names), bool)
        if self.least_squares and self.settings.solver != "pinv":
            mask[self.training.final.least_squares.aliased] = True
        return mask

    def standard_errors(self, contrasts: sparse.csr_array) -> Floats:
        """For rows of working-basis contrasts. Penalised fits have none."""
        fit = self.variant.fit()
        if self.settings.penalized:
            return np.full(contrasts.shape[0], np.nan)
        if fit.unseen is None:
            return self.covariance.sd(contrasts @ fit.root)
        whitened = (whiten_all(rows, fit.root, fit.unseen, self.training.expansion) for rows in _dense(contrasts))
        return np.concatenate([self.covariance.sd(rows) for rows in whitened])

    def estimable(self, contrasts: sparse.csr_array) -> Mask:
        """Which contrasts have one value, whichever least-squares solution is taken."""
        found = self.training.final.least_squares if self.least_squares else None
        if found is None or found.rank == len(found.theta):
            return np.ones(contrasts.shape[0], bool)
        lengths = np.linalg.norm(self.training.final.x, axis=0)
        units = 1 / np.where(lengths > 0, lengths, np.sqrt(self.training.final.weight))
        misses = [np.abs(rows - rows @ found.root @ found.projection) @ units for rows in _dense(contrasts)]
        return np.concatenate(misses) <= 1e-7 * (abs(contrasts) @ units)

    @cached_property
    def user_columns(self) -> Floats:
        """The factor of the user's columns, centred when there is an intercept."""
        factor = self.training.final
        return (factor.centred(factor.x) if self.design.intercept else factor.x) @ self.training.expansion.to_working

    def coefficients(self) -> list[schemas.Coefficient]:
        factor, uncertainty = self.training.final, self.covariance
        beta = np.where(self.aliased, np.nan, self.estimates().beta)
        to_user = self.training.expansion.to_user
        sd = np.where(np.isnan(beta), np.nan, self.standard_errors(to_user))
        if self.settings.solver == "pinv":
            sd[~self.estimable(to_user)] = np.nan
        statistic = beta / np.where((sd > 0) & self.least_squares, sd, np.nan)
        p_value = 2 * stdtr(uncertainty.df, -np.abs(statistic))
        margin = uncertainty.critical(self.settings.level) * sd
        y_spread = np.linalg.norm(factor.centred(factor.y))
        standardized = beta * np.linalg.norm(factor.centred(self.user_columns), axis=0)
        standardized /= y_spread if y_spread > factor.y_noise else np.nan
        standardized[: self.design.intercept] = np.nan
        columns = np.column_stack([beta, sd, statistic, p_value, beta - margin, beta + margin, standardized])
        return [schemas.Coefficient(name, *row) for name, row in zip(self.design.names, columns.tolist(), strict=True)]

    def overall_f(self) -> tuple[float, float]:
        """The test that all slopes are zero."""
        if not self.least_squares:
            return np.nan, np.nan
        found = self.training.final.least_squares
        basis = np.eye(found.rank)[:, self.design.intercept :]
        return self.robust().f_test(self.robust().wald(basis, found.effects), basis.shape[1])

    def condition_number(self) -> float:
        """Of the user's design matrix. The smallest singular value comes from the inverse, where it is accurate."""
        factor = self.training.final
        if factor.n < factor.x.shape[1] or len(factor.least_squares.aliased):
            return np.nan
        expansion = self.training.expansion
        sides = (factor.x @ expansion.to_working, expansion.to_user @ factor.least_squares.root)
        return float(np.linalg.norm(sides[0], 2) * np.linalg.norm(sides[1], 2))

    @stage
    def model(self) -> Model:
        variant, training, fit = self.variant, self.training, self.variant.fit()
        return Model(
            variant=variant.label,
            method=self.settings.method,
            design=self.design,
            estimates=np.where(self.aliased, np.nan, self.estimates().beta),
            theta=fit.theta,
            root=fit.root,
            unseen=fit.unseen,
            covariance=self.covariance,
            residual_df=covariance.classical(fit).df,
            level=self.settings.level,
            weights=self.settings.weights,
            mean_weight=training.final.weight / fit.n,
            known_levels=training.known_levels(training.everything),
            smear=smear_of(training, training.everything, fit.theta[:, None]),
            hull=self._hull(),
        )

    def _hull(self) -> Hull:
        training, fit = self.training, self.variant.fit()
        width = len(fit.theta)
        if fit.n > width:
            root, dependencies = training.final.least_squares.root, training.final.least_squares.null_vectors()
        else:
            # With more columns than rows every new row leaves their span, so the fit's own leverage judges.
            root, dependencies = fit.root, np.zeros((width, 0))

        def largest(part: Rows) -> tuple[float, float]:
            leverage = row_squares(whiten(training.block(part)[0], root))
            ordinary = leverage * training.problem.weights(part) < LEVERAGE_ONE
            return leverage[ordinary].max(initial=0), leverage.max()

        # A row of leverage 1 would stretch the limit for all others.
        ordinary, overall = np.max(list(training.problem.map(largest, training.kept)), axis=0)
        return Hull(root, float(ordinary or overall), dependencies)


def _dense(matrix: sparse.csr_array) -> Iterator[Floats]:
    return (matrix[start : start + _DENSE_ROWS].toarray() for start in range(0, matrix.shape[0], _DENSE_ROWS))
