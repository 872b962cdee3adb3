"""What columns of text are taken to mean."""

import datetime as dt

import numpy as np
import pytest

from snakefit.config.dataset import Dataset, Read
from snakefit.errors import SnakefitError
from snakefit.io.read import read_table
from snakefit.io.table import Coded


@pytest.fixture
def column(tmp_path):
    def column(cells, beside="1", separator="\t", decimal=None, dates=None, century=None, **keys):
        """The values of a column `v`, in a file whose other column repeats `beside`."""
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(f"v{separator}w\n" + "".join(f"{cell}{separator}{beside}\n" for cell in cells), "utf-8")
        read = Read(separator=separator, encoding="utf-8", decimal=decimal, dates=dates, century=century)
        table = read_table(Dataset(path=str(path), read=read, **keys), path.with_suffix(""))
        table.complete(["v"], np.arange(len(cells)))
        values = table.whole("v")
        if isinstance(values, Coded):
            return [values.labels[code] if code >= 0 else None for code in values.codes]
        return [None if np.isnan(value) else value for value in values.tolist()]

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1\u202f234"], [1234.5, 1234, 1234]),
        (["1,5", " 2,250 ", "1,5e3", "n/a"], [1.5, 2.25, 1500, None]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["−2", "(3.5)", "4-", "１２"], [-2, -3.5, -4, 12]),
        (["$1,200.50", "-$3", "US$ 4", "7"], [1200.5, -3, 4, 7]),
        (["12,5 %", "7%", "0"], [0.125, 0.07, 0]),
        (["TRUE", "false", ""], [1, 0, None]),
        (["None", "NA", "null", "Brick"], ["None", None, None, "Brick"]),
        (["1.2.10", "1.2.11"], ["1.2.10", "1.2.11"]),
        (["12345678901234567890", "12345678901234567891"], ["12345678901234567890", "12345678901234567891"]),
    ],
)
def test_cells_that_speak_for_themselves(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cells", "separator", "with_point", "with_comma"),
    [
        (["1,234", "5"], "\t", [1234, 5], [1.234, 5]),
        (["1.234", "5"], ";", [1.234, 5], [1234, 5]),
        (["1.230", "987"], "\t", [1.23, 987], [1230, 987]),
    ],
)
def test_a_doubtful_mark_needs_the_key_or_another_column(column, cells, separator, with_point, with_comma):
    with pytest.raises(SnakefitError, match=f"'{cells[0]}' in row 1 is ambiguous.*decimal"):
        column(cells, separator=separator)
    for mark, expected in ((".", with_point), (",", with_comma)):
        assert column(cells, separator=separator, decimal=mark) == expected
        assert column(cells, separator=separator, beside=f"0{mark}5") == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "about 4"], "row 3, column 'v': 'about 4' is not a number"),
        (["1,5", "2.5", "3,5"], "row 2, column 'v': '2.5' is not a number"),
        (["<0.1", "<0.1", "<0.1", "1.5", "2.5"], "row 1, column 'v': '<0.1' is not a number"),
        (["5 kg", "7 kg", "8.5 kg"], "'5 kg' in row 1 is a number with a unit"),
        (["5%", "7"], "'5%' in row 1 and '7' in row 2 are in different units"),
        (["$5", "€7"], "different units"),
        (["2024-01-31", "2024-02-31", "2024-03-31"], "row 2, column 'v': '2024-02-31' is not a date"),
    ],
)
def test_doubtful_columns_are_categories_only_on_request(column, cells, message):
    with pytest.raises(SnakefitError, match=f"{message}.*`categorical`"):
        column(cells)
    assert {type(level) for level in column(cells, categorical=("v",))} == {str}


def test_numbers_as_levels(column):
    assert column(["2", "2.0", "10"], categorical=("v",)) == ["2", "2", "10"]
    assert column(["1.1", "1.10"], categorical=("v",)) == ["1.1", "1.10"]
    assert column(["12345678901234567891"], categorical=("v",)) == ["12345678901234567891"]


def test_missing_replaces_the_default_spellings(column):
    assert column(["NA", "?", "", "EU"], missing=("?",)) == ["NA", None, None, "EU"]
    assert column(["NA", "?"], missing={"w": ("?",)}) == [None, "?"]
    assert column(["-999", "-999.0", "1.5", "."], missing={"v": ("-999", ".")}) == [None, None, 1.5, None]
    assert column(["-999,0", "1.000,5"], missing=("-999",)) == [None, 1000.5]
    assert column(["9.0", "1"], missing=("9",), categorical=("v",)) == [None, "1"]


