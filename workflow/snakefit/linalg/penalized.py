"""The penalised objective on scaled columns: ‖y − xθ‖² + λ·(r·Σ squaredⱼ·θⱼ² + (1 − r)·Σ absoluteⱼ·|θⱼ|)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.active_set import violation
from snakefit.linalg.lasso import LassoPath
from snakefit.linalg.ridge import Spectrum
from snakefit.parallel import cached_property

_CANDIDATES = 100


@dataclass
class Penalty(ABC):
    """The factors `squared` and `absolute` are 1 for a standardised penalty, and otherwise undo the scaling."""

    ridge_share: float
    squared: Floats
    absolute: Floats

    @abstractmethod
    def gradient(self, theta: Floats) -> Floats:
        """xᵀ(y − xθ)"""

    @abstractmethod
    def path(self, lambdas: Floats, known: Floats | None = None) -> Floats:
        """One column of coefficients for each λ, in falling order. `known` holds the first of them."""

    def l1(self, penalty: float) -> Floats:
        return penalty * (1 - self.ridge_share) * self.absolute

    def l2(self, penalty: float) -> Floats:
        return penalty * self.ridge_share * self.squared

    def candidates(self, rows: int) -> Floats:
        """Values of λ from one that leaves nothing of the slopes to one that hardly shrinks them."""
        squared = self.squared if len(self.squared) else np.ones(1)
        top, bottom = 1e3 / squared.min(), 1e-6 / squared.max()
        if self.ridge_share < 1:
            entries = 2 * np.abs(self.gradient(np.zeros(len(self.absolute)))) / self.absolute
            if entries.any():
                top = min(entries.max() / (1 - self.ridge_share), top if self.ridge_share > 0.99 else np.inf)
                spread = self.absolute.min() / self.absolute.max()
                bottom = entries.max() * spread * (1e-4 if rows > len(entries) else 1e-2)
        return np.geomspace(top, min(bottom, top / 100), _CANDIDATES)

    def optimality(self, theta: Floats, penalty: float) -> float:
        """The largest violation of the conditions for an optimum."""
        gradient = 2 * (self.gradient(theta) - self.l2(penalty) * theta)
        return float(violation(gradient, theta, self.l1(penalty)).max(initial=0))


@dataclass
class Penalized(Penalty):
    x: Floats
    y: Floats

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.x, self.y, self.squared)

    def gradient(self, theta: Floats) -> Floats:
        return (self.y - self.x @ theta) @ self.x

    def path(self, lambdas: Floats, known: Floats | None = None) -> Floats:
        sparse = int(np.count_nonzero(lambdas)) if self.ridge_share < 1 and self.x.size else 0
        parts = [LassoPath(self.x, self.y, self.l1(0.5), self.l2(1)).solve(lambdas[:sparse], known)] if sparse else []
        return np.hstack(parts + ([self.spectrum.solutions(lambdas[sparse:])] if sparse < len(lambdas) else []))

    def smoother(self, theta: Floats, penalty: float) -> tuple[float, Floats]:
        """The effective degrees of freedom, and a square root of the inverse Hessian on the active columns."""
        active = np.flatnonzero(theta) if self.ridge_share < 1 else np.arange(len(theta))
        whole = len(active) == len(theta)
        spectrum = self.spectrum if whole else Spectrum(self.x[:, active], self.y, self.squared[active])
        inner = spectrum.root(penalty * self.ridge_share)
        root = np.zeros((len(theta), inner.shape[1]))
        root[active] = inner
        return spectrum.degrees_of_freedom(penalty * self.ridge_share), root
