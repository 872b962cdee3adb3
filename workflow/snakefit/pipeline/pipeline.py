"""What the Snakefile needs to know about a study: its plan, the fingerprints that trigger reruns, and job sizes."""

import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment
from snakefit.config.plan import Manifest, Plan
from snakefit.pipeline.job import Settings

_PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARIES = (
    "chardet", "clevercsv", "formulaic", "jinja2", "matplotlib", "msgspec", "numpy", "pillow", "polars", "pyarrow",
    "python-calamine", "scipy", "statsmodels",
)  # fmt: skip
# The files and folders whose edits rerun each group of jobs.
_SHARED_CODE = ("arrays.py", "errors.py", "limits.py", "parallel.py", "storage.py", "config", "pipeline/job.py")
_DATA_CODE = (*_SHARED_CODE, "io", "data", "pipeline/__main__.py", "pipeline/data.py")
_MODEL_CODE = (
    *_DATA_CODE,
    "design",
    "linalg",
    "fitting",
    "estimators",
    "validation",
    "inference",
    "checks",
    "results",
    "pipeline/models.py",
)
_WORDING_CODE = ("report/overview.py", "report/prose.py", "report/rounding.py")
_TEXT_CODE = (*_MODEL_CODE, *_WORDING_CODE, "report/text.py")
_LEADERBOARD_CODE = (*_MODEL_CODE, "pipeline/publish.py")
_FIGURE_CODE = (*_LEADERBOARD_CODE, *_WORDING_CODE, "report/figures")
_REPORT_CODE = (*_LEADERBOARD_CODE, "report")

# Below the results folder, the paths that rules write.
_WRITTEN = re.compile(r"leaderboard\.csv|(work|(datasets|experiments)/[^/]+)/.*")
# What Snakemake would take for a wildcard or a path variable.
_PATTERN = re.compile(r"[{}]|<\w+>")


