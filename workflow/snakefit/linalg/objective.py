"""The objective of a descent, ‖y − xθ‖² + Σ l2ⱼ·θⱼ² + Σ l1ⱼ·|θⱼ|, and single steps on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats
from snakefit.linalg.penalized import Penalized
from snakefit.linalg.stochastic import shrink


@dataclass
class Objective:
    """`x` and `y` are a factor of the rows, scaled so that the squared residual is the mean squared error."""

    x: Floats
    y: Floats
    l1: Floats
    l2: Floats

    def on(self, rows: Floats) -> "Objective":
        """The same penalty on a batch of rows [x y]."""
        rows = rows / np.sqrt(len(rows))
        return Objective(rows[:, :-1], rows[:, -1], self.l1, self.l2)

    def error(self, theta: Floats) -> float:
        residual = self.y - self.x @ theta
        return float(residual @ residual)

    def loss(self, theta: Floats) -> float:
        return self.error(theta) + float(self.l2 @ theta**2 + self.l1 @ np.abs(theta))

    def gradient(self, theta: Floats) -> Floats:
        """Of the smooth part, which is all but the L1 penalty."""
        return 2 * (self.l2 * theta - (self.y - self.x @ theta) @ self.x)

    def step(self, theta: Floats, rate: float) -> Floats:
        """One gradient step on the smooth part, and a proximal step on the rest."""
        return shrink(theta - rate * self.gradient(theta), rate * self.l1)

    @cached_property
    def hessian_root(self) -> Floats:
        """R, where the Hessian is 2·RᵀR. Forming the Hessian itself would square its condition number."""
        return np.vstack([self.x, np.diag(np.sqrt(self.l2))[self.l2 > 0]])

    @cached_property
    def inverse_root(self) -> Floats:
        lengths = np.linalg.norm(self.hessian_root, axis=0)
        lengths[lengths == 0] = 1
        return np.linalg.pinv(self.hessian_root / lengths) / lengths[:, None]

    def newton_step(self, theta: Floats, rate: float) -> Floats:
        """θ − rate·H⁻¹g. Under an L1 penalty it heads for the minimum of the second-order model plus that penalty."""
        whitened = self.gradient(theta) @ self.inverse_root / 2
        if not self.l1.any():
            return theta - rate * (self.inverse_root @ whitened)
        # Up to a constant, the model gᵀ(z − θ) + ½(z − θ)ᵀH(z − θ) is ‖Rz − aim‖².
        aim = self.hessian_root @ theta - whitened
        return theta + rate * (_lasso(self.hessian_root, aim, self.l1) - theta)


def _lasso(x: Floats, y: Floats, l1: Floats) -> Floats:
    """The minimum of ‖y − xz‖² + Σ l1ⱼ·|zⱼ|. Columns without a penalty are projected out first."""
    free = l1 == 0
    inverse = np.linalg.pinv(x[:, free])
    rest, target = (part - x[:, free] @ (inverse @ part) for part in (x[:, ~free], y))
    lengths, size = np.linalg.norm(rest, axis=0), float(np.linalg.norm(target)) or 1.0
    lengths[lengths == 0] = 1
    problem = Penalized(0.0, np.ones(len(lengths)), l1[~free] / lengths / size, rest / lengths, target / size)
    z = np.zeros(len(l1))
    z[~free] = problem.path(np.ones(1))[:, 0] * size / lengths
    z[free] = inverse @ (y - x @ z)
    return z
