import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor

import snakefit
from snakefit.estimators import additive


def truth(table):
    return 10 + np.sin(2 * table.a) + table.b**2 / 2 + (table.g == "q") + 0.7 * table.a * table.c


def curved(n=600, seed=0, noise=0.3):
    """Two curves, a category and a pair. d does nothing."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (n, 4)), columns=list("abcd")).assign(g=random.choice(list("pqrs"), n))
    return table.assign(y=truth(table) + noise * random.standard_normal(n))


NEW = curved(1000, seed=9).drop(columns="y")


def fit(table, formula="y ~ .", **keys):
    return snakefit.fit(table, formula, method="additive", **{"validation": {"folds": 2}} | keys)


def predicted(study, new=NEW):
    return study.predict(new)["fit"].to_numpy()


def error(study, new=NEW, expected=None):
    return np.sqrt(np.mean((predicted(study, new) - (truth(new) if expected is None else expected)) ** 2))


def pairs_of(study):
    return set(study.terms.query("kind == 'pair'")["term"])


@pytest.fixture(scope="module")
def study():
    return fit(curved())


def test_it_finds_the_curves_and_the_pair_and_beats_boosting(study):
    table, numbers = curved(), lambda table: table[list("abcd")].assign(q=table.g == "q")
    boosted = HistGradientBoostingRegressor().fit(numbers(table), table.y).predict(numbers(NEW))
    assert error(study) < 0.1 < 0.3 * np.std(boosted - truth(NEW))
    terms = study.terms.set_index("term")
    assert pairs_of(study) == {"a:c"}
    assert terms.loc[["a", "b", "g"], "shape"].tolist() == ["wavy", "valley", "levels"]
    assert terms["shape"].get("d", "flat") == "flat"
    assert terms.loc["g", "highest_level"] == "q"
    assert_allclose(terms.loc["g", "difference"], 1, atol=0.1)
    assert_allclose(terms["edf"].sum() + 1, study.summary["edf"].item(), atol=1e-3)
    assert set(terms["scale"]) == {"y"}


def test_curves_and_maps_are_the_true_ones(study):
    curve = study.curves.query("predictor == 'b'")
    assert_allclose(curve.effect, curve.value**2 / 2 - np.mean(curved().b ** 2 / 2), atol=0.12)
    assert_allclose([curve.share.sum(), study.pairs.share.sum()], 1)
    grid, means = study.pairs, curved()[["a", "c"]].mean()
    expected = 0.7 * (grid.first_value - means.a) * (grid.second_value - means.c)
    assert np.std(grid.effect - expected) < 0.1


def test_bands_and_intervals_hold_their_level():
    bands, intervals = [], []
    for seed in range(6):
        new = curved(500, seed + 100)
        found = fit(curved(seed=seed), intervals="normal").predict(new)
        bands.append(truth(new).between(found.ci_low, found.ci_high).mean())
        intervals.append(new.y.between(found.pi_low, found.pi_high).mean())
    assert 0.92 < np.mean(bands) < 0.995
    assert 0.93 < np.mean(intervals) < 0.97


@pytest.mark.parametrize("search_rows", [10_000, 400])
def test_names_units_origins_and_order_change_nothing(search_rows, monkeypatch):
    def disguised(table):
        levels = table.g.map({"p": "z", "q": "a", "r": "m", "s": "b"})
        return table.assign(a=table.a * 1e-7 + 3e-5, b=table.b * 1e12 + 1e15, g=levels).iloc[:, ::-1]

    monkeypatch.setattr(additive, "_SEARCH_ROWS", search_rows)
    table = curved().assign(y=lambda table: np.exp(table.y / 2).round())
    plain, other = fit(table), fit(disguised(table.assign(y=table.y * 1e6 - 1e9)).sample(frac=1, random_state=1))
    assert plain.terms["scale"][0].startswith("log(y")
    assert_allclose((predicted(other, disguised(NEW)) + 1e9) / 1e6, predicted(plain), rtol=1e-5)


def test_a_fold_knows_nothing_of_its_held_out_rows():
    table = curved(400).assign(y=lambda table: np.exp(table.y / 2))
    table.loc[:5, ["a", "g", "y"]] = 30, "new", 1
    table.loc[::9, "b"] = np.nan
    first = fit(table, validation={"folds": 2, "shuffle": False}).folds["mse"][0]
    assert_allclose(first, error(fit(table[200:]), table[:200], table.y[:200]) ** 2, rtol=1e-8)


@pytest.mark.parametrize(("column", "value"), [("y", 1e9), ("y", -1e9), ("y", 25), ("a", 1e9), ("b", -50), ("g", "?")])
def test_one_absurd_cell_does_little_harm(study, column, value):
    table = curved()
    table.loc[5, column] = value
    assert error(fit(table)) < 1.5 * error(study)


def test_strange_new_rows_get_flagged_predictions_within_the_targets_range(study):
    row = pd.DataFrame({"a": [0.5], "b": 0.0, "c": 0.0, "d": 0.0, "g": "p"})
    new = pd.concat([row, row.assign(b=1e30), row.assign(a=-1e9, c=1e9), row.assign(g="new"), row.assign(b=np.nan)])
    found = study.predict(new)
    assert found["fit"].between(curved().y.min(), curved().y.max()).all()
    assert found.extrapolated.tolist() == [False, True, True, True, True]
    assert found.unseen_level.tolist() == [False, False, False, True, False]
    widths = (found.ci_high - found.ci_low).to_numpy()
    assert np.all(widths[3:] > 4 * widths[0])


def test_gaps_are_information():
    def with_gaps(table):
        return table.assign(d=table.d.where(table.d < 1), g=table.g.where(table.g != "q"))

    table = curved().assign(y=lambda table: table.y + 2 * (table.d >= 1))
    study = fit(with_gaps(table))
    assert study.summary["n"].item() == 600
    assert error(study, with_gaps(NEW), truth(NEW) + 2 * (NEW.d >= 1)) < 0.11
    assert set(study.curves.query("level == '(missing)'").predictor) == {"d", "g"}


def test_the_scale_is_chosen_unless_the_formula_has_one():
    table, mean = curved().assign(y=lambda table: np.exp(table.y - 10)), np.exp(truth(NEW) - 10 + 0.3**2 / 2)
    chosen, log, plain = (fit(table, f"{left} ~ .") for left in ("y", "log(y)", "I(y)"))
    assert [study.terms["scale"][0][:5] for study in (chosen, log, plain)] == ["log(y", "log(y", "I(y)"]
    assert log.terms["scale"][0] == "log(y)"
    errors = [np.median(np.abs(predicted(study) - mean)) for study in (chosen, log, plain)]
    assert errors[0] < 1.3 * errors[1] < 0.3 * errors[2]


@pytest.mark.parametrize(("most", "expected"), [(0, []), (1, ["a:c"]), (2, ["a:c", "b:g"])])
def test_pairs_are_limited(most, expected):
    table = curved().assign(y=lambda table: table.y + 0.4 * table.b * (table.g == "r"))
    assert pairs_of(fit(table, pairs=most)) == set(expected)


def test_noise_is_left_alone():
    tables = [curved(300, seed).assign(y=np.random.default_rng(seed + 50).standard_normal(300)) for seed in range(10)]
    studies = [fit(table) for table in tables]
    assert np.mean([error(study, expected=0) for study in studies]) < 0.13
    assert sum(len(pairs_of(study)) for study in studies) <= 4


def test_weights_are_precisions_in_any_unit():
    random, table = np.random.default_rng(1), curved(noise=0)
    weights = np.exp(1.5 * random.standard_normal(600))
    table.y += 0.3 * random.standard_normal(600) / np.sqrt(weights)
    weighted, other = (fit(table.assign(w=weights * unit), "y ~ . - w", weights="w") for unit in (1, 1000))
    assert error(weighted) < 0.6 * error(fit(table))
    columns = ["fit", "ci_low", "ci_high"]
    assert_allclose(weighted.predict(NEW)[columns], other.predict(NEW)[columns], rtol=1e-6)


def test_thousands_of_levels_are_shrunk_as_the_true_variances_would():
    random, n, count = np.random.default_rng(2), 6000, 2000
    codes, (effects, z) = random.integers(count, size=n), random.standard_normal((2, count))
    table = pd.DataFrame({"unit": [f"u{code}" for code in codes], "z": z[codes]})
    table["y"] = z[codes] + effects[codes] + random.standard_normal(n)
    best = z + np.bincount(codes, table.y - table.z, count) / (np.bincount(codes, minlength=count) + 1)
    study = fit(table)
    assert error(study, pd.DataFrame({"unit": [f"u{code}" for code in range(count)], "z": z}), best) < 0.05
    # z is constant within the units, so its band must be that of 2,000 observations with the units' noise.
    curve = study.curves.query("predictor == 'z'")
    assert (curve.value - table.z.mean()).between(curve.ci_low, curve.ci_high).mean() > 0.85


@pytest.mark.parametrize("levels", [3, 700])
def test_rows_beyond_the_search_are_used(levels, monkeypatch):
    table = curved(8000).assign(unit=lambda table: [f"u{row % levels}" for row in table.index])
    table = table.assign(other=[f"o{row % (levels + 11)}" for row in table.index], y=table.y + table.index % levels % 3)
    exact = predicted(fit(table), table)
    monkeypatch.setattr(additive, "_SEARCH_ROWS", 2000)
    expected = truth(table) + table.index % levels % 3
    assert error(fit(table), table, expected) < 1.25 * np.std(exact - expected)


def test_dates_give_a_trend_and_their_parts_give_seasons():
    days = pd.Series(pd.date_range("2020-01-01", periods=700))
    mean = np.sqrt(days.index.to_numpy()) / 5 + 2 * (days.dt.day_of_week == 6)
    table = pd.DataFrame({"day": days, "y": mean + 0.2 * np.random.default_rng(0).standard_normal(700)})
    study = fit(table, "y ~ day + weekday(day)")
    assert error(study, table, mean) < 0.06
    assert study.curves.query("predictor == 'day'").level.iloc[0] == "2020-01-01"
    assert study.terms.set_index("term").loc["weekday(day)", "highest_level"] == "Sun"


@pytest.mark.parametrize(
    ("table", "formula", "expected"),
    [
        (curved().assign(y=3.0), "y ~ .", 3.0),
        (curved(), "y ~ 1", curved().y.mean()),
        (curved().assign(a=1.0, g="p"), "y ~ a + g", curved().y.mean()),
        (curved().assign(y=lambda table: 2 * table.a, d=lambda table: table.a), "y ~ a + d", 2 * curved().a),
    ],
)
def test_degenerate_tables(table, formula, expected):
    assert_allclose(predicted(fit(table, formula), table), expected, atol=0.01)


def test_a_saved_model_predicts_alike_and_its_contributions_add_up(study, tmp_path):
    study.model.save(tmp_path / "model.msgpack")
    new = NEW.assign(b=NEW.b * 3, c=NEW.c * 3)
    found = snakefit.load(tmp_path / "model.msgpack").predict(new, explain=True)
    pd.testing.assert_frame_equal(found, study.predict(new, explain=True))
    assert_allclose(found.baseline, curved().y.mean(), atol=1e-3)
    assert_allclose(found.baseline + found.filter(like="contribution_").sum(axis=1), found["fit"])


def test_contributions_are_in_the_targets_units_whatever_scale_is_chosen():
    study = fit(curved().assign(y=lambda table: np.exp(table.y - 10)))
    found = study.predict(NEW, explain=True)
    assert study.terms["scale"][0].startswith("log(y")
    assert_allclose(found.baseline, found.baseline[0])
    assert_allclose(found.baseline + found.filter(like="contribution_").sum(axis=1), found["fit"])
    assert (found.contribution_g[NEW.g == "q"] > 0).all()


def test_many_faint_pairs_are_learnt_together(monkeypatch):
    def drawn(seed, n):
        x = np.random.default_rng(seed).standard_normal((n, 8))
        signs = np.triu(np.random.default_rng(0).choice([-1, 1], (8, 8)), 1)
        return pd.DataFrame(x, columns=list("abcdefgh")), x.sum(axis=1) + 0.1 * np.sum(x @ signs * x, axis=1)

    (table, mean), (new, expected) = drawn(1, 400), drawn(2, 1000)
    table["y"] = mean + np.random.default_rng(3).standard_normal(400)
    together = error(fit(table), new, expected)
    monkeypatch.setattr(additive.pairs, "_MOST_FAINT", 0)
    assert together < 0.9 * error(fit(table), new, expected)


@pytest.mark.parametrize(("spread", "terms"), [(2, {"C(person)"}), (0, set())])
def test_a_number_that_is_a_label_gets_an_effect_for_each_value(spread, terms):
    def panel(seed, first=0):
        table = curved(1600, seed).assign(person=first + np.arange(1600) // 4)
        return table.assign(y=table.y + effects[table.person])

    effects = spread * np.random.default_rng(5).standard_normal(800)
    study, known, strangers = fit(panel(0), validation={"folds": 4}), panel(1), panel(2, first=400)
    assert {term for term in study.terms["term"] if term.startswith("C(")} == terms
    # The noise has sd 0.3, and four rows leave half of that in a person's effect.
    assert error(study, known, known.y) < 0.37
    found = study.predict(strangers)
    assert strangers.y.between(found.pi_low, found.pi_high).mean() > 0.92


def test_levels_that_fix_the_target_leave_the_other_predictors_a_say_in_new_ones():
    def households(seed):
        """Members share an income, which what each one spends hints at. Many are alone."""
        random = np.random.default_rng(seed)
        home, income = random.integers(300, size=500), random.standard_normal(300)
        spent = income[home] + random.standard_normal(500)
        return pd.DataFrame({"home": [f"{seed}-{each}" for each in home], "spent": spent, "y": income[home]})

    study, new = fit(households(0)), households(1)
    # The best line in `spent` leaves 0.71, and the mean 1.
    assert error(study, new, new.y) < 0.85
    assert error(study, households(0), households(0).y) < 0.15
    found = study.predict(new)
    assert new.y.between(found.pi_low, found.pi_high).mean() > 0.91


def test_a_noisy_region_is_not_taken_for_one_rich_in_pairs(monkeypatch):
    def claims(seed):
        """The mean is a line in a, but the few rows of high a have twenty times the noise."""
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.standard_normal((1500, 5)), columns=list("abcde"))
        table["a"] = np.exp(table.a)
        return table.assign(y=table.a + table.b / 4 + (0.3 + table.a**1.5 / 2) * random.standard_normal(1500))

    def mean_error():
        new = claims(9)
        return np.mean([error(fit(claims(seed), "I(y) ~ ."), new, new.a + new.b / 4) for seed in range(3)])

    steadied = mean_error()
    monkeypatch.setattr(additive.search, "_NOISY", np.inf)
    assert steadied < 0.85 * mean_error()


def test_days_with_an_effect_of_their_own_are_named_as_dates():
    random, day = np.random.default_rng(6), np.arange(1200) // 4
    effects = random.standard_normal(300)
    table = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")})
    study = fit(table.assign(y=effects[day] + 0.1 * random.standard_normal(1200)), "y ~ day")
    assert study.curves.query("predictor == 'C(day)'").level.iloc[0] == "2020-01-01"
    assert error(study, table, effects[day]) < 0.07
