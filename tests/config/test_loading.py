import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from snakefit import SnakefitError
from snakefit.config import keys, reference
from snakefit.config.convert import fields_of
from snakefit.config.nodes import from_python, read_yaml
from snakefit.config.plan import resolve
from support import ROOT, quick

DATASET = "datasets:\n  d: {path: t.csv}\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        (path := tmp_path.relative_to(tmp_path) / "study.yaml").write_text(text)
        plan = resolve(read_yaml(path, problems := []), str(path), problems)
        plan.refuse_problems()
        return plan

    return load


def experiment(keys):
    return f"{DATASET}experiments:\n  m: {{formula: y ~ x, {keys}}}\n"


def test_types_come_from_the_keys_not_from_yaml(load):
    dataset = "{path: 2024, categorical: no, missing: [null, -999, no], validation: {shuffle: no}}"
    plan = load(f"datasets:\n  no: {dataset}\nexperiments:\n  1: {{formula: y ~ x, method: ridge, lambda: 1e-3}}\n")
    found = plan.datasets["no"]
    assert (found.path, found.categorical, found.missing) == ("2024", ("no",), ("null", "-999", "no"))
    assert (found.validation.shuffle, plan.experiments["1"].variants[0].settings.lambda_) == (False, 0.001)


def test_variants_are_labelled_in_order_as_typed(load):
    grid = "{$d: 2..3, lambda: [1e-3], outliers: [keep, {threshold: 3, rule: studentized}]}"
    text = f"{DATASET}experiments:\n  m:\n    formula: y ~ powers(x, $d) + `$d`\n    method: ridge\n    grid: {grid}\n"
    variants = load(text).experiments["m"].variants
    assert [variant.label for variant in variants[:2]] == [
        f"d=2,lambda=1e-3,outliers={r}" for r in ("keep", "studentized:3")
    ]
    assert variants[-1].settings.formula == "y ~ powers(x, 3) + `$d`"


def test_numbers_are_read_as_yaml_spells_them(load):
    keys = "method: ridge, level: .9, solver: batch, epochs: 10_000, lambda: [+1, 2., 1.e-3, 1_0.5]"
    settings = load(experiment(keys)).experiments["m"].variants[0].settings
    assert (settings.level, settings.epochs, settings.lambda_) == (0.9, 10_000, (1, 2, 0.001, 10.5))


def test_each_makes_an_experiment_of_every_combination(load):
    each = "{$y: [a, log(b)], $controls: {bare: '', full: z + w}}"
    plan = load(f"{DATASET}experiments:\n  m: {{formula: $y ~ x + $controls, each: {each}, grid: {{anova: [2, 3]}}}}")
    assert {name: found.variants[1].settings.formula for name, found in plan.experiments.items()} == {
        "m.a.bare": "a ~ x",
        "m.a.full": "a ~ x + z + w",
        "m.log_b.bare": "log(b) ~ x",
        "m.log_b.full": "log(b) ~ x + z + w",
    }
    last = plan.experiments["m.log_b.full"]
    assert (last.family, last.each, last.variants[1].label) == ("m", {"y": "log(b)", "controls": "full"}, "anova=3")


@pytest.mark.parametrize(
    ("formula", "filled"),
    [
        ("y ~ x + $c | u", "y ~ x | u"),
        ("y ~ $c + x", "y ~ x"),
        ("y ~ x | $c", "y ~ x"),
        ("y ~ x | $c + year", "y ~ x | year"),
        ("y ~ x | $c + $c", "y ~ x"),
        ("y ~ . - $c", "y ~ ."),
        ("y ~ $c | u", "y ~ 1 | u"),
    ],
)
def test_an_empty_value_takes_its_operator_with_it(load, formula, filled):
    plan = load(f"{DATASET}experiments:\n  m:\n    formula: {formula}\n    each: {{$c: {{none: , some: z}}}}\n")
    assert plan.experiments["m.none"].variants[0].settings.formula == filled


