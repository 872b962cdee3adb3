"""Modules, clusters, conda, and Snakemake's report and linter."""

import json
import os
import re
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
# A scheduler that notes what it is asked for and runs the job at once, out of the terminal's sight.
QSUB = 'echo "$2" >> submitted; sh "$3" >> node.log 2>&1; echo $$'
QUICKLY = " --seconds-between-status-checks 1"


@pytest.fixture
def outer(fresh, documented):
    """A workflow that uses snakefit as a module. The study in its config folder is not the module's."""
    fresh.write("Snakefile", documented("module regression"))
    fresh.write("raw.csv", "# A note\n" + (fresh / "first.csv").read_text())
    return fresh


def test_a_module_fits_what_an_upstream_rule_makes(outer):
    outer.shell("snakemake --cores 2")
    assert {path.name for path in (outer / "results").iterdir()} == {"prepared.csv", "regression"}
    assert "prepared,y," in (outer / "results/regression/leaderboard.csv").read_text()
    assert (outer / "results/regression/report.html").exists()
    assert "Nothing to be done" in outer.shell("snakemake -n")

    outer.edit("y ~ x", "y ~ z", "Snakefile")
    output = outer.shell("snakemake -n")
    assert "rule regression_fit:" in output
    assert "rule regression_read:" not in output

    outer.edit("\n0.5,", "\n0.6,", "raw.csv")
    assert "rule regression_read:" in outer.shell("snakemake -n")


def test_a_modules_mistakes_are_refused(outer):
    outer.edit('"formula"', '"formla"', "Snakefile")
    outer.edit('"path": "results/prepared.csv"', '"path": "{sample}.csv"', "Snakefile")
    output = outer.shell("snakemake -n", succeeds=False)
    assert "Did you mean 'formula'?" in output
    assert "{sample}.csv cannot hold" in output


@pytest.mark.parametrize(("megabytes", "threads", "memory"), [(100, "2", "1150"), (1000, "4", "2500")])
def test_threads_and_memory_follow_the_size_of_the_data(outer, megabytes, threads, memory):
    # A module neither reads nor hashes its data in a dry run, so a sparse file will do.
    outer.write("results/prepared.csv", "")
    os.truncate(outer / "results/prepared.csv", megabytes * 10**6)
    job = outer.shell("snakemake -n --cores 8").partition("rule regression_fit:")[2].partition("\n[")[0]
    assert re.findall(r"(?:threads: |mem_mb=)(\d+)", job) == [threads, memory]


def test_a_cluster_runs_a_study_with_its_configfile_and_overrides(fresh, documented):
    (fresh / "config/config.yaml").rename(fresh / "my study.yaml")
    fresh.command("qsub", QSUB)
    flags = f"{QUICKLY} --configfile 'my study.yaml' --config 'experiments={{line: {{formula: y ~ x + `z`}}}}'"
    output = fresh.shell(documented("cluster-generic").strip() + flags)
    assert (fresh / "submitted").read_text().split() == ["ncpus=1,mem=1000mb"] * 9
    assert "\ndefault,z," in (fresh / "results/experiments/line/coefficients.csv").read_text()
    assert output.endswith("Report: results/report.html\n")
    assert "Report:" not in (fresh / "node.log").read_text()
    assert "Nothing to be done" in fresh.shell(f"snakefit run -n {flags}")


def test_the_reason_for_a_failure_on_a_node_reaches_the_terminal(fresh, documented):
    fresh.edit_code("pipeline/preflight.py", "64_000_000", "64")
    fresh.edit("first.csv", "first.csv, filter: x > 0")
    fresh.edit("\n1.0,", "\noops,", "first.csv")
    fresh.command("qsub", QSUB)
    assert "'oops'" in fresh.shell(documented("cluster-generic").strip() + QUICKLY, succeeds=False)


def test_the_slurm_profile_is_found_and_keeps_the_defaults(fresh, documented):
    default, slurm = (yaml.safe_load((ROOT / "profiles" / n / "config.yaml").read_text()) for n in ("default", "slurm"))
    assert default.items() < slurm.items()
    # The plugin is not among the test tools.
    fresh.edit_code("../../profiles/slurm/config.yaml", "executor: slurm", "executor: dryrun")
    assert "runtime=60" in fresh.shell(documented("--workflow-profile slurm"))


def test_snakemakes_report_has_captions_and_categories(finished, documented):
    finished.shell(documented("--report"))
    page = (finished / "workflow.html").read_text()
    results = json.JSONDecoder().raw_decode(page, page.index('{"results/'))[0].values()
    categories = json.JSONDecoder().raw_decode(page.partition("var categories = ")[2])[0]
    assert set(categories) == {"Answers", "Data", "Experiments"}
    assert set(categories["Experiments"]) == {"line", "lasso"}
    figures = [result for result in results if result["name"].endswith(".png")]
    assert len(figures) == len(list(finished.folder.glob("results/experiments/*/figures/*.png")))
    assert all(result["caption"] for result in results)
    assert {re.search(">(line|lasso)<", figure["caption"]).group(1) for figure in figures} == {"line", "lasso"}


def test_the_linter_is_content(finished):
    assert "good condition" in finished.run("--lint")


def test_the_conda_environment_has_the_projects_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python, _, packages = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert packages == {"pip": project["dependencies"]}
    assert python == project["requires-python"].replace(">=", "python=")


def test_a_missing_library_is_named_with_the_remedy(fresh):
    fresh.write("../site/msgspec.py", "raise ModuleNotFoundError(\"No module named 'msgspec'\")")
    assert "'msgspec'. Install snakefit" in fresh.run("-n", succeeds=False)
