import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet

from snakefit.linalg.descent import descend
from snakefit.linalg.objective import Objective

RANDOM = np.random.default_rng(0)
X = np.column_stack([np.ones(50), RANDOM.standard_normal((50, 4)) * [1, 30, 0.1, 2] + [0, 100, 1, 0]])
Y = X @ [3, 2, 0.1, 0, 0] + RANDOM.standard_normal(50)
SLOPES = np.array([0, 1, 1, 1, 1.0])


def objective(l1=0.0, l2=0.0):
    return Objective(X / np.sqrt(50), Y / np.sqrt(50), l1 * SLOPES, l2 * SLOPES)


def test_a_newton_step_is_the_inverse_hessian_times_the_gradient():
    theta = RANDOM.standard_normal(5)
    gradient = 2 * X.T @ (X @ theta - Y) / 50 + 2 * 0.3 * SLOPES * theta
    hessian = 2 * X.T @ X / 50 + np.diag(2 * 0.3 * SLOPES)
    assert_allclose(objective(l2=0.3).newton_step(theta, 0.4), theta - 0.4 * np.linalg.solve(hessian, gradient))


@pytest.mark.parametrize(("l1", "l2"), [(0.5, 0.0), (0.5, 0.2)])
def test_newton_finds_a_sparse_optimum_when_handed_a_wrong_one(l1, l2):
    peer = ElasticNet(alpha=l1 / 2 + l2, l1_ratio=l1 / (l1 + 2 * l2), tol=1e-14).fit(X[:, 1:], Y)
    found = descend(objective(l1, l2), optimum=np.full(5, 9.0), newton=True, epochs=1)
    assert_allclose(found.theta, [peer.intercept_, *peer.coef_], atol=1e-8)
    assert (found.theta[1:] == 0).tolist() == (peer.coef_ == 0).tolist()
