"""Penalties, priors and solvers against scikit-learn and their textbook closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, stats
from sklearn.linear_model import ElasticNet

import snakefit
from support import codes, howell, message, quick, simulated

FRAME = simulated()
FORMULA = "y ~ a + b + c"
X, Y = FRAME[["a", "b", "c"]].to_numpy(), FRAME["y"].to_numpy()
SOLVERS = ["newton", "batch", "stochastic", "minibatch"]


def estimates(frame=FRAME, formula=FORMULA, **keys):
    return snakefit.fit(frame, formula, **keys).coefficients["estimate"].to_numpy()


@pytest.mark.parametrize("share", [0, 0.4])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_the_documented_conversion_to_scikit_learn(share, standardize, weighted):
    w = FRAME["w"].to_numpy() if weighted else np.ones(len(Y))
    keys = {"ridge_share": share, "lambda_": 0.1, "standardize": standardize, "weights": "w" if weighted else None}
    study = snakefit.fit(FRAME, FORMULA, method="elastic_net", **keys)
    spread = np.sqrt(np.cov(np.column_stack([X, Y]).T, aweights=w, ddof=0).diagonal()) if standardize else np.ones(4)
    alpha, l1_ratio = study.path.loc[0, ["sklearn_alpha", "sklearn_l1_ratio"]]
    peer = ElasticNet(alpha=alpha, l1_ratio=l1_ratio, tol=1e-14).fit(X / spread[:3], Y / spread[3], w)
    assert_allclose(
        study.coefficients["estimate"], spread[3] * np.append(peer.intercept_, peer.coef_ / spread[:3]), atol=1e-9
    )
    assert study.coefficients["p_value"].isna().all()


def test_textbook_ridge_penalises_the_intercept():
    x = np.column_stack([np.ones(len(Y)), X])
    expected = np.linalg.solve(x.T @ x + len(Y) * 0.1 * np.eye(4), x.T @ Y)
    keys = {"method": "ridge", "lambda_": 0.1, "standardize": False, "penalize_intercept": True}
    assert_allclose(estimates(**keys), expected)
    assert_allclose(estimates(solver="batch", **keys), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [3, 120])
def test_the_pseudo_inverse_has_minimum_norm_in_the_users_units(rows):
    frame = FRAME[:rows].assign(d=2 * FRAME["a"] + 5)
    x = np.column_stack([np.ones(rows), frame[["a", "d", "b", "day"]]])
    study = snakefit.fit(frame, "y ~ a + d + b + day", solver="pinv")
    assert_allclose(study.coefficients["estimate"], np.linalg.pinv(x, 1e-12) @ frame["y"])
    assert list(study.coefficients["std_error"].notna()) == [False] * 3 + [rows > 3] * 2


@quick(10)
@given(st.integers(0, 999), st.sampled_from(["ridge", "lasso", "elastic_net"]), st.sampled_from([0.0, 1e-12]))
def test_a_vanishing_penalty_gives_least_squares(seed, method, penalty):
    frame = simulated(seed)
    assert_allclose(estimates(frame, method=method, lambda_=penalty), estimates(frame), atol=1e-9)


@quick(30)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([40, 97, 500]),
    solver=st.sampled_from(SOLVERS),
    method=st.sampled_from(["ols", "ridge", "lasso", "elastic_net"]),
    unit=st.sampled_from([1e-6, 1, 1e6]),
    weights=st.sampled_from([None, "w"]),
)
def test_every_solver_reaches_the_exact_optimum_untuned(seed, rows, solver, method, unit, weights):
    frame = simulated(seed, rows)
    frame = frame.assign(a=unit * frame["a"] + 5 * unit, y=frame["y"] / unit)
    keys = {"method": method, "weights": weights, "validation": {"folds": 3}} | (
        {} if method == "ols" else {"lambda_": 0.2}
    )
    exact, found = (snakefit.fit(frame, "y ~ a + b + c + g", solver=name, **keys) for name in ("exact", solver))
    assert found.summary["status"][0] == "converged"
    tolerance = 0.02 if solver in ("stochastic", "minibatch") else 1e-7
    assert_allclose(found.coefficients["standardized"], exact.coefficients["standardized"], atol=tolerance)


@pytest.mark.parametrize("solver", SOLVERS)
def test_proximal_steps_give_exact_zeros(solver):
    assert list(estimates(method="lasso", lambda_=0.2, solver=solver) == 0) == [False, False, False, True]


def test_descent_on_more_rows_than_it_holds(monkeypatch):
    monkeypatch.setattr("snakefit.estimators.descent._HELD_CELLS", 0)
    frame = simulated(n=3000).sort_values("y")
    assert_allclose(estimates(frame, solver="stochastic"), estimates(frame), atol=0.02)


def test_one_batch_step_is_the_rate_times_the_gradient():
    z, target = (X - X.mean(0)) / X.std(0), Y - Y.mean()
    study = snakefit.fit(FRAME, FORMULA, solver="batch", learning_rate=0.1, epochs=1)
    assert_allclose(study.coefficients["estimate"][1:], 0.1 * 2 * z.T @ target / len(Y) / X.std(0))
    assert "not_converged" in codes(study)
    assert not study.summary["selected"].any()


def test_the_stable_rate_divides_convergence_from_divergence():
    stable = 1 / np.linalg.eigvalsh(np.corrcoef(X.T)).max()
    study = snakefit.fit(FRAME, FORMULA, solver="batch", grid={"learning_rate": [1.02 * stable, 0.8 * stable]})
    assert list(study.summary["status"]) == ["diverged", "converged"]
    assert list(study.summary["selected"]) == [False, True]
    assert study.coefficients["estimate"][:4].isna().all()
    assert f"{stable:.3g}" in message(study, "diverged")


@quick(10)
@given(st.integers(0, 999), st.booleans())
def test_the_posterior_mean_is_ridge(seed, standardize):
    frame = simulated(seed)
    study = snakefit.fit(frame, FORMULA, method="bayesian", standardize=standardize)
    noise, prior, penalty = study.summary.loc[0, ["noise_sd", "prior_sd", "lambda"]]
    assert penalty == approx(noise**2 / (len(frame) * prior**2))
    assert_allclose(
        study.coefficients["estimate"], estimates(frame, method="ridge", lambda_=penalty, standardize=standardize)
    )


@pytest.mark.parametrize("rows", [3, 120])
def test_the_posterior_is_the_closed_form(rows):
    x = np.column_stack([np.ones(rows), X[:rows]])
    covariance = np.linalg.inv(x.T @ x / 1.5**2 + np.diag([0, 4, 4, 4]))
    found = snakefit.fit(
        FRAME[:rows], FORMULA, method="bayesian", noise_sd=1.5, prior_sd=0.5, standardize=False
    ).coefficients
    mean, sd = covariance @ x.T @ Y[:rows] / 1.5**2, np.sqrt(covariance.diagonal())
    assert_allclose(found[["estimate", "std_error", "ci_high"]].T, [mean, sd, mean + stats.norm.ppf(0.975) * sd])


@pytest.mark.parametrize("given_sds", [{}, {"noise_sd": 2.0}, {"prior_sd": 0.3}])
def test_the_evidence_is_maximised(given_sds):
    def log_evidence(noise_sd, prior_sd):
        # A flat prior on the intercept is the limit of a wide normal one, times that normal's width.
        covariance = noise_sd**2 * np.eye(len(Y)) + prior_sd**2 * X @ X.T + 1e6
        return stats.multivariate_normal(np.full(len(Y), Y.mean()), covariance).logpdf(Y) + np.log(2 * np.pi * 1e6) / 2

    free = [name for name in ("noise_sd", "prior_sd") if name not in given_sds]
    best = optimize.minimize(
        lambda logs: -log_evidence(**given_sds, **dict(zip(free, np.exp(logs), strict=True))),
        [0] * len(free),
        method="Nelder-Mead",
    )
    summary = snakefit.fit(FRAME, FORMULA, method="bayesian", standardize=False, **given_sds).summary.iloc[0]
    assert list(summary[free]) == approx(np.exp(best.x), rel=2e-3)
    assert summary["log_evidence"] == approx(-best.fun, abs=1e-4)


def test_the_automatic_list_of_lambdas_grows_past_its_edge():
    frame = FRAME.assign(y=1e4 * FRAME["a"] + FRAME["b"] + 1e-2 * FRAME["w"])
    study = snakefit.fit(frame, FORMULA, method="lasso", select="min")
    assert len(study.path) > 100
    assert study.coefficients["estimate"][2] == approx(1, abs=0.01)
    assert "lambda_at_edge" not in codes(study)
    assert "lambda_at_edge" in codes(snakefit.fit(frame, FORMULA, method="lasso", lambda_=[1, 0.1]))


def test_selection_counts_the_folds_that_keep_a_term():
    assert list(snakefit.fit(FRAME, FORMULA, method="lasso", lambda_=0.3).selection["share"]) == [1, 1, 0]


def test_a_high_degree_may_honestly_stop_short():
    assert "not_converged" in codes(snakefit.fit(howell(), "height ~ powers(weight, 9)", solver="batch", epochs=200))
