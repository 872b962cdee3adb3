"""Typed files, workbooks and frames give the values that a clean CSV would."""

import datetime as dt
import gzip
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from pyarrow import parquet

from reading import stored, values
from snakefit.config.dataset import Dataset, Read
from snakefit.errors import SnakefitError
from snakefit.io.frames import from_frame

CLEAN = {"x": [1, 3, 4, 7], "y": [2, 5, 4, 9]}


def test_parquet_types(tmp_path):
    noon = dt.datetime(1970, 1, 2, 12, tzinfo=dt.UTC)
    columns = {
        "int": (pl.Series([7, None]), 7),
        "float": (pl.Series([1.234, None]), 1.234),
        "bool": (pl.Series([True, None]), 1),
        "date": (pl.Series([dt.date(1970, 1, 3), None]), 2),
        "zoned": (pl.Series([noon, None]).dt.convert_time_zone("Asia/Tokyo"), 1.5),
        "duration": (pl.Series([dt.timedelta(hours=6), None]), 0.25),
        "time": (pl.Series([dt.time(10, 30), None]), 10.5 / 24),
        "category": (pl.Series(["3", None], dtype=pl.Categorical), "3"),
        "decimal": (pl.Series([Decimal("1.250"), None]), 1.25),
        "text": (pl.Series(["None", None]), "None"),
        "null": (pl.Series([None, None]), None),
    }
    frame = pl.DataFrame({name: cells for name, (cells, _) in columns.items()} | {"list": [[1], [2]]})
    frame.write_parquet(tmp_path / "t.parquet")
    found = values(stored(tmp_path / "t.parquet", read=Read(decimal=",")))
    assert found == {name: [first, None] for name, (_, first) in columns.items()}


def test_parquet_leaves_out_an_unnamed_pandas_index(tmp_path):
    pd.DataFrame(CLEAN, index=[9, 4, 6, 5]).to_parquet(tmp_path / "t.parquet")
    assert values(stored(tmp_path / "t.parquet")) == CLEAN


def test_parquet_with_a_zone_given_as_an_offset(tmp_path):
    pd.DataFrame({"at": pd.to_datetime(["1970-01-02 17:30+05:30"])}).to_parquet(tmp_path / "t.parquet")
    assert values(stored(tmp_path / "t.parquet")) == {"at": [1.5]}


def workbook(path, hidden=(), **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy", "nan_inf_to_errors": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
            if name in hidden:
                sheet.hide()
    return path


@pytest.mark.parametrize("decimal", [None, ","])
def test_workbook_cells_keep_their_values(tmp_path, decimal):
    rows = [
        ["Survey"],
        [],
        ["day", "ok", 2020, "short", "typed"],
        [dt.date(1970, 3, 4), True, 0.1234567890123456, 1.234, "1,5"],
        [dt.datetime(1970, 1, 2, 12), False, 1e-300, 2, "2,5"],
    ]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"], ["first"]], data=rows)
    assert values(stored(path, read=Read(decimal=decimal))) == {
        "day": [62, 1.5],
        "ok": [1, 0],
        "2020": [0.1234567890123456, 1e-300],
        "short": [1.234, 2],
        "typed": [1.5, 2.5],
    }


def test_a_workbook_error_cell_is_not_silently_missing(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["x", "y"], [1, 2], [2, np.inf], [3, 4]])
    with pytest.raises(SnakefitError, match="row 2, column 'y': '#DIV/0!'"):
        values(stored(path))
    assert values(stored(path, missing=("#DIV/0!",)))["y"] == [2, None, 4]


def test_choosing_a_sheet(tmp_path):
    sheets = {"old": [["x", "y"], [1, 2]], "new": [["x", "y"], [3, 4]]}
    path = workbook(tmp_path / "t.xlsx", **sheets)
    with pytest.raises(SnakefitError, match=r"\(old, new\).*sheet"):
        stored(path)
    with pytest.raises(SnakefitError, match="Did you mean 'new'"):
        stored(path, read=Read(sheet="neww"))
    assert [values(stored(path, read=Read(sheet=sheet)))["x"] for sheet in ("old", "2")] == [[1], [3]]
    assert values(stored(workbook(path, hidden=["new"], **sheets)))["x"] == [1]


