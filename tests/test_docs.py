"""What the docs show must work, and what they list must be complete."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from snakefit.io.output import header
from snakefit.results.tables import TABLES
from snakefit.validation.schemas import Standing
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for part in ("data", "config"):
        shutil.copytree(ROOT / part, tmp_path / part)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def snakefit_command(*arguments):
    command = [sys.executable, "-c", "from snakefit.cli import main; main()", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("page", ["README.md", "config/README.md"])
def test_the_configs_run(page, folder):
    (folder / "config/config.yaml").write_text(*blocks(page, "yaml"))
    assert "Best for height" in snakefit_command("run")


def test_the_default_study_tells_its_story(folder):
    snakefit_command("run", "--cores", "4")
    selected = {
        name: pd.read_csv(f"results/experiments/{name}/summary.csv").query("selected")["variant"].item()
        for name in ("polynomial", "overfitting")
    }
    assert selected["polynomial"] == "degree=3"
    assert selected["overfitting"] != "method=ols"
    assert {"diverged", "not_converged"} <= set(pd.read_csv("results/experiments/descent/findings.csv")["code"])


def test_the_worked_study_gives_the_figures_that_its_page_quotes(folder):
    page = (ROOT / "docs/penguins.md").read_text()
    snakefit_command("run", *blocks("docs/penguins.md", "sh")[0].split()[1:])
    for row in pd.read_csv("results/leaderboard.csv").itertuples():
        verdict = "best" if row.rank == 1 else "tied" if row.tied else "worse"
        assert re.search(rf"`{re.escape(row.experiment)}` \|.*\| {row.rmse:.0f} \| {verdict} \|", page)
    for row in pd.read_csv("results/experiments/measured/predictions.csv").itertuples():
        assert f"| {row.fit:.0f} | {row.pi_low:.0f} to {row.pi_high:.0f} | {str(row.extrapolated).lower()} |" in page
    sex = pd.read_csv("results/experiments/percentages/effects.csv").set_index("predictor").loc["sex"]
    assert (
        f"{sex.percent:.1f}% heavier than females (95% interval {sex.percent_low:.1f} to {sex.percent_high:.1f})"
        in page
    )


def test_the_python_examples_run(folder):
    names = {}
    exec("\n".join(blocks("docs/python.md", "python")), names)
    assert len(names["study"].path) == 100


def test_every_column_is_in_the_results_reference():
    page = (ROOT / "docs/results.md").read_text() + (ROOT / "docs/checks.md").read_text()
    columns = [name for kind in (*TABLES.values(), Standing) for name in header(kind)]
    assert [name for name in (*TABLES, *columns) if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall("^#+ (.*)", target.read_text(), re.M)
            ]
