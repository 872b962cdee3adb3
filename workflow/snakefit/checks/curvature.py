"""Whether a fit misses a curve, and in which predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from snakefit.arrays import Floats, Integers
from snakefit.checks.residuals import Residuals
from snakefit.inference.covariance import whiten
from snakefit.linalg.least_squares import rounding_noise, solve

# Enough to see a curve that explains 1% of the residual variance.
_ROWS = 20_000
_CELLS = 2_000_000
_MOST_PREDICTORS = 200


@dataclass
class Curve:
    """What the square and cube of a predictor, or of the fitted values (None), would add."""

    predictor: str | None
    share: float
    p_value: float
    # From a score test that holds under unequal variance and clustering, which make the F test see curves.
    robust_p_value: float


def curves(residuals: Residuals) -> list[Curve]:
    """The p-values allow for the number of predictors tried."""
    training, problem, width = residuals.variant.training, residuals.problem, len(residuals.fit.theta)
    positions = np.flatnonzero(residuals.kept)
    positions = positions[:: max(len(positions) // max(min(_ROWS, _CELLS // width), 8 * width), 1)]
    if not residuals.fit.rss or len(positions) < width + 5:
        return []
    x, y = training.weighted_block(positions)
    found = solve(x, y, rounding_noise(x, 0), 0.0)
    basis, errors = whiten(x, found.root), y - x @ found.theta
    cluster = residuals.variant.settings.cluster or problem.folds.validation.group
    units = problem.ranks(cluster, positions) if cluster else np.arange(len(positions))
    candidates, results = list(_candidates(residuals, positions)), []
    for name, values in candidates if found.rss else ():
        unit = (values - values.mean() * residuals.variant.design.intercept) / np.ptp(values)
        added = np.column_stack([unit**2, unit**3]) * np.sqrt(problem.weights(positions))[:, None]
        left, sizes, _ = np.linalg.svd(added - basis @ (basis.T @ added), full_matrices=False)
        if count := int(np.sum(sizes > 1e-6 * np.linalg.norm(added))):
            scores = np.column_stack([np.bincount(units, column * errors) for column in left.T[:count]])
            gain, df = float(np.sum(scores.sum(axis=0) ** 2)), len(y) - found.rank - count
            statistic = gain / count / max(found.rss - gain, 1e-300 + 1e-16 * gain) * df
            robust = np.linalg.lstsq(scores, np.ones(len(scores)))[0] @ scores.sum(axis=0)
            tries = len(candidates) if name else 1
            results.append(Curve(name, gain / found.rss, tries * fdtrc(count, df, statistic), chdtrc(count, robust)))
    return results


def _candidates(residuals: Residuals, positions: Integers) -> Iterator[tuple[str | None, Floats]]:
    design, problem = residuals.variant.design, residuals.problem
    categories = {name for category in design.categories.values() for name in category.expr.columns}
    names = [n for n in design.variables if n not in categories and problem.table.layout.columns[n].kind != "text"]
    columns = {name: np.asarray(problem.reader(positions)(name)) for name in names[:_MOST_PREDICTORS]}
    for name, values in [(None, residuals.centred_fit[positions]), *columns.items()]:
        if np.ptp(values) > 1e-12 * np.abs(values).max():
            yield name, values
