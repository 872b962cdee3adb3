"""The residual plots."""

import numpy as np
from scipy.special import betaincinv, ndtri

from snakefit.arrays import Floats, Integers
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
    everyone = residuals.pearson(variant.training.kept_rows)
    found.histogram = _histogram(everyone)
    trimmed = next((other for other in (variant, *others) if other.training.kept is not None), None)
    found.quantiles = _before_and_after(trimmed) if trimmed else [_quantiles(everyone, variant.problem.rows, variant)]
    found.influence = _influence(residuals, shown)
    return found


def _histogram(residuals: Floats) -> Histogram:
    mean, sd = float(residuals.mean()), float(residuals.std()) or 1.0
    span = (min(residuals.min(), mean - 3 * sd), max(residuals.max(), mean + 3 * sd))
    counts, edges = np.histogram(residuals, int(np.clip(1.5 * np.sqrt(len(residuals)), 8, 60)), span)
    x = np.union1d(np.linspace(*span, 100), mean + sd * np.linspace(-3, 3, 61))
    density = np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    return Histogram(edges, counts.astype(float), mean, sd, np.array([x, density * len(residuals) * np.diff(edges)[0]]))


def _before_and_after(variant: Variant) -> list[Quantiles]:
    training, problem = variant.training, variant.problem
    untrimmed = training.on_rows(None)
    before = FitPredictor(untrimmed, variant.exact, variant.exact.fit(untrimmed, variant.fit().penalty or 0.0))
    plots = []
    for fitted, kept in ((before, slice(None)), (variant.predictor, training.kept_rows)):
        pearson = problem.gather(fitted.residuals) * np.sqrt(problem.weights())
        plots.append(_quantiles(pearson[kept], problem.rows[kept], variant))
    plots[1].removed = problem.n - training.n
    return plots


def _quantiles(residuals: Floats, rows: Integers, variant: Variant) -> Quantiles:
    n, mean, sd = len(residuals), residuals.mean(), residuals.std() or 1.0
    ranks = np.arange(min(n, _MOST_QUANTILES))
    if n > _MOST_QUANTILES:
        half = np.geomspace(1, n / 2, _TAIL_QUANTILES).astype(int) - 1
        ranks = np.union1d(half, n - 1 - half)
    ordered, theory = np.sort(residuals)[ranks], ndtri((ranks + 0.5) / n)
    top = largest(ordered - mean)
    # Equal residuals are named in the order of their rows.
    tied = [np.count_nonzero(ordered[top[:place]] == ordered[index]) for place, index in enumerate(top)]
    numbers = [int(rows[residuals == ordered[index]][skip]) + 1 for index, skip in zip(top, tied, strict=True)]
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
