"""Ridge fits for any λ from one singular value decomposition, and the Bayesian evidence that goes with them."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats

# A singular value below this share of its columns' lengths is rounding, and so is a smaller variance of a unit target.
_ROUNDING, _LEAST_VARIANCE = 1e-14, 1e-32
# How far below the smallest squared singular value λ is sought.
_DEPTH, _SATURATED_DEPTH = 1e-24, 1e-6
# Eigenvectors of cross-products take a third of an SVD's time, and lose as many digits as the eigenvalues span.
_MANY_COLUMNS, _MOST_SPREAD = 200, 1e6


class Spectrum:
    """For the objective ‖y − xθ‖² + λ·Σ factorⱼ·θⱼ²."""

    def __init__(self, x: Floats, y: Floats, factors: Floats) -> None:
        self._units = np.sqrt(factors)
        scaled = x / self._units
        # Small singular values stay accurate when the long columns come first.
        sizes = np.linalg.norm(scaled, axis=0)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        left, values, right = _svd(scaled[:, order])
        directions = np.zeros((len(sizes), len(values)))
        directions[order] = right.T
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


def _svd(x: Floats) -> tuple[Floats, Floats, Floats]:
    if len(x) >= x.shape[1] > _MANY_COLUMNS:
        squares, vectors = np.linalg.eigh(x.T @ x)
        if squares[-1] < _MOST_SPREAD * squares[0]:
            values, vectors = np.sqrt(squares[::-1]), np.ascontiguousarray(vectors[:, ::-1])
            return x @ vectors / values, values, vectors.T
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
