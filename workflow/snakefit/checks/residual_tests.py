"""The classical tests of a fit's residuals, as the textbooks define them."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc, fdtrc

from snakefit.arrays import Floats
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Test
from snakefit.io.table import Rows
from snakefit.linalg.factors import lengths
from snakefit.linalg.least_squares import rounding_noise, solve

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
        found += [*_normality(residuals.pearson(residuals.informative_rows)), _durbin_watson(residuals)]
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
    from scipy import stats

    if np.ptp(errors) <= _CONSTANT * abs(errors[0]):
        return
    errors = (errors - errors.mean()) / errors.std()
    yield from (Test("skew", stats.skew(errors)), Test("kurtosis", stats.kurtosis(errors, fisher=False)))
    yield Test("jarque_bera", *stats.jarque_bera(errors))
    if len(errors) >= _FEWEST_FOR_DAGOSTINO:
        yield Test("dagostino_pearson", *stats.normaltest(errors))
    if 3 <= len(errors) <= SHAPIRO_ROWS:
        yield Test("shapiro_wilk", *stats.shapiro(errors))


def _durbin_watson(residuals: Residuals) -> Test:
    """Steps across a gap or between units are left out, and the others stand for them."""
    values, steps = residuals.series.values, np.subtract(*residuals.series.pairs)
    if not len(steps) or not values.any():
        return Test("durbin_watson")
    return Test("durbin_watson", float(steps @ steps / len(steps) * (len(values) - 1) / (values @ values)))


def _breusch_pagan(residuals: Residuals) -> Test:
    """Koenker's studentized form: N·R² of the squared residuals on a constant and the columns, without weights."""
    training, problem, n = residuals.variant.training, residuals.problem, residuals.fit.n
    constant = [] if training.design.intercept else [0]
    columns = [*constant, *training.places]
    if problem.weights_column or constant:
        x = problem.factor_of(lambda part: problem.block(part)[:, columns], training.kept)
        noise = np.append(
            rounding_noise(x[:, : len(constant)], 0),
            rounding_noise(x[:, len(constant) :], np.sqrt(n) * training.design.offsets),
        )
        root = solve(x, np.zeros(len(x)), noise, 0.0).root
    else:
        root = training.factor.least_squares.root
    mean = residuals.fit.rss / n

    def products(part: Rows) -> Floats:
        squares = residuals.pearson(part) ** 2 / mean - 1
        return np.append((squares @ problem.block(part))[columns], squares @ squares)

    *moments, total = np.sum(list(problem.map(products, training.kept)), axis=0)
    if (df := root.shape[1] - 1) < 1 or total < _CONSTANT**2 * n:
        return Test("breusch_pagan")
    statistic = float(n * np.sum((moments @ root) ** 2) / total)
    return Test("breusch_pagan", statistic, float(chdtrc(df, statistic)))


def _reset(residuals: Residuals) -> Test:
    """Ramsey's test of the fitted values' square and cube. A shrunk fit's are set against its own straight line."""
    training, problem, fit = residuals.variant.training, residuals.problem, residuals.fit
    fitted = residuals.fitted[training.kept_rows]
    if (spread := np.ptp(fitted)) <= max(training.factor.y_noise, _CONSTANT * abs(fitted[0])):
        return Test("reset")
    centre = fitted.mean() if training.design.intercept else 0.0

    def powers(part: Rows) -> Floats:
        """The powers 0 to 3, and the residual."""
        unit = (residuals.fitted[part] - centre) / spread
        columns = np.array([np.ones(len(unit)), unit, unit * unit, unit * unit * unit, residuals.residual[part]])
        return (columns * np.sqrt(problem.weights(part)) if problem.weights_column else columns).T

    factor = problem.factor_of(powers, training.kept)
    noise, df = _CONSTANT * lengths(factor[:, :-1]), fit.df
    if not residuals.variant.estimator.shrinks:
        root = training.factor.least_squares.root
        moments = sum(problem.map(lambda part: training.weighted_block(part)[0].T @ powers(part)[:, 2:], training.kept))
        slopes = root @ (root.T @ moments)
        factor = problem.factor_of(
            lambda part: powers(part)[:, 2:] - training.weighted_block(part)[0] @ slopes, training.kept
        )
        noise = noise[2:]
    found = solve(factor[:, :-1], factor[:, -1], noise, training.factor.y_noise)
    gains = found.effects[found.kept >= len(noise) - 2]
    if not len(gains) or df < len(gains) + 1:
        return Test("reset")
    statistic = float(gains @ gains / len(gains) / found.rss * (df - len(gains))) if found.rss else np.inf
    return Test("reset", statistic, float(fdtrc(len(gains), df - len(gains), statistic)))
