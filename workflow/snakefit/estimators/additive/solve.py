"""The coefficients on all training rows, given what the search found on some of them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from snakefit.arrays import Floats, Mask
from snakefit.design.axes import Axis
from snakefit.design.learnt import Effect
from snakefit.estimators.additive.levels import Levels, backfit
from snakefit.estimators.additive.rows import Rows, by_term
from snakefit.estimators.additive.search import Search, limited
from snakefit.linalg.evidence import LEAST_VARIANCE, Posterior

# The solve ends when what it could still gain is this share of the error that the noise causes in the fit.
_SOLVED = 0.1
_MOST_PASSES = 50


@dataclass
class Solution:
    """On the chosen scale, no longer standardised. `root` is for the user's weights."""

    effects: list[Effect]
    theta: Floats
    root: Floats
    fitted: Floats
    # Standardised, limited, and times the roots of their weights.
    residuals: Floats
    edf: float


def solve(search: Search, rows: Rows, mean_weight: float) -> Solution:
    terms, scale, posterior = search.terms, search.scale, search.posterior(len(rows) / len(search.rows))
    large = [Levels.of(rows, levels.axis, levels.ratio) for levels in search.large]
    target = scale.apply(rows.target)
    residuals = target - rows.fitted(terms, search.current.mean)
    left = backfit(large, residuals)[1]
    excess = left - limited(left, rows.weights, search.noise)
    theta = _refined(search, posterior, rows, large, residuals - excess)

    fitted, means, sds = rows.described(terms, theta)
    effects, edfs = [], by_term(terms, posterior.edf)
    for term, part, edf, mean, sd in zip(terms, by_term(terms, theta), edfs, means, sds, strict=True):
        if len(part):
            table = scale.sd * (term.table(part) - mean)
            effects.append(Effect(term.axes, table, term.functions, edf.sum(), scale.sd * sd))
    for levels, table in zip(large, backfit(large, target - excess - fitted)[0], strict=True):
        values, no_columns = table[levels.codes], [np.empty((levels.size, 0))]
        table, sd = scale.sd * (table - values.mean()), scale.sd * values.std()
        effects.append(Effect((levels.axis,), table, no_columns, levels.edf, sd, levels.variances / mean_weight))
        fitted += values
    left = (target - excess - fitted) * np.sqrt(rows.weights)
    # The model is of the mean, so what Huber's limit took off the residuals goes back into the intercept.
    fitted = scale.mean + scale.sd * (fitted + np.average(excess, weights=rows.weights))
    edf = posterior.edf.sum() + sum(levels.edf for levels in large)
    noise = scale.sd**2 * mean_weight * max(left @ left / max(len(rows) - edf, 1), LEAST_VARIANCE)
    for effect in effects:
        if len(effect.axes) == 1:
            unknown = _unknown_nodes(rows.axes[effect.axes[0]]) * effect.sd**2 / noise
            effect.variances = unknown if effect.variances is None else np.maximum(unknown, effect.variances)
    return Solution(effects, scale.sd * theta, posterior.root / np.sqrt(mean_weight), fitted, left, edf)


def _refined(search: Search, posterior: Posterior, rows: Rows, large: list[Levels], residuals: Floats) -> Floats:
    """By conjugate gradients, which need few passes since the search's rows give nearly the right curvature."""
    terms, theta, root = search.terms, search.current.mean, posterior.root

    def pull(values: Floats) -> Floats:
        return rows.gradient(terms, backfit(large, values)[1])

    def curvature(whitened: Floats) -> Floats:
        step = root @ whitened
        return (pull(rows.fitted(terms, step)) + step / posterior.ratios) @ root

    gradient = (pull(residuals) - theta / posterior.ratios) @ root
    tolerance = np.sqrt(_SOLVED * search.noise * posterior.edf.sum())
    operator = LinearOperator(root.shape, curvature, dtype=float)
    return theta + root @ cg(operator, gradient, rtol=0, atol=tolerance, maxiter=_MOST_PASSES)[0]


def _unknown_nodes(axis: Axis) -> Mask:
    """New levels, and a gap where the training rows had none. Their effect may be that of any training row."""
    unknown = axis.shares == 0
    unknown[: len(axis.knots)] = False
    return unknown
