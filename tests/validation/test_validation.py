"""Every shortcut against brute-force refitting."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from sklearn.model_selection import KFold, train_test_split

import snakefit
from support import METHODS, quick, simulated

FORMULA = "y ~ a + b + c"
LAMBDAS = [1.0, 0.3, 0.1, 0.03, 0.001]
RULES = ["keep", "bonferroni", {"rule": "studentized", "threshold": 2}, {"rule": "cooks", "threshold": 0.05}, "iqr"]


def contaminated(seed, n=60):
    frame = simulated(seed, n)
    return frame.assign(y=frame["y"] + 2 * np.random.default_rng(seed + 1).standard_t(2, n))


def held_out_sets(n, folds):
    return [held for _, held in KFold(folds, shuffle=True, random_state=0).split(np.arange(n))]


def trimmed(frame, rule):
    name, threshold = (rule, None) if isinstance(rule, str) else rule.values()
    if name == "keep":
        return frame
    if name == "iqr":
        low, high = frame["y"].quantile([0.25, 0.75])
        return frame[frame["y"].between(low - 1.5 * (high - low), high + 1.5 * (high - low))]
    x = np.column_stack([np.ones(len(frame)), frame[["a", "b", "c"]]])
    hat = x @ np.linalg.pinv(x)
    h, e, df = hat.diagonal(), frame["y"].to_numpy() - hat @ frame["y"], len(frame) - 4
    if name == "cooks":
        return frame[e**2 * h / (1 - h) ** 2 / (4 * e @ e / df) <= threshold]
    t = e / np.sqrt((1 - h) * (e @ e - e**2 / (1 - h)) / (df - 1))
    return frame[np.abs(t) <= (threshold or stats.t.isf(0.025 / len(frame), df - 1))]


def ridge_error(train, test, penalty, rule):
    train = trimmed(train, rule)
    x, y = train[["a", "b", "c"]].to_numpy(), train["y"].to_numpy()
    z = (x - x.mean(0)) / x.std(0)
    theta = np.linalg.solve(z.T @ z / len(y) + penalty * np.eye(3), z.T @ (y - y.mean()) / len(y))
    return np.mean((test["y"] - y.mean() - (test[["a", "b", "c"]].to_numpy() - x.mean(0)) / x.std(0) @ theta) ** 2)


def tuned_error(train, test, inner_sets, rule, select):
    errors = np.array(
        [[ridge_error(train.drop(held), train.loc[held], lam, rule) for lam in LAMBDAS] for held in inner_sets]
    )
    means = errors.mean(axis=0)
    margin = stats.sem(errors[:, means.argmin()]) if select == "one_se" else 0
    return ridge_error(train, test, LAMBDAS[np.argmax(means <= means.min() + margin)], rule)


@quick(6)
@given(st.integers(0, 999), st.sampled_from(RULES), st.sampled_from(["min", "one_se"]), st.sampled_from([2, 3, 5]))
def test_nested_lambda_with_outlier_removal_equals_refitting(seed, rule, select, folds):
    frame, validation = contaminated(seed), {"folds": folds, "holdout": 0.3}
    study = snakefit.fit(
        frame, FORMULA, method="ridge", lambda_=LAMBDAS, outliers=rule, select=select, validation=validation
    )
    sets, expected = held_out_sets(len(frame), folds), []
    for held in sets:
        train = frame.drop(held)
        anew = [train.index[rows] for rows in held_out_sets(len(train), folds)]
        inner = [other for other in sets if other is not held] if folds > 2 else anew
        expected.append(tuned_error(train, frame.loc[held], inner, rule, select))
    assert_allclose(study.folds["mse"], expected)
    train, test = (part.sort_index() for part in train_test_split(frame, test_size=0.3, random_state=0))
    anew = [train.index[rows] for rows in held_out_sets(len(train), folds)]
    assert study.summary["holdout_mse"][0] == approx(tuned_error(train, test, anew, rule, select))
    assert list(study.outliers["row"] - 1) == list(frame.index.difference(trimmed(frame, rule).index))


@quick(8)
@given(st.integers(0, 999))
def test_leave_one_out_equals_refitting(seed):
    frame = simulated(seed, 25)
    errors = [ridge_error(frame.drop(row), frame.loc[[row]], 0, "keep") for row in frame.index]
    assert snakefit.fit(frame, FORMULA).summary["loo_mse"][0] == approx(np.mean(errors))


@pytest.mark.parametrize(
    ("left", "forward", "back"),
    [
        ("y", lambda y: y, lambda z: z),
        ("log(y)", np.log, np.exp),
        ("log10(y + 3)", lambda y: np.log10(y + 3), lambda z: 10**z - 3),
        ("sqrt(y)", np.sqrt, np.square),
        ("I(-1 / y)", lambda y: -1 / y, lambda z: -1 / z),
        ("asinh(y)", np.arcsinh, np.sinh),
        ("scale(y)", lambda y: y, lambda z: z),
    ],
)
def test_a_transformed_target_is_smeared_back_with_weights(left, forward, back):
    frame = simulated()
    frame["z"], expected = forward(frame["y"]), []
    for held in held_out_sets(len(frame), 10):
        train, test = frame.drop(held), frame.loc[held]
        fitted = smf.wls("z ~ a + g", train, weights=train["w"]).fit()
        noise = np.outer(test["w"] ** -0.5, fitted.resid * np.sqrt(train["w"])) * (left not in ("y", "scale(y)"))
        predicted = back(fitted.predict(test).to_numpy()[:, None] + noise).mean(axis=1)
        expected.append(np.average((test["y"] - predicted) ** 2, weights=test["w"]))
    study = snakefit.fit(frame, f"{left} ~ a + g", weights="w")
    assert_allclose(study.folds["mse"], expected)
    assert list(study.summary.loc[0, ["cv_mse_sd", "cv_mse_se"]]) == approx([np.std(expected), stats.sem(expected)])


@pytest.mark.parametrize("formula", ["y ~ a + g", "y ~ 0 + g + a", "y ~ a * g", "y ~ a:g"])
@pytest.mark.parametrize("level", ["zz", "aa"])
def test_an_unseen_level_is_predicted_as_the_reference(formula, level):
    frame = simulated(n=60)
    frame.loc[:2, "g"] = level
    study = snakefit.fit(frame, formula, validation={"folds": 4, "shuffle": False})
    expected = smf.ols(formula, frame[15:]).fit().predict(frame[:15].replace({level: "p"}))
    assert_allclose(study.observations["out_of_fold"][:15], expected)
    assert study.folds["mse"][0] == approx(np.mean((frame["y"][:15] - expected) ** 2))


def test_folds_are_assigned_before_rows_with_gaps_are_dropped():
    frame = simulated()
    frame.loc[::7, "c"] = np.nan
    study, sets = snakefit.fit(frame, FORMULA), held_out_sets(len(frame), 10)
    assert_allclose(
        study.folds["mse"], [ridge_error(frame.drop(s).dropna(), frame.loc[s].dropna(), 0, "keep") for s in sets]
    )
    assert list(study.excluded["row"]) == list(range(1, 121, 7))
    assert set(study.excluded["reason"]) == {"c is missing"}


@quick(20)
@given(
    st.integers(0, 999),
    st.sampled_from(sorted(METHODS)),
    st.sampled_from(RULES),
    st.sampled_from(["y", "log(y + 500)"]),
)
def test_held_out_targets_never_change_their_folds_model(seed, method, rule, left):
    frame, keys = contaminated(seed), METHODS[method] | {"outliers": rule, "validation": {"folds": 4}}
    keys |= {"outliers": "keep"} if method == "additive" else {}
    held = held_out_sets(len(frame), 4)[0]
    changed = frame.assign(y=frame["y"] + 40 * frame["c"] * frame.index.isin(held))
    first, second = (snakefit.fit(data, f"{left} ~ a + b + c", **keys).observations for data in (frame, changed))
    assert_allclose(first["out_of_fold"][held], second["out_of_fold"][held])
    assert not np.allclose(first["out_of_fold"].drop(held), second["out_of_fold"].drop(held))


def test_pure_noise_earns_no_r2_with_tuning_and_outlier_removal():
    scores = []
    for seed in range(25):
        frame = simulated(seed, 50).assign(y=np.random.default_rng(seed + 99).standard_t(4, 50))
        keys = {"lambda_": LAMBDAS, "select": "min", "outliers": RULES[2], "validation": {"folds": 5}}
        study = snakefit.fit(frame, "y ~ a * b * c + g", method="lasso", **keys)
        scores.append(1 - study.summary["cv_mse"][0] / frame["y"].var(ddof=0))
    assert np.mean(scores) < 0


def test_variants_with_different_rows_are_compared_on_the_common_ones():
    frame = simulated(n=200)
    noisy = frame.index >= 100
    # Leaving out the noisy half makes the useless column look far better on its own rows.
    frame = frame.assign(y=frame["y"] + 9 * noisy * frame["w"].sub(1.25), c=frame["c"].mask(noisy))
    study = snakefit.fit(frame, "y ~ a + $other", grid={"$other": ["c", "b"]}, select="min")
    assert study.summary["cv_mse"][0] < study.summary["cv_mse"][1]
    assert list(study.summary["selected"]) == [False, True]


def test_the_learning_curve_ends_at_the_validation_error():
    study = snakefit.fit(simulated(n=400), FORMULA)
    assert study.learning["n"].is_monotonic_increasing
    assert list(study.learning.iloc[-1][["n", "cv_mse"]]) == approx([360, study.summary["cv_mse"][0]])