class Pipeline:
    """Jobs are grouped into scopes, such as `clean/howell`, each with a settings file named after its content."""

    def __init__(self, plan: Plan, as_module: bool = False, conda: bool = False) -> None:
        self.plan, self.as_module = plan, as_module
        self.experiments = list(plan.experiments)
        self.datasets = list(plan.datasets)
        self.predicting = [name for name, experiment in plan.experiments.items() if experiment.predict]
        self._python = "python" if conda else sys.executable
        self._hashes: dict[str, str | None] = {}

    def run(self, wildcards: Any, threads: int) -> list[str]:
        """How a job starts. Snakemake does not track a param that takes `threads`, so moving Python reruns nothing."""
        return ["env", f"POLARS_MAX_THREADS={threads}", self._python, "-P", str(_PACKAGE / "pipeline/__main__.py")]

    def dataset_of(self, experiment: str) -> str:
        return self.plan.experiments[experiment].dataset

    @staticmethod
    def nameable(path: str) -> bool:
        """Whether Snakemake would take this path as it is written."""
        return not _PATTERN.search(path)

    def settings_file(self, scope: str) -> str:
        return f"work/settings/{scope}/{_fingerprint(self.settings[scope].encode())}.settings.json"

    @cached_property
    def settings(self) -> dict[str, str]:
        return {scope: msgspec.json.encode(settings).decode() for scope, settings in self._scopes()}

    def _scopes(self) -> Iterator[tuple[str, Settings]]:
        plan, data_code, model_code = self.plan, _code_hash(_DATA_CODE), _code_hash(_MODEL_CODE)
        datasets = {name: _canonical(dataset) for name, dataset in plan.datasets.items()}
        sources = {}
        for name, dataset in datasets.items():
            reading = Dataset(
                path=dataset.path, read=dataset.read, missing=dataset.missing, categorical=dataset.categorical
            )
            sha256 = self._sha256(dataset.path)
            sources[name] = _fingerprint(msgspec.json.encode([dataset, sha256]))
            yield f"read/{name}", Settings(data_code, reading, sha256=sha256)
            yield f"clean/{name}", Settings(data_code, dataset)
        for name, experiment in plan.experiments.items():
            variants = [msgspec.structs.replace(v, settings=_without_paths(v.settings)) for v in experiment.variants]
            fitting = msgspec.structs.replace(experiment, variants=variants)
            yield f"fit/{name}", Settings(model_code, experiment=fitting, sha256=sources.get(experiment.dataset))
            if path := experiment.predict:
                yield f"predict/{name}", Settings(model_code, experiment=experiment, sha256=self._sha256(path))
        yield "diagnose", Settings(_code_hash(_TEXT_CODE))
        yield "plot", Settings(_code_hash(_FIGURE_CODE), formats=tuple(sorted({"png", *plan.report.figures})))
        # Sorted by name, so that reordering the config changes nothing.
        datasets, experiments = dict(sorted(datasets.items())), dict(sorted(plan.experiments.items()))
        contests = {
            name: (dataset, [e for e in experiments if self.dataset_of(e) == name])
            for name, dataset in datasets.items()
        }
        yield "leaderboard", Settings(_code_hash(_LEADERBOARD_CODE), contests=contests)
        seeds = {name: dataset.validation.seed for name, dataset in datasets.items()}
        code = _code_hash(_REPORT_CODE)
        hashes = dict(sorted(self._hashes.items()))
        manifest = Manifest(datasets, experiments, plan.report, hashes, seeds, code, _versions())
        yield "report", Settings(code, manifest=manifest)

    def _sha256(self, path: str) -> str | None:
        if path not in self._hashes:
            self._hashes[path] = None
            # Only a regular file has an end to read to.
            if not self.as_module and os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a long name)
                with suppress(OSError), Path(path).open("rb") as file:
                    self._hashes[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._hashes[path]

    def check_paths(self, results: Path) -> None:
        files = [("datasets", name, "path", dataset.path) for name, dataset in self.plan.datasets.items()]
        files += [
            ("experiments", name, "predict", str(self.plan.experiments[name].predict)) for name in self.predicting
        ]
        for section, name, key, path in files:
            with suppress(ValueError):  # The path is elsewhere.
                if _WRITTEN.fullmatch(Path(os.path.realpath(path)).relative_to(results.resolve()).as_posix()):
                    self.plan.complain(section, name, key, f"{path} is among this study's results. Copy it elsewhere.")
            if self.as_module and not self.nameable(path):
                self.plan.complain(section, name, key, f"in a module, {path} cannot hold {{}} or <>. Rename the file.")

    def check_changes(self, results: Path) -> None:
        """Check against the data whatever has no settings file yet, and so has not passed this check before."""

        def changed(*scopes: str) -> bool:
            files = [results / self.settings_file(scope) for scope in scopes if scope in self.settings]
            return not all(map(os.path.exists, files))

        datasets = [name for name in self.datasets if changed(f"read/{name}", f"clean/{name}")]
        experiments = [name for name in self.experiments if changed(f"fit/{name}", f"predict/{name}")]
        if datasets or experiments:
            from snakefit.pipeline.preflight import check_against_data

            check_against_data(self.plan, datasets, experiments)

    def megabytes(self, wildcards: Any) -> float:
        """About the size as text of the data behind a job."""
        names = dict(wildcards)
        name = names.get("dataset") or ("experiment" in names and self.dataset_of(names["experiment"]))
        return max(_megabytes(Path(self.plan.datasets[each].path)) for each in ([name] if name else self.datasets))

    def threads(self, wildcards: Any) -> int:
        size = self.megabytes(wildcards)
        return 1 if size < 20 else 2 if size < 500 else 4

    def half_threads(self, wildcards: Any) -> int:
        """For the two jobs of an experiment that run side by side."""
        return max(self.threads(wildcards) // 2, 1)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return attempt * round(1000 + 1.5 * self.megabytes(wildcards))


def _megabytes(path: Path) -> float:
    packing = 1 if path.suffix.lower() in (".csv", ".tsv", ".txt") else 4
    return path.stat().st_size * packing / 1e6 if path.exists() else 0


def _canonical(dataset: Dataset) -> Dataset:
    missing = dict(sorted(dataset.missing.items())) if isinstance(dataset.missing, dict) else dataset.missing
    return msgspec.structs.replace(dataset, missing=missing)


def _without_paths(settings: Experiment) -> Experiment:
    return msgspec.structs.replace(settings, predict=None, dataset=None)


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def _code_hash(parts: tuple[str, ...]) -> str:
    paths = {path for part in parts for path in (_PACKAGE / part, *(_PACKAGE / part).rglob("*"))}
    # By suffix, to pass over bytecode and what editors leave behind.
    sources = sorted(path for path in paths if path.suffix in (".py", ".html", ".css", ".js") and path.is_file())
    return _fingerprint(b"".join([repr(_versions()).encode(), *(path.read_bytes() for path in sources)]))


def _fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
