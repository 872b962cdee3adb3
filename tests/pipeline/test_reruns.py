"""The same inputs give the same bytes, and a change reruns exactly what depends on it."""

import ast
import os
import shutil
import sys
from pathlib import Path

import pytest

from snakefit.pipeline import pipeline

CONFIG = "config/config.yaml"
ENDING = {"leaderboard", "report"}


def experiment(name):
    return {f"{rule}/{name}" for rule in ("remove_outliers", "fit", "cross_validate", "diagnose", "plot")}


LINE, LASSO = {*experiment("line"), "predict/line"}, experiment("lasso")
FIGURES = {"plot/line", "plot/lasso", "report"}


def test_another_folder_and_core_count_give_the_same_bytes(fresh, original):
    shutil.copy(original / CONFIG, fresh / CONFIG)
    fresh.run(cores=1)
    assert fresh.results() == original.results()
    suffixes = {Path(name).suffix for name in fresh.results()}
    assert suffixes >= {".csv", ".parquet", ".msgpack", ".png", ".svg", ".pdf", ".json", ".html", ".tex"}


@pytest.mark.parametrize("metadata", ["kept", "deleted"])
@pytest.mark.parametrize(
    ("file", "old", "new", "jobs"),
    [
        (CONFIG, "method: lasso", "method: ridge", LASSO | ENDING),
        (CONFIG, "seed: 1", "seed: 2", {"clean/first"} | LINE | ENDING),
        (CONFIG, "experiments:\n", "experiments:\n  a: {dataset: first, formula: y ~ z}\n", experiment("a") | ENDING),
        (CONFIG, "Tiny", "Small", {"report"}),
        (CONFIG, "svg, pdf", "svg", FIGURES),
        ("second.csv", "\n0.5,", "\n0.6,", {"read/second", "clean/second"} | LASSO | ENDING),
        ("new.csv", "2", "3", {"predict/line", "report"}),
    ],
    ids=["experiment", "dataset", "added", "title", "formats", "data", "predict"],
)
def test_a_change_reruns_what_depends_on_it_although_its_file_is_old(finished, file, old, new, jobs, metadata):
    finished.edit(old, new, file)
    os.utime(finished / file, (1e9, 1e9))
    if metadata == "deleted":
        shutil.rmtree(finished / ".snakemake")
    assert finished.pending() == jobs


@pytest.mark.parametrize(
    ("file", "jobs"),
    [
        ("cli.py", set()),
        ("report/templates/report.html", {"report"}),
        ("report/figures/style.py", FIGURES),
        ("report/text.py", {"diagnose/line", "diagnose/lasso", "report"}),
        ("pipeline/publish.py", FIGURES | ENDING),
        ("linalg/lasso.py", LINE | LASSO | ENDING),
        ("io/read.py", {"read/first", "read/second", "clean/first", "clean/second"} | LINE | LASSO | ENDING),
    ],
)
def test_a_code_edit_reruns_what_depends_on_it(finished, file, jobs):
    finished.edit_code(file)
    assert finished.pending() == jobs


@pytest.mark.parametrize(
    ("entry", "parts"),
    [
        ("pipeline/data.py", pipeline._DATA_CODE),
        ("results/results.py", pipeline._MODEL_CODE),
        ("pipeline/models.py", pipeline._TEXT_CODE),
        ("validation/leaderboard.py", pipeline._LEADERBOARD_CODE),
        ("report/figures/__init__.py", pipeline._FIGURE_CODE),
        ("pipeline/publish.py", pipeline._REPORT_CODE),
    ],
)
def test_a_code_hash_covers_all_that_its_jobs_import(entry, parts):
    package = pipeline._PACKAGE
    files = [package / entry]
    for file in files:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("snakefit"):
                base = package.parent.joinpath(*node.module.split("."))
                found = [base.with_suffix(".py"), *(base / f"{alias.name}.py" for alias in node.names)]
                files += [path for path in found if path.exists() and path not in files]
    assert len(files) > 3
    assert [file for file in files if not any(file.is_relative_to(package / part) for part in parts)] == []


@pytest.mark.parametrize("metadata", ["kept", "deleted"])
def test_dates_comments_and_order_rerun_nothing(finished, metadata):
    finished.write(
        CONFIG,
        """\
# The same study, turned around.
experiments:
  lasso: {method: lasso, formula: y ~ x + z, dataset: second}
  line: {predict: new.csv, formula: y ~ x, dataset: first, level: 0.95}
datasets:
  second: {validation: {folds: 3}, path: second.csv}
  first: {validation: {seed: 1, folds: 3}, path: first.csv}
report: {figures: [svg, pdf], title: Tiny}
""",
    )
    for name in ("first.csv", "new.csv"):
        (finished / name).touch()
    if metadata == "deleted":
        shutil.rmtree(finished / ".snakemake")
    # Without checksums, as for a large file.
    assert "Nothing to be done" in finished.run("-n", "--max-checksum-file-size", "0")


def test_another_path_to_python_reruns_nothing(finished, tmp_path):
    (tmp_path / "moved").symlink_to(sys.prefix)
    python = tmp_path / "moved" / Path(sys.executable).relative_to(sys.prefix)
    assert "Nothing to be done" in finished.shell(f"{python} -m snakemake -n -s {finished.project}/Snakefile")


def test_a_deleted_table_is_made_again(finished):
    (finished / "results/experiments/lasso/outliers.csv").unlink()
    assert finished.pending() == LASSO | ENDING


def test_going_back_to_earlier_settings_restores_their_results(finished, original):
    finished.edit("formula: y ~ x\n    predict: new.csv", "formula: y ~ z")
    finished.run()
    assert "\ndefault,z," in (finished / "results/experiments/line/coefficients.csv").read_text()
    assert not (finished / "results/experiments/line/predictions.csv").exists()

    shutil.copy2(original / CONFIG, finished / CONFIG)
    shutil.rmtree(finished / ".snakemake")
    finished.run()
    assert finished.results() == original.results()


def test_a_removed_experiment_leaves_and_is_checked_again_when_it_returns(finished, original):
    finished.edit("  line:\n    dataset: first\n    formula: y ~ x\n    predict: new.csv\n", "")
    assert finished.pending() == ENDING
    finished.edit("x,z,y", "w,z,y", "first.csv")
    finished.run()
    for name, trace in [("leaderboard.csv", ",line,"), ("report.html", ">line<"), ("manifest.json", '"line"')]:
        assert trace in (original / "results" / name).read_text()
        assert trace not in (finished / "results" / name).read_text()

    shutil.copy(original / CONFIG, finished / CONFIG)
    assert f"{CONFIG}, line 12" in finished.run("-n", succeeds=False)
