"""Ridge fits for any λ from one singular value decomposition, and the Bayesian evidence that goes with them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, svd

from snakefit.arrays import Floats
from snakefit.linalg.factors import lengths
from snakefit.linalg.semidefinite import VANISHED

# A singular value below this share of its columns' lengths is rounding, and so is a smaller variance of a unit target.
_ROUNDING, _LEAST_VARIANCE = 1e-14, 1e-32
# How far below the smallest squared singular value λ is sought.
_DEPTH, _SATURATED_DEPTH = 1e-24, 1e-6
# Eigenvectors of cross-products take a third of an SVD's time, and lose as many digits as the eigenvalues span.
_MANY_COLUMNS, _MOST_SPREAD = 200, 1e6
# Columns whose lengths differ by more than this would cost the usual SVD too many digits.
_GRADED = 1e4


class Spectrum:
    """For the objective ‖y − xθ‖² + λ·Σ factorⱼ·θⱼ²."""

    def __init__(self, x: Floats, y: Floats, factors: Floats) -> None:
        self._units = np.sqrt(factors)
        scaled = x / self._units
        sizes = lengths(scaled)
        used = np.flatnonzero(sizes)
        graded = len(used) and sizes.max() > _GRADED * sizes[used].min()
        left, values, right = (_graded_svd if graded else _svd)(scaled[:, used])
        directions = np.zeros((len(sizes), len(values)))
        directions[used] = right.T
        real = values > _ROUNDING * (sizes @ np.abs(directions))
        self.values, self.directions = values[real], directions[:, real]
        self.effects = y @ left[:, real]
        self.rss = float(np.sum((y - left[:, real] @ self.effects) ** 2))

    def solutions(self, lambdas: Floats) -> Floats:
        """One column for each λ."""
        shrunk = (self.values * self.effects)[:, None] / (self.values[:, None] ** 2 + lambdas)
        return self.directions @ shrunk / self._units[:, None]

    def degrees_of_freedom(self, penalty: float) -> float:
        return float(np.sum(self.values**2 / (self.values**2 + penalty)))

    def root(self, penalty: float) -> Floats:
        """A square root of (xᵀx + λ·factors)⁻¹, on the directions that the data show."""
        return self.directions / np.sqrt(self.values**2 + penalty) / self._units[:, None]


def _graded_svd(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Pivoting and the slower driver keep the digits of the short columns' singular values."""
    basis, triangle, pivots = qr(x, mode="economic", pivoting=True)
    right, values, left = svd(triangle.T, full_matrices=False, lapack_driver="gesvd")
    return basis @ left.T, values, right[np.argsort(pivots)].T


def _svd(x: Floats) -> tuple[Floats, Floats, Floats]:
    """It may leave out the singular values that are only rounding."""
    if x.size and max(x.shape) > _MANY_COLUMNS:
        tall = x if len(x) >= x.shape[1] else x.T
        squares, vectors = np.linalg.eigh(tall.T @ tall)
        count = int(np.count_nonzero(_MOST_SPREAD * squares > squares[-1]))
        values, vectors = np.sqrt(squares[::-1][:count]), np.ascontiguousarray(vectors[:, ::-1])
        vectors, rest = vectors[:, :count], vectors[:, count:]
        # Cross-products cannot tell a small singular value from none, but the columns themselves can.
        if tall is x and np.all(lengths(x @ rest) <= VANISHED * (lengths(x) @ np.abs(rest))):
            return x @ vectors / values, values, vectors.T
        if tall is not x and np.all(lengths(rest.T @ x) <= VANISHED * lengths(x)):
            return vectors, values, (vectors / values).T @ x
    return np.linalg.svd(x, full_matrices=False)


@dataclass
class Evidence:
    penalty: float
    noise_variance: float
    log_evidence: float


def maximise_evidence(spectrum: Spectrum, df: int, noise: float | None, prior: float | None) -> Evidence:
    """For y = xθ + noise with `df` free observations. `noise` and `prior` are variances; λ is their ratio."""
    squares = spectrum.values[:, None] ** 2

    def evaluate(lambdas: Floats) -> tuple[Floats, Floats]:
        misfit = spectrum.rss + spectrum.effects**2 @ (lambdas / (squares + lambdas))
        variance = noise or (prior * lambdas if prior else np.maximum(misfit / df, _LEAST_VARIANCE))
        occam = np.log1p(squares / lambdas).sum(axis=0)
        log_evidence = -0.5 * (df * np.log(2 * np.pi * variance) + occam + misfit / variance)
        return np.broadcast_to(variance, lambdas.shape), log_evidence

    if noise and prior:
        lambdas = np.array([noise / prior])
    else:
        top = squares.max(initial=1.0)
        # A given prior can put the noise, and so λ, on any scale.
        hint = 1 / (prior * df) if prior else top
        # When the columns can fit any target, the evidence may rise for ever as the noise vanishes.
        depth = _SATURATED_DEPTH if len(spectrum.values) >= df and not noise else _DEPTH
        lambdas = np.geomspace(min(squares.min(initial=1.0), hint) * depth, max(top, hint) * 1e8, 400)
        # The evidence can have several peaks, so zoom in on a grid instead of following its slope.
        for _ in range(7):
            best = int(evaluate(lambdas)[1].argmax())
            lambdas = np.geomspace(lambdas[max(best - 1, 0)], lambdas[min(best + 1, len(lambdas) - 1)], 21)
    variances, evidences = evaluate(lambdas)
    best = int(evidences.argmax())
    return Evidence(float(lambdas[best]), float(variances[best]), float(evidences[best]))
