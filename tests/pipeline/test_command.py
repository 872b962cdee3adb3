"""`snakefit init` and `snakefit run`."""

import csv
import shlex

import pytest
import yaml

CONFIG = "config/config.yaml"


def write_table(study, name, columns):
    with (study / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *([value(i) for value in columns.values()] for i in range(30))])


def test_init_writes_the_example(empty):
    empty.shell("snakefit init")
    assert (empty / CONFIG).read_bytes() == (empty.project / CONFIG).read_bytes()
    assert "experiments/polynomial/" in empty.shell("snakefit run --dry-run")


def test_init_makes_a_study_that_runs_from_a_table_with_odd_names(empty):
    target, table = "price: $ (net) #1", "my data: #1.csv"
    used = {
        "size (m²)": lambda i: i * 7 % 11 + 0.5,
        "no": lambda i: "ab"[i % 2],
        "it's ~ {a} $b": lambda i: i % 3,
        "class": lambda i: i * i % 5,
    }
    skipped = {
        "customer_id": lambda i: 1000 + i * 37 % 101,
        "name": lambda i: f"person {i}",
        "n": lambda i: i + 1,
        "country": lambda i: "NL",
    }
    write_table(empty, table, {**used, **skipped, target: lambda i: i * 7 % 11 * 2 + i % 4})
    empty.shell(shlex.join(["snakefit", "init", table, "--target", target]))
    text = (empty / CONFIG).read_text()
    assert all(f"# Left out: {name}," in text.replace('"', "") for name in skipped)
    assert set(yaml.safe_load(text)["experiments"]) == {"linear", "lasso"}

    assert empty.shell("snakefit run").endswith("Report: results/report.html\n")
    with (empty / "results/experiments/linear/coefficients.csv").open(encoding="utf-8") as file:
        assert {row["term"].partition("[")[0] for row in csv.DictReader(file)} == {"Intercept", *used}


@pytest.mark.parametrize(
    ("name", "arguments"), [(CONFIG, ""), (CONFIG, "data.csv --target y"), ("data/Howell1.csv", "")]
)
def test_init_never_overwrites(empty, name, arguments):
    empty.write(name, "mine")
    assert "already exists" in empty.shell(f"snakefit init {arguments}", succeeds=False)
    assert [path.read_text() for path in empty.folder.rglob("*.*")] == ["mine"]


def test_init_keeps_a_readme_that_is_there(empty):
    empty.write("config/README.md", "mine")
    empty.shell("snakefit init")
    assert (empty / "config/README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv", "give both"),
        ("dta.csv --target price", "Did you mean 'data.csv'?"),
        ("data.csv --target prise", "Did you mean 'price'?"),
        ("data.csv --target kind", "holds text"),
        ("data.csv --target 'a`b'", "backtick"),
        ("data.csv --target blank", "never varies"),
    ],
)
def test_init_refuses_what_cannot_become_a_study(empty, arguments, message):
    columns = {"price": lambda i: i % 7, "kind": lambda i: "ab"[i % 2], "a`b": lambda i: i % 5, "blank": lambda i: ""}
    write_table(empty, "data.csv", columns)
    assert message in empty.shell(f"snakefit init {arguments}", succeeds=False)
    assert not (empty / "config").exists()


def test_run_forwards_flags_and_targets(fresh):
    output = fresh.shell("snakefit run results/datasets/first/audit.csv --cores 7")
    assert "Provided cores: 7" in output
    assert [path.name for path in (fresh / "results").glob("*/*/audit.csv")] == ["audit.csv"]
    assert not (fresh / "results/experiments").exists()


def test_run_without_a_study_points_to_init(empty):
    assert "snakefit init" in empty.shell("snakefit run", succeeds=False)