@pytest.mark.parametrize(
    ("series", "first"),
    [
        (pd.Series([7, None], dtype="Int64"), 7),
        (pd.Series([1.5, None], dtype="Float32"), 1.5),
        (pd.Series([1.5, None], dtype="double[pyarrow]"), 1.5),
        (pd.Series([True, None], dtype="boolean"), 1),
        (pd.Series([True, None], dtype=object), 1),
        (pd.Series([1.234, None], dtype=object), 1.234),
        (pd.Series([Decimal("1.5"), pd.NA]), 1.5),
        (pd.Series([b"\xff", None]), r"b'\xff'"),
        (pd.Series(["a ", None], dtype="string"), "a"),
        (pd.Series([2.0, None], dtype="category"), "2"),
        (pd.Series(["a", "n/a"], dtype="category"), "a"),
        (pd.Series([dt.date(1970, 1, 3), None]), 2),
        (pd.Series([dt.date(1970, 1, 3), None], dtype="date32[pyarrow]"), 2),
        (pd.Series(["1600-01-01", None], dtype="datetime64[s]"), -135140),
        (pd.Series(pd.to_datetime(["1970-01-02 17:30+05:30", None])), 1.5),
        (pd.Series(pd.to_timedelta(["6h", None])), 0.25),
    ],
    ids=lambda value: str(getattr(value, "dtype", value)),
)
def test_frame_types(series, first):
    assert values(from_frame(series.to_frame("v"), Dataset(path="frame"))) == {"v": [first, None]}


def test_parquet_as_spark_and_databases_write_it(tmp_path):
    table = pa.table(
        {
            "at": pa.array([dt.datetime(1970, 1, 3), dt.datetime(1600, 1, 1)]),
            "wide": pa.array([Decimal("1.25"), None], pa.decimal256(50, 10)),
            "id": pa.array([Decimal(10**20 + 1), Decimal(10**20 + 2)], pa.decimal128(38, 0)),
        }
    )
    parquet.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    found = values(stored(tmp_path / "t.parquet"))
    assert found == {"at": [2, -135140], "wide": [1.25, None], "id": [str(10**20 + 1), str(10**20 + 2)]}


WRITERS = {
    "t.parquet": pd.DataFrame.to_parquet,
    "t.feather": pd.DataFrame.to_feather,
    "t.dta": lambda frame, path: frame.to_stata(path, write_index=False),
}


@pytest.mark.parametrize("name", [*WRITERS, "a frame"])
def test_single_precision_and_ordered_levels_keep_their_meaning(tmp_path, name):
    levels = pd.Categorical(["high", "low", "mid", None], ["low", "mid", "high"], ordered=True)
    source = pd.DataFrame({"x": np.array([4.3, -99.9, 0.1, 2], np.float32), "g": levels})
    if name in WRITERS:
        WRITERS[name](source, tmp_path / name)
    table = stored(tmp_path / name if name in WRITERS else source, missing=("-99.9",))
    assert values(table) == {"x": [4.3, None, 0.1, 2], "g": ["high", "low", "mid", None]}
    assert table.whole("g").labels == ["low", "mid", "high"]


@pytest.mark.parametrize(
    ("name", "write", "missing"),
    [("t.sav", pyreadstat.write_sav, {"missing_ranges": {"age": [-9]}}), ("t.dta", pyreadstat.write_dta, {})],
)
def test_labels_and_missing_codes_of_statistics_packages(tmp_path, name, write, missing):
    day = [dt.date(1970, 1, 3)] * 3
    frame = pd.DataFrame(
        {"age": [30, -9 if missing else np.nan, 99], "sex": [2, 1, 2], "day": day, "n": ["a", "", "é"]}
    )
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    write(frame, tmp_path / name, column_labels={"age": "Age in years"}, variable_value_labels=labels, **missing)
    table = stored(tmp_path / name)
    sexes = ["female", "male", "female"]
    assert values(table) == {"age": [30, None, 99], "sex": sexes, "day": [2, 2, 2], "n": ["a", None, "é"]}
    assert table.whole("sex").labels == ["male", "female"]
    assert [column.label for column in table.layout.columns.values()] == ["Age in years", None, None, None]
    assert values(stored(tmp_path / name, read=Read(labels=False)))["sex"] == [2, 1, 2]
    assert values(stored(tmp_path / name, missing={"sex": ("male",)}))["sex"] == ["female", None, "female"]


