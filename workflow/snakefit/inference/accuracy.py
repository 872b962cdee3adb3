"""The user's coefficients to the last digit that the data allows, and how many digits hold."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import numbers
from snakefit.design.features import Numeric
from snakefit.design.products import Products
from snakefit.fitting.training import Training
from snakefit.io.table import Rows
from snakefit.linalg.extended import Double
from snakefit.linalg.least_squares import EPSILON
from snakefit.validation.variant import Variant

_ALWAYS_REFINE_CELLS = 500_000
_ENOUGH_DIGITS = 8
_MOST_DIGITS = 15.0
_MOST_STEPS = 4
_PIECE = 8192
# In a perfect fit, digits are counted as if the noise were this share of the target.
_LEAST_NOISE = 1e-9
# What double-double arithmetic may leave, with room to spare.
_EXTENDED_ROUNDING = 1e-24


@dataclass
class Estimates:
    beta: Floats
    rss: float
    digits: float
    refined: bool


def estimates(variant: Variant) -> Estimates:
    fit, training = variant.fit(), variant.training
    if fit.basis:
        return Estimates(np.zeros(0), fit.rss, np.nan, False)
    beta = training.expansion.coefficients(fit.theta) if fit.beta is None else fit.beta
    factor, user_root = training.factor, training.expansion.to_user @ fit.root
    spreads = np.linalg.norm(user_root, axis=1)
    lengths = factor.x_lengths
    # Digits are counted against a coefficient or its standard error, whichever is larger.
    sizes = np.maximum(np.abs(beta), spreads * max(np.nan_to_num(fit.sigma), _LEAST_NOISE * np.linalg.norm(factor.y)))
    varying = (spreads > 0) & (sizes > 0)
    if variant.estimator.least_squares:
        varying[factor.least_squares.aliased] &= variant.settings.solver == "pinv"

    def digits(errors: Floats) -> float:
        worst = np.max(np.abs(errors[varying]) / sizes[varying], initial=10**-_MOST_DIGITS)
        return max(float(np.floor(-10 * np.log10(worst)) / 10), 0.0)

    # Rounding is not what limits an iterative solver.
    if fit.status == "diverged" or not (variant.estimator.least_squares or variant.estimator.shrinks):
        return Estimates(beta, fit.rss, np.nan, False)
    # First-order effect of rounding in the columns' cross-products.
    reach = np.linalg.norm(factor.y) + lengths @ np.abs(fit.theta)
    errors = 4 * EPSILON * np.abs(user_root @ fit.root.T) @ lengths * reach if len(beta) <= 2000 else spreads * np.nan
    if fit.descent:
        errors = spreads * fit.descent.distance * np.sqrt(fit.rss) + errors
    if training.problem.absorbed:
        errors = errors + spreads * factor.residual_noise(fit.theta)
    expected = digits(errors) if np.isfinite(errors).all() else np.nan
    worthwhile = expected < _ENOUGH_DIGITS or fit.n * len(beta) <= _ALWAYS_REFINE_CELLS
    if fit.beta is not None or training.problem.absorbed or not worthwhile:
        noise = factor.residual_noise(fit.theta)
        return Estimates(beta if fit.rss else _denoised(beta, spreads * noise), fit.rss, expected, False)
    theta, rss, reached = Double(fit.theta, np.zeros(len(beta))), fit.rss, 0.0
    for _ in range(_MOST_STEPS):
        gradient, rss = _gradient(training, theta)
        whitened = gradient @ fit.root
        theta, rss = theta + fit.root @ whitened, rss - whitened @ whitened
        # A step leaves about the same share of its error as the first solution had.
        before, reached = reached, min(digits(user_root @ whitened) + max(np.nan_to_num(expected) - 1, 0), _MOST_DIGITS)
        if reached >= _MOST_DIGITS or reached <= before:
            break
    beta = training.expansion.exact_coefficients([theta.high, theta.low])
    if not fit.rss:
        noise = np.sqrt(max(rss, 0.0)) + _EXTENDED_ROUNDING * reach
        return Estimates(_denoised(beta, 4 * spreads * noise), 0.0, reached, True)
    return Estimates(beta, max(rss, 0.0), reached, True)


def _denoised(beta: Floats, noise: Floats) -> Floats:
    """In a perfect fit, a coefficient that rounding alone could produce is zero."""
    return np.where(np.abs(beta) <= noise, 0.0, beta)


def _lift(values: Floats, feature: Numeric) -> Double:
    shifted = Double(values) + -feature.shift
    return Double(shifted.high / feature.scale, shifted.low / feature.scale)


def _gradient(training: Training, theta: Double) -> tuple[Floats, float]:
    """Zᵀ·W·r and the residual sum of squares, with Z and r in double-double."""
    problem, design = training.problem, training.design
    # A row with none of a category's columns has the place -1.
    high, low = np.append(theta.high, 0), np.append(theta.low, 0)

    def sums(part: Rows) -> tuple[Double, float]:
        read = problem.reader(part)
        entries = Products(design.features, read, lift=_lift).entries(design.monomials)
        residuals = Double(numbers(design.target.expr, read)) + -design.target.shift
        for places, values in entries:
            residuals = residuals + Double(-high[places], -low[places]) * values
        weighted = residuals * problem.weights(part) if problem.weights_column else residuals
        totals = [(weighted * values).totals(places, len(theta.high)) for places, values in entries]
        gradient = Double(sum(total.high for total in totals), sum(total.low for total in totals))
        return gradient, float(weighted.high @ residuals.high)

    gradient, rss = Double(0.0), 0.0
    # Short pieces keep the many temporary arrays in the processor's cache.
    for block_gradient, block_rss in problem.map(sums, training.kept, _PIECE):
        gradient, rss = gradient + block_gradient, rss + block_rss
    return gradient.high, rss
