import math

import pytest

from snakefit.report import rounding


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (113.8794, 1.9111, "113.9"),
        (0.90503, 0.04205, "0.905"),
        (-1234567.8, 2345, "−1,234,600"),
        (1.96576e-7, 3.2e-10, "1.9658e−7"),
        (-0.001, 5, "0.0"),
        (3.14159e12, 2e10, "3.142e12"),
        (2.718281, math.nan, "2.718"),
        (2.5, 0, "2.500"),
        (math.nan, 1, ""),
    ],
)
def test_a_value_is_rounded_to_its_uncertainty(value, error, text):
    assert rounding.within(value, error) == text


def test_almost_all_is_not_shown_as_all():
    assert [rounding.percent(share) for share in (0.5, 0.9996, 1)] == ["50%", "99.96%", "100%"]


def test_results_are_grouped_and_years_are_not():
    assert [rounding.number(2930), rounding.datum(1982.0), rounding.datum(215000.0)] == ["2,930", "1982", "215,000"]
    assert [rounding.datum(value) for value in (4.25, 0.1 + 0.2, None)] == ["4.25", "0.3", ""]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.0, 1e5, 2e5], ["0", "100,000", "200,000"]),
        ([-0.25, 1e-17, 0.25], ["−0.25", "0", "0.25"]),
        ([1980.0, 1985.0], ["1980", "1985"]),
        ([1000.1, 1000.2], ["1000.1", "1000.2"]),
        ([2e9, 4e9], ["2e9", "4e9"]),
    ],
)
def test_ticks_have_no_offset(values, texts):
    assert rounding.ticks(values) == texts
