import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from designs import Placed
from snakefit import SnakefitError

FRAME = pd.DataFrame(
    {
        "y": [1, 2, 3, 4, 5, nan],
        "x": [1, nan, 4, 16, nan, 1000],
        "z": [5, 6, 7, 8, 10, 9.0],
        "g": ["a", "b", None, "a", "b", "c"],
    }
)


def test_a_number_gets_its_median_and_an_indicator_and_a_category_a_level():
    placed = Placed(FRAME, "y ~ log2(x) + x:z + g", impute=True)
    assert placed.columns().iloc[:, 1:].to_dict("list") == {
        "log2(x)": [0, 2, 2, 4, 2],
        "g[T.b]": [0, 1, 0, 0, 1],
        "g[T.(missing)]": [0, 0, 1, 0, 0],
        "x:z": [5, 24, 28, 128, 40],
        "is_missing(x)": [0, 1, 0, 0, 1],
    }
    assert (placed.design.fills, placed.design.gaps) == ({"x": 4, "z": 7}, ["x"])


def test_new_rows_are_filled_even_where_training_had_no_gap():
    placed = Placed(FRAME[:2], "y ~ z + g", impute=True)
    assert placed.columns_for(pd.DataFrame({"z": [nan, 1], "g": ["b", None]})).values.tolist() == [
        [1, 5.5, 1],
        [1, 1, 0],
    ]


def test_other_rows_give_other_fills_in_the_same_basis():
    placed = Placed(FRAME, "y ~ poly(x, 2) + z", impute=True)
    fills = placed.design.medians(lambda name: placed.table.read(name, np.array([1, 3])))
    before, after = placed.columns(), placed.columns(placed.design.with_fills(fills))
    assert fills == {"x": 16}
    assert_array_equal(after.loc[[0, 2, 3]], before.loc[[0, 2, 3]])
    assert_allclose(after.iloc[1, 1:3], before.iloc[3, 1:3])


@pytest.mark.parametrize("impute", [False, True])
def test_a_formula_may_fill_gaps_itself(impute):
    columns = Placed(FRAME, "y ~ ifelse(is_missing(x), 0, center(x)) + is_missing(x)", impute=impute).columns()
    assert columns.values[:, 1:].tolist() == [[-6, 0], [0, 1], [-3, 0], [9, 0], [0, 1]]


def test_an_indicator_in_the_formula_is_not_added_again():
    assert Placed(FRAME, "y ~ is.na(x) + x", impute=True).design.names == ["Intercept", "is_missing(x)", "x"]


def test_a_test_on_missing_text_is_false_and_marked():
    columns = Placed(FRAME, "y ~ I(g == 'a')", impute=True).columns()
    assert columns.values[:, 1:].tolist() == [[1, 0], [0, 0], [0, 1], [1, 0], [0, 0]]


def test_an_undefined_value_is_no_gap():
    with pytest.raises(SnakefitError, match="row 1 \\(where x is 1\\)"):
        Placed(FRAME, "y ~ log(x - 2)", impute=True)


def test_stray_text_is_not_filled():
    frame = pd.DataFrame({"y": range(40), "x": [*map(str, range(39)), "12 kg"]})
    with pytest.raises(SnakefitError, match=r"row 40.*12 kg"):
        Placed(frame, "y ~ x", impute=True)


def test_the_columns_that_cost_rows_are_counted():
    assert Placed(FRAME, "y ~ x + z + is_missing(g)").setup.lacking == {"y": 1, "x": 2}


def test_new_rows_beyond_the_breaks_of_cut():
    new = pd.DataFrame({"z": [-50.0, 50]})
    assert Placed(FRAME, "y ~ cut(z, 2)").columns_for(new).values.tolist() == [[1, 0], [1, 1]]
    assert Placed(FRAME, "y ~ cut(z, c(0, 7, 60))").columns_for(new).index.tolist() == [1]


def test_a_method_with_its_own_basis_gets_each_predictor_once():
    frame = pd.DataFrame({"y": np.arange(5000.0), "x": [nan, *range(4999)], "id": [f"n{i}" for i in range(5000)]})
    design = Placed(frame, "y ~ x * id + bs(x, 5) + log1p(x)", method="additive").design
    assert ([feature.expr.label for feature in design.features], design.names) == (
        ["x", "id", "log1p(x)"],
        ["Intercept"],
    )
