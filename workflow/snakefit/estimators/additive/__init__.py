"""A linear model that builds its own basis: curves, shrunken levels and a few pairs, all tuned by the evidence."""

from dataclasses import replace

import numpy as np

from snakefit.arrays import Integers
from snakefit.data.evaluate import numbers
from snakefit.design.axes import learn_axis, plausible_range
from snakefit.design.categories import labelled
from snakefit.design.features import Category
from snakefit.design.learnt import LearntBasis
from snakefit.design.placing import Placer
from snakefit.estimators.additive import scales
from snakefit.estimators.additive.codes import hidden_codes
from snakefit.estimators.additive.rows import Rows
from snakefit.estimators.additive.search import Search
from snakefit.estimators.additive.solve import solve
from snakefit.estimators.base import Estimator, Fit
from snakefit.fitting.training import Training

_MOST_PAIRS = 60
# The search costs rows × columns², and the solve only rows × terms.
_SEARCH_ROWS = 10_000
# The knots of a curve grow as this power of the rows. The prior, and not their number, keeps it smooth.
_KNOT_GROWTH, _FEWEST_KNOTS, _MOST_KNOTS = 0.6, 6, 64
# As a share of the target's range: below any real difference, and above rounding.
_TIE_BREAK = 1e-11


class Additive(Estimator):
    name = "additive model"
    article = "an"
    shrinks = True
    uncertainty = "posterior"
    learns_basis = True
    default_intervals = "calibrated"

    def fit(self, training: Training, penalty: float = 0.0) -> Fit:
        problem, typed, positions = training.problem, training.design.target, np.flatnonzero(training.fitted)
        read, weights = problem.reader(training.kept_rows), problem.weights(positions)
        most_knots = int(np.clip(training.n**_KNOT_GROWTH, _FEWEST_KNOTS, _MOST_KNOTS))
        axes = [learn_axis(feature, read, most_knots) for feature in training.design.features]
        y = numbers(typed.expr, read)
        low, high = plausible_range(*np.unique(y, return_counts=True))
        rows = Rows(problem.reader, positions, axes, np.clip(y, low, high), weights / weights.mean(), len(positions))

        search = self._search(rows, fixed_scale=typed.expr.kind != "column")
        found = solve(search, rows, weights.mean())
        if codes := hidden_codes(axes, read, found.residuals):
            placer = Placer(problem.table, problem.rows[positions])
            categories = [Category(code, tuple(labelled(code, placer).labels), 0) for code in codes]
            rows = replace(rows, axes=[*axes, *(learn_axis(category, read, most_knots) for category in categories)])
            search = self._search(rows, fixed_scale=typed.expr.kind != "column")
            found = solve(search, rows, weights.mean())

        target = search.scale.target(typed, low, high)
        left = numbers(target.expr, read)
        bounds = float(left.min()), float(left.max())
        basis = LearntBasis(target, rows.axes, found.effects, float(found.fitted.mean()), bounds)
        rss = weights @ (left - np.clip(found.fitted, *bounds)) ** 2
        return Fit(found.theta, found.root, len(rows), rss, found.edf, np.nan, basis=basis)

    def _search(self, rows: Rows, fixed_scale: bool) -> Search:
        sample = rows if len(rows) <= _SEARCH_ROWS else rows.subset(_evenly_spread(rows, _SEARCH_ROWS))
        search = Search(sample, scales.candidates(sample.target, rows.target.min(), rows.target.max(), fixed_scale))
        search.run(_MOST_PAIRS if self.settings.pairs is None else self.settings.pairs)
        return search


def _evenly_spread(rows: Rows, count: int) -> Integers:
    """Rows at even ranks of the target. Ties are broken by the rows' values, and not by their order in the table."""
    tie_break = rows.weights.copy()
    for part, places in rows.blocks():
        for axis, (lower, fraction) in zip(rows.axes, places, strict=True):
            # A level's position depends on its name, but its share of the rows does not.
            tie_break[part] += lower + fraction if len(axis.knots) else axis.shares[lower]
    order = np.argsort((rows.target - rows.target.min()) / (np.ptp(rows.target) or 1) + _TIE_BREAK * tie_break)
    return np.sort(order[((np.arange(count) + 0.5) * len(rows) / count).astype(int)])


estimator = Additive
