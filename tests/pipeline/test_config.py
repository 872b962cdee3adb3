"""Where the config comes from, how its mistakes are told, and that its text stays text."""

import json
import shutil

import pytest

CONFIG = "config/config.yaml"


def test_configfile_replaces_the_default_study(finished):
    finished.write("other.yaml", "datasets: {first: {path: first.csv}}\nexperiments: {other: {formula: y ~ z}}\n")
    output = finished.run("--configfile", "other.yaml", "-n")
    assert "experiments/other/" in output
    assert "experiments/line/" not in output


def test_config_overrides_single_keys(finished, documented):
    finished.shell(documented("level: 0.9"))
    experiments = json.loads((finished / "results/manifest.json").read_text())["experiments"]
    levels = {name: experiment["variants"][0]["settings"]["level"] for name, experiment in experiments.items()}
    assert levels == {"line": 0.9, "lasso": 0.95}


def test_pathvars_in_the_default_config_move_the_results(fresh):
    fresh.edit("datasets:", "pathvars: {results: elsewhere}\ndatasets:")
    output = fresh.run("-n")
    assert "elsewhere/report.html" in output
    assert "results/" not in output


def test_mistakes_come_together_with_their_lines_before_any_job(finished, original):
    finished.edit("method: lasso", "method: lasso\n    alpha: 1")
    finished.edit("formula: y ~ x\n", "formula: y ~ xx\n")
    finished.edit("path: second.csv", "path: secnod.csv")
    finished.edit("title: Tiny", "title: Tiny, title: Again")
    output = finished.run(succeeds=False)
    for line, word in [(1, "title"), (7, "second.csv"), (12, "xx"), (18, "alpha")]:
        assert any(f"{CONFIG}, line {line}:" in text and word in text for text in output.splitlines()), output
    assert "Building DAG" not in output
    assert finished.results() == original.results()


def test_a_stray_cell_is_found_before_any_job(finished, original):
    finished.edit("\n1.0,", "\noops,", "first.csv")
    output = finished.run(succeeds=False)
    assert "'oops'" in output
    assert "Building DAG" not in output
    assert finished.results() == original.results()


def test_in_a_large_file_a_stray_cell_fails_a_job_that_says_why(fresh):
    fresh.edit_code("pipeline/preflight.py", "64_000_000", "64")
    fresh.edit("\n1.0,", "\noops,", "first.csv")
    output = fresh.run("--quiet", succeeds=False)
    assert any(line.startswith("snakefit remove_outliers line:") and "'oops'" in line for line in output.splitlines())
    assert "Report:" not in output

    fresh.edit("y ~ x", "y ~ xx")
    assert f"{CONFIG}, line 2" in fresh.run("-n", succeeds=False)


def test_names_cannot_lead_out_of_the_results(fresh):
    names = ["../../out", "/out", "..", "a b", "$(touch out)", "{x}", "n" * 300]
    experiments = {name: {"formula": "y ~ x"} for name in names}
    fresh.write(CONFIG, json.dumps({"datasets": {"../up": {"path": "first.csv"}}, "experiments": experiments}))
    assert fresh.run(succeeds=False).count("names a folder") == len(names) + 1
    assert not (fresh / "results").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [("new.csv", "results/experiments/line/predictions.csv"), ("second.csv", "config/../results/leaderboard.csv")],
)
def test_an_input_that_the_run_would_overwrite_is_refused(finished, original, old, new):
    finished.edit(old, new)
    assert "among this study's results" in finished.run(succeeds=False)
    assert finished.results() == original.results()


def test_odd_and_long_text_stays_text_and_inputs_are_not_written(fresh, tmp_path):
    odd = "a 'b' \"c\" $(touch ran) ; $HOME \\n %s é"
    fresh.folder = fresh.folder.rename(tmp_path / "it's a {study}")
    fresh.project = shutil.copytree(fresh.project, tmp_path / "it's a $(touch ran) project")
    column = f"{odd} {{x}} <results>"
    data, new, plain = f"--{odd} `touch ran` {{dataset}} <logs>.csv", f"{odd}/selection", f"-{odd}.csv"
    rows = "".join(f"{i % 17},{i % 17 * 2 + i % 5}\n" for i in range(30_030))
    header = '"{}"'.format(column.replace('"', '""'))
    inputs = {
        data: f"{header},y\n{rows}",
        new: f"{header},y\n1,1\n2,1\n",
        plain: "x,y\n" + rows[:200].rpartition("\n")[0],
    }
    for name, text in inputs.items():
        fresh.write(name, text)
    config = {
        "report": {"title": column},
        "datasets": {"table": {"path": data, "exclude": list(range(31, 30_031))}, "é.1": {"path": plain}},
        "experiments": {"held_out": {"dataset": "table", "formula": f"y ~ `{column}`", "predict": new}},
    }
    fresh.write(CONFIG, json.dumps(config))
    before = {name: (fresh / name).stat().st_ctime_ns for name in [*inputs, CONFIG]}

    fresh.run()

    (settings,) = (fresh / "results/work/settings/clean/table").glob("*.json")
    assert settings.stat().st_size > 128 * 1024
    manifest = json.loads((fresh / "results/manifest.json").read_text())
    assert (manifest["report"]["title"], set(manifest["sha256"])) == (column, set(inputs))
    assert len((fresh / "results/experiments/held_out/predictions.csv").read_text().splitlines()) == 3
    assert not list(tmp_path.rglob("ran"))
    assert {name: (fresh / name).stat().st_ctime_ns for name in before} == before
    assert fresh.pending() == set()
