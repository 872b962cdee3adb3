"""Modules, clusters and Snakemake's report."""

import json
import re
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

    outer.edit("y ~ x", "y ~ z", "Snakefile")
    output = outer.shell("snakemake -n")
    assert "rule regression_fit:" in output
    assert "rule regression_read:" not in output


def test_a_modules_mistakes_are_refused(outer):
    outer.edit('"formula"', '"formla"', "Snakefile")
    outer.edit('"path": "results/prepared.csv"', '"path": "{sample}.csv"', "Snakefile")
    output = outer.shell("snakemake -n", succeeds=False)
    assert "Did you mean 'formula'?" in output
    assert "{sample}.csv cannot hold" in output


def test_a_cluster_runs_a_job_with_the_configfile_and_its_overrides(fresh, documented):
    (fresh / "config/config.yaml").rename(fresh / "my study.yaml")
    fresh.command("qsub", QSUB)
    flags = f"{QUICKLY} --configfile 'my study.yaml' --config 'experiments={{line: {{formula: y ~ x + `z`}}}}'"
    # Two jobs in turn, the second of which fails on its node.
    fresh.on_opening("coefficients.csv", "raise OSError('the node is full')")
    command = f"{documented('cluster-generic').strip()}{flags} -- results/experiments/line/coefficients.csv"
    assert "the node is full" in fresh.shell(command, succeeds=False)
    assert (fresh / "submitted").read_text().split() == ["ncpus=1,mem=1000mb"] * 2
    assert (fresh / "results/experiments/line/outliers.csv").exists()
    (settings,) = (fresh / "results/work/settings/fit/line").glob("*.json")
    assert "y ~ x + `z`" in settings.read_text()


def test_the_slurm_profile_is_found_and_keeps_the_defaults(fresh, documented):
    default, slurm = (yaml.safe_load((ROOT / "profiles" / n / "config.yaml").read_text()) for n in ("default", "slurm"))
    assert default.items() < slurm.items()
    # The plugin is not among the test tools.
    fresh.move_project("project")
    fresh.edit("executor: slurm", "executor: dryrun", fresh.project / "profiles/slurm/config.yaml")
    fresh.write("slurm/job.out", "A folder of this name is no profile.")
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


def test_a_missing_library_is_named_with_the_remedy(fresh):
    fresh.write("../site/msgspec.py", "raise ModuleNotFoundError(\"No module named 'msgspec'\")")
    command = f"snakemake -n --snakefile '{ROOT}/Snakefile'"
    assert "'msgspec'. Install snakefit" in fresh.shell(command, succeeds=False)
