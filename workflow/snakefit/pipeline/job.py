"""What a job is told, and what it answers."""

import hashlib
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from snakefit.config.dataset import Dataset
from snakefit.config.plan import ExperimentPlan, Manifest
from snakefit.config.report import Report
from snakefit.pipeline.columns import Needs

DISK_REMEDY = "Free some space or fix the permissions, and run again."


class Settings(msgspec.Struct, omit_defaults=True):
    """All that one group of jobs depends on. Their settings file is named after its hash, so any change reruns them."""

    code: str
    # The fingerprint of the settings that the jobs' inputs were made with.
    upstream: str | None = None
    dataset: Dataset | None = None
    experiment: ExperimentPlan | None = None
    # Of the file that the jobs read. A module's file may not exist yet, and has none.
    sha256: str | None = None
    # The columns to read. None for all.
    needs: Needs | None = None
    report: Report | None = None
    experiments: dict[str, ExperimentPlan] = {}
    # For each dataset, its validation and the experiments on it.
    contests: dict[str, tuple[Dataset, list[str]]] = {}
    manifest: Manifest | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprint(msgspec.json.encode(self))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


class Job(msgspec.Struct):
    """`step` is a function of this package, as in `models.fit`. Files are found by the ends of their paths."""

    step: str
    # By scope, such as `clean/howell`.
    settings: dict[str, Settings]
    inputs: list[str] = []
    outputs: list[str] = []
    # Where a job that runs ahead of its rule puts all its outputs.
    into: str | None = None
    title: str = ""
    log: str | None = None
    folder: str = "."
    environment: dict[str, str] = {}

    def run(self) -> Any:
        module, _, function = self.step.partition(".")
        return getattr(import_module(f"snakefit.pipeline.{module}"), function)(self)

    def input(self, name: str) -> Path:
        return _find(name, self.inputs)

    def output(self, name: str) -> Path:
        return Path(self.into, name) if self.into else _find(name, self.outputs)

    def setting(self, name: str) -> Any:
        """From the first of the job's settings that has it."""
        values = (getattr(settings, name) for settings in self.settings.values())
        return next(filter(None, values), None)


decode_job = msgspec.json.Decoder(Job).decode


class Answer(msgspec.Struct):
    """A job that failed has already said why."""

    succeeded: bool
    value: Any = None


def ahead(store: Path, step: str, settings: Settings) -> Path:
    """Where the preflight leaves the outputs of a job, for its rule to take."""
    return store / f"{step}-{settings.fingerprint}"


def _find(name: str, paths: list[str]) -> Path:
    return Path(next(path for path in paths if path.endswith(f"/{name}")))
