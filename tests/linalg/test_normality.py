import numpy as np
import pytest
from scipy import stats

from snakefit.linalg import normality


@pytest.mark.filterwarnings("ignore:.*kurtosistest")
@pytest.mark.parametrize("n", [8, 30, 500, 200_000])
@pytest.mark.parametrize("shape", ["normal", "exponential", "uniform"])
def test_moment_tests_match_scipy(n, shape):
    values = getattr(np.random.default_rng(n), shape)(size=n)
    moments = (n, stats.skew(values), stats.kurtosis(values) + 3)
    assert normality.dagostino_pearson(*moments) == pytest.approx(tuple(stats.normaltest(values)), rel=1e-8)
    assert normality.jarque_bera(*moments) == pytest.approx(tuple(stats.jarque_bera(values)), rel=1e-8)


@pytest.mark.parametrize("n", [3, 4, 5, 6, 11, 12, 75, 5000])
def test_shapiro_wilk_is_scipys(n):
    random = np.random.default_rng(n)
    for values in (random.normal(size=n), random.exponential(size=n), np.eye(n)[0], np.arange(n) + 1e6):
        found, expected = normality.shapiro_wilk(values), stats.shapiro(values)
        assert found[0] == pytest.approx(expected.statistic, abs=1e-8)
        assert found[1] == pytest.approx(expected.pvalue, rel=1e-4, abs=1e-7 if n == 3 else 0)
