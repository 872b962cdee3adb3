"""The same inputs give the same bytes, and a change reruns exactly what depends on it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from snakefit.config.nodes import read_yaml
from snakefit.config.plan import resolve
from snakefit.pipeline.folder import ResultsFolder
from snakefit.pipeline.pipeline import Pipeline

CONFIG = "config/config.yaml"
ENDING = {"leaderboard", "advise", "summarise/line", "summarise/lasso", "report"}


def experiment(name):
    return {f"{rule}/{name}" for rule in ("design", "remove_outliers", "fit", "cross_validate", "diagnose", "plot")}


def fingerprints():
    plan = resolve(read_yaml(Path(CONFIG), []), CONFIG, [])
    return Pipeline(plan, ResultsFolder(Path("results")), as_module=False, preload=False).fingerprints


def test_snakemake_itself_gives_the_same_bytes_in_another_folder_on_one_core_and_reads_each_file_once(fresh, original):
    shutil.copy(original / CONFIG, fresh / CONFIG)
    fresh.on_opening("/layout", "args[1] == 'w' and print('Stored a table', flush=True)")
    output = fresh.shell(f"cd .. && snakemake --snakefile '{fresh.project}/Snakefile' --directory study --cores 1")
    assert fresh.results() == original.results()
    suffixes = {Path(name).suffix for name in fresh.results()}
    assert suffixes >= {".csv", ".parquet", ".msgpack", ".png", ".svg", ".pdf", ".json", ".html", ".tex"}
    assert output.count("Stored a table") == len(["first.csv", "second.csv", "new.csv"])
    assert output.endswith("Report: study/results/report.html\n")


@pytest.mark.parametrize(
    ("file", "old", "new", "scopes"),
    [
        (CONFIG, "method: lasso", "method: ridge", {"fit/lasso", "advise"}),
        (CONFIG, "seed: 1", "seed: 2", {"clean/first", "fit/line", "predict/line", "leaderboard"}),
        (
            CONFIG,
            "experiments:\n",
            "experiments:\n  a: {dataset: first, formula: y ~ z}\n",
            {"fit/a", "leaderboard", "advise"},
        ),
        (CONFIG, "Tiny", "Small", set()),
        (CONFIG, "svg, pdf", "svg", {"plot"}),
        ("second.csv", "\n0.5,", "\n0.6,", {"read/second", "clean/second", "fit/lasso"}),
        ("new.csv", "2", "3", {"predict/line"}),
    ],
    ids=["experiment", "dataset", "added", "title", "formats", "data", "predict"],
)
def test_a_change_alters_the_settings_that_depend_on_it_and_the_reports(finished, monkeypatch, file, old, new, scopes):
    monkeypatch.chdir(finished.folder)
    before = fingerprints()
    finished.edit(old, new, file)
    assert {scope for scope, _ in fingerprints().items() - before.items()} == {*scopes, "report"}


def test_a_large_file_is_read_again_only_for_new_columns_and_that_concerns_no_other_experiment(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    monkeypatch.setattr("snakefit.pipeline.scopes._SMALL_BYTES", 10)
    finished.edit("experiments:\n", "experiments:\n  a: {dataset: first, formula: y ~ x}\n")
    for formula, reading in [("y ~ (x)", set()), ("y ~ z", {"read/first", "clean/first"})]:
        before = fingerprints()
        finished.write(CONFIG, re.sub(r"y ~ [^}\n]*}", f"{formula}}}", (finished / CONFIG).read_text()))
        assert {scope for scope, _ in fingerprints().items() - before.items()} == {
            "fit/a",
            "advise",
            "report",
            *reading,
        }


def test_changed_data_reruns_its_jobs_although_it_is_old_and_the_metadata_is_gone(finished):
    finished.edit("\n0.5,", "\n0.6,", "second.csv")
    finished.edit("2", "3", "new.csv")
    for name in ("second.csv", "new.csv"):
        os.utime(finished / name, (1e9, 1e9))
    shutil.rmtree(finished / ".snakemake")
    reading = {"read/second", "clean/second", "read_new_rows/line"}
    assert finished.pending() == reading | {"predict/line"} | experiment("lasso") | ENDING


def test_a_deleted_table_and_new_formats_rerun_their_jobs(finished):
    (finished / "results/experiments/lasso/outliers.csv").unlink()
    finished.edit("svg, pdf", "svg")
    assert finished.pending() == experiment("lasso") - {"design/lasso"} | {"plot/line"} | ENDING


def test_dates_comments_order_and_another_path_to_python_only_repeat_the_answers(finished, original, tmp_path):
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
    (tmp_path / "moved").symlink_to(sys.prefix)
    python = tmp_path / "moved" / Path(sys.executable).relative_to(sys.prefix)
    # Without checksums, as for a large file.
    command = f"{python} -c 'from snakefit.cli import main; main()' run --directory study --max-checksum-file-size 0"
    answers = original.output.partition("\n")[2].replace("Report: ", "Report: study/")
    assert finished.shell(f"cd .. && {command}") == answers


def test_results_mirror_the_config_and_going_back_makes_them_anew(finished, original, documented):
    finished.edit("  lasso:\n    dataset: second\n    formula: y ~ x + z\n    method: lasso\n", "")
    finished.edit("  second:\n    path: second.csv\n    validation: {folds: 3}\n", "")
    finished.edit("    predict: new.csv\n", "")
    assert "moved to results/retired/experiments/lasso" in finished.shell(documented("level: 0.9"))
    (line,) = json.loads((finished / "results/manifest.json").read_text())["experiments"].values()
    assert line["variants"][0]["settings"]["level"] == 0.9
    assert [name for name in finished.results() if "lasso" in name or "second" in name or "predict" in name] == []
    assert ",lasso," not in (finished / "results/leaderboard.csv").read_text()
    for name in ("experiments/lasso/coefficients.csv", "datasets/second/audit.csv"):
        assert (finished / "results/retired" / name).read_bytes() == (original / "results" / name).read_bytes()

    shutil.copy2(original / CONFIG, finished / CONFIG)
    shutil.rmtree(finished / ".snakemake")
    reading = {"read/second", "clean/second", "read_new_rows/line", "predict/line"}
    assert finished.pending() == reading | experiment("line") | experiment("lasso") | ENDING
