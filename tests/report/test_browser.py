"""A real run on hostile names, seen in a real browser and compiled by a real LaTeX."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from playwright.sync_api import sync_playwright

from support import ROOT, simulated

SCRIPT = "</td><script>document.title='ran'</script><img src=x>"
COLUMN, LEVELS = r"$\frac{a} & 100%_#", {"p": "=1+1", "q": SCRIPT, "r": r"\input{x} [体] ñ~^|"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    simulated().replace({"g": LEVELS}).rename(columns={"a": COLUMN, "b": "@b"}).to_csv(folder / "t.csv", index=False)
    config = {
        "report": {"title": SCRIPT, "figures": ["svg", "pdf"]},
        "datasets": {"d": {"path": "t.csv"}},
        "experiments": {"full": {"formula": f"y ~ `{COLUMN}` + `@b` + g"}, "año.2": {"formula": "y ~ c"}},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--configfile", "study.yaml", "-c", "2"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "results"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, results):
    page, complaints, address = browser.new_page(), [], (results / "report.html").as_uri()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or complaints.append(request.url))
    page.goto(address)
    yield page
    assert not complaints


def test_text_stays_text_in_the_page(page):
    assert page.title() == page.inner_text("h1") == SCRIPT
    assert page.locator("script").count() == 1
    assert COLUMN in page.inner_text(".equation")


@pytest.mark.parametrize("width", [360, 800, 1400])
def test_nothing_scrolls_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_links_lead_somewhere_and_open_their_experiment(page):
    assert page.evaluate(
        "[...document.links].every(link => document.getElementById(decodeURIComponent(link.hash.slice(1))))"
    )
    assert page.locator(".experiment[open]").count() == 1
    page.click("#leaderboard a:has-text('año.2')")
    assert page.locator(".experiment[open]").count() == 2


def test_every_image_loads_and_has_alt_text(page):
    images = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.alt.length])")
    assert len(images) > 10
    assert all(width > 0 and letters > 20 for width, letters in images)


def test_tables_sort_by_value(page):
    table, orders = page.get_by_role("region", name="Coefficients").first, []
    for _ in range(2):
        table.get_by_role("button", name="Estimate").click()
        orders.append([float(text.replace("−", "-")) for text in table.locator("td:nth-child(2)").all_inner_texts()])
    assert orders == [sorted(orders[0]), sorted(orders[0], reverse=True)]
    assert len(set(orders[0])) == 5


def test_the_latex_compiles(results):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    done = subprocess.run(["pdflatex", "-halt-on-error", "models.tex"], cwd=results / "paper", capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]


def test_markdown_tables_keep_their_columns(results):
    rows = [line for line in (results / "paper/models.md").read_text().splitlines() if line.startswith("|")]
    assert {row.replace(r"\\", "").replace(r"\|", "").count("|") for row in rows} == {4}


def test_no_cell_is_a_spreadsheet_formula(results):
    for path in results.rglob("*.csv"):
        texts = pd.read_csv(path).select_dtypes("str")
        assert not any(texts[column].str.match(r"[=+\-@]").any() for column in texts), path
    assert "'@b" in set(pd.read_csv(results / "experiments/full/coefficients.csv")["term"])


def test_figures_come_in_the_configured_formats(results):
    assert {path.suffix for path in (results / "experiments/full/figures").glob("qq.*")} == {".png", ".svg", ".pdf"}
