"""What `snakefit init` writes for a table."""

import numpy as np
import pandas as pd
import pytest
import yaml

import snakefit
from snakefit.pipeline.starter import starter

N = 120
RANDOM = np.random.default_rng(0)
BASE = pd.DataFrame({"x": RANDOM.normal(size=N).round(3), "g": RANDOM.choice(["a", "b"], N)})
BASE["y"] = (5 + BASE["x"] + RANDOM.normal(size=N)).round(3)
SHUFFLED = RANDOM.permutation(N)


@pytest.fixture
def start(tmp_path):
    def start(frame, target="y"):
        """The dataset's keys, the experiments and the notes."""
        frame.to_csv(tmp_path / "t.csv", index=False)
        found = starter(str(tmp_path / "t.csv"), target)
        config = yaml.safe_load(found.config)
        assert all(f"# {note}" in found.config for note in found.notes)
        return config["datasets"]["data"], config["experiments"], " ".join(found.notes)

    return start


def fitted(dataset, experiment):
    return snakefit.fit(dataset.pop("path"), **dataset, **experiment)


def test_three_short_experiments_that_impute_and_calibrate(start):
    dataset, experiments, notes = start(BASE)
    assert (list(dataset), list(experiments), notes) == (["path"], ["linear", "ridge", "additive"], "")
    assert {(keys["formula"], keys["impute"], keys["intervals"]) for keys in experiments.values()} == {
        ("y ~ .", True, "calibrated")
    }


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("customer_id", 1000 + 37 * SHUFFLED, "identifier"),
        ("PID", 526301100 + 1013 * SHUFFLED, "identifier"),
        ("Order", SHUFFLED * 4 // 3 + 1, "identifier"),
        ("patientID", SHUFFLED // 3, "identifier"),
        ("fee", np.where(SHUFFLED == 0, 5, np.nan), "all but empty"),
        ("who", [f"person {i}" for i in range(N)], "120 different texts"),
        ("remark", [f"{'a long sentence ' * 5}{i % 40}" for i in range(N)], "free text"),
        ("land", "NL", "never varies"),
        ("void", "", "is empty"),
        ("log_y", np.log(BASE["y"]), "computed from the target"),
        ("born", "3/13/48", "century"),
    ],
)
def test_each_omission_has_its_line(start, name, cells, reason):
    _, experiments, notes = start(BASE.assign(**{name: cells}))
    assert experiments["additive"]["formula"] == f"y ~ . - {name}"
    assert pd.Series(notes).str.contains(f"Left out: {name}, which .*{reason}").all()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("population", 900 * SHUFFLED**2),
        ("amount_paid", 1000 + 37 * SHUFFLED),
        ("price_index", 90 + SHUFFLED // 3),
        ("sparse", np.where(SHUFFLED < 30, BASE["x"] ** 2, np.nan)),
        ("flag", np.where(SHUFFLED < 30, "Y", "")),
    ],
)
def test_measures_that_resemble_identifiers_stay(start, name, cells):
    assert start(BASE.assign(**{name: cells}))[1]["linear"]["formula"] == "y ~ ."


def test_a_near_copy_is_pointed_out_and_kept(start):
    _, experiments, notes = start(BASE.assign(quote=BASE["y"] + 0.05 * np.sin(SHUFFLED)))
    assert "all but equals quote" in notes and experiments["linear"]["formula"] == "y ~ ."


def test_many_levels_go_to_the_additive_model_alone(start):
    _, experiments, _ = start(BASE.assign(town=[f"town {i // 2}" for i in SHUFFLED]))
    assert [keys["formula"] for keys in experiments.values()] == ["y ~ . - town", "y ~ . - town", "y ~ ."]


