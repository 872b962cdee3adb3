import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snakefit.linalg.penalized import Penalized
from snakefit.linalg.ridge import Spectrum
from support import howell, quick


def worst_violation(x, y, share, fractions):
    """The optimality conditions of the documented objective, over a path down to these shares of the first λ."""
    x, y = x - x.mean(axis=0), y - y.mean()
    x, y, ones = x / np.linalg.norm(x, axis=0), y / np.linalg.norm(y), np.ones(x.shape[1])
    lambdas = 2 * np.abs(y @ x).max() * np.asarray(fractions)
    thetas = Penalized(x, y, share, ones, ones).path(lambdas)
    gradients = 2 * x.T @ (y[:, None] - x @ thetas) - 2 * share * lambdas * thetas
    l1 = (1 - share) * lambdas
    return np.where(thetas == 0, np.abs(gradients) - l1, np.abs(gradients - l1 * np.sign(thetas))).max()


@quick(150)
@given(
    seed=st.integers(0, 9999),
    rows=st.integers(3, 60),
    columns=st.integers(1, 90),
    correlation=st.sampled_from([0, 0.9, 0.9999]),
    share=st.sampled_from([0, 0, 0.01, 0.5, 0.99, 1]),
    twins=st.booleans(),
    count=st.sampled_from([1, 3, 60]),
)
def test_paths_are_optimal(seed, rows, columns, correlation, share, twins, count):
    random = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * random.standard_normal((rows, columns))
    x += np.sqrt(correlation) * random.standard_normal((rows, 1))
    if twins:
        x = np.column_stack([x, x[:, 0], -3 * x[:, -1], x[:, 0] + x[:, -1]])
    y = x[:, :3].sum(axis=1) + random.standard_normal(rows)
    assert worst_violation(x, y, share, np.geomspace(1e-6, 1, count)[::-1]) < 1e-9


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("centre", [0, 35])
def test_degree_nine_is_optimal(share, centre):
    frame = howell()
    x = np.vander(frame["weight"] - centre, 10, increasing=True)[:, 1:]
    assert worst_violation(x, frame["height"].to_numpy(), share, np.geomspace(1, 1e-9, 100)) < 1e-9


@pytest.mark.parametrize("share", [0, 0.5, 0.98])
def test_a_screened_wide_path_is_optimal(share):
    random = np.random.default_rng(1)
    x = random.standard_normal((110, 4000)).cumsum(axis=1) / np.arange(1, 4001) ** 0.5 + random.standard_normal(
        (110, 4000)
    )
    y = x[:, ::400].sum(axis=1) + random.standard_normal(110)
    assert worst_violation(x, y, share, np.geomspace(1, 1e-3, 40)) < 1e-9


def test_ridge_on_many_columns_solves_its_normal_equations():
    random = np.random.default_rng(0)
    x, y, factors = random.normal(size=(260, 230)), random.normal(size=260), random.uniform(0.5, 2, 230)
    x[:, 7] = 0
    found = Spectrum(x, y, factors).solutions(np.array([0.3]))[:, 0]
    np.testing.assert_allclose(found, np.linalg.solve(x.T @ x + 0.3 * np.diag(factors), y @ x), atol=1e-10)
