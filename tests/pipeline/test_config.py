"""Where the config comes from, how its mistakes are told, and that its text stays text."""

import json

from snakefit.config.nodes import read_yaml
from snakefit.config.plan import resolve

CONFIG = "config/config.yaml"


def test_mistakes_come_together_with_their_lines_before_any_job(finished, original):
    finished.edit("method: lasso", "method: lasso\n    alpha: 1\n  stray: {dataset: first, formula: y ~ z}")
    finished.edit("formula: y ~ x\n", "formula: y ~ xx\n")
    finished.edit("path: second.csv", "path: secnod.csv")
    finished.edit("title: Tiny", "title: Tiny, title: Again")
    finished.edit("new.csv", "config/../results/leaderboard.csv")
    finished.edit("\n1.0,3,", "\n1.0,oops,", "first.csv")
    output = finished.run(succeeds=False)
    mistakes = {1: "title", 7: "second.csv", 12: "xx", 13: "among this study's results", 18: "alpha", 19: "'oops'"}
    for line, word in mistakes.items():
        assert any(f"{CONFIG}, line {line}:" in text and word in text for text in output.splitlines()), output
    assert "Running" not in output
    assert finished.results() == original.results()


def test_a_misspelt_term_of_a_paper_table_is_refused_before_any_job(finished):
    finished.edit("title: Tiny", "title: Tiny, tables: {t: {models: [line, lasso], keep: [x, z], drop: [intercpt]}}")
    output = finished.run(succeeds=False)
    assert "`drop` lists 'intercpt', which none of the table's models has. Did you mean 'Intercept'?" in output
    assert "Running" not in output


def test_names_cannot_lead_out_of_the_results(fresh):
    names = ["../../out", "/out", "..", "a b", "$(touch out)", "{x}", "n" * 300]
    experiments = {name: {"formula": "y ~ x"} for name in names}
    fresh.write(CONFIG, json.dumps({"datasets": {"../up": {"path": "first.csv"}}, "experiments": experiments}))
    problems = resolve(read_yaml(fresh / CONFIG, []), CONFIG, []).problems
    assert sum("names a folder" in problem for problem in problems) == len(names) + 1


def test_output_cannot_be_the_working_folder(fresh):
    fresh.edit("datasets:", "output: .\ndatasets:")
    assert f"{CONFIG}, line 1: `output` must be a folder of its own" in fresh.run("-n", succeeds=False)


def test_pathvars_in_the_default_config_move_the_results(fresh):
    fresh.edit("datasets:", "pathvars: {results: elsewhere}\ndatasets:")
    output = fresh.run("-n")
    assert "elsewhere/report.html" in output
    assert "results/" not in output
    assert "Report:" not in output
    assert not (fresh / "elsewhere").exists()


def test_a_second_study_with_odd_and_long_text_runs_beside_the_first(finished, original, tmp_path):
    odd = "a 'b' \"c\" $(touch ran) ; $HOME \\n %s é"
    finished.folder = finished.folder.rename(tmp_path / "it's a {study} \"$(touch ran)")
    finished.move_project("it's a $(touch ran) project")
    column = f"{odd} {{x}} <results>"
    data, new, plain = f"--{odd} `touch ran` {{dataset}} <logs>.csv", f"{odd}/selection", f"-{odd}.csv"
    rows = "".join(f"{i % 17},{i % 17 * 2 + i % 5}\n" for i in range(30_030))
    header = '"{}"'.format(column.replace('"', '""'))
    inputs = {
        data: f"{header},y\n{rows}",
        new: f"{header},y\n1,1\n2,1\n",
        plain: "x,y\n" + rows[:200].rpartition("\n")[0],
    }
    config = {
        "output": "./other results/",
        "report": {"title": column},
        "datasets": {"table": {"path": data, "exclude": list(range(31, 30_031))}, "é.1": {"path": plain}},
        "experiments": {"held_out": {"dataset": "table", "formula": f"y ~ `{column}`", "predict": new}},
    }
    for name, text in (inputs | {"other.yaml": json.dumps(config)}).items():
        finished.write(name, text)
    before = {name: (finished / name).stat().st_ctime_ns for name in inputs}

    assert finished.run("--configfile", "other.yaml").endswith("Report: other results/report.html\n")

    (settings,) = (finished / "other results/work/settings/clean/table").glob("*.json")
    assert settings.stat().st_size > 128 * 1024
    manifest = json.loads((finished / "other results/manifest.json").read_text())
    assert (manifest["report"]["title"], set(manifest["sha256"])) == (column, set(inputs))
    assert set(manifest["experiments"]) == {"held_out"}
    assert len((finished / "other results/experiments/held_out/predictions.csv").read_text().splitlines()) == 3
    assert not list(tmp_path.rglob("ran"))
    assert {name: (finished / name).stat().st_ctime_ns for name in before} == before
    assert finished.results() == original.results()
