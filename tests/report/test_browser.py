"""A real run on awkward names, seen in a real browser and compiled by a real LaTeX."""

import csv
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from support import simulated

SCRIPT = "</td><script>document.title='ran'</script><img src=x>"
COLUMN, LEVELS = r"$\frac{a} & 100%_#", {"p": "=1+1", "q": SCRIPT, "r": r"\input{x} [体] ñ~^| Жук"}
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
PHONE, LAPTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def results(tmp_path_factory, run_study):
    folder, frame = tmp_path_factory.mktemp("awkward"), simulated()
    frame.loc[4, "y"] = 30.5
    frame.loc[[7, 8], "b"] = np.nan
    frame = frame.replace({"g": LEVELS}).rename(columns={"a": COLUMN, "b": "@b"})
    frame.to_csv(folder / "t.csv", index=False)
    frame[:90].to_csv(folder / "new.csv", index=False)
    full = {"formula": f"y ~ `{COLUMN}` + `@b` + g", "outliers": "bonferroni", "predict": "new.csv"}
    config = {
        "report": {
            "title": SCRIPT,
            "figures": ["svg", "pdf"],
            "labels": {"y": {"name": "身長", "unit": "cm"}},
            "tables": {"one/two": {"models": ["full", "año.2"], "stars": True}},
        },
        "datasets": {"d": {"path": "t.csv", "validation": {"folds": 4}, "exclude": [120]}},
        "experiments": {"full": full, "año.2": {"formula": "y ~ c"}},
    }
    run_study(folder, yaml.safe_dump(config))
    return folder / "results"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_context(
            permissions=["clipboard-read", "clipboard-write"]
        )


@pytest.fixture
def page(browser, results):
    page, complaints, address = browser.new_page(), [], (results / "report.html").as_uri()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or complaints.append(request.url))
    page.set_viewport_size(LAPTOP)
    page.goto(address)
    yield page
    page.close()
    assert not complaints


def table_titled(page, title):
    page.evaluate(UNFOLD)
    return page.locator(".table", has=page.locator("caption", has_text=title)).first


def cells(table):
    return table.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def test_text_stays_text_and_every_link_and_image_works(page):
    assert page.title() == page.inner_text("h1") == SCRIPT
    assert page.locator("script").count() == 1
    assert COLUMN in page.inner_text(".equation")
    assert page.evaluate("[...document.links].every(a => document.getElementById(decodeURIComponent(a.hash.slice(1))))")
    images = page.evaluate("[...document.querySelectorAll('figure > img')].map(i => [i.naturalWidth, i.alt.length])")
    assert len(images) > 5
    assert all(width > 0 and letters > 20 for width, letters in images)


def test_the_first_screen_holds_the_answer_its_trust_and_the_next_step(page, results):
    rmse = pd.read_csv(results / "leaderboard.csv")["rmse"][0]
    assert (
        page.inner_text(".answer h3") == f"Model full is best, and predicts 身長 with a typical error of {rmse:.2f} cm"
    )
    used = "116 of the file's 120 rows, with 1 excluded by number; 2 lost for lack of @b; 1 removed by the outlier rule"
    assert used in page.inner_text(".answer")
    next_step = page.locator(".answer h4 + p").bounding_box()
    assert next_step["y"] + next_step["height"] < LAPTOP["height"]


def test_removed_and_lost_rows_are_shown_with_their_values(page):
    assert [row[:2] for row in cells(table_titled(page, "Rows removed as outliers"))] == [["5", "30.5"]]
    lost = cells(table_titled(page, "Rows lost"))
    assert [(row[0], "(missing)" in row) for row in lost] == [("8", True), ("9", True)]


def test_predictions_are_on_the_page_and_a_long_table_unfolds(page, results):
    table, first = table_titled(page, "predicted by full"), pd.read_csv(results / "experiments/full/predictions.csv")
    shown = [float(number) for text in cells(table)[0][1:3] for number in text.split(" to ")]
    assert shown == pytest.approx(first.loc[0, ["fit", "pi_low", "pi_high"]].tolist(), abs=0.05)
    assert cells(table)[7][-1] == "No prediction: @b is missing"
    assert table.locator("tbody tr:visible").count() == 10
    table.get_by_role("button", name="Show all 90 rows").click()
    assert table.locator("tbody tr:visible").count() == 90