def test_entries_of_the_report_are_checked_like_other_keys(load):
    plan = load(experiment("") + "report: {tables: {t: {models: m, stars: [.1, .05]}}, labels: {x: {unit: kg}}}")
    assert (plan.report.tables["t"].models, plan.report.tables["t"].stars) == (("m",), (0.1, 0.05))
    with pytest.raises(SnakefitError, match=r"(?s)Did you mean 'stars'.*'n', which is no experiment"):
        load(experiment("") + "report: {tables: {t: {models: n, star: true}}}")


def test_values_that_would_share_a_folder_are_numbered(load):
    plan = load(f"{DATASET}experiments:\n  m: {{formula: y ~ $x, focus: $x, each: {{$x: [a + b, 'a:b']}}}}")
    assert list(plan.experiments) == ["m.1", "m.2"]
    assert plan.experiments["m.2"].variants[0].settings.focus == ("a:b",)


def test_the_order_of_select_in_a_grid_does_not_decide_among_variants(load):
    for values in ("min, one_se", "one_se, min"):
        assert load(experiment(f"method: lasso, grid: {{select: [{values}]}}")).experiments["m"].select == "one_se"


def test_keys_for_papers_take_one_value_or_several(load):
    keys = "errors: {cluster: [a, b]}, hypotheses: {one: x = 0, two: [x = 0, z = 0]}, by: g, compare: {levels: h}"
    settings = load(experiment(keys)).experiments["m"].variants[0].settings
    assert settings.equations == {"one": ("x = 0",), "two": ("x = 0", "z = 0")}
    assert settings.other_columns == [("errors", "a"), ("errors", "b"), ("by", "g"), ("compare", "h")]


def test_anchors_share_keys(load):
    plan = load(f"{DATASET}experiments:\n  a: &a {{formula: y ~ x, errors: hc3}}\n  b: {{<<: *a, formula: y ~ z}}\n")
    settings = plan.experiments["b"].variants[0].settings
    assert (settings.formula, settings.errors) == ("y ~ z", "hc3")


