import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.linear_model import BayesianRidge

from snakefit.linalg.evidence import Posterior, Prior, maximise_evidence, posterior_of


def problem(sds, n=400):
    random = np.random.default_rng(0)
    x = random.standard_normal((n, len(sds)))
    y = x @ (sds * random.standard_normal(len(sds))) + 0.5 * random.standard_normal(n)
    columns = np.column_stack([np.ones(n), x, y])
    return x, y, columns.T @ columns


def test_one_variance_is_scikit_learns_bayesian_ridge():
    x, y, products = problem(np.full(30, 0.1))
    expected = BayesianRidge(tol=1e-12, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0).fit(x, y)
    shapes = sparse.csr_array(np.ones((30, 1)))
    # scikit-learn does not count the intercept's degree of freedom.
    variances, noise = maximise_evidence(
        products, len(y) + 1, Prior(shapes, np.ones(1), np.zeros(1, int), np.full(1, 3)), 1.0, 50
    )
    assert_allclose([variances[0], noise], [1 / expected.lambda_, 1 / expected.alpha_], rtol=1e-5)
    posterior = posterior_of(products, shapes @ variances, noise)
    assert_allclose(posterior.mean, [expected.intercept_, *expected.coef_], atol=1e-6)
    assert_allclose((noise * posterior.root @ posterior.root.T)[1:, 1:], expected.sigma_, atol=1e-8)


def test_each_group_finds_its_own_variance():
    sds = np.array([0.3, 0.06, 0.0])
    _, y, products = problem(np.repeat(sds, 60), 3000)
    shapes = sparse.csr_array(np.repeat(np.eye(3), 60, axis=0))
    variances, noise = maximise_evidence(
        products, len(y), Prior(shapes, np.full(3, 0.01), np.zeros(3, int), np.full(3, 3)), 1.0, 30
    )
    assert_allclose(np.sqrt([*variances, noise]), [*sds, 0.5], rtol=0.2, atol=0.01)


def test_the_evidence_of_two_priors_differs_as_the_normal_density_of_the_target_does():
    random = np.random.default_rng(4)
    x, y = random.standard_normal((30, 3)), random.standard_normal(30)
    rows = np.column_stack([x, y])

    def density(ratios):
        covariance = np.eye(30) + x * ratios @ x.T
        return multivariate_normal(cov=covariance * (y @ np.linalg.solve(covariance, y)) / 30).logpdf(y)

    priors = np.array([[1, 0.1, 5], [0.01, 2, 0.3]])
    found = [Posterior(rows.T @ rows, ratios).log_evidence(30) for ratios in priors]
    np.testing.assert_allclose(np.diff(found), np.diff(list(map(density, priors))))
