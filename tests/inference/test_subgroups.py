import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway, ttest_rel

from snakefit import fit
from snakefit.errors import SnakefitError
from snakefit.inference.equality import equality_test
from support import simulated

COLUMNS = ["estimate", "std_error", "ci_low", "ci_high", "p_value"]


@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("log(y) ~ a + b", {"weights": "w", "errors": "hc3"}),
        ("y ~ a + b | site", {"errors": {"cluster": "site"}}),
        ("y ~ a", {"errors": {"hac": 2}, "validation": {"time": "day"}}),
        ("y ~ a", {"outliers": {"rule": "studentized", "threshold": 1.5}}),
        ("y ~ a", {"method": "huber", "errors": {"cluster": "site"}}),
        ("y ~ a", {"method": "quantile", "quantile": 0.3, "errors": {"cluster": "site"}}),
    ],
)
def test_a_subgroup_is_a_fit_to_its_rows(formula, keys):
    frame = simulated()
    found = fit(frame, formula, by="g", **keys).subgroups
    expected = fit(frame[frame["g"] == "q"], formula, **keys).coefficients
    assert found.loc[found["level"] == "q", COLUMNS].to_numpy() == pytest.approx(
        expected[COLUMNS].to_numpy(), nan_ok=True
    )
    assert found["equal_p_value"].between(0, 1).all()


def test_independent_means_get_welchs_test():
    frame = simulated()
    expected = f_oneway(*(rows for _, rows in frame.groupby("g")["y"]), equal_var=False)
    found = fit(frame, "y ~ 1", by="g").subgroups.iloc[0]
    assert list(found[["equal_df", "equal_f", "equal_p_value"]]) == pytest.approx([2, *expected])


def test_means_that_share_their_clusters_get_the_paired_test():
    random = np.random.default_rng(0)
    y = 5 * random.standard_normal(15) + random.standard_normal((2, 15))
    frame = pd.DataFrame({"y": y.ravel(), "visit": np.repeat([1, 2], 15), "person": np.tile(range(15), 2)})
    found = fit(frame, "y ~ 1", by="visit", errors={"cluster": "person"}).subgroups
    assert found["equal_p_value"][0] == pytest.approx(ttest_rel(*y).pvalue)


def test_many_levels_on_few_clusters_keep_the_level_of_the_test():
    draws = np.random.default_rng(0).standard_normal((1000, 12, 7)).cumsum(axis=2)
    p_values = [
        equality_test(draw.mean(axis=0), draw.std(axis=0, ddof=1) / 12**0.5, np.corrcoef(draw.T), np.full(7, 11))[2]
        for draw in draws
    ]
    assert 0.03 < np.mean(np.less(p_values, 0.05)) < 0.07


def test_what_a_level_cannot_show_is_left_out_of_its_rows_and_the_test():
    frame = simulated().assign(kind=np.resize(["u", "v", "w"], 120))
    frame.loc[(frame["g"] == "p") & (frame["kind"] == "u"), "kind"] = "v"
    frame.loc[0, "g"], frame.loc[1, "g"] = "single", None
    found = fit(frame, "y ~ a + kind", by="g", errors={"cluster": "site"}).subgroups.set_index(["level", "term"])
    # Without its reference level, a dummy would be a difference from another level.
    assert found.loc["p", "estimate"].isna().tolist() == [True, False, True, True]
    assert found.loc["q", "equal_df"].tolist() == [1, 2, 1, 1]
    assert found.loc["single", "std_error"].isna().all()


def test_a_scaled_target_has_one_scale_in_all_levels():
    frame = simulated()
    plain, scaled = (fit(frame, f"{left} ~ a", by="g").subgroups for left in ("y", "scale(y)"))
    assert list(scaled["equal_f"]) == pytest.approx(list(plain["equal_f"]))


def test_too_many_levels_are_refused():
    with pytest.raises(SnakefitError, match="up to 200 levels, and 'c' has 300"):
        _ = fit(simulated(n=300), "y ~ a", by="c").subgroups
