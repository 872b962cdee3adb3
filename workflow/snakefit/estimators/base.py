"""What a method offers, and what one fit of it holds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from snakefit.arrays import Floats
from snakefit.config.experiment import Experiment
from snakefit.design.learnt import LearntBasis
from snakefit.fitting.scaling import Unseen
from snakefit.fitting.training import Training
from snakefit.linalg.descent import Descent


@dataclass
class Fit:
    """`theta` is in the working basis, or in `basis` if there is one. Its covariance is sigma² · root · rootᵀ."""

    theta: Floats
    root: Floats
    n: int
    rss: float
    edf: float
    # The largest violation of the conditions for an optimum.
    optimality: float
    converged: bool = True
    # The user's coefficients, where converting `theta` would blur exact zeros.
    beta: Floats | None = None
    penalty: float | None = None
    noise_sd: float | None = None
    prior_sd: float | None = None
    log_evidence: float | None = None
    # A robust fit's own measure of the residuals' size.
    scale: float | None = None
    descent: Descent | None = None
    unseen: Unseen | None = None
    basis: LearntBasis | None = None

    @property
    def df(self) -> float:
        return max(round(self.n - self.edf, 9), 0.0)

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.rss / self.df)) if self.df else np.nan

    @property
    def status(self) -> str:
        if self.descent:
            return self.descent.status
        return "converged" if self.converged else "not_converged"

    @property
    def noise(self) -> tuple[float, float]:
        """The sd of the noise at weight 1, and its degrees of freedom. The sd is NaN if the fit cannot tell."""
        if self.noise_sd is not None:
            return self.noise_sd, np.inf
        # With hardly any degrees of freedom left, a shrunk fit's residuals say nothing about the noise.
        if self.status != "converged" or (self.penalty and self.df < 1):
            return np.nan, self.df
        return self.sigma, self.df


@dataclass
class Equations:
    """An M-estimator solves Σ scoreᵢ · xᵢ = 0. `slopes` are the scores' expected derivatives in the residual.

    `sigma` takes the place of the residual sd in classical errors. With None those are a sandwich too, and with
    NaN there are no errors.
    """

    scores: Floats
    slopes: Floats
    sigma: float | None


class Estimator(ABC):
    """A method with its settings. The rest of the package asks these attributes, and never the method's name."""

    name: ClassVar[str]
    article: ClassVar[str] = ""
    # It minimises the plain sum of squares, so that the exact tests and leave-one-out formulas hold.
    least_squares: ClassVar[bool] = False
    # A penalty or a prior pulls the coefficients in, so no column is aliased.
    shrinks: ClassVar[bool] = False
    # It has a λ, and is a `Penalized` estimator.
    tuned: ClassVar[bool] = False
    # What its standard errors and intervals describe, if it has any.
    uncertainty: ClassVar[Literal["sampling", "posterior"] | None] = None
    # Its loss is that of normal noise, so it has that likelihood.
    normal_noise: ClassVar[bool] = True
    # Its fits have a `basis` of their own, and do not use the design's columns.
    learns_basis: ClassVar[bool] = False
    # The kind of prediction intervals, unless the settings name one.
    default_intervals: ClassVar[Literal["normal", "calibrated"]] = "normal"

    def __init__(self, settings: Experiment) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, training: Training, penalty: float = 0.0) -> Fit: ...

    def fit_to_predict(self, training: Training, penalty: float = 0.0) -> Fit:
        """A fit of which only predictions and their variances are asked, which may allow a shortcut."""
        return self.fit(training, penalty)

    def solve(self, training: Training, penalty: float = 0.0) -> tuple[Floats, float]:
        """Only the coefficients and their RSS."""
        fit = self.fit_to_predict(training, penalty)
        return fit.theta, fit.rss

    def equations(self, training: Training, fit: Fit, residuals: Floats) -> Equations | None:
        """For the fitted rows' residuals, times the roots of their weights. None stands for least squares'."""
        return None

    @property
    def title(self) -> str:
        """Its name as a sentence has it."""
        return f"{self.article} {self.name}".lstrip()

    @property
    def sparse(self) -> bool:
        """Whether it sets coefficients to exactly zero."""
        return False

    @property
    def quantile(self) -> float | None:
        """The quantile of the target that it predicts, or None for the mean."""
        return None

    @property
    def fits_mean(self) -> bool:
        return self.quantile is None

    @property
    def intervals(self) -> str:
        return self.settings.intervals or self.default_intervals

    def loss(self, errors: Floats) -> Floats:
        """What validation counts against observed minus predicted values."""
        return loss(errors, self.quantile)


def loss(errors: Floats, quantile: float | None) -> Floats:
    """Squared errors for a mean, and the pinball loss for a quantile."""
    return errors**2 if quantile is None else np.maximum(quantile * errors, (quantile - 1) * errors)
