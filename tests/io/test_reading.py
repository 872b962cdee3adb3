"""Files and frames as people save them give the values of a clean table, or a message that settles the doubt."""

import csv
import datetime as dt
import gzip
import io
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import snakefit
from snakefit.config.dataset import Dataset, Read
from snakefit.errors import SnakefitError
from snakefit.io import read as reader
from snakefit.io import text as text_files
from snakefit.io.frames import from_frame
from snakefit.io.table import Coded

BODY = "1,2\n3,5\n4,4\n7,9\n"
CLEAN = {"x": [1, 3, 4, 7], "y": [2, 5, 4, 9]}


def values(table):
    """Every column as a list, after the checks that a study of it would make."""
    found = {}
    for name in table.layout.columns:
        table.complete([name], np.arange(table.layout.n_rows))
        cells = table.whole(name)
        if isinstance(cells, Coded):
            found[name] = [cells.labels[code] if code >= 0 else None for code in cells.codes]
        else:
            found[name] = [None if np.isnan(cell) else cell for cell in cells.tolist()]
    return found


def stored(path, **keys):
    return reader.read_table(Dataset(path=str(path), **keys), Path(tempfile.mkdtemp(dir=path.parent), "table"))


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return values(stored(tmp_path / name, read=Read(**options)))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "x,y\r1,2\r3,5\r4,4\r7,9",
        " x , y \n 1 , 2\n\n  \n3, 5\n,\n4, 4\n7, 9\n,\n",
        ",x,y,\n,1,2,\n,3,5,\n,4,4,\n,7,9,\n",
        ",x,y\n0,1,2\n1,3,5\n2,4,4\n3,7,9\n",
        '"x", "y"\n"1", "2"\n"3", "5"\n"4", "4"\n"7", "9"\n',
        "sep=;\nx;y\n1;2\n3;5\n4;4\n7;9\n",
        "Field notes\nx,y\n" + BODY,
        "Exported,2024-01-01\nUser,Ann\n\nx,y\n" + BODY,
        "# made by hand, in haste\nx,y\n" + BODY,
        "# x,y\n" + BODY,
        "Sizes,\nx,y\n" + BODY,
    ],
)
def test_layouts_give_the_clean_table(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Title\n\ny\n1\n2\n", {"y": [1, 2]}),
        ("g\na b\nc d\n", {"g": ["a b", "c d"]}),
        ("x,g\nNA,a\n", {"x": [None], "g": ["a"]}),
        ("Title\n\ng,h\na,b\nc,d\n", {"g": ["a", "c"], "h": ["b", "d"]}),
        (",y\na,1\nb,2\nc,3\n", {"y": [1, 2, 3]}),
        ("a,,,y\n1,2,3,4\n", {"a": [1], "column 2": [2], "column 3": [3], "y": [4]}),
        ("GDP,in euros\n\nland,2019,2020\nA,1,2\nB,3,4\n", {"land": ["A", "B"], "2019": [1, 3], "2020": [2, 4]}),
        ("g,x\na,\n\nb,NA\nc,1\nd,2\n", {"g": ["a", "b", "c", "d"], "x": [None, None, 1, 2]}),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", {"x": [1, 4, 6], "y": [2, 5, 7], "z": [3, None, 8]}),
        ('"taman\u0303o (cm)","a, b",%\n1,2,3\n', {"tamaño (cm)": [1], "a, b": [2], "%": [3]}),
        ('x,n\n1,"a\nb"\n2,"c, d\ne, f"', {"x": [1, 2], "n": ["a\nb", "c, d\ne, f"]}),
        ('x,n\n1,5" pipe\n2,6" pipe\n3,z\n', {"x": [1, 2, 3], "n": ['5" pipe', '6" pipe', "z"]}),
    ],
)
def test_no_row_or_name_is_lost(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows below the header"),
        (BODY, "line 1 holds numbers.*names"),
        ("a,1,2\nb,3,4\nc,5,7\n", "line 1 holds numbers"),
        ("x,y\n1,2\n4,5,,6\n6,7\n", "row 2 has more cells.*'6'"),
        ("x,y\n" + BODY * 50 + "4,5,,6\n", "row 201 has more cells"),
        ("x,y\n1,2,5\n2,4,5\n", "row 1 has more cells.*`names`"),
        ("x,y,z\n1,2,3\n4,5,6\n\n9,1", "cut off.*'9,1'"),
        ('x,n,y\n1,"a,2\n2,b,3\n3,c,4\n', "line 2 opens a quote"),
        ('x,n,y\n1,a,2\n2,b,3\n3,"c,4', "line 4 opens a quote"),
        ('x,n,y\n1,a,2\n2,",3\n3,",4\n5,e,6\n', "line 3 opens a quote"),
        ("x,x\n" + BODY, "column 'x'.*two columns.*names"),
        ("x,y\n1,2\n\nx,y\n" + BODY, "row 2, column 'x': 'x' is not a number"),
    ],
)
def test_refusals_name_file_place_and_cause(read, text, message):
    with pytest.raises(SnakefitError, match=rf"t\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (BODY, {"names": ("x", "y")}, CLEAN),
        ("a,a\n" + BODY, {"names": ("x", "y")}, CLEAN),
        ("a,1\nb,2\n", {"names": ("g", "y")}, {"g": ["a", "b"], "y": [1, 2]}),
        ("x\na,1\nb,2\n", {"names": ("g", "x"), "skip_rows": 1}, {"g": ["a", "b"], "x": [1, 2]}),
        ("g,0\na,1\n", {"skip_rows": 0}, {"g": ["a"], "0": [1]}),
        ("By,Ann\nx,y\n" + BODY, {"skip_rows": 1}, CLEAN),
        ("  x   y \n  1   2\n  3   5\n  4   4 \n  7   9", {"separator": "space"}, CLEAN),
        ("y\n1,5\n2,25\n", {"separator": ";"}, {"y": [1.5, 2.25]}),
        ("город,y\nМосква,1\n".encode("cp1251"), {"encoding": "cp1251"}, {"город": ["Москва"], "y": [1]}),
    ],
)
def test_read_keys_settle_the_doubt(read, text, options, expected):
    assert read(text, **options) == expected


