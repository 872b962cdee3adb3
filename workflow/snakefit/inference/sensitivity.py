"""Whether a least-squares conclusion survives other errors, other rows and a robust fit."""

from collections.abc import Iterator

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.config.experiment import DependentErrors
from snakefit.estimators.base import Fit, least_squares_fit
from snakefit.fitting.training import Training
from snakefit.inference import sandwich, schemas
from snakefit.inference.covariance import Covariance
from snakefit.inference.inference import Inference
from snakefit.io.table import Rows

_HUBER = 1.345
_NORMAL_MAD = 0.6745
_MOST_STEPS = 500


def sensitivity(inference: Inference, flagged: Integers) -> list[schemas.Sensitivity]:
    if not inference.least_squares or np.isnan(inference.covariance.sigma):
        return []
    names, expansion = inference.design.names, inference.training.expansion
    rows = []
    for label, fit, uncertainty, aliased in _refits(inference, flagged):
        same = fit is inference.variant.fit()
        beta = inference.estimates().beta.copy() if same else expansion.coefficients(fit.theta)
        beta[aliased] = np.nan
        margin = uncertainty.critical(inference.settings.level) * uncertainty.sd(expansion.to_user @ fit.root)
        significant, judged = np.abs(beta) > margin, np.isfinite(beta + margin) & (margin > 0)
        if label == "as_fitted":
            first_beta, first_significant, first_judged = beta, significant, judged
        flipped, changed = beta * first_beta < 0, (significant != first_significant) & judged & first_judged
        rows.append(
            [
                schemas.Sensitivity(
                    name, label, fit.n, b, b - m, b + m, bool(flip and first_judged[i]), bool(changed[i])
                )
                for i, (name, b, m, flip) in enumerate(zip(names, beta.tolist(), margin.tolist(), flipped, strict=True))
            ]
        )
    return [row for by_term in zip(*rows, strict=True) for row in by_term]


def _refits(inference: Inference, flagged: Integers) -> Iterator[tuple[str, Fit, Covariance, Integers]]:
    training, fit, errors = inference.training, inference.variant.fit(), inference.settings.errors
    problem, aliased = training.problem, training.final.least_squares.aliased
    yield "as_fitted", fit, inference.covariance, aliased
    hc3 = inference.covariance if errors == "hc3" else sandwich.robust(training, fit, "hc3", training.kept)
    yield "hc3", fit, hc3, aliased
    others = np.delete(np.arange(problem.n), flagged) if len(flagged) else None
    for label, positions in (("with_flagged", None), ("without_flagged", others)):
        if (n := problem.n if positions is None else len(positions)) == fit.n:
            yield label, fit, inference.covariance, aliased
        elif n:
            factor = training.factor_of(positions)
            refit = least_squares_fit(training, factor)
            yield label, refit, sandwich.robust(training, refit, errors, positions), factor.least_squares.aliased
    whole = training.untrimmed(training.everything)
    yield "huber", *_huber(training, least_squares_fit(training, whole), errors), whole.least_squares.aliased


def _huber(training: Training, fit: Fit, errors: str | DependentErrors) -> tuple[Fit, Covariance]:
    """Huber's estimate on all rows with the MAD as scale, and its large-sample errors of the configured kind."""
    problem = training.problem
    residuals = np.empty(problem.n)
    scale = np.inf

    def clipped_gradient(part: Rows) -> Floats:
        x, y = training.weighted_block(part)
        residuals[part] = y - x @ fit.theta
        return np.clip(residuals[part], -_HUBER * scale, _HUBER * scale) @ x

    # Steps on the clipped residuals reuse the least-squares factor, so each costs one light pass.
    for _ in range(_MOST_STEPS):
        step = sum(problem.map(clipped_gradient)) @ fit.root
        previous, scale = scale, float(np.median(np.abs(residuals))) / _NORMAL_MAD
        if not fit.rss or scale < 1e-12 * fit.sigma:
            return fit, Covariance(0.0 if not fit.rss else np.nan, fit.df)
        # Dividing by the share of unclipped rows comes close to a Newton step, and above a half it stays stable.
        inside = float(np.mean(np.abs(residuals) <= _HUBER * scale))
        fit.theta = fit.theta + fit.root @ step / max(inside, 0.6)
        if np.linalg.norm(step) < 1e-4 * scale and abs(previous - scale) < 1e-4 * scale:
            break
    if (found := sandwich.robust(training, fit, errors, None, _HUBER * scale)).spread is not None:
        found.spread /= inside
        # Only `sd`'s test for a vanishing error uses it, and outliers would inflate the least-squares one.
        found.sigma = scale
        return fit, found
    clipped = np.clip(residuals, -_HUBER * scale, _HUBER * scale)
    correction = 1 + fit.edf * (1 - inside) / (inside * (fit.n - 1))
    return fit, Covariance(float(np.sqrt(clipped @ clipped / fit.df)) * correction / inside, fit.df)
