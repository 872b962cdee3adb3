"""A rule's input and output files, found by their names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from snakefit.config.dataset import Dataset
from snakefit.config.plan import ExperimentPlan, Manifest


class Settings(msgspec.Struct, omit_defaults=True):
    """What one group of jobs depends on. Their settings file is named after its hash, so any change reruns them."""

    code: str
    dataset: Dataset | None = None
    experiment: ExperimentPlan | None = None
    # Of the file that the jobs read or, for a fit, of its dataset's settings and file.
    sha256: str | None = None
    formats: tuple[str, ...] = ()
    # For each dataset, its validation and the experiments on it.
    contests: dict[str, tuple[Dataset, list[str]]] = {}
    manifest: Manifest | None = None


@dataclass
class Job:
    inputs: list[Path]
    outputs: list[Path]

    def input(self, name: str) -> Path:
        return next(path for path in self.inputs if path.match(name))

    def output(self, name: str) -> Path:
        return next(path for path in self.outputs if path.match(name))

    @cached_property
    def _settings(self) -> list[Settings]:
        files = [path for path in self.inputs if path.match("*.settings.json")]
        return [msgspec.json.decode(path.read_bytes(), type=Settings) for path in files]

    def setting(self, name: str) -> Any:
        return next(value for settings in self._settings if (value := getattr(settings, name)))
