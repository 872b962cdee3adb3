"""Real Snakemake, run on tiny studies with a private copy of the workflow that tests may edit."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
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


def table(slope):
    return "x,z,y\n" + "".join(f"{i / 2},{i * 7 % 11},{slope * i + i * i % 7}\n" for i in range(30))


@dataclass
class Study:
    folder: Path
    project: Path
    env: dict[str, str] = field(default_factory=dict)

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text, encoding="utf-8")

    def edit(self, old, new, name="config/config.yaml"):
        text = (self / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def edit_code(self, name, old="\n", new=" \n"):
        """Change a file of snakefit for this study alone."""
        private = self.folder.parent / "edited project"
        if self.project != private:
            self.project = shutil.copytree(self.project, private)
        self.edit(old, new, private / "workflow/snakefit" / name)

    def command(self, name, body):
        """Put a shell script on the PATH."""
        self.write(path := self.folder.parent / "bin" / name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def shell(self, script, succeeds=True):
        """Run commands as a user types them, and return what the terminal shows."""
        python = shlex.quote(sys.executable)
        self.command("snakefit", f"exec {python} -P -c 'from snakefit.cli import main; main()' \"$@\"")
        self.command("snakemake", f'exec {python} -P -m snakemake "$@"')
        env = {name: value for name, value in os.environ.items() if not name.startswith("SNAKEMAKE")}
        env["PATH"] = os.pathsep.join([str(self.folder.parent / "bin"), env["PATH"]])
        env["PYTHONPATH"] = os.pathsep.join([str(self.project / "workflow"), str(self.folder.parent / "site")])
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=env | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            timeout=900,
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def run(self, *flags, cores=2, succeeds=True):
        words = ["snakemake", *flags, "--snakefile", self.project / "Snakefile", "--cores", cores]
        return self.shell(shlex.join(map(str, words)), succeeds)

    def pending(self, *flags):
        """The jobs that a run would start, such as `fit/line`."""
        return set(re.findall(r"^    log: results/logs/(?!settings)(.*)\.log$", self.run(*flags, "-n"), re.MULTILINE))

    def in_jobs(self, code):
        """Have every job's Python run `code` as it starts, without a change to snakefit's hash."""
        guard = "import sys\nif any(word.endswith('pipeline/__main__.py') for word in sys.orig_argv):\n"
        self.write(self.folder.parent / "site/sitecustomize.py", f"{guard}    exec({code!r}, {{}})\n")

    def results(self):
        """The hash of every file that passes for a result."""
        paths = {path.relative_to(self / "results"): path for path in (self / "results").rglob("*") if path.is_file()}
        return {
            str(name): hashlib.sha256(path.read_bytes()).hexdigest()
            for name, path in paths.items()
            if name.parts[0] not in ("logs", "work") and not any(part.startswith(".") for part in name.parts)
        }


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    copy = tmp_path_factory.mktemp("project")
    for name in ("workflow", "profiles", "config", "data"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, copy)
    return copy


def new_study(parent, project, config=None):
    study = Study(parent / "study", project)
    study.folder.mkdir()
    if config:
        files = {"config/config.yaml": config, "first.csv": table(2), "second.csv": table(3), "new.csv": "x\n1\n2\n"}
        for name, text in files.items():
            study.write(name, text)
    return study


@pytest.fixture(scope="session")
def original(tmp_path_factory, project):
    """Two datasets with an experiment each, run once. Tests only read it."""
    study = new_study(tmp_path_factory.mktemp("original"), project, CONFIG)
    study.output = study.run()
    return study


@pytest.fixture
def finished(tmp_path, original):
    """A copy of `original`, with its dates."""
    return Study(shutil.copytree(original.folder, tmp_path / "study"), original.project)


@pytest.fixture
def fresh(tmp_path, project):
    """One experiment, not yet run."""
    return new_study(tmp_path, project, SMALLEST)


@pytest.fixture
def empty(tmp_path, project):
    return new_study(tmp_path, project)


@pytest.fixture(scope="session")
def documented():
    """The code block of docs/scale.md that holds some words."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/scale.md").read_text(encoding="utf-8"), re.M | re.S)

    def find(words):
        (block,) = [block for block in blocks if words in block]
        return block

    return find
