"""What the audit says about a file."""

import pandas as pd
import pytest

from reading import stored
from snakefit.config.dataset import Dataset
from snakefit.data.audit import Cell, ColumnAudit, audit, excluded_cells, look_alike_levels
from snakefit.data.clean import select_rows
from snakefit.io.read import read_table

TEXT = """Survey

;size;town;day;odd;dose;void
1;1,5;Oslo;2024-01-05;1;5 mg;
2;99;Bergen;2030-01-01;2;5 mg;
3;NA;oslo;2024-03-01;few;10 mg;
4;4,5;Oslo;2024-02-01;4;20 mg;
5;4,5;Oslo;2024-02-01;4;20 mg;
6;2,5;;;5;20 mg;
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    path = tmp_path_factory.mktemp("audit") / "t.csv"
    path.write_text(TEXT, "utf-8-sig")
    dataset = Dataset(path=str(path), exclude=(2,))
    table = read_table(dataset, path.with_suffix(""))
    return audit(table, select_rows(table, dataset))


def test_columns_describe_the_kept_rows(found):
    size, town, day, odd, dose, void = found.columns
    assert size == ColumnAudit("size", "number", missing=1, distinct=3, min=1.5, median=3.5, max=4.5)
    assert (town.type, town.missing, town.distinct, town.levels) == ("category", 1, 2, "Oslo (3), oslo (1)")
    assert (day.type, day.levels) == ("date", "2024-01-05 to 2024-03-01")
    assert void == ColumnAudit("void", "number", missing=5, distinct=0)
    assert "'Oslo' / 'oslo'" in town.note
    assert odd.note == "row 3 holds 'few'"
    assert "number with a unit" in dose.note


def test_reading_says_what_was_detected(found):
    facts = {fact.item: fact.value for fact in found.reading}
    assert facts.pop("file").endswith("t.csv")
    assert facts == {
        "format": "text",
        "encoding": "utf-8-sig",
        "separator": ";",
        "data starts on line": "4",
        "decimal mark": ",",
        "ignored": "the first column, which has no name",
    }


def test_flow_accounts_for_every_row(found):
    assert [(count.step, count.rows) for count in found.flow] == [
        ("in the file", 6),
        ("left out: listed in exclude", 1),
        ("kept", 5),
        ("duplicates among those kept", 1),
    ]


def test_look_alike_levels():
    labels = ["New York", "newyork", "O'Neil", "O’Neil.", "Ｎ", "n", "A+", "A-", "1.5", "15"]
    assert look_alike_levels(labels) == ["'New York' / 'newyork'", "'O'Neil' / 'O’Neil.'", "'Ｎ' / 'n'"]


def test_unused_columns_are_listed_and_leave_duplicates_uncounted():
    frame = pd.DataFrame({"x": [1.0, 1.0, 2.0], "note": ["a", "b", "c"]})
    table = stored(frame, used=["x"])
    found = audit(table, select_rows(table, Dataset(path="")))
    assert found.columns[1] == ColumnAudit("note", "unused")
    assert [count.kind for count in found.flow] == ["file", "kept"]


def test_excluded_rows_show_their_cells_as_the_file_has_them():
    table = stored(pd.DataFrame({"x": ["1", "few", "2"], "day": pd.date_range("2024-01-01", periods=3)}))
    found = excluded_cells(table, select_rows(table, Dataset(path="", exclude=(2,), filter="x < 2")))
    assert found == [Cell(2, "listed in exclude", "x", "few"), Cell(2, "listed in exclude", "day", "2024-01-02")]
