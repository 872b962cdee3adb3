from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import snakefit
from support import METHODS, penguins, simulated

FRAME, NEW = simulated(), simulated(1, 30)
RELEASED = Path(__file__).parents[1] / "results/released"


@pytest.mark.parametrize("weights", [None, "w"])
def test_intervals_match_statsmodels(weights):
    found = snakefit.fit(FRAME, "y ~ a * g", weights=weights, level=0.8).predict(NEW)
    fitted = smf.wls("y ~ a * g", FRAME, weights=FRAME["w"] if weights else 1.0).fit()
    expected = fitted.get_prediction(NEW, weights=NEW["w"] if weights else 1.0).summary_frame(0.2)
    assert_allclose(found[["fit", "ci_low", "ci_high", "pi_low", "pi_high"]], expected.drop(columns="mean_se"))


def test_a_log_target_is_predicted_as_a_mean_in_its_own_units():
    found, fitted = snakefit.fit(FRAME, "log(y) ~ a").predict(NEW), smf.ols("np.log(y) ~ a", FRAME).fit()
    expected = np.exp(fitted.get_prediction(NEW).summary_frame())
    assert_allclose(found[["fit", "ci_low"]], expected[["mean", "mean_ci_lower"]] * np.exp(fitted.resid).mean())
    assert_allclose(found["pi_high"], expected["obs_ci_upper"])


@pytest.mark.parametrize("method", METHODS)
def test_prediction_intervals_have_their_nominal_coverage(method):
    inside = []
    for seed in range(12):
        new = simulated(seed + 100, 300)
        found = snakefit.fit(
            simulated(seed), "y ~ a + b + c + g", level=0.9, validation={"folds": 3}, **METHODS[method]
        ).predict(new)
        inside.append(new["y"].between(found["pi_low"], found["pi_high"]).mean())
    assert np.mean(inside) == pytest.approx(0.9, abs=0.025)


def test_coverage_shows_the_level_that_is_noisier():
    frame = simulated(n=1500)
    frame["y"] += 3 * frame["c"] * (frame["g"] == "r")
    overall, p, _, r = snakefit.fit(frame, "y ~ a + b + g").coverage["coverage"][:4]
    assert r < 0.85 < overall < 0.97 < p


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"additive"}))
def test_an_unusual_combination_of_ordinary_values_is_an_extrapolation(method):
    frame = FRAME.assign(b=FRAME["a"] + 0.3 * FRAME["c"])
    study = snakefit.fit(frame, "y ~ a + b", **METHODS[method])
    assert list(study.predict(pd.DataFrame({"a": [1, 1], "b": [1, -1]}))["extrapolated"]) == [False, True]
    assert not study.predict(frame)["extrapolated"].any()


def test_breaking_a_dependency_is_an_extrapolation():
    study = snakefit.fit(FRAME.assign(twin=FRAME["a"]), "y ~ a + twin")
    assert list(study.predict(pd.DataFrame({"a": [1, 1], "twin": [1, 0]}))["extrapolated"]) == [False, True]


def test_gaps_and_new_levels_keep_their_rows():
    new = pd.DataFrame({"a": [0.5, np.nan, 0.5], "g": ["p", "p", "new"]}, index=["x", "y", "z"])
    found = snakefit.fit(FRAME, "y ~ a + g").predict(new)
    assert list(found.index) == ["x", "y", "z"]
    assert np.isnan(found["fit"]["y"]) and found["fit"]["z"] == found["fit"]["x"]
    assert list(found["unseen_level"]) == list(found["extrapolated"]) == [False, False, True]


def test_new_rows_that_cannot_be_used_are_named():
    study = snakefit.fit(FRAME, "y ~ a + log(w)")
    with pytest.raises(snakefit.SnakefitError, match="no column 'w'"):
        study.predict(NEW[["a"]])
    found = study.predict(pd.DataFrame({"a": [1, 1], "w": [1, -1]}))
    assert list(found["fit"].notna()) == [True, False] and "log(w) is undefined" in found["reason"][1]


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_applies_the_same_basis_to_one_row(method, tmp_path):
    terms = "bs(a, 4) + poly(b, 2) + gaussian(c, 2) + scale(w) + C(site)" if method != "batch" else "scale(w) + C(site)"
    study = snakefit.fit(FRAME, f"sqrt(y) ~ {terms}", validation={"folds": 3}, **METHODS[method])
    study.model.save(tmp_path / "model.msgpack")
    pd.testing.assert_frame_equal(
        snakefit.load(tmp_path).predict(FRAME[7:8]).iloc[:, 1:], study.predict(FRAME)[7:8].iloc[:, 1:]
    )


