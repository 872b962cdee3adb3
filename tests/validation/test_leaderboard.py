import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import KFold

import snakefit
from snakefit.validation.leaderboard import rank
from snakefit.validation.schemas import BASELINE
from support import simulated


def leaderboard(frame, **experiments):
    built = {name: snakefit.fit(frame, **keys)._results.experiment for name, keys in experiments.items()}
    # A study reads only the columns that it uses.
    folds = snakefit.fit(frame, **next(iter(experiments.values())) | {"formula": "y ~ .", "grid": None})
    folds = folds._results.experiment.folds
    return {row.experiment: row for row in rank("data", folds, {name: each.held_out for name, each in built.items()})}


def held_out_sets(frame):
    return [held for _, held in KFold(10, shuffle=True, random_state=0).split(frame)]


def errors(formula, train, test):
    return test["y"] - smf.ols(formula, train).fit().predict(test)


def test_experiments_are_compared_on_their_common_rows():
    frame = simulated()
    frame.loc[::5, "b"] = np.nan
    board = leaderboard(
        frame, small={"formula": "y ~ a"}, full={"formula": "y ~ a + b + g"}, twin={"formula": "y ~ g + b + a"}
    )
    misses = {
        name: [errors(formula, frame.drop(held), frame.loc[held].dropna()) for held in held_out_sets(frame)]
        for name, formula in {"small": "y ~ a", "full": "y ~ a + b + g", BASELINE: "y ~ 1"}.items()
    }
    squared = {name: np.array([np.mean(miss**2) for miss in folds]) for name, folds in misses.items()}
    small, gaps = board["small"], squared["small"] - squared["full"]
    assert list(board) == ["full", "twin", "small", BASELINE]
    assert [row.tied for row in board.values()] == [True, True, False, False]
    assert (small.n, small.cv_mse) == (96, approx(squared["small"].mean()))
    assert small.mae == approx(np.mean([miss.abs().mean() for miss in misses["small"]]))
    assert small.r2 == approx(1 - squared["small"].mean() / squared[BASELINE].mean())
    assert (small.difference, small.difference_se) == approx((gaps.mean(), gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)))
    assert "96 rows common" in small.note


def test_the_choice_of_variant_is_repeated_in_every_training_set():
    frame, formulas = simulated(3, 60), ["y ~ a", "y ~ a + b", "y ~ a + b + g", "y ~ a + b + c + g + w"]
    sets, expected = held_out_sets(frame), []
    for held in sets:
        train = frame.drop(held)
        inner = np.array(
            [[np.mean(errors(f, train.drop(s), train.loc[s]) ** 2) for f in formulas] for s in sets if s is not held]
        )
        means = inner.mean(axis=0)
        chosen = formulas[np.argmax(means <= means.min() + stats.sem(inner[:, means.argmin()]))]
        expected.append(np.mean(errors(chosen, train, frame.loc[held]) ** 2))
    board = leaderboard(frame, grid={"formula": "$f", "grid": {"$f": formulas}})
    assert board["grid"].cv_mse == approx(np.mean(expected))


def test_the_best_of_thirty_formulas_on_noise_does_not_look_good():
    keys = {
        "formula": "y ~ $x",
        "grid": {"$x": [f"x{i}" for i in range(30)]},
        "select": "min",
        "validation": {"folds": 5},
    }
    scores = []
    for seed in range(8):
        frame = pd.DataFrame(np.random.default_rng(seed).standard_normal((40, 31))).add_prefix("x")
        scores.append(leaderboard(frame.rename(columns={"x30": "y"}), search=keys)["search"].r2)
    assert np.mean(scores) < 0


def test_targets_have_their_own_boards_and_a_failed_descent_has_no_rank():
    diverging = {"formula": "y ~ a + b", "solver": "batch", "learning_rate": 9}
    board = leaderboard(simulated(), logs={"formula": "log(y) ~ a"}, other={"formula": "b ~ a"}, wild=diverging)
    assert [(board[name].target, board[name].rank) for name in ("logs", "other", "wild")] == [
        ("y", 1),
        ("b", 1),
        ("y", None),
    ]


def test_an_erratic_model_is_not_tied_with_the_best():
    frame = simulated().assign(x=lambda rows: rows.w * 2, y=lambda rows: 20 * rows.w + rows.c)
    frame.loc[0, ["x", "y"]] = 30, 300
    board = leaderboard(frame, line={"formula": "y ~ x"}, wild={"formula": "log(y) ~ x"})
    assert board["wild"].difference < 2 * board["wild"].difference_se
    assert board["line"].tied and not board["wild"].tied


def test_a_model_with_the_effects_of_held_out_groups_has_no_rank():
    keys = {"validation": {"group": "site", "folds": 4}}
    formulas = {"pooled": "y ~ a", "dummies": "y ~ a + C(site)", "absorbed": "y ~ a | site", "other": "y ~ a + g"}
    board = leaderboard(simulated(), **{name: keys | {"formula": formula} for name, formula in formulas.items()})
    assert {name for name, row in board.items() if row.rank is None} == {"dummies", "absorbed"}
    assert "site" in board["dummies"].note


def test_quantiles_are_ranked_apart_by_the_pinball_loss():
    frame = simulated()
    board = leaderboard(
        frame, mean={"formula": "y ~ a"}, top={"formula": "y ~ a", "method": "quantile", "quantile": 0.9}
    )
    guesses = [np.quantile(frame.y.drop(held), 0.9, method="inverted_cdf") for held in held_out_sets(frame)]
    losses = [
        mean_pinball_loss(frame.y[held], [guess] * len(held), alpha=0.9)
        for held, guess in zip(held_out_sets(frame), guesses, strict=True)
    ]
    assert board["mean"].rank == board["top"].rank == 1
    assert board[BASELINE].pinball == approx(np.mean(losses)) and board["top"].pinball < np.mean(losses)
