"""Real Snakemake on tiny studies. A run takes seconds, so tests share runs, and check what they can without one."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

CONFIG = """\
report: {title: Tiny, figures: [svg, pdf]}
datasets:
  first:
    path: first.csv
    validation: {folds: 3, seed: 1}
  second:
    path: second.csv
    validation: {folds: 3}
experiments:
  line:
    dataset: first
    formula: y ~ x
    predict: new.csv
  lasso:
    dataset: second
    formula: y ~ x + z
    method: lasso
"""
SMALLEST = "datasets: {first: {path: first.csv}}\nexperiments: {line: {formula: y ~ x}}\n"
HOOK = """
import os, sys, time

def hook(event, args):
    if event == "open" and str(args[0]).endswith({name!r}):
        {action}

if any(word.endswith("pipeline/worker.py") for word in sys.orig_argv):
    sys.addaudithook(hook)
"""


def table(slope):
    return "x,z,y\n" + "".join(f"{i / 2},{i * 7 % 11},{slope * i + i * i % 7}\n" for i in range(30))


@dataclass
class Study:
    folder: Path
    project: Path = ROOT

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text, encoding="utf-8")

    def edit(self, old, new, name="config/config.yaml"):
        text = (self / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def move_project(self, name):
        """Run a copy of snakefit from another folder."""
        self.project = self.folder.parent / name
        for part in ("workflow", "profiles"):
            shutil.copytree(ROOT / part, self.project / part)
        for part in ("Snakefile", "environment.yml", "pyproject.toml"):
            shutil.copy(ROOT / part, self.project)

    def command(self, name, body):
        """Put a shell script on the PATH."""
        self.write(path := self.folder.parent / "bin" / name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def start(self, script, output=subprocess.PIPE):
        python = shlex.quote(sys.executable)
        self.command("snakefit", f"exec {python} -P -c 'from snakefit.cli import main; main()' \"$@\"")
        self.command("snakemake", f'exec {python} -P -m snakemake "$@"')
        env = {name: value for name, value in os.environ.items() if not name.startswith("SNAKEMAKE")}
        env["PATH"] = os.pathsep.join([str(self.folder.parent / "bin"), env["PATH"]])
        env["PYTHONPATH"] = os.pathsep.join([str(self.project / "workflow"), str(self.folder.parent / "site")])
        return subprocess.Popen(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=env,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def shell(self, script, succeeds=True):
        """Run commands as a user types them, and return what the terminal shows."""
        process = self.start(script)
        output = process.communicate(timeout=600)[0]
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def run(self, *flags, succeeds=True):
        return self.shell(shlex.join(["snakefit", "run", *flags]), succeeds)

    def pending(self, *flags):
        """The jobs that a run would start, such as `fit/line`."""
        return set(re.findall(r"^    log: results/logs/(?!settings)(.*)\.log$", self.run(*flags, "-n"), re.MULTILINE))

    def on_opening(self, name, action):
        """Have a job run `action` when it opens a file whose path ends in `name`. snakefit's hash does not change."""
        self.write(self.folder.parent / "site/sitecustomize.py", HOOK.format(name=name, action=action))

    def undisturbed(self):
        (self.folder.parent / "site/sitecustomize.py").unlink()

    def results(self):
        """The hash of every file that passes for a result."""
        paths = {path.relative_to(self / "results"): path for path in (self / "results").rglob("*") if path.is_file()}
        return {
            str(name): hashlib.sha256(path.read_bytes()).hexdigest()
            for name, path in paths.items()
            if name.parts[0] not in ("logs", "work", "retired") and not any(part.startswith(".") for part in name.parts)
        }


def new_study(parent, config=None):
    study = Study(parent / "study")
    study.folder.mkdir()
    if config:
        files = {"config/config.yaml": config, "first.csv": table(2), "second.csv": table(3), "new.csv": "x\n1\n2\n"}
        for name, text in files.items():
            study.write(name, text)
    return study


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """Two datasets with an experiment each, run once. Tests only read it."""
    study = new_study(tmp_path_factory.mktemp("original"), CONFIG)
    # Snakemake would take this for a profile.
    (study / "default").mkdir()
    study.output = study.run("--cores", "2")
    return study


@pytest.fixture
def finished(tmp_path, original):
    """A copy of `original`, with its dates."""
    return Study(shutil.copytree(original.folder, tmp_path / "study"))


@pytest.fixture
def fresh(tmp_path):
    """One experiment, not yet run."""
    return new_study(tmp_path, SMALLEST)


@pytest.fixture
def empty(tmp_path):
    return new_study(tmp_path)


@pytest.fixture(scope="session")
def documented():
    """The code block of docs/scale.md that holds some words."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/scale.md").read_text(encoding="utf-8"), re.M | re.S)

    def find(words):
        (block,) = [block for block in blocks if words in block]
        return block

    return find
