"""The study of docs/papers.md, against Table 10.1 of Stock and Watson's Introduction to Econometrics."""

import re
import zipfile

import docx
import msgspec
import pytest

from snakefit.config.plan import Manifest
from snakefit.config.report import PaperTable, Report
from snakefit.errors import SnakefitError
from snakefit.report.paper.regression import regression_tables
from snakefit.report.study import StudyOverview
from support import ROOT

PAGE = (ROOT / "docs/papers.md").read_text(encoding="utf-8")
# Each row's estimates and standard errors, in the columns that have it.
PUBLISHED = {
    "Beer tax": ("0.36 -0.66 -0.64 -0.45 -0.69", "0.05 0.29 0.36 0.30 0.35"),
    "Drinking age: 18": ("0.028 -0.010", "0.070 0.083"),
    "Drinking age: 19": ("-0.018 -0.076", "0.050 0.068"),
    "Drinking age: 20": ("0.032 -0.100", "0.051 0.056"),
    "Jail or community service": ("0.038 0.085", "0.103 0.112"),
    "Miles per driver": ("0.008 0.017", "0.007 0.011"),
    "Unemployment": ("-0.063", "0.013"),
    "log(Real income)": ("1.82", "0.64"),
    "Adjusted R²": ("0.091 0.889 0.891 0.926 0.893",),
}


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.fixture(scope="module")
def results(tmp_path_factory, run_study):
    folder = tmp_path_factory.mktemp("paper")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        exec(block("python"), {})
    (folder / "terminal.txt").write_text(run_study(folder, block("yaml")))
    return folder / "results"


@pytest.fixture(scope="module")
def rows(results):
    (table,) = docx.Document(results / "paper/models.docx").tables
    return [[cell.text for cell in row.cells] for row in table.rows]


@pytest.mark.parametrize("label", PUBLISHED)
def test_the_word_table_has_the_published_figures(rows, label):
    first = next(place for place, row in enumerate(rows) if row[0].startswith(label))
    for row, published in zip(rows[first:], PUBLISHED[label], strict=False):
        ours = [float(cell.strip("()*").replace("−", "-")) for cell in row[1:] if cell]
        # Half of the book's last digit, and half of ours where we print one more.
        allowed = 0.0055 if len(published.split()[0].partition(".")[2]) == 2 else 1e-9
        assert ours == pytest.approx([float(text) for text in published.split()], abs=allowed)


def test_the_table_says_how_each_column_was_fitted(rows):
    facts = {row[0]: row[1:] for row in rows}
    assert facts["State effects"] == ["No", "Yes", "Yes", "Yes", "Yes"]
    assert facts["Year effects"] == ["No", "No", "Yes", "Yes", "Yes"]
    assert facts["Standard errors"] == ["Robust (HC1)", *["Clustered: State"] * 4]
    assert facts["Clusters"] == ["", "48", "48", "48", "48"]
    assert facts["Observations"] == ["336", "336", "336", "335", "335"]
    assert [cell.count("*") for cell in facts["Beer tax (dollars per case)"]] == [3, 2, 1, 0, 1]
    assert "Intercept" not in facts


def test_the_page_shows_what_the_run_wrote(results):
    table = [line for line in (results / "paper/models.md").read_text().splitlines() if line.startswith("|")]
    assert "\n".join(table) in PAGE
    headline = " ".join(re.findall("^> (.*)", PAGE, re.MULTILINE))
    assert headline in (results.parent / "terminal.txt").read_text()
    html = (results / "report.html").read_text()
    assert re.search("<h3>(.*?)</h3>", html)[1] + "." == headline
    assert "Across 5 specifications the coefficient of Beer tax changes sign" in html
    assert html.index('id="experiments"') < html.index('id="leaderboard"')
    assert "is best" not in html


def test_the_methods_mention_only_what_ran(results):
    methods = (results / "paper/methods.md").read_text()
    assert "State (48 levels) and Year (7 levels)" in methods
    assert methods.count("clustered by State (48 clusters)") == 1
    assert not re.search("outlier|λ|transform|imput|Tukey|Wald", methods)


def table_of(results, **keys):
    manifest = msgspec.json.decode((results / "manifest.json").read_bytes(), type=Manifest)
    manifest.report = Report(tables={"t": PaperTable(**keys)})
    (table,) = regression_tables(StudyOverview.read(manifest, results))
    return table


def test_a_table_takes_its_headings_order_and_terms_from_the_config(results):
    models = {"Full": ("twoway.all",), "OLS": ("pooled",)}
    table = table_of(results, models=models, keep=("log( income )", "age", "beertax"), drop=("age[19]",))
    assert [cell.text for cell in table.header[1]] == ["", "Full", "OLS"]
    assert [row[0].text for row in table.estimates[::2]] == ["log(income)", "age: 18", "age: 20", "beertax"]
    assert not any(cell.stars for row in table.estimates for cell in row)


def test_a_term_that_no_model_has_is_refused(results):
    with pytest.raises(SnakefitError, match=r"report.tables.t: `keep` lists 'beertx'.*Did you mean 'beertax'"):
        table_of(results, models=("pooled",), keep=("beertx",))


def test_word_files_are_the_same_from_run_to_run(results):
    with zipfile.ZipFile(results / "paper/models.docx") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
