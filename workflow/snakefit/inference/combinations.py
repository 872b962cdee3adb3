"""Linear combinations of a fit's coefficients: their estimates and tests, under the configured errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import stdtr

from snakefit.arrays import Floats
from snakefit.inference.inference import Inference


@dataclass
class Combinations:
    """`contrasts` are in the working basis. Where the data do not determine a combination, its estimate is NaN."""

    inference: Inference
    contrasts: sparse.csr_array
    estimate: Floats
    sd: Floats

    @classmethod
    def of(cls, inference: Inference, contrasts: sparse.csr_array, values: Floats) -> "Combinations":
        estimate = np.where(inference.estimable(contrasts), values, np.nan)
        sd = np.where(np.isnan(estimate), np.nan, inference.standard_errors(contrasts))
        return cls(inference, contrasts, estimate, sd)

    @classmethod
    def of_coefficients(
        cls, inference: Inference, matrix: Floats | sparse.csr_array, less: Floats | float = 0.0
    ) -> "Combinations":
        """Each row of `matrix` times the user's coefficients, `less` a constant."""
        weights = sparse.csr_array(matrix)
        values = weights @ np.where(inference.reported, inference.estimates().beta, np.nan) - less
        return cls.of(inference, weights @ inference.training.expansion.to_user, values)

    @classmethod
    def of_columns(cls, inference: Inference, columns: Sequence[int]) -> "Combinations":
        """The user's coefficients themselves."""
        return cls.of_coefficients(inference, sparse.eye_array(len(inference.reported), format="csr")[list(columns)])

    @property
    def tested(self) -> bool:
        """A posterior has intervals, but no p-values."""
        return self.inference.estimator.uncertainty == "sampling"

    @property
    def t(self) -> Floats:
        return self.estimate / np.where((self.sd > 0) & self.tested, self.sd, np.nan)

    def p_values(self) -> Floats:
        return 2 * stdtr(self.inference.covariance.df, -np.abs(self.t))

    def intervals(self, critical: float | None = None) -> list[tuple[float, float, float, float]]:
        """For each combination, its estimate, standard error and two ends."""
        margin = self.sd * (critical or self.inference.covariance.critical(self.inference.settings.level))
        columns = self.estimate, self.sd, self.estimate - margin, self.estimate + margin
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def joint_test(self) -> tuple[float, float]:
        """Wald's F and its p-value, for all being zero. None may follow from the others."""
        if not len(self.t) or np.isnan(self.t).any():
            return np.nan, np.nan
        covariance = self.inference.covariance
        basis, triangle = np.linalg.qr((self.contrasts @ self.inference.variant.fit().root).T)
        effects = basis @ solve_triangular(triangle, self.estimate, trans="T")
        return covariance.f_test(covariance.wald(basis, effects), len(self.estimate))
