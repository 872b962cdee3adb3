import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from snakefit.linalg.factors import Accumulator, triangular
from snakefit.linalg.influence import whiten
from support import quick


@quick(40)
@given(st.integers(0, 999), st.integers(1, 3000), st.integers(1, 30), st.integers(1, 700))
def test_factors_merge_to_the_cross_products_of_all_rows(seed, rows, columns, block):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, columns)) * (random.random(columns) > 0.1)
    accumulator = Accumulator()
    for start in range(0, rows, block):
        accumulator.add(triangular(x[start : start + block]))
    factor = accumulator.factor()
    assert len(factor) <= columns
    assert_allclose(factor.T @ factor, x.T @ x, atol=1e-12 * rows)


@pytest.mark.parametrize("gap", [1, 1e-1, 1e-3, 1e-5, 1e-7, 1e-10])
def test_a_near_dependency_is_as_accurate_as_under_householder_qr(gap):
    x = np.random.default_rng(0).standard_normal((20_000, 6))
    x[:, 5] = x[:, :5].sum(axis=1) + gap * x[:, 5]
    expected = abs(np.linalg.qr(x, mode="r")[5, 5])
    assert abs(triangular(x)[5, 5]) == pytest.approx(expected, rel=max(1e-12, 1e-14 / gap))


def test_a_large_root_whitens_alike_with_and_without_its_zeros():
    random = np.random.default_rng(0)
    x, root = random.normal(size=(3, 910)), random.normal(size=(910, 901))
    for each in (root, np.triu(root)):
        np.testing.assert_allclose(whiten(x, each), x @ each, atol=1e-11)
