"""What is derived from the source and the project's files must agree with them."""

import ast
import importlib
import os
import re
import subprocess
import sys
import time
from hashlib import sha256
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from snakefit.pipeline import hashes, launcher, sources
from snakefit.results import tables

REQUIREMENTS = [Requirement(text) for text in sources.project()["dependencies"]]


def in_new_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()


def test_the_hashed_code_of_each_job_holds_all_that_it_imports():
    code = """
import importlib, sys
for job in "data", "models", "predictions", "ranking", "advice", "plots", "publish":
    for name in [name for name in sys.modules if name.startswith("snakefit")]:
        del sys.modules[name]
    importlib.import_module(f"snakefit.pipeline.{job}")
    print(job, *(module.__file__ for name, module in sys.modules.items() if name.startswith("snakefit.")), sep="\t")
"""
    for job, *files in (line.split("\t") for line in in_new_python(code)):
        hashed, files = (
            sources.code_of(job),
            [Path(file) for file in files if not file.endswith("pipeline/__init__.py")],
        )
        assert len(files) > 10
        assert [file for file in files if file.read_bytes() not in hashed] == []


@pytest.mark.parametrize(
    ("file", "jobs"),
    [
        ("cli.py", set()),
        ("report/templates/report.html", {"plots", "publish"}),
        ("linalg/lasso.py", {"models", "plots", "publish"}),
        ("io/read.py", {"data", "models", "plots", "publish"}),
    ],
)
def test_an_edit_to_the_code_concerns_only_the_jobs_that_use_it(file, jobs):
    text = (sources.PACKAGE / file).read_bytes()
    assert {job for job in ("data", "models", "plots", "publish") if text in sources.code_of(job)} == jobs


def test_the_rules_find_every_table_of_the_registry():
    rules = ("remove_outliers", "fit", "cross_validate", "diagnose")
    found = {(name, rule) for rule in rules for name in sources.tables_of(rule)}
    assert found == {(name, declaration.rule) for name, declaration in tables.DECLARED.items()}


def test_the_snakefile_imports_no_numerical_library_but_numpy():
    loaded = in_new_python("import sys, snakefit.pipeline.snakefile; print(*sys.modules, sep='\\n')")
    assert not {"pandas", "polars", "scipy", "matplotlib", "pyarrow"} & set(loaded)


def test_all_that_is_preloaded_exists_and_warms_up():
    # The worker would pass over a failure, and every job would be slower.
    modules = [importlib.import_module(name) for name in launcher.PRELOAD]
    assert [module.warm_up() for module in modules if hasattr(module, "warm_up")] == [None] * 3


def test_exactly_what_is_imported_is_declared():
    nodes = [node for file in sources.PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    libraries = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"snakefit"}
    providers = metadata.packages_distributions()
    imported = {canonicalize_name(providers[library][0]) for library in libraries}
    assert imported == {requirement.name for requirement in REQUIREMENTS}


def test_the_conda_environment_has_the_locked_versions_and_they_lie_in_the_ranges():
    lock = (sources.PROJECT / "requirements.lock").read_text()
    locked = dict(reversed(re.findall(r"^(\S+)==(\S+)", lock, re.MULTILINE)))
    python, _, packages = yaml.safe_load((sources.PROJECT / "environment.yml").read_text())["dependencies"]
    pinned = {pin.name: str(pin.specifier) for pin in map(Requirement, packages["pip"])}
    assert pinned == {requirement.name: f"=={locked[requirement.name]}" for requirement in REQUIREMENTS}
    assert all(locked[requirement.name] in requirement.specifier for requirement in REQUIREMENTS)
    assert python == sources.project()["requires-python"].replace(">=", "python=")
    assert "://" not in lock


def test_a_remembered_hash_notices_an_edit_that_keeps_the_size_and_the_date(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hashes, "_FINE_TICK", 0.02)
    for content in (b"one", b"two"):
        Path("data.csv").write_bytes(content)
        os.utime("data.csv", (1e9, 1e9))
        time.sleep(0.05)
        assert hashes.sha256("data.csv") == sha256(content).hexdigest()
    monkeypatch.delattr(hashes.hashlib, "file_digest")
    assert hashes.sha256("data.csv") == sha256(b"two").hexdigest()
