"""Which rows a dataset keeps."""

import numpy as np
import pandas as pd
import pytest

from snakefit.config.dataset import Dataset, Read, Validation
from snakefit.data.clean import repeated, select_rows
from snakefit.errors import SnakefitError
from snakefit.io.frames import from_frame
from snakefit.io.read import read_table

REGIONS = "g,y\na,1\nb,2\nc,4\n"


@pytest.fixture
def verdicts(tmp_path):
    def verdicts(text, **keys):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text)
        dataset = Dataset(path=str(path), read=Read(separator=",", encoding="utf-8"), **keys)
        selection = select_rows(read_table(dataset, path.with_suffix("")), dataset)
        return [selection.reasons[verdict] for verdict in selection.verdicts]

    return verdicts


def test_each_row_has_the_first_reason_that_applies(verdicts):
    text = "Title\nx,g\n1,a\n1,a\n\n1,a\n-1,a\nNA,a\n2,\n"
    assert verdicts(text, exclude=(1,), drop_duplicates=True, filter="x > 0", validation=Validation(group="g")) == [
        "listed in exclude",
        "kept",
        "duplicate of an earlier row",
        "fails the filter x > 0",
        "a value that the filter needs is missing",
        "g is missing, so the row has no fold",
    ]


def test_the_sample_is_drawn_from_the_filtered_rows_with_the_seed(verdicts):
    text = "x\n" + "".join(f"{x}\n" for x in range(40))

    def kept(size, seed):
        found = verdicts(text, filter="x >= 20", sample=size, validation=Validation(seed=seed))
        return [row for row, verdict in enumerate(found) if verdict == "kept"]

    assert len(kept(5, 1)) == 5
    assert kept(5, 1) == kept(5, 1) != kept(5, 2)
    assert kept(30, 1) == list(range(20, 40))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exclude": (4,)}, "lists row 4.*has 3 rows"),
        ({"filter": "y > 9"}, "no row"),
        ({"filter": "y + 1"}, "not a condition"),
        ({"categorical": ("G",)}, "Did you mean 'g'"),
        ({"missing": {"Y": ("9",)}}, "Did you mean 'y'"),
        ({"validation": Validation(time="g")}, "`time` needs numbers or dates"),
    ],
)
def test_mistakes(verdicts, keys, message):
    with pytest.raises(SnakefitError, match=message):
        verdicts(REGIONS, **keys)


def test_a_filter_does_not_take_stray_text_for_missing(verdicts):
    text = "x,y\n1,1\nlots,2\n3,3\n"
    with pytest.raises(SnakefitError, match="row 2, column 'x': 'lots'"):
        verdicts(text, filter="x > 0")
    assert verdicts(text, filter="x > 0", exclude=(2,)).count("kept") == 2


def test_rows_that_differ_only_in_stray_text_are_not_duplicates(verdicts):
    found = verdicts("id,y\n1,5\n2,5\n3,5\n4a,5\n4b,5\n4b,5\n", drop_duplicates=True)
    assert found == ["kept"] * 5 + ["duplicate of an earlier row"]


def test_repeats_agree_with_pandas():
    frame = pd.DataFrame(np.random.default_rng(0).choice([0.0, -0.0, 1.0, np.nan], (400, 6)))
    frame["g"] = ["a", None] * 200
    rows = np.arange(3, 400)
    found = repeated(from_frame(frame, Dataset(path="frame")), rows)
    assert found.any()
    assert found.tolist() == frame.iloc[rows].duplicated().tolist()


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        (REGIONS + "Total,7\n", [4]),
        (REGIONS + "TOTAL:,7\nMean,2.3\nSource: census\n", [4, 5]),
        (REGIONS + ",7\n", [4]),
        ("g,y\nTotal,7\na,1\nb,2\nc,4\n", [1]),
        ("g,y\na,1\nb,2\nSubtotal,3\nc,4\nd,1\nSubtotal,5\n", [3, 6]),
        ("x,y\n1,2\n3,5\n4,4\n7,9\n15,20\n", [5]),
        ("x,y\n1,2\n3,5\nSum,7\n", [3]),
        ("g,rate,y\n" + "".join(f"a,0.5,{y}00.04\n" for y in range(1, 9)) + "All regions,0.5,3600\n", [9]),
    ],
)
def test_totals_must_be_left_out(verdicts, text, totals):
    for count, row in enumerate(totals):
        with pytest.raises(SnakefitError, match=rf"row {row} looks like a row of totals.*exclude: \[{row}\]"):
            verdicts(text, exclude=tuple(totals[:count]))
    assert verdicts(text, exclude=tuple(totals)).count("listed in exclude") == len(totals)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,1\n2,2\n3,3\n6,6\n",
        "x,y\n1,-2\n-1,1\n2,2\n-2,-1\n1,1\n-1,-1\n0,0\n",
        "surgery,y\ntotal,1\npartial,2\npartial,4\ntotal,3\n",
    ],
)
def test_ordinary_rows_are_not_taken_for_totals(verdicts, text):
    assert set(verdicts(text)) == {"kept"}


def test_a_level_called_total_can_be_declared(verdicts):
    text = "firm,y\nShell,1\nBP,2\nEni,4\nTotal,3\n"
    with pytest.raises(SnakefitError, match="list 'firm' under `categorical`"):
        verdicts(text)
    assert set(verdicts(text, categorical=("firm",))) == {"kept"}