def test_a_model_in_format_1_still_opens_whole():
    model = snakefit.load(RELEASED / "format-1.msgpack")
    frame = penguins().dropna()
    fitted = smf.ols("np.log(body_mass_g) ~ species * flipper_length_mm + bs(bill_length_mm, 4)", frame).fit(
        cov_type="HC3", use_t=True
    )
    expected = np.exp(fitted.get_prediction(frame).summary_frame())
    found = model.predict(frame)
    assert_allclose(found[["fit", "ci_high"]], expected[["mean", "mean_ci_upper"]] * np.exp(fitted.resid).mean())
    assert model.coefficients["flipper_length_mm"] == pytest.approx(fitted.params["flipper_length_mm"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x80\x04not ours", "damaged"),
        (msgspec.msgpack.encode({"format": 99}), "newer snakefit"),
        (None, "No such file"),
    ],
)
def test_a_file_that_is_no_model_is_refused(content, words, tmp_path):
    if content:
        (tmp_path / "model.msgpack").write_bytes(content)
    with pytest.raises(snakefit.SnakefitError, match=words):
        snakefit.load(tmp_path)


def wide(seed, rows):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.standard_normal((rows, 100))).add_prefix("x")
    return frame.assign(y=3 * frame["x0"] + 2 * frame["x1"] + random.standard_normal(rows))


@pytest.mark.parametrize("keys", [{"method": "bayesian"}, {"method": "ridge", "lambda_": 1.0}])
def test_intervals_stay_wide_with_more_columns_than_rows(keys):
    new, inside = wide(99, 200), []
    for seed in range(8):
        found = snakefit.fit(wide(seed, 40), "y ~ .", validation={"folds": 3}, **keys).predict(new)
        inside.append(new["y"].between(found["pi_low"], found["pi_high"]).mean())
    assert min(inside) > 0.8 and np.mean(inside) < 0.99


def test_a_ridge_that_leaves_no_residual_has_no_interval():
    study = snakefit.fit(wide(0, 40), "y ~ .", method="ridge", lambda_=1e-3)
    assert "saturated" in set(study.findings["code"])
    assert study.predict(wide(1, 5))[["ci_low", "pi_high"]].isna().all(axis=None)


def test_a_reciprocal_target_is_predicted_finitely_with_a_warning():
    study = snakefit.fit(FRAME.assign(y=np.exp(FRAME["y"] / 2)), "I(1 / y) ~ c")
    assert "unstable_transform" in set(study.findings["code"])
    assert np.isfinite(study.predict(NEW)["fit"]).all()


def test_a_flipped_bit_never_loads_as_another_model(tmp_path):
    study, path = snakefit.fit(FRAME, "log(y) ~ a + g"), tmp_path / "model.msgpack"
    study.model.save(path)
    content, expected = path.read_bytes(), study.predict(NEW)
    for place in [*range(60), *range(60, len(content), 17)]:
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        try:
            model = snakefit.load(path)
        except snakefit.SnakefitError:
            continue
        pd.testing.assert_frame_equal(model.predict(NEW), expected)


def test_a_heavily_shrunk_fit_has_a_confidence_band_that_holds_the_truth():
    new, held = pd.DataFrame({"a": [2.0], "b": [0.0]}), []
    for seed in range(40):
        frame = simulated(seed).assign(y=lambda rows: 3 * rows.a + rows.c)
        band = snakefit.fit(frame, "y ~ a + b", method="ridge", lambda_=1.0, level=0.9).predict(new).iloc[0]
        assert band["ci_low"] <= band["fit"] < 5
        held.append(band["ci_high"] >= 6)
    assert np.mean(held) >= 0.85


@pytest.mark.parametrize("keys", [{"method": "ridge", "lambda_": 0.01}, {"method": "bayesian"}])
def test_ordinary_rows_are_no_extrapolation_for_a_shrunk_fit_with_many_columns(keys):
    study = snakefit.fit(wide(0, 130), "y ~ .", **keys)
    assert study.predict(wide(1, 300))["extrapolated"].mean() < 0.06
    assert study.predict(wide(1, 20) * 4)["extrapolated"].all()


def test_a_fit_that_overflows_has_a_reason_in_place_of_a_number():
    found = snakefit.fit(FRAME, "log(y) ~ a").predict(pd.DataFrame({"a": [1, 1e6]}))
    assert list(found["fit"].isna()) == list(found["reason"].notna()) == list(found["extrapolated"]) == [False, True]
