"""The `snakefit` command."""

import os
import pty
import re
import sys

import pytest

from snakefit import cli

CONFIG = "config/config.yaml"
CLOSING = r"Best for y in first: line.*\nBest for y in second: lasso.*\n(?:.*\n){0,3}Report: results/report.html\n"


@pytest.fixture
def command(empty, monkeypatch, capsys):
    """Call the command in this process. Returns its status, and what it printed."""
    monkeypatch.chdir(empty.folder)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["snakefit", *words])
        try:
            cli.main()
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return call


def test_init_writes_the_example_and_keeps_a_readme_that_is_there(empty, command):
    empty.write("config/README.md", "mine")
    assert command("init")[0] == 0
    for name in (CONFIG, "data/Howell1.csv"):
        assert (empty / name).read_bytes() == (cli.PROJECT / name).read_bytes()
    assert (empty / "config/README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "arguments"), [(CONFIG, ""), (CONFIG, "data.csv --target y"), ("data/Howell1.csv", "")]
)
def test_init_never_overwrites(empty, command, name, arguments):
    empty.write(name, "mine")
    assert "already exists" in command("init", *arguments.split())[0]
    assert [path.read_text() for path in empty.folder.rglob("*.*")] == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "message"), [("data.csv", "give both"), ("dta.csv --target y", "Did you mean 'data.csv'?")]
)
def test_init_refuses_what_cannot_become_a_study(empty, command, arguments, message):
    empty.write("data.csv", "x,y\n1,2\n")
    assert message in command("init", *arguments.split())[0]
    assert not (empty / "config").exists()


def test_help_fits_a_screen_and_the_version_is_told(command):
    status, text = command("run", "--cores", "2", "--help")
    assert status == 0
    assert "--configfile" in text
    assert len(text.splitlines()) <= 24
    assert re.fullmatch(r"snakefit \d+\.\d+\.\d+\n", command("--version")[1])


def test_a_run_says_one_line_and_then_the_answers(original):
    assert re.fullmatch(r"Running \d+ jobs\n" + CLOSING, original.output)
    (log,) = (original / ".snakemake/log").iterdir()
    assert "rule cross_validate:" in log.read_text()


def test_a_terminal_sees_one_line_of_progress_and_only_the_file_asked_for_is_made(fresh):
    screen, terminal = pty.openpty()
    assert fresh.start("snakefit run results/datasets/first/audit.csv", terminal).wait() == 0
    shown = os.read(screen, 100_000).decode()
    assert re.search(r"\033\[K\d of 4 jobs done: clean first\r", shown)
    assert "\n" not in shown
    assert (fresh / "results/datasets/first/audit.csv").exists()
    assert not (fresh / "results/experiments").exists()


def test_run_without_a_study_points_to_init(empty):
    assert "snakefit init" in empty.run("-n", succeeds=False)
