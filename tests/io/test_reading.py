"""Files and frames as people save them give the values of a clean table, or a message that settles the doubt."""

import csv
import gzip
import io
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reading import stored, values
from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError
from snakefit.io import read as reader
from snakefit.io import text as text_files

BODY = "1,2\n3,5\n4,4\n7,9\n"
CLEAN = {"x": [1, 3, 4, 7], "y": [2, 5, 4, 9]}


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
        ('x\n1\n""\n\n2\n', {"x": [1, None, 2]}),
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


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n"1" 1 2\n"2" 3 5\n"3" 4 4\n"4" 7 9\n',
        '"x","y"\n"a b",1,2\n"c",3,5\n"d",4,4\n"e",7,9\n',
        "x\ty\na\t1\t2\nb\t3\t5\nc\t4\t4\nd\t7\t9\n",
        "x y\n1 2\n3 5\n4 4\n7 9\n",
        "  x y\n1 1 2\n2 3 5\n3 4 4\n4 7 9\n",
    ],
)
def test_tables_as_r_writes_and_prints_them(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize("name", ["x^2", "a\\b", "p~q", "it's", "a|b", "50%", "#n"])
@pytest.mark.parametrize("body", [BODY, "1.5,2.25\n-3.1,5\n4,4e3\n"])
def test_punctuation_in_the_first_name(read, name, body):
    assert list(read(f"{name},y\n{body}")) == [name, "y"]


def test_a_blank_cell_between_spaces_stays_in_its_column(read):
    text = "  age  size     y\n   30   1.5     2\n        2.5     3\n   50           4\n   60   3.5\n"
    assert read(text, separator="space") == {
        "age": [30, None, 50, 60],
        "size": [1.5, 2.5, None, 3.5],
        "y": [2, 3, 4, None],
    }
    with pytest.raises(SnakefitError, match=r"line 3 has 2 cells where the header has 3.*NA"):
        read("a b c\n1 2 3\n4 5\n6 7 8\n", separator="space")


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "цена"),
        ("cp1251", "рост"),
        ("cp1252", "größe"),
        ("cp1252", "año (€)"),
        ("cp932", "価格"),
        ("utf-16-le", "é"),
    ],
)
def test_one_word_among_many_numbers_shows_the_encoding(read, encoding, name):
    assert list(read(f"{name},y\n{BODY * 200}".encode(encoding))) == [name, "y"]


@pytest.mark.parametrize("level", ["north", "red car", "yes"])
def test_a_file_that_starts_as_ascii_is_utf_8(read, monkeypatch, level):
    monkeypatch.setattr(text_files, "_DETECTION_BYTES", 1000)
    text = "g,y\n" + f"{level},1\n" * 300 + "é,2\n"
    assert read(text)["g"][-1] == "é"
    with pytest.raises(SnakefitError, match="cannot be read as utf-8"):
        read(text.encode("cp1252"))


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_zip_archive_holds_one_table(read):
    table = f"x,y\n{BODY}"
    assert read(zipped(**{"d/t.csv": table, "README.txt": "hello", "__MACOSX/d/._t.csv": "?"}), "t.zip") == CLEAN
    with pytest.raises(SnakefitError, match=r"holds a\.csv and b\.csv\. Unpack"):
        read(zipped(**{"a.csv": table, "b.csv": table}), "t.zip")


def test_blocks_end_between_rows_and_faults_keep_their_line(read, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 100)
    text = "x,n\n" + '1,"a\nb\nc"\n2,d\n' * 60
    assert read(text) == {"x": [1, 2] * 60, "n": ["a\nb\nc", "d"] * 60}
    with pytest.raises(SnakefitError, match="line 242 opens a quote"):
        read(text + '3,"e\n4,f\n')


def test_dates_and_numbers_that_change_their_spelling_late(read, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 500)
    found = read("day,late,x\n" + "1970-01-03,,1\n" * 200 + "4 Jan 1970,1970-01-05,$2\n")
    assert [cells[-2:] for cells in found.values()] == [[2, 3], [None, 4], [1, 2]]


def test_unused_columns_of_a_large_file_are_not_typed_but_still_speak(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_SMALL_BYTES", 0)
    (path := tmp_path / "t.csv").write_text("name\tx\tother\na\t1,250\t0,5\nb\t\t1\nc\t2,500\t1\nd\t3\t1\nMean\t2\t1\n")
    table = stored(path, used=["x"])
    assert values(table) == {"x": [1.25, None, 2.5, 3, 2]}
    assert list(table.layout.columns) == ["name", "x", "other"]
    assert list(table.layout.suspect_rows) == [4]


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