@pytest.mark.parametrize(("name", "other"), [("patientID", "dose"), ("chick", "day")])
def test_numbered_units_are_levels_and_the_scores_say_whom_they_hold_for(start, name, other):
    frame = BASE.assign(**{name: SHUFFLED // 2, other: SHUFFLED % 2}, y=BASE["y"] + 5 * np.sin((SHUFFLED // 2) ** 2))
    dataset, experiments, notes = start(frame)
    assert dataset["categorical"] == [name] and f"{{group: {name}}}" in notes
    assert experiments["additive"]["formula"] == "y ~ ."
    assert (experiments["linear"]["formula"], experiments["linear"]["errors"]) == (f"y ~ . - {name}", {"cluster": name})


def test_an_age_that_fills_a_grid_with_the_years_stays_a_number(start):
    frame = BASE.assign(age=SHUFFLED // 4, year=SHUFFLED % 4, y=BASE["y"] + SHUFFLED // 4)
    assert "categorical" not in start(frame)[0]


@pytest.mark.parametrize(("word", "key"), [("other", "categorical"), ("yes", "categorical"), ("Don't know", "missing")])
def test_a_word_among_few_numbers_is_a_level_unless_it_means_no_answer(start, word, key):
    dataset = start(BASE.assign(grade=np.array(["9", "10", "11", "12", word])[SHUFFLED % 5]))[0]
    assert list(dataset) == ["path", key] and "grade" in dataset[key]


def test_a_short_table_gets_no_term_for_each_month(start):
    frame = BASE.assign(born=pd.to_datetime(np.random.default_rng(1).integers(0, 15000, N), unit="D"))[:80]
    assert start(frame)[1]["linear"]["formula"] == "y ~ ."


@pytest.mark.parametrize(
    ("columns", "time", "parts"),
    [
        ({"day": pd.date_range("2024-01-01", periods=N)[SHUFFLED]}, "day", " + weekday(day)"),
        ({"day": pd.date_range("2010-01-01", periods=N, freq="MS")}, "day", " + month(day)"),
        ({"year": 1900 + SHUFFLED}, "year", ""),
        ({"year": 2000 + SHUFFLED // 12, "month": 1 + SHUFFLED % 12}, "year", ""),
        ({"year": 2000 + SHUFFLED // 12}, None, ""),
        ({"time": (SHUFFLED**2 % 977) / 10}, None, ""),
        ({"born": pd.to_datetime(RANDOM.integers(0, 15000, N), unit="D")}, None, " + month(born)"),
    ],
)
def test_dates_give_their_parts_and_a_series_is_validated_forward(start, columns, time, parts):
    dataset, experiments, _ = start(BASE.assign(**columns))
    assert dataset.get("validation") == (time and {"time": time})
    assert experiments["linear"]["formula"] == f"y ~ .{parts}"
    assert fitted(dataset, experiments["linear"]).summary["n"].item() == N


def test_messy_cells_and_odd_names_cost_no_row(start):
    frame = pd.DataFrame(
        {
            "size (m²)": ["?", "n/a", *BASE["x"][2:]],
            "it's ~ {a}: $b": [-999, np.inf, *SHUFFLED[2:] % 7],
            "no": np.array(["0", "1", "2", "3+"])[SHUFFLED % 4],
            "shop_id": SHUFFLED % 3,
            "a`b": BASE["g"],
            "price: $ #1": BASE["y"],
        }
    )
    dataset, experiments, notes = start(frame, "price: $ #1")
    assert dataset["categorical"] == ["no", "shop_id"]
    assert "'?' in size (m²)" in notes and "'-999' in" in notes
    assert fitted(dataset, experiments["linear"]).summary["n"].item() == N


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("price", "Did you mean 'price2' or 'sale_price_usd'"),
        ("g", "holds text"),
        ("one", "never varies"),
        ("day", "holds dates"),
    ],
)
def test_a_target_that_cannot_be_one(start, target, message):
    with pytest.raises(snakefit.SnakefitError, match=message):
        start(BASE.assign(one=1, day="2024-01-31", price2=2, sale_price_usd=3), target)
