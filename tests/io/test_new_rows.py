"""New rows are read by the training table's rules, each on its own."""

import datetime as dt

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import snakefit
from reading import listed, stored
from snakefit import storage
from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError
from snakefit.io import text as text_files
from snakefit.io.rules import Rules
from snakefit.io.sources import open_new_rows

BAD = "a stray"


def written(path, cells):
    path.write_text("v\tw\n" + "".join(f"{cell}\t1\n" for cell in cells), "utf-8")
    return path


def rules_of(source, names=("v",), **keys):
    return storage.decode(storage.encode(stored(source, **keys).rules(names)), Rules)


def new_values(source, rules):
    table = open_new_rows(source, rules)
    strays = table.layout.columns["v"].strays
    return [BAD if row in strays else value for row, value in enumerate(listed(table.whole("v")))]


def day(*date):
    return (dt.date(*date) - dt.date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("training", "keys", "expected"),
    [
        (["1.234,5", "2"], {}, {"1.234": 1234, "1,234": 1.234, "2.5": 2.5, "n/a": None, "few": BAD}),
        (["1,5", "2"], {}, {"1,234": 1.234, "1.234": BAD, "1.234,5": 1234.5}),
        (["1,234.5", "2"], {}, {"1,234": 1234, "1.234": 1.234, "2,5": 2.5}),
        (["1", "2"], {}, {"1,234": BAD, "1.234": 1.234, "TRUE": 1, "2024-01-01": BAD}),
        (["1", "2"], {"read": Read(decimal=",")}, {"1.234": 1234}),
        (["1", "?"], {"missing": ("?", "-99")}, {"?": None, "-99.0": None, "NA": BAD, "3": 3}),
        (["5%", "7%"], {}, {"6%": 0.06, "0.06": 0.06, "6": BAD, "$6": BAD}),
        (
            ["13/01/2024", "02/01/2024"],
            {},
            {"03/04/2024": day(2024, 4, 3), "04/13/2024": BAD, "1970-01-03": 2, "7": BAD},
        ),
        (["01/13/2024"], {}, {"03/04/2024": day(2024, 3, 4), "3/4/24": day(2024, 3, 4), "3/4/50": BAD}),
        (["2024-01-13"], {}, {"03/04/2024": BAD, "13/04/2024": day(2024, 4, 13)}),
        (["3/13/48", "3/13/72"], {"read": Read(century=1900)}, {"1/2/35": day(1935, 1, 2), "1/2/01": day(2001, 1, 2)}),
        (["1.1", "1.10"], {"categorical": ("v",)}, {"1.10": "1.10", "1.1": "1.1"}),
        (["10%", "20%"], {"categorical": ("v",)}, {"10%": "0.1", "20 %": "0.2", "many": "many"}),
        (["10%", "none", "half"], {}, {"10%": "10%", "none": "none", "": None}),
        (["1", "9"], {"categorical": ("v",), "missing": ("9",)}, {"1.0": "1", "9.0": None}),
    ],
)
def test_a_cell_means_the_same_alone_and_among_others(tmp_path, training, keys, expected):
    rules = rules_of(written(tmp_path / "t.tsv", training), **keys)
    assert new_values(written(tmp_path / "all.tsv", expected), rules) == list(expected.values())
    assert new_values(pd.DataFrame({"v": list(expected)}), rules) == list(expected.values())
    for cell, value in expected.items():
        assert new_values(written(tmp_path / "one.tsv", [cell]), rules) == [value]


def test_typed_cells_follow_the_rules_of_a_text_file(tmp_path):
    commas = rules_of(written(tmp_path / "t.tsv", ["1.234,5", "-99,9"]), missing=("-99,9",))
    assert new_values(pd.DataFrame({"v": np.array([1.234, -99.9], np.float32)}), commas) == [1.234, None]
    days = rules_of(written(tmp_path / "t.tsv", ["2024-01-13"]), categorical=("v",))
    assert new_values(pd.DataFrame({"v": pd.to_datetime(["2024-01-13"])}), days) == ["2024-01-13"]


