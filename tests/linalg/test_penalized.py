from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.linear_model import lars_path

from snakefit.linalg.homotopy import lasso_by_knots
from snakefit.linalg.penalized import Penalized
from snakefit.linalg.ridge import Spectrum
from snakefit.linalg.sparse_penalized import SparsePenalized
from support import howell, quick


def worst_violation(x, y, share, fractions):
    """The optimality conditions of the documented objective, over a path down to these shares of the first λ."""
    x, y = x - x.mean(axis=0), y - y.mean()
    x, y, ones = x / np.linalg.norm(x, axis=0), y / np.linalg.norm(y), np.ones(x.shape[1])
    lambdas = 2 * np.abs(y @ x).max() * np.asarray(fractions)
    return violations(x, y, share, lambdas, Penalized(share, ones, ones, x, y).path(lambdas)).max()


def violations(x, y, share, lambdas, thetas):
    gradients = 2 * x.T @ (y[:, None] - x @ thetas) - 2 * share * lambdas * thetas
    l1 = (1 - share) * lambdas
    return np.where(thetas == 0, np.abs(gradients) - l1, np.abs(gradients - l1 * np.sign(thetas)))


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


@pytest.mark.parametrize("rows, largest", [(90, 1), (90, 1e15), (400, 1), (400, 1e15)])
def test_ridge_on_many_dependent_columns_of_any_size(rows, largest):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(rows, 230)), random.normal(size=rows)
    x[:, 0], x[:, 7], x[-1] = x[:, 0] * largest, x[:, 8], x[-2]
    sizes = np.linalg.norm(x, axis=0)
    expected = np.linalg.solve((x / sizes).T @ (x / sizes) + np.diag(3 / sizes**2), y @ x / sizes)
    found = Spectrum(x, y, np.ones(230)).solutions(np.array([3.0]))[:, 0]
    np.testing.assert_allclose(found * sizes, expected, atol=1e-9)


def test_the_knots_of_a_path_are_those_of_least_angle_regression():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 25)).cumsum(axis=1)
    x, y = x / np.linalg.norm(x, axis=0), random.normal(size=40)
    alphas, _, expected = lars_path(x, y, method="lasso")
    assert (np.diff(np.sum(np.abs(expected) > 1e-12, axis=0)) < 0).any()
    found = lasso_by_knots(x.T @ x, y @ x, np.ones(25), 40 * (alphas[:-1] + alphas[1:]) / 2)
    np.testing.assert_allclose(found.T, (expected[:, :-1] + expected[:, 1:]) / 2, atol=1e-9)


@quick(40)
@given(seed=st.integers(0, 9999), share=st.sampled_from([0, 0, 0.5, 1]), products=st.sampled_from([3000, 3000, 5]))
def test_paths_on_nested_dummies_are_optimal(seed, share, products):
    random = np.random.default_rng(seed)
    units = np.append(np.arange(30), random.zipf(1.5, 70) % 30)
    dummies = [np.eye(30)[units], np.eye(30)[np.maximum(units, 10) // 3 + np.minimum(units, 10)][:, 3:20]]
    x, y = np.hstack([*dummies, random.normal(size=(100, 2))]), np.sin(units) + random.normal(size=100)
    x, y = x / np.where(x.any(axis=0), x.std(axis=0) * 10, 1), (y - y.mean()) / y.std() / 10
    centred, ones, lambdas = x - x.mean(axis=0), np.ones(x.shape[1]), np.geomspace(1, 1e-5, 12)
    dense = Mock(return_value=Penalized(share, ones, ones, centred, y))
    problem = SparsePenalized(share, ones, ones, csr_array(x.T @ x), x.sum(axis=0) / 10, y @ x, dense)
    with patch("snakefit.linalg.sparse_penalized._MOST_PRODUCTS", products):
        thetas = problem.path(lambdas)
    assert dense.called == (products == 5)
    assert violations(centred, y, share, lambdas, thetas).max() < 1e-9
    assert problem.smoother(thetas[:, 5], lambdas[5])[0] == pytest.approx(dense().smoother(thetas[:, 5], lambdas[5])[0])


def test_twin_columns_enter_a_lasso_together():
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 3)) @ [[1, 2.54, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    x, y, ones = x / np.linalg.norm(x, axis=0), (x[:, 0] + x[:, 2] + random.normal(size=100)) / 17, np.ones(4)
    thetas = Penalized(0, ones, ones, x, y).path(np.geomspace(2, 0.01, 30))
    assert thetas[0].any() and np.array_equal(thetas[0] != 0, thetas[1] != 0)