def test_a_phone_keeps_the_navigation_and_scrolls_only_tables(page):
    page.evaluate(UNFOLD)
    for width in (1100, 800, 360):
        page.set_viewport_size(PHONE | {"width": width})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.click("nav >> text=Data")
    assert page.locator("nav").bounding_box()["y"] == 0
    widths = page.evaluate(
        "[...document.querySelectorAll('.panel, figure > img:not(.unseen)')].map(e => e.clientWidth)"
    )
    assert 300 < min(widths) <= max(widths) < 360
    page.wait_for_selector(".scroll[tabindex='0']")


def test_the_keyboard_opens_a_model_and_sorts_a_table(page):
    page.locator("#leaderboard a:has-text('año.2')").press("Enter")
    assert page.locator(".experiment[open]").count() == 2
    table, orders = table_titled(page, "Coefficients"), []
    for key in ("Enter", "Space"):
        table.get_by_role("button", name="Sort by Estimate").press(key)
        orders.append([float(row[1].replace("−", "-")) for row in cells(table)])
    assert orders == [sorted(orders[0]), sorted(orders[0], reverse=True)]
    assert len(set(orders[0])) == 5


def test_a_copied_or_downloaded_table_keeps_its_cells_and_runs_nothing(page):
    table = table_titled(page, "Coefficients")
    table.get_by_role("button", name="Copy").click()
    table.get_by_text("Copied").wait_for()
    copied = list(csv.reader(page.evaluate("navigator.clipboard.readText()").splitlines(), delimiter="\t"))
    html = page.evaluate("navigator.clipboard.read().then(([item]) => item.getType('text/html')).then(b => b.text())")
    with page.expect_download() as download:
        table.get_by_role("button", name="Download").click()
    assert copied == list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert copied[0][:2] == ["Term", "Estimate"]
    assert (copied[3][0], round(float(copied[3][1]))) == ("'@b", -1)
    assert len(re.findall("<t[dh][ >]", html)) == sum(map(len, copied))


def test_a_figure_can_be_copied_and_downloaded(page, results):
    figure = page.locator(".answer figure")
    figure.get_by_role("button", name="Copy").click()
    figure.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.read().then(([item]) => item.types)") == ["image/png"]
    with page.expect_download() as download:
        figure.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == (results / "experiments/full/figures/importance.png").read_bytes()


def test_a_printout_has_whole_tables_with_their_headings(page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    page.pdf(path=tmp_path / "report.pdf")
    pages = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True).split("\f")
    with_predictions = [text for text in pages if re.search(r"^ *\d+ .* to .* to ", text, re.MULTILINE)]
    assert len(with_predictions) > 1
    assert all("Prediction" in text for text in with_predictions)
    assert re.search(r"^ *90 ", with_predictions[-1], re.MULTILINE)
    assert "Maximum-likelihood" in "".join(pages)
    assert "Download" not in "".join(pages)


def test_an_accessibility_checker_finds_nothing(page):
    page.set_viewport_size(PHONE)
    page.evaluate(UNFOLD)
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert found.violations_count == 0, found.generate_report()


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_the_latex_compiles(results, engine):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    done = subprocess.run([engine, "-halt-on-error", "models.tex"], cwd=results / "paper", capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    assert "Жук" in (results / "paper/table_one_two.tex").read_text()


def test_markdown_tables_keep_their_columns(results):
    rows = [line for line in (results / "paper/models.md").read_text().splitlines() if line.startswith("|")]
    assert {row.replace(r"\\", "").replace(r"\|", "").count("|") for row in rows} == {4}


def test_no_cell_is_a_spreadsheet_formula(results):
    for path in results.rglob("*.csv"):
        rows = csv.reader(path.read_text().splitlines())
        assert not [cell for row in rows for cell in row if re.match(r"[=+@]|-[^\di]", cell)], path
    assert "'@b" in set(pd.read_csv(results / "experiments/full/coefficients.csv")["term"])


def test_figures_come_in_the_configured_formats(results):
    assert {path.suffix for path in (results / "experiments/full/figures").glob("fit.*")} == {".png", ".svg", ".pdf"}