@pytest.mark.parametrize("options", [{"separator": "::"}, {"encoding": "klingon"}, {"names": ("x",)}])
def test_unusable_read_keys_are_named(read, options):
    with pytest.raises(SnakefitError, match=f"`(read: {{)?{next(iter(options))}"):
        read("x,y\n" + BODY, **options)


def test_an_unsplit_header_points_to_the_separator(tmp_path):
    (tmp_path / "t.txt").write_text("x:y\n" + BODY.replace(",", ":"))
    with pytest.raises(SnakefitError, match=r"no column 'x'.*`separator`"):
        stored(tmp_path / "t.txt").require(["x"])


def test_padding_characters_are_not_part_of_a_level(read):
    assert read("g,y\nfemale\0,1\n\u200bfemale,2\n" + "male,3\n" * 50)["g"][:2] == ["female", "female"]


def test_gzip_whole_and_cut_short(read):
    packed = gzip.compress(f"x,y\n{BODY}".encode())
    assert read(packed, "t.csv.gz") == CLEAN
    with pytest.raises(SnakefitError, match="archive is damaged"):
        read(packed[:-6], "t.csv.gz")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_misnamed_file_is_refused(read, name):
    with pytest.raises(SnakefitError, match="Save it again"):
        read("x,y\n" + BODY, name)


def test_columns_are_judged_on_every_batch(read, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 2000)
    start = "x;late;word;mark\n" + "1;;;1,250\n" * 600 + "\n"
    found = read(start + "2;0,5;a;1,5\n")
    assert [found[name][-2:] for name in found] == [[1, 2], [None, 0.5], [None, "a"], [1.25, 1.5]]
    with pytest.raises(SnakefitError, match="row 601, column 'x': 'two'"):
        read(start + "two;0,5;a;1,5\n")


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


@pytest.mark.parametrize(("row", "fit"), [("2,TRUE", 13), ("3+,false", 21), ("1.0,True", 3)])
def test_one_new_row_is_read_with_the_training_levels(tmp_path, row, fit):
    frame = pd.DataFrame({"kids": ["1", "2", "3+"] * 4, "flag": [False, True] * 6})
    frame["y"] = frame.kids.map({"1": 1, "2": 11, "3+": 21}) + 2 * frame.flag
    study = snakefit.fit(frame, "y ~ kids + C(flag)", categorical=["kids"], validation={"folds": 2})
    (tmp_path / "new.csv").write_text(f"kids,flag\n{row}\n")
    assert study.predict(tmp_path / "new.csv").fit.tolist() == pytest.approx([fit])


LEVELS = st.sampled_from(["north", "São Paulo", "None", "a, b", "c;d", 'the "best"', "two\nlines", None])
CENTS = st.one_of(st.none(), st.integers(-(10**9), 10**9))


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(
    rows=st.lists(st.tuples(st.integers(-999, 999), CENTS, LEVELS), min_size=3, max_size=12),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\xa0", ",")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    missing=st.sampled_from(["", "NA", "#N/A", "null"]),
    title=st.sampled_from([[], [["Results", "", ""]], [["Results", "", ""], []]]),
    gap=st.integers(1, 12),
)
def test_any_dialect_reads_back_equal(rows, separator, marks, quoting, line_end, encoding, missing, title, gap):
    def amount(cents):
        return missing if cents is None else f"{cents / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})

    lines = [[count, amount(cents), level or missing] for count, cents, level in rows]
    lines.insert(gap, ["", "", ""])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([*title, ["count", "año (€)", "level"], *lines])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "t.csv")).write_text(text.getvalue(), encoding, newline=line_end)
        assert values(stored(path)) == {
            "count": [count for count, _, _ in rows],
            "año (€)": [None if cents is None else cents / 100 for _, cents, _ in rows],
            "level": [level for _, _, level in rows],
        }
