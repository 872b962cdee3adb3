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