def days(*moment):
    return (dt.datetime(*moment) - dt.datetime(1970, 1, 1)) / dt.timedelta(days=1)


@pytest.mark.parametrize(
    "cell",
    ["2024-03-31", "2024/03/31", "31/03/2024", "3/31/24", "31.03.2024", "31.03.24", "31 Mar 2024", "March 31, 2024"],
)
def test_dates(column, cell):
    assert column([cell]) == [days(2024, 3, 31)]


@pytest.mark.parametrize(
    "cell", ["2024-03-01 18:00", "2024-03-01T20:00:00+02:00", "2024-03-01 18:00:00 UTC", "1 March 2024 6:00 PM"]
)
def test_times(column, cell):
    assert column([cell]) == [days(2024, 3, 1, 18)]


def test_months(column):
    assert column(["2024-03", "Apr 2024"]) == [days(2024, 3, 1), days(2024, 4, 1)]


def test_day_and_month_order_is_never_guessed(column):
    with pytest.raises(SnakefitError, match=r"'03/04/2024' in row 2.*dates: day_first"):
        column(["01/01/2024", "03/04/2024"])
    assert column(["03/04/2024"], dates="day_first") == [days(2024, 4, 3)]
    assert column(["03/04/2024"], dates="month_first") == [days(2024, 3, 4)]
    assert column(["03/04/2024", "13/04/2024"])[0] == days(2024, 4, 3)
    assert column(["03/04/2024", "04/13/2024"])[0] == days(2024, 3, 4)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Jan-23", (2023, 1, 1)),
        ("01/2024", (2024, 1, 1)),
        ("04nov2024", (2024, 11, 4)),
        ("04NOV24:06:00:00", (2024, 11, 4, 6)),
        ("Mon, 4th Sept 2023", (2023, 9, 4)),
        ("2024Q2", (2024, 4, 1)),
        ("2024m11", (2024, 11, 1)),
        ("98/03/15", (1998, 3, 15)),
        ("3/13/24 12:30 AM", (2024, 3, 13, 0, 30)),
        ("2024-03-01T13:00-0500", (2024, 3, 1, 18)),
    ],
)
def test_dates_of_spreadsheets_and_statistics_packages(column, cell, moment):
    assert column([cell]) == pytest.approx([days(*moment)], abs=1e-9)


@pytest.mark.parametrize("cells", [["abc-12", "xyz-13"], ["10:30", "11:00"], ["1-10", "11-20"], ["2014-15", "2015-16"]])
def test_levels_that_are_no_dates(column, cells):
    assert column(cells) == cells


def test_durations_count_days(column):
    assert column(["30:00:00", "0:45:00", "-6:00:00", "1 days 06:00:00"]) == [1.25, 1 / 32, -0.25, 1.25]


def test_the_century_is_never_guessed(column):
    with pytest.raises(SnakefitError, match=r"'3/13/48' in row 2.*century: 1900"):
        column(["3/13/92", "3/13/48"])
    assert column(["3/13/39", "3/13/70"]) == [days(2039, 3, 13), days(1970, 3, 13)]


@pytest.mark.parametrize(
    ("century", "years"), [(1900, [1935, 1948, 1972]), (1900, [1965, 1985, 1999, 2005]), (2000, [2030, 2048, 2072])]
)
def test_other_years_stay_close_to_the_settled_ones(column, century, years):
    assert column([f"3/13/{year % 100:02}" for year in years], century=century) == [days(y, 3, 13) for y in years]


def test_years_first_are_not_taken_for_days(column):
    cells = ["24/03/15", "23/11/02", "24/01/28"]
    with pytest.raises(SnakefitError, match=r"day or the year first.*year_first"):
        column(cells)
    for dates in ("year_first", "%y/%m/%d"):
        assert column(cells, dates=dates) == [days(2024, 3, 15), days(2023, 11, 2), days(2024, 1, 28)]
    assert column(["15/03/24", "02/11/23", "28/01/24"])[1] == days(2023, 11, 2)


def test_a_format_makes_dates_of_the_numbers_that_fit_it(column):
    assert column(["20240331", "19991201"], dates="%Y%m%d") == [days(2024, 3, 31), days(1999, 12, 1)]
    assert column(["202403", "199912"], dates="%Y%m") == [days(2024, 3, 1), days(1999, 12, 1)]
    assert column(["20240331", "1234"], dates="%Y%m%d") == [20240331, 1234]
