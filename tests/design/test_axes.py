import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator

from snakefit.data.expressions import Expr
from snakefit.design.axes import interpolate, learn_axis, plausible_range, tabulate
from snakefit.design.features import Numeric


def axis_of(values, most_knots=10):
    return learn_axis(Numeric(Expr("column", "x")), lambda _: values, most_knots)


def test_tables_are_interpolated_as_scipy_does_and_tabulating_is_the_transpose():
    random = np.random.default_rng(0)
    a, b, values = random.standard_normal((3, 200))
    axes = axis_of(a, 7), axis_of(b)
    places = [axes[0].place(lambda _: a), axes[1].place(lambda _: b)]
    table = random.standard_normal([axis.size for axis in axes])
    expected = RegularGridInterpolator([axis.knots for axis in axes], table[:-1, :-1])((a, b))
    assert_allclose(interpolate(places, table), expected, atol=1e-12)
    assert_allclose(np.sum(tabulate(places, table.shape, values) * table), values @ expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(20, 80), 9999], (20, 79)),
        ([-999, *range(20, 80)], (20, 79)),
        ([*range(500), 1e6, 1e9], (0, 499)),
        ([0] * 999 + [1], (0, 1)),
        ([0] * 30 + [*range(1000, 1100)], (0, 1099)),
        ([0, 1, 10, 100, 1000] * 20, (0, 1000)),
        ([3], (3, 3)),
    ],
)
def test_only_rare_and_far_values_are_absurd(values, expected):
    assert plausible_range(*np.unique(values, return_counts=True)) == expected


def test_a_long_column_keeps_its_range_and_its_gaps():
    values = np.random.default_rng(0).random(50_000)
    values[:3] = np.nan, np.nan, 1e9
    axis = axis_of(values)
    assert (axis.knots[1], axis.knots[-2]) == (values[3:].min(), values[3:].max())
    assert_allclose(axis.knots[1:-1], np.linspace(0, 1, 10), atol=0.01)
    assert_allclose([axis.shares.sum(), axis.shares[-1]], [1, 3 / 50_000])


def test_a_number_that_repeats_like_a_code_has_a_knot_at_every_value():
    codes = np.arange(200.0) ** 2
    assert_allclose(axis_of(np.repeat(codes, 5)).knots[1:-1], codes)
    assert len(axis_of(codes).knots[1:-1]) == 10