def test_all_mistakes_are_reported_together_with_their_lines(load):
    lines = [
        "  a:",
        "    formual: y ~ x",
        "  b:",
        "    formula: y ~ x",
        "    method: laso",
        "    dataset: e",
        "  b: {}",
    ]
    with pytest.raises(SnakefitError) as caught:
        load(DATASET + "\n".join(["experiments:", *lines]))
    said = str(caught.value)
    for line, words in [
        (5, "Did you mean 'formula'"),
        (8, "Did you mean 'lasso'"),
        (9, "no dataset 'e'"),
        (10, "already set"),
    ]:
        assert any(f"study.yaml, line {line}:" in text and words in text for text in said.splitlines())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (experiment("alpha: 1"), "scikit-learn's name. Use `lambda`"),
        (experiment("l1_ratio: 1"), "Use `ridge_share`"),
        (experiment("lambda: 1"), "`lambda` does nothing without"),
        (experiment("method: ridge, ridge_share: 0.5"), "`ridge_share` does nothing"),
        (experiment("method: lasso, errors: hc3"), "`errors` does nothing"),
        (experiment("method: ridge, lambda: -1"), "a number from 0"),
        (experiment("method: ridge, lambda: nan"), "a number from 0"),
        (experiment("method: ridge, penalize_intercept: true"), "needs `standardize: false`"),
        (experiment("method: [ridge, lasso]"), "list them under `grid`"),
        (experiment("method: quantile, quantile: [0.1, 0.9]"), "list them under `each`"),
        (experiment("folds: 5"), "`validation: {folds: ...}` in the dataset"),
        (experiment("filter: x > 0"), "a key of a dataset"),
        (experiment("compare: g"), "with the keys levels and within"),
        (experiment("method: bayesian, by: g"), "`by` does nothing without"),
        (experiment("weights: [1, 2]"), "name of a column"),
        (experiment("level: 95"), "above 0 and below 1"),
        (experiment("outliers: {rule: cooks, alpha: 0.1}"), "`alpha` does nothing"),
        (experiment("errors: {cluster: a, hac: 2}"), "either"),
        (experiment("grid: {$d: 1..3}"), r"does not use \$d"),
        (experiment("grid: {level: [0.9, 0.9]}"), "twice"),
        (experiment("grid: {dataset: [d]}"), "all variants share"),
        (experiment("solver: batch, grid: {epochs: 1..999999999999}"), "the limit is 500"),
        (f"{DATASET}experiments:\n  m: {{formula: y ~ powers(x, 3)}}", "put quotes around"),
        (f"{DATASET}experiments:\n  m:\n    formula: `a b` ~ x", "line 5: this is not valid YAML"),
        (f"{DATASET}experiments:\n  ../../x: {{formula: y ~ x}}", "names a folder"),
        (f"{DATASET}experiments:\n  m: {{formula: y ~ x}}\n  M: {{formula: y ~ x}}", "only in case"),
        (experiment("errors: {cluster: [a, b, c]}"), "or a list of two"),
        (experiment("errors: {cluster: [a, a]}"), "twice"),
        (experiment("method: additive, outliers: cooks"), "not `additive`"),
        (experiment("method: huber, solver: batch"), "not `huber`"),
        (experiment("method: quantile, grid: {quantile: [0.1, 0.9]}"), "under `each`"),
        (experiment("quantile: 0.9"), "without `method: quantile`"),
        (experiment("grid: {select: [min, one_se]}"), "`select` does nothing without `method: ridge`"),
        (experiment("method: logit"), "linear probability model"),
        (experiment("family: binomial"), "Logit, probit"),
        (experiment("anova: 1"), "cannot be"),
        (experiment("focus: [lag(x, 1)]"), "quotes around each value"),
        (experiment("each: {level: [0.9]}, grid: {level: [0.8]}"), "Keep one"),
        (experiment("each: {level: [0.9]}") + "  m.0.9: {formula: y ~ x}", "already taken"),
        (experiment("solver: batch, each: {epochs: 1..501}"), "the limit is 500"),
        *[
            (f"datasets:\n  d:\n    path: t.csv\n    filter: {text}\n", "line 4: .*quotes")
            for text in ("!male", "! (x < 4)", "!(x < 4)", "!is_missing(x)", "!!male", "!a & b", "! male")
        ],
        ("a: &a [*a]", "refers to itself"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)), "limit of 200,000"),
        ("#" * 1_000_001, "limit of 1,000,000 bytes"),
        ("", "`datasets` must hold"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(SnakefitError, match=words):
        load(text)


NAMES = st.sampled_from(
    sorted(
        {
            key
            for kind in vars(keys).values()
            if isinstance(kind, type) and issubclass(kind, keys.Keys)
            for key in fields_of(kind)
        }
        | {"$d", ""}
    )
)
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 3, 0.5, 1e400, "1..3", "ridge", "cooks", "y ~ $d", "d", "", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@quick(500)
@given(st.dictionaries(NAMES, VALUES, max_size=2), st.dictionaries(NAMES, VALUES, max_size=3))
def test_any_config_is_resolved_or_has_its_problems_listed(dataset, settings):
    config = {"datasets": {"d": {"path": "t.csv"} | dataset}, "experiments": {"m": {"formula": "y ~ x"} | settings}}
    plan = resolve(from_python(config, "fuzz"), "fuzz", [])
    assert plan.problems or plan.experiments["m"].variants


def test_the_schema_and_key_reference_are_up_to_date():
    readme = (ROOT / "config/README.md").read_text()
    assert (ROOT / "config/schema.json").read_text() == reference.schema(), "run python -m snakefit.config.reference"
    assert readme == reference.with_key_tables(readme), "run python -m snakefit.config.reference"


def test_the_schema_accepts_the_examples_and_refuses_a_misspelt_key():
    schema = json.loads(reference.schema())
    for path in (ROOT / "config").glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(experiment("methd: ridge")), schema)
