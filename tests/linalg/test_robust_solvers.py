import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import studentized_range, t

from snakefit.linalg import columns, quantile
from snakefit.linalg.columns import Columns
from snakefit.linalg.huber import solve_huber
from snakefit.linalg.quantile import solve_quantile
from snakefit.linalg.tukey import tukey_critical, tukey_p_values
from support import quick

KINDS = ["normal", "unequal", "counts", "grid", "wild", "rare"]


def problem(kind, n, width, seed):
    """Orthonormal columns that span the constant, and a target."""
    random = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), random.standard_normal((n, width))])
    y = x.sum(axis=1) + random.standard_normal(n)
    if kind == "unequal":
        y += np.exp(x[:, 1]) * random.standard_t(2, n)
    elif kind == "counts":
        y = random.poisson(np.exp(0.1 * x[:, 1])).astype(float)
    elif kind == "grid":
        x, y = np.round(2 * x), np.round(y)
    elif kind == "wild":
        y[0] = 1e7
    elif kind == "rare":
        x[:, 1] = np.arange(n) < 2
    return np.linalg.qr(x)[0], y


def blocks(x):
    return Columns(lambda rows: x[rows], np.arange(len(x)), x.shape[1])


def excess_loss(x, y, tau, residuals):
    """Over the optimum that HiGHS finds for the dual program."""
    scaled = x * np.sqrt(len(x))
    best = -linprog(-y, A_eq=scaled.T, b_eq=np.zeros(x.shape[1]), bounds=(tau - 1, tau)).fun
    return abs(np.maximum(tau * residuals, (tau - 1) * residuals).sum() - best) / max(best, 1)


@quick(60)
@given(
    st.sampled_from(KINDS), st.integers(8, 80), st.integers(1, 5), st.sampled_from([0.02, 0.25, 0.5]), st.integers(0)
)
def test_quantile_fits_are_optimal(kind, n, width, tau, seed):
    x, y = problem(kind, n, width, seed)
    found = solve_quantile(blocks(x), y, tau, y @ x)
    assert found.converged
    assert excess_loss(x, y, tau, y - x @ found.theta) < 1e-9


@pytest.mark.parametrize("kind", KINDS)
def test_summing_far_rows_and_any_pilot_leave_the_optimum(kind, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_CELLS", 4_000)
    monkeypatch.setattr(columns, "_KEPT_CELLS", 8_000)
    x, y = problem(kind, 4_000, 2, 1)
    assert quantile.pilot_rows(*x.shape, 0.5)
    cold = solve_quantile(blocks(x), y, 0.5, y @ x)
    assert excess_loss(x, y, 0.5, y - x @ cold.theta) < 1e-9
    for pilot in (cold.theta + 0.3, -cold.theta):
        assert x @ solve_quantile(blocks(x), y, 0.5, y @ x, pilot).theta == pytest.approx(x @ cold.theta, abs=1e-8)


def test_among_several_optima_the_middle_one_is_taken():
    x, y = np.full((4, 1), 0.5), np.array([1.0, 2, 5, 6])
    fits = [solve_quantile(blocks(x), y[order], 0.5, np.zeros(1)) for order in ([0, 1, 2, 3], [2, 0, 3, 1])]
    assert [fit.theta[0] / 2 for fit in fits] == pytest.approx([3.5, 3.5], abs=1e-12)


@quick(80)
@given(st.sampled_from(KINDS), st.integers(20, 200), st.integers(1, 5), st.integers(0))
def test_huber_fits_solve_their_equations(kind, n, width, seed):
    x, y = problem(kind, n, width, seed)
    found = solve_huber(blocks(x), y, y @ x)
    residuals = y - x @ found.theta
    scale = np.median(np.abs(residuals)) / 0.6745
    assert found.converged
    assert found.scale == pytest.approx(scale, abs=1e-6)
    assert np.abs(np.clip(residuals, -1.345 * scale, 1.345 * scale) @ x).max() < 1e-6


@pytest.mark.parametrize(("means", "df"), [(3, 54), (5, 1), (40, 900)])
def test_tukey_agrees_with_scipy(means, df):
    statistics = np.array([0.3, 2, 4])
    expected = studentized_range.sf(statistics * np.sqrt(2), means, df)
    assert tukey_p_values(statistics, means, df) == pytest.approx(expected, abs=1e-7)
    assert studentized_range.cdf(tukey_critical(0.9, means, df) * np.sqrt(2), means, df) == pytest.approx(0.9)


def test_tukey_keeps_its_digits_far_in_the_tail():
    assert tukey_p_values(np.array([12.0]), 2, 54) == pytest.approx(2 * t.sf(12, 54), rel=1e-6, abs=0)


def test_a_huber_scale_that_only_creeps_towards_zero_gets_there():
    x, y = np.full((3, 1), 3**-0.5), np.array([0, 0, 1e6])
    found = solve_huber(blocks(x), y, y @ x)
    assert (found.converged, found.scale) == (True, 0)
    assert found.theta == pytest.approx([0], abs=1e-6)
