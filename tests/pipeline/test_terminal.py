"""What a run says while it works, and at its end."""

import re

import pytest

CLOSING = r"Best for y in first: line.*\nBest for y in second: lasso.*\n.*finding.*\nReport: {}results/report.html\n\Z"


def test_a_run_ends_with_the_answers(original):
    assert re.search(CLOSING.format(""), original.output)
    assert original.output.count("Report:") == 1


def test_so_does_a_run_with_nothing_to_do_with_a_path_from_where_it_started(finished):
    output = finished.shell("cd .. && snakefit run --directory study")
    assert "Nothing to be done" in output
    assert re.search(CLOSING.format("study/"), output)


@pytest.mark.parametrize(
    "flags", ["--dry-run", "--unlock", "--forcerun leaderboard --until leaderboard", "leaderboard"]
)
def test_other_runs_do_not(finished, flags):
    assert "Report:" not in finished.run(*flags.split())


def test_a_long_job_shows_progress(fresh):
    fresh.edit_code("parallel.py", "REPORTS = 10", "REPORTS = -1")
    fresh.edit_code("pipeline/__main__.py", "SIGNS = 30", "SIGNS = 0.01")
    output = fresh.run("results/experiments/line/outliers.csv", "--quiet")
    assert re.search(r"snakefit remove_outliers line: blocks of rows: 1 of \d+", output)
    assert "snakefit remove_outliers line: still working" in output
