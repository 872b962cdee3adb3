import numpy as np
import pytest
from scipy.linalg import orth

from snakefit.linalg import absorb
from snakefit.linalg.absorb import Absorber, determined, singletons, total_effect


def panel(shape, rng, n=240):
    unit, year = rng.integers(0, 40, n), rng.integers(0, 6, n)
    return {
        "one": [unit],
        "dense": [year, unit],
        "sparse": [unit, rng.integers(0, 30, n)],
        "disconnected": [unit, year + 6 * (unit % 3)],
        "nested": [unit, unit // 5],
        "chain": [unit, unit + year % 2],
        "three": [year, unit, rng.integers(0, 9, n)],
        "age, period and cohort": [unit, year, unit + year],
    }[shape]


def dummies(codes, levels):
    return np.hstack([np.eye(count)[code] for code, count in zip(codes, levels, strict=True)])


SHAPES = ["one", "dense", "sparse", "disconnected", "nested", "chain", "three", "age, period and cohort"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("direct", [True, False])
def test_effects_agree_with_the_dummies(shape, weighted, direct, monkeypatch):
    if not direct:
        monkeypatch.setattr(absorb, "_MOST_DIRECT_LEVELS", 0)
    rng = np.random.default_rng(1)
    codes = panel(shape, rng)
    levels = [code.max() + 2 for code in codes]
    weights = np.exp(2 * rng.normal(size=240)) if weighted else np.ones(240)
    explained = sum(np.sin(code) for code in codes)
    columns = np.column_stack([rng.normal(size=240), explained, np.cos(codes[0]), np.full(240, 0.1)])
    absorber = Absorber(codes, levels, weights if weighted else None)
    effects = absorber.effects(columns)

    root = np.sqrt(weights)[:, None]
    basis = orth(dummies(codes, levels) * root, 1e-10)
    assert total_effect(effects, codes) == pytest.approx(basis @ (basis.T @ (columns * root)) / root, abs=1e-8)
    assert not np.any([effect[-1] for effect in effects])
    if direct or len(codes) < 3:
        assert absorber.rank == basis.shape[1]
    else:
        assert basis.shape[1] <= absorber.rank <= absorber.parameters()
    if direct or len(codes) == 1:
        assert absorber.leverage() == pytest.approx((basis**2).sum(axis=1))
    else:
        assert absorber.leverage() is None

    new = [rng.integers(0, count, 200) for count in levels]
    span, rows = orth(dummies(codes, levels).T, 1e-10), dummies(new, levels)
    spanned = np.linalg.norm(rows - rows @ span @ span.T, axis=1) < 1e-8
    assert determined(absorber.null_effects, new).tolist() == spanned.tolist()


def test_a_long_chain_is_solved_although_iteration_is_slow_on_it():
    rng = np.random.default_rng(2)
    worker = np.repeat(np.arange(600), 4)
    codes = [worker, worker + np.arange(2400) % 2]
    column = total_effect([rng.normal(size=600), rng.normal(size=601)], codes) + 1e6
    assert total_effect(Absorber(codes, [600, 601]).effects(column), codes) == pytest.approx(column, abs=1e-8, rel=0)


def test_factors_nested_in_the_clusters_are_not_counted():
    unit, year = np.divmod(np.arange(60), 5)
    absorber = Absorber([unit, year], [13, 5])
    counts = [absorber.parameters(clusters) for clusters in ([], [unit], [unit // 3], [unit, year], [np.arange(60)])]
    assert counts == [16, 5, 5, 1, 16]


def test_dropping_a_singleton_can_make_another():
    unit, year = np.array([0, 1, 1, 2, 2, 3, 3]), np.array([0, 0, 1, 1, 2, 1, 2])
    assert np.flatnonzero(singletons([unit, year])).tolist() == [0, 1, 2]
