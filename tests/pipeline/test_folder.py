"""The results folder through failures and changes of study, without Snakemake."""

import os
from pathlib import Path

import pytest

from snakefit.config.plan import Plan
from snakefit.errors import SnakefitError
from snakefit.pipeline import folder

TABLE, FIGURES = "results/experiments/a/summary.csv", "results/experiments/a/figures"
FIGURE, STAMP, REPORT = f"{FIGURES}/fit.png", f"{FIGURES}/.snakemake_timestamp", "results/report.html"
OUTPUTS = [TABLE, FIGURES, REPORT]


def write(text, *names):
    """As a job does: the old file goes first."""
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)


def texts(*names):
    return [Path(name).read_text() if Path(name).exists() else None for name in names]


def begin():
    # The last run's process has ended, and its lock with it.
    Path("results/work/lock").unlink(missing_ok=True)
    results = folder.ResultsFolder(Path("results"))
    assert results.claim()
    results.protect(OUTPUTS)
    return results


@pytest.fixture(autouse=True)
def earlier_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("old", TABLE, FIGURE, STAMP, REPORT, "results/manifest.json")


def fail_half_way(results):
    write("new", TABLE)
    folder._remove(Path(FIGURES))
    results.close([])


@pytest.mark.parametrize("links", [True, False])
def test_users_see_the_earlier_results_and_snakemake_its_own(links, monkeypatch):
    if not links:
        monkeypatch.setattr(os, "link", lambda *_: os.stat("a file system without links"))  # noqa: PTH116
    fail_half_way(begin())
    for _ in range(2):
        assert texts(TABLE, FIGURE, REPORT) == ["old", "old", "old"]
        results = begin()
        assert texts(TABLE, FIGURES, REPORT) == ["new", None, "old"]
        results.close([])


def test_what_a_killed_run_removed_returns_when_the_next_one_fails():
    begin()
    Path(TABLE).unlink()
    begin().close([])
    assert texts(TABLE) == ["old"]


def test_making_one_file_after_a_failure_keeps_the_other_earlier_results():
    fail_half_way(begin())
    begin().close([TABLE])
    assert texts(TABLE, FIGURE) == ["new", "old"]


def test_an_experiment_that_failed_and_was_dropped_is_retired_whole_and_beside_earlier_ones():
    write("older", "results/retired/experiments/a/summary.csv")
    fail_half_way(begin())
    results = begin()
    results.close([REPORT])
    (retired,) = results.mirror(Plan(), set())
    assert retired.name == "a.2"
    assert texts(retired / "summary.csv", retired / "figures/fit.png", TABLE) == ["old", "old", None]
    assert texts("results/retired/experiments/a/summary.csv") == ["older"]


def test_the_results_of_another_config_file_are_kept():
    results = begin()
    assert [results.keep_other_study("config/config.yaml") for _ in range(2)] == [None, None]
    kept = results.keep_other_study("other.yaml")
    write("new", TABLE, REPORT)
    assert kept == Path("results/retired/studies/config").absolute()
    assert texts(kept / "report.html", kept / "experiments/a/summary.csv") == ["old", "old"]


def test_a_new_folder_goes_again_only_if_nothing_was_made_in_it():
    for name, made in {"checked": [], "run": ["work/settings/report/a.json"], "shared": ["other.txt"]}.items():
        results = folder.ResultsFolder(Path(name))
        results.claim()
        write("made", *(f"{name}/{file}" for file in made))
        results.close([])
        assert Path(name).exists() == bool(made)
        assert all(Path(name, file).exists() for file in made)


def test_a_folder_of_the_users_own_is_not_taken_over():
    write("mine", "thesis/figures/map.png")
    with pytest.raises(SnakefitError, match="thesis holds figures, which snakefit did not write"):
        folder.ResultsFolder(Path("thesis")).claim()
    assert [path.name for path in Path("thesis").iterdir()] == ["figures"]
