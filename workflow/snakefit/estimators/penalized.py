"""What ridge, the lasso and the elastic net share: θ minimises RSS / N + r·λ·‖θ‖² + (1 − r)·λ·‖θ‖₁."""

from abc import abstractmethod

import numpy as np

from snakefit.arrays import Floats
from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.descent import descend_to
from snakefit.fitting.scaling import Scaled, Scaling, SparseScaled
from snakefit.fitting.training import Training

# On columns of length one, an exact solver leaves a violation of the optimality conditions far below this.
_OPTIMAL = 1e-8


class Penalized(Estimator):
    shrinks = True
    tuned = True

    @property
    @abstractmethod
    def ridge_share(self) -> float:
        """r in the objective."""

    @property
    def sparse(self) -> bool:
        return self.ridge_share < 1

    def scaled(self, training: Training) -> Scaled:
        return Scaled(training, self.settings, self.ridge_share)

    def scaling(self, training: Training) -> Scaling:
        """The same problem in whichever form is quickest to solve. A descent needs its columns."""
        found = None if self.settings.descends else SparseScaled.of(training, self.settings, self.ridge_share)
        return found or self.scaled(training)

    def fit(self, training: Training, penalty: float = 0.0, start: tuple[float, Floats] | None = None) -> Fit:
        """`start` is a λ no smaller than `penalty` with its scaled solution, which shortens the way."""
        scaled = self.scaling(training)
        optimum = scaled.path(np.array([penalty]), start)[:, 0]
        fit = shrunk_fit(scaled, optimum, penalty)
        if self.settings.descends:
            assert isinstance(scaled, Scaled)
            descend_to(fit, scaled, optimum, training, self.settings)
        return fit

    def solve(self, training: Training, penalty: float = 0.0) -> tuple[Floats, float]:
        scaled = self.scaling(training)
        theta = scaled.working(scaled.path(np.array([penalty])))[:, 0]
        return theta, float(scaled.factor.rss(theta))


def shrunk_fit(scaled: Scaling, solution: Floats, penalty: float) -> Fit:
    factor = scaled.factor
    theta = scaled.working(solution[:, None])[:, 0]
    edf, inner, unseen = scaled.smoother(solution, penalty)
    root = scaled.directions(inner)
    if scaled.free_intercept:
        edf, root = edf + 1, np.column_stack([np.eye(len(theta), 1), root])
    optimality = scaled.problem.optimality(solution, penalty)
    return Fit(
        theta=theta,
        root=root / np.sqrt(factor.weight),
        n=factor.n,
        rss=float(factor.rss(theta)),
        edf=edf + factor.absorbed,
        optimality=optimality,
        converged=optimality <= _OPTIMAL,
        beta=scaled.user(solution, theta),
        penalty=penalty,
        unseen=unseen,
    )