def test_codes_of_a_labelled_file_are_known_in_any_format(tmp_path):
    labels = {"v": {1: "male", 2: "female"}}
    pyreadstat.write_sav(pd.DataFrame({"v": [1, 2]}), tmp_path / "t.sav", variable_value_labels=labels)
    rules = rules_of(tmp_path / "t.sav")
    assert new_values(written(tmp_path / "new.tsv", ["2", "male"]), rules) == ["female", "male"]
    recoded = {"v": {1: "female"}}
    pyreadstat.write_dta(pd.DataFrame({"v": [1]}), tmp_path / "new.dta", variable_value_labels=recoded)
    assert new_values(tmp_path / "new.dta", rules) == ["female"]


def test_batches_join_up(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 50)
    cells = ["b"] * 40 + ["a", "1"] * 20
    new = written(tmp_path / "new.tsv", cells)
    assert new_values(new, rules_of(written(tmp_path / "t.tsv", ["a", "b"]))) == cells
    assert new_values(new, rules_of(written(tmp_path / "t.tsv", [1, 2]))) == [BAD] * 40 + [BAD, 1] * 20


@pytest.mark.parametrize(
    ("training", "read", "new"),
    [
        ("a,1\nb,2\n", Read(names=("v", "w")), "a,3\n"),
        ("a,1\nb,2\n", Read(names=("v", "w")), "w;v\n3;a\n"),
        ("v:w\na:1\n", Read(separator=":"), "v:w\na:3\n"),
        ("v,w\nž,1\n".encode("cp1250"), Read(encoding="cp1250"), "v\nř\n".encode("cp1250")),
        ("v,w\nž,1\n".encode("cp1250"), Read(encoding="cp1250"), "v\nř\n".encode()),
    ],
)
def test_new_rows_come_plain_or_laid_out_like_the_training_file(tmp_path, training, read, new):
    for name, content in (("t.csv", training), ("new.csv", new)):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert new_values(tmp_path / "new.csv", rules_of(tmp_path / "t.csv", read=read)) == ["ř" if read.encoding else "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("V,x\n1,2\n", "there is no column 'v'. Did you mean 'V'"),
        ("v,v\n1,2\n", "two columns are called 'v'"),
        ("1,2\n3,4\n", "line 1 holds numbers.*Save the new rows"),
        ("v,w\n1,2\n3,4,5\n6,7\n", "row 2 has more cells.*Save the new rows"),
        ("v,w\n", "there are no rows"),
    ],
)
def test_refusals_name_no_key_that_new_rows_lack(tmp_path, text, message):
    (tmp_path / "new.csv").write_text(text)
    with pytest.raises(SnakefitError, match=rf"new\.csv: {message}") as refusal:
        open_new_rows(tmp_path / "new.csv", rules_of(written(tmp_path / "t.tsv", [1, 2])))
    assert "`" not in str(refusal.value)


@pytest.mark.parametrize(("row", "fit"), [("2,TRUE", 13), ("3+,false", 21), ("1.0,True", 3)])
def test_one_new_row_is_read_with_the_training_levels(tmp_path, row, fit):
    frame = pd.DataFrame({"kids": ["1", "2", "3+"] * 4, "flag": [False, True] * 6})
    frame["y"] = frame.kids.map({"1": 1, "2": 11, "3+": 21}) + 2 * frame.flag
    study = snakefit.fit(frame, "y ~ kids + C(flag)", categorical=["kids"], validation={"folds": 2})
    (tmp_path / "new.csv").write_text(f"kids,flag\n{row}\n")
    assert study.predict(tmp_path / "new.csv").fit.tolist() == pytest.approx([fit])


def test_unexpected_semicolons_make_a_point_before_three_digits_doubtful(tmp_path):
    (tmp_path / "new.csv").write_text("v;w\n1.500;1\n1,500;1\n1.5;1\n")
    assert new_values(tmp_path / "new.csv", rules_of(written(tmp_path / "t.tsv", [1.5]))) == [BAD, 1.5, 1.5]
