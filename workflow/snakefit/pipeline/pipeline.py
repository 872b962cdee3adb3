"""A study as the rules see it: its names, its settings files, and the running of each job."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from snakefit import storage
from snakefit.config.plan import Plan
from snakefit.pipeline import hashes, launcher
from snakefit.pipeline.folder import ResultsFolder, link
from snakefit.pipeline.job import Answer, Job, ahead
from snakefit.pipeline.scopes import scopes
from snakefit.report.paper.choices import chosen_models, chosen_terms

# What Snakemake would take for a wildcard or a path variable.
PATTERN = re.compile(r"[{}]|<\w+>")


class JobFailed(Exception):
    """The job has told the terminal and its log why."""


class Pipeline:
    def __init__(self, plan: Plan, results: ResultsFolder, as_module: bool, preload: bool) -> None:
        """`preload` pays when this process starts many jobs, as a dry run or a cluster's node does not."""
        self.plan, self.results, self.as_module = plan, results, as_module
        self.experiments = list(plan.experiments)
        self.datasets = list(plan.datasets)
        self.predicting = [name for name, experiment in plan.experiments.items() if experiment.predict]
        self._preload = preload
        self._files = [("datasets", name, "path", dataset.path) for name, dataset in plan.datasets.items()]
        self._files += [("experiments", name, "predict", self.predict_file(name)) for name in self.predicting]
        # In a module, another rule may still have to make the data.
        paths = sorted({path for *_, path in self._files})
        self.settings = scopes(plan, {path: None if as_module else hashes.sha256(path) for path in paths})
        self.fingerprints = {scope: settings.fingerprint for scope, settings in self.settings.items()}

    def dataset_of(self, experiment: str) -> str:
        return self.plan.experiments[experiment].dataset

    def predict_file(self, experiment: str) -> str:
        return str(self.plan.experiments[experiment].predict)

    def settings_file(self, scope: str) -> str:
        return f"work/settings/{scope}/{self.fingerprints[scope]}.settings.json"

    def check_paths(self) -> None:
        for section, name, key, path in self._files:
            if self.results.writes(path):
                self.plan.complain(section, name, key, f"{path} is among this study's results. Copy it elsewhere.")
            if self.as_module and PATTERN.search(path):
                self.plan.complain(section, name, key, f"in a module, {path} cannot hold {{}} or <>. Rename the file.")

    def check_changes(self, threads: int) -> None:
        """Check against the data whatever has no settings file yet, and so has not passed this check before."""

        def changed(*candidates: str) -> bool:
            files = [self.results.root / self.settings_file(scope) for scope in candidates if scope in self.settings]
            return not all(map(os.path.exists, files))

        for dataset in self.datasets:
            own = [f"clean/{dataset}", f"read/{dataset}"]
            pairs = [
                (f"fit/{name}", f"predict/{name}") for name in self.experiments if self.dataset_of(name) == dataset
            ]
            wanted = [scope for pair in pairs if changed(*pair) for scope in pair if scope in self.settings]
            if wanted or changed(*own):
                settings = {scope: self.settings[scope] for scope in own + wanted}
                job = Job("preflight.check", settings, into=str(self.results.store), title=f"check {dataset}")
                for complaint in self._ask(job, threads):
                    self.plan.complain(*complaint)

    def check_paper_tables(self) -> None:
        """Check `keep` and `drop` against the designs that the preflight made. The report checks any others."""
        for name, keys in self.plan.report.tables.items():
            files = [self.design_ahead(model) / "terms.json" for _, model in chosen_models(keys, self.plan.experiments)]
            if all(file.exists() for file in files):
                chosen_terms(name, keys, [term for file in files for term in msgspec.json.decode(file.read_bytes())])

    def design_ahead(self, experiment: str) -> Path:
        return ahead(self.results.store, "models.design", self.settings[f"fit/{experiment}"])

    def record(self, scope: str, path: str) -> None:
        # The old file goes, so that returning to earlier settings is a change too.
        for old in Path(path).parent.glob("*.json"):
            old.unlink()
        storage.write_bytes(Path(path), msgspec.json.encode(self.settings[scope]))

    def run(self, step: str, rule: Mapping[str, Any]) -> None:
        """Run a rule's job. `rule` holds the variables of its `run` block."""
        files = re.finditer(r"/work/settings/(.*)/\w+\.settings\.json$", "\n".join(rule["input"]), re.MULTILINE)
        settings = {file[1]: self.settings[file[1]] for file in files}
        title = " ".join([step.partition(".")[2], *rule["wildcards"]])
        job = Job(step, settings, list(rule["input"]), list(rule["output"]), title=title, log=rule["log"][0])
        done = ahead(self.results.store, step, next(iter(settings.values())))
        # The preflight ran outside any conda environment.
        if done.exists() and not rule["conda_env"]:
            _take(done, job)
        else:
            job.environment = {"TMPDIR": rule["resources"].tmpdir}
            self._ask(job, rule["threads"], rule["conda_env"])

    def _ask(self, job: Job, threads: int, conda_env: str | None = None) -> Any:
        job.folder = str(Path.cwd())
        job.environment |= dict.fromkeys(["OMP_NUM_THREADS", "POLARS_MAX_THREADS"], str(threads))
        reply = launcher.exchange(launcher.worker(conda_env, self._preload), msgspec.json.encode(job))
        answer = msgspec.json.decode(reply, type=Answer) if reply else None
        if answer is None:
            advice = "Unless you stopped it, memory probably ran out: use fewer design columns, folds or --cores."
            print(f"snakefit {job.title}: the job was killed. {advice}", file=sys.stderr)
        if answer is None or not answer.succeeded:
            raise JobFailed(f"{job.title} failed")
        return answer.value


def _take(done: Path, job: Job) -> None:
    for output in map(Path, job.outputs):
        with storage.atomic(output) as draft:
            # A file is copied, as two links to it would share the date that Snakemake sets.
            (link if (done / output.name).is_dir() else shutil.copyfile)(done / output.name, draft)
    Path(str(job.log)).write_text("done by the preflight\n")
