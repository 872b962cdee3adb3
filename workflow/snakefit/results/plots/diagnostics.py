"""The residual plots."""

import numpy as np
from scipy.special import betaincinv, ndtri

from snakefit.arrays import Floats, Integers, pieces
from snakefit.checks.residuals import Residuals
from snakefit.io.table import Rows
from snakefit.results.plots.scatter import largest, named, scatter, trend
from snakefit.results.plots.schemas import Diagnostics, Histogram, Influence, NamedRows, Quantiles, Scatter
from snakefit.validation.predictor import FitPredictor
from snakefit.validation.variant import Variant

# More would gather at the edge of a sample's density, and look like a cluster.
_EXTREMES = 5
_MOST_QUANTILES, _TAIL_QUANTILES = 600, 150
_COOKS_DISTANCES = (0.5, 1.0)


def with_extremes(residuals: Residuals, sample: Integers) -> Integers:
    """A sample and the rows that stand out, which it would miss."""
    if len(sample) == residuals.problem.n:
        return sample

    def extremes(part: Rows) -> Integers:
        pearson, leverage = residuals.pearson(part), residuals.leverage[part]
        measures = (pearson, leverage, pearson**2 * leverage / (1 - leverage) ** 2)
        top = np.unique([largest(measure, _EXTREMES) for measure in measures])
        return part.start + top if isinstance(part, slice) else part[top]

    return np.union1d(sample, extremes(np.concatenate(list(residuals.problem.map(extremes)))))


def diagnostics(residuals: Residuals, sample: Integers, shown: Integers, others: list[Variant]) -> Diagnostics | None:
    """Trends come from the `sample`, and points from the positions `shown`. A perfect fit has nothing to draw."""
    variant, fit = residuals.variant, residuals.fit
    if not fit.rss or not fit.df:
        return None
    sample, shown = (positions[residuals.kept[positions]] for positions in (sample, shown))
    fitted, pearson, rows = residuals.fitted(shown), residuals.pearson(shown), variant.problem.rows[shown]
    found = Diagnostics(scatter(fitted, pearson))
    found.residuals.named = named(fitted, pearson, rows, by=pearson)
    if not variant.estimator.fits_mean:
        return found
    found.residuals.trend = trend(residuals.fitted(sample), residuals.pearson(sample))
    found.spread = scatter(fitted, np.sqrt(np.abs(pearson) / fit.sigma))
    found.spread.trend = trend(residuals.fitted(sample), np.sqrt(np.abs(residuals.pearson(sample)) / fit.sigma))
    found.histogram = _histogram(residuals.pearson(variant.training.kept_rows))
    trimmed = next((other for other in (variant, *others) if other.training.kept is not None), None)
    found.quantiles = _before_and_after(trimmed) if trimmed else [_quantiles(residuals.pearson(), None, variant)]
    found.influence = _influence(residuals, shown)
    return found


def _moments(residuals: Floats) -> tuple[float, float]:
    """The mean, and the sd or else 1. `std` would copy them all."""
    mean = float(residuals.mean())
    squares = sum(np.sum((piece - mean) ** 2) for piece in pieces(residuals))
    return mean, float(np.sqrt(squares / len(residuals))) or 1.0


def _histogram(residuals: Floats) -> Histogram:
    mean, sd = _moments(residuals)
    span = (min(residuals.min(), mean - 3 * sd), max(residuals.max(), mean + 3 * sd))
    counts, edges = np.histogram(residuals, int(np.clip(1.5 * np.sqrt(len(residuals)), 8, 60)), span)
    x = np.union1d(np.linspace(*span, 100), mean + sd * np.linspace(-3, 3, 61))
    density = np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    return Histogram(edges, counts.astype(float), mean, sd, np.array([x, density * len(residuals) * np.diff(edges)[0]]))


def _before_and_after(variant: Variant) -> list[Quantiles]:
    training, problem = variant.training, variant.problem
    untrimmed = training.on_rows(None)
    before = FitPredictor(untrimmed, variant.exact, variant.exact.fit(untrimmed, variant.fit().penalty or 0.0))
    plots = [_quantiles(_pearson(fitted), fitted.training.kept, variant) for fitted in (before, variant.predictor)]
    plots[1].removed = problem.n - training.n
    return plots


def _pearson(predictor: FitPredictor) -> Floats:
    problem = predictor.problem
    kept = predictor.training.kept
    return problem.gather(lambda part: predictor.residuals(part) * np.sqrt(problem.weights(part)), kept)


def _quantiles(residuals: Floats, kept: Integers | None, variant: Variant) -> Quantiles:
    n, (mean, sd) = len(residuals), _moments(residuals)
    ranks = np.arange(min(n, _MOST_QUANTILES))
    if n > _MOST_QUANTILES:
        half = np.geomspace(1, n / 2, _TAIL_QUANTILES).astype(int) - 1
        ranks = np.union1d(half, n - 1 - half)
    ordered, theory = np.sort(residuals)[ranks], ndtri((ranks + 0.5) / n)
    top = largest(ordered - mean)
    # Equal residuals are named in the order of their rows.
    tied = [np.count_nonzero(ordered[top[:place]] == ordered[index]) for place, index in enumerate(top)]
    places = [np.flatnonzero(residuals == ordered[index])[skip] for index, skip in zip(top, tied, strict=True)]
    numbers = (variant.problem.rows[places if kept is None else kept[places]] + 1).tolist()
    standard = (ordered - mean) / sd
    points = Scatter(theory, standard, named=NamedRows(theory[top], standard[top], numbers))
    low, high = (ndtri(betaincinv(ranks + 1, n - ranks, share)) for share in (0.025, 0.975))
    return Quantiles(points, low, high, variant.label, removed=0)


def _influence(residuals: Residuals, shown: Integers) -> Influence | None:
    (studentized, cooks), leverage, fit = residuals.influence(shown), residuals.leverage[shown], residuals.fit
    if not np.isfinite(cooks).any():
        return None
    points = scatter(leverage, studentized)
    points.named = named(leverage, studentized, residuals.problem.rows[shown], by=cooks)
    leverages = np.linspace(0.005, 1, 100) * min(1.1 * leverage.max(), 0.999)
    bounds = {}
    for distance in _COOKS_DISTANCES:
        # Cook's distance is set by the internally studentized residual, and the plot shows the external one.
        squares = distance * fit.edf * (1 - leverages) / leverages
        bounds[distance] = np.sqrt(squares * (fit.df - 1) / np.where(squares < fit.df, fit.df - squares, np.nan))
    return Influence(points, leverages, bounds)
