"""The classical tests of a fit's residuals, as the textbooks define them."""

from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, fdtrc

from snakefit.arrays import Floats, Integers, pieces
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Test
from snakefit.io.table import Rows
from snakefit.linalg.dummies import sparse_factor
from snakefit.linalg.factors import lengths
from snakefit.linalg.least_squares import solve
from snakefit.linalg.normality import dagostino_pearson, jarque_bera, shapiro_wilk

TESTS = (
    "dagostino_pearson", "shapiro_wilk", "jarque_bera", "skew", "kurtosis", "durbin_watson", "breusch_pagan", "reset",
)  # fmt: skip
SHAPIRO_ROWS = 5000
_FEWEST_FOR_DAGOSTINO = 8
# Values that vary by less than this share of their size are equal but for rounding.
_CONSTANT = 1e-10


def residual_tests(residuals: Residuals) -> dict[str, Test]:
    """Every test has a row, which is empty where it does not hold."""
    return residuals.variant.memo.get(f"{residuals.variant.key}/residual_tests", _run, residuals)


def _run(residuals: Residuals) -> dict[str, Test]:
    found: list[Test] = []
    if residuals.testable:
        informative = residuals.informative
        found += _normality(residuals.pearson()[slice(None) if informative.all() else informative])
        found.append(_durbin_watson(residuals))
        if has_auxiliary_tests(residuals):
            found += [_breusch_pagan(residuals), _reset(residuals)]
    if not isinstance(residuals.variant.settings.errors, str):
        # Their null distributions are those of independent rows.
        found = [Test(test.test, test.statistic) for test in found]
    return {name: Test(name) for name in TESTS} | {test.test: test for test in found}


def has_auxiliary_tests(residuals: Residuals) -> bool:
    """Breusch-Pagan and RESET regress squared-loss residuals on the design's own columns."""
    estimator, design = residuals.variant.estimator, residuals.variant.design
    plain = estimator.normal_noise and not estimator.learns_basis and not design.absorbed
    return plain and residuals.fit.n > len(design.names) + 1


def _normality(errors: Floats) -> Iterator[Test]:
    n, mean, spread = len(errors), errors.mean(), np.ptp(errors)
    if spread <= _CONSTANT * abs(errors[0]):
        return
    sums = np.zeros(3)
    for piece in pieces(errors):
        centred = (piece - mean) / spread
        squares = centred * centred
        sums += squares.sum(), squares @ centred, squares @ squares
    second, third, fourth = (sums / n).tolist()
    skew, kurtosis = third / second**1.5, fourth / second**2
    yield from (Test("skew", skew), Test("kurtosis", kurtosis), Test("jarque_bera", *jarque_bera(n, skew, kurtosis)))
    if n >= _FEWEST_FOR_DAGOSTINO:
        yield Test("dagostino_pearson", *dagostino_pearson(n, skew, kurtosis))
    if 3 <= n <= SHAPIRO_ROWS:
        yield Test("shapiro_wilk", *shapiro_wilk((errors - mean) / spread))


def _durbin_watson(residuals: Residuals) -> Test:
    """Steps across a gap or between units are left out, and the others stand for them."""
    series = residuals.series
    values, (earlier, later) = series.values, series.pairs
    if not len(later) or not values.any():
        return Test("durbin_watson")
    mean_square = sum(steps @ steps for steps in map(np.subtract, pieces(later), pieces(earlier))) / len(later)
    return Test("durbin_watson", float(mean_square * (len(values) - 1) / (values @ values)))


def _breusch_pagan(residuals: Residuals) -> Test:
    """Koenker's studentized form: N·R² of the squared residuals on a constant and the columns, without weights."""
    training, problem, n = residuals.variant.training, residuals.problem, residuals.fit.n
    columns = np.union1d(0, training.places)
    if problem.weights_column or not training.design.intercept:
        x = _unweighted_factor(residuals, columns)
        root = solve(x, np.zeros(len(x)), _CONSTANT * lengths(x), 0.0).root
    else:
        columns, root = training.places, training.factor.least_squares.root

    def products(part: Rows) -> Floats:
        squares = residuals.pearson(part) ** 2 * (n / residuals.fit.rss) - 1
        moments = squares / np.sqrt(problem.weights(part)) @ problem.compact_weighted_block(part)
        return np.append(moments[columns], squares @ squares)

    *moments, total = np.sum(list(problem.map(products, training.kept)), axis=0)
    if (df := root.shape[1] - 1) < 1 or total < _CONSTANT**2 * n:
        return Test("breusch_pagan")
    statistic = float(n * np.sum((moments @ root) ** 2) / total)
    return Test("breusch_pagan", statistic, float(chdtrc(df, statistic)))


def _unweighted_factor(residuals: Residuals, columns: Integers) -> Floats:
    problem, training = residuals.problem, residuals.variant.training
    if problem.sparse_rows is not None:
        rows = problem.sparse_rows[training.kept_rows][:, columns]
        unweighted = rows / np.sqrt(problem.weights(training.kept_rows))[:, None]
        if (factor := sparse_factor(sparse.csr_array(unweighted))) is not None:
            return factor
    return problem.factor_of(lambda part: problem.block(part)[:, columns], training.kept)


def _reset(residuals: Residuals) -> Test:
    """Ramsey's test of the fitted values' square and cube. A shrunk fit's are set against its own straight line."""
    training, problem, fit = residuals.variant.training, residuals.problem, residuals.fit
    blocks = map(residuals.fitted, problem.blocks(training.kept))
    lows, highs, sums = np.transpose([(fitted.min(), fitted.max(), fitted.sum()) for fitted in blocks])
    if (spread := highs.max() - lows.min()) <= max(training.factor.y_noise, _CONSTANT * abs(lows[0])):
        return Test("reset")
    centre = sums.sum() / fit.n if training.design.intercept else 0.0

    def powers(part: Rows) -> Floats:
        """The powers 0 to 3, and the residual."""
        unit = (residuals.fitted(part) - centre) / spread
        columns = np.array([np.ones(len(unit)), unit, unit * unit, unit * unit * unit, residuals.residual[part]])
        return (columns * np.sqrt(problem.weights(part)) if problem.weights_column else columns).T

    factor = problem.factor_of(powers, training.kept)
    noise, df = _CONSTANT * lengths(factor[:, :-1]), fit.df
    if not residuals.variant.estimator.shrinks:
        factor, noise = _unexplained(residuals, lambda part: powers(part)[:, 2:]), noise[2:]
    found = solve(factor[:, :-1], factor[:, -1], noise, training.factor.y_noise)
    gains = found.effects[found.kept >= len(noise) - 2]
    if not len(gains) or df < len(gains) + 1:
        return Test("reset")
    statistic = float(gains @ gains / len(gains) / found.rss * (df - len(gains))) if found.rss else np.inf
    return Test("reset", statistic, float(fdtrc(len(gains), df - len(gains), statistic)))


def _unexplained(residuals: Residuals, columns: Callable[[Rows], Floats]) -> Floats:
    """The factor of what least squares on the design leaves of these weighted columns."""
    training, problem = residuals.variant.training, residuals.problem
    root = training.factor.least_squares.root
    moments = reduce(
        np.add, problem.map(lambda part: problem.compact_weighted_block(part).T @ columns(part), training.kept)
    )
    slopes = np.zeros_like(moments)
    slopes[training.places] = root @ (root.T @ moments[training.places])
    return problem.factor_of(lambda part: columns(part) - problem.compact_weighted_block(part) @ slopes, training.kept)