def test_stata_letters_are_missing(tmp_path):
    frame = pd.DataFrame({"g": pd.Series([1, "a", 2], dtype=object)})
    labels = {"g": {1: "no", 2: "yes", "a": "refused"}}
    pyreadstat.write_dta(frame, tmp_path / "t.dta", missing_user_values={"g": ["a"]}, variable_value_labels=labels)
    assert values(stored(tmp_path / "t.dta")) == {"g": ["no", None, "yes"]}


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, np.nan], "g": ["a", "b"]}), tmp_path / "t.xpt")
    assert values(stored(tmp_path / "t.xpt")) == {"x": [1.5, None], "g": ["a", "b"]}


def test_json_lines_whose_keys_and_types_vary(tmp_path):
    lines = ['{"x": 1, "tags": [1]}'] * 200 + ['{"x": 2.5, "day": "1970-01-03", "ok": true}', '{"x": "NA", "z": NaN}']
    (tmp_path / "t.jsonl").write_text("\n".join(lines))
    found = {name: cells[-3:] for name, cells in values(stored(tmp_path / "t.jsonl")).items()}
    assert found == {"x": [1, 2.5, None], "day": [None, 2, None], "ok": [None, 1, None], "z": [None] * 3}


@pytest.mark.parametrize("ending", ["dta", "sav", "sas7bdat", "xpt", "feather", "jsonl", "json", "zip", "xz"])
@pytest.mark.parametrize("content", ["x,y\n1,2\n" * 40, ""])
def test_a_file_that_is_not_what_its_ending_says(tmp_path, ending, content):
    (tmp_path / f"t.{ending}").write_text(content)
    with pytest.raises(SnakefitError, match=rf"t\.{ending}: the (file|archive) is (damaged|empty)"):
        stored(tmp_path / f"t.{ending}")


def test_a_format_that_is_not_read_is_named(tmp_path):
    (tmp_path / "t.rds").write_bytes(gzip.compress(b"X\n"))
    with pytest.raises(SnakefitError, match=r"R's own files \(\.rds\) are not read.*CSV"):
        stored(tmp_path / "t.rds")


def test_workbook_durations_count_days(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["long", "short"])
        sheet.write_column(1, 0, [1.25, 0.5], book.add_format({"num_format": "[h]:mm:ss"}))
        sheet.write_column(1, 1, [0.25, 0.125], book.add_format({"num_format": "h:mm"}))
    assert values(stored(tmp_path / "t.xlsx")) == {"long": [1.25, 0.5], "short": [0.25, 0.125]}


@pytest.mark.parametrize(("saved", "expected"), [(0, None), ("", None), (4, [4, 4])])
def test_formulas_without_a_saved_value(tmp_path, saved, expected):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("notes")
        sheet = book.add_worksheet("data")
        for row, cells in enumerate([["x", "y"], [2], [2]]):
            sheet.write_row(row, 0, cells)
        for row in (1, 2):
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, saved)
    table = stored(tmp_path / "t.xlsx")
    table.require(["x"])
    if expected:
        assert values(table)["y"] == expected
    else:
        with pytest.raises(SnakefitError, match="column 'y': cell B2 holds a formula whose value was never saved"):
            table.require(["y"])


class Untouchable:
    def __str__(self):
        raise AssertionError("an unused column was converted")


def test_a_frame_lends_its_numbers_and_keeps_its_unused_columns():
    frame = pd.DataFrame({"x": [1.5, 2.5], "other": [Untouchable(), Untouchable()]})
    table = stored(frame, used=["x"])
    assert np.shares_memory(table.whole("x"), frame["x"].to_numpy())
    assert table.layout.columns["other"].kind == "unused"


def test_frames_of_polars():
    frame = pl.DataFrame({"x": [1, None], "g": ["a", "b"], "e": pl.Series(["z", "y"], dtype=pl.Enum(["z", "y"]))})
    assert values(stored(frame)) == {"x": [1, None], "g": ["a", "b"], "e": ["z", "y"]}
