"""What the Snakefile needs to know about a study: its plan, the fingerprints that trigger reruns, and job sizes."""

import hashlib
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from snakefit.config.keys import Dataset, Experiment
from snakefit.config.nodes import Node, from_python, overlaid, read_yaml
from snakefit.config.plan import Manifest, Plan, resolve
from snakefit.errors import SnakefitError
from snakefit.steps.job import Settings

DEFAULT_CONFIG = Path("config/config.yaml")

_PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARIES = (
    "chardet", "clevercsv", "formulaic", "jinja2", "matplotlib", "msgspec", "numpy", "polars", "pyarrow",
    "python-calamine", "scipy", "statsmodels",
)  # fmt: skip
_SHARED_CODE = ("arrays.py", "errors.py", "limits.py", "parallel.py", "storage.py", "config/*.py", "steps/job.py")
_DATA_CODE = (*_SHARED_CODE, "tables/*.py", "steps/__main__.py", "steps/data.py")
_MODEL_CODE = (*_DATA_CODE, "design/*.py", "solvers/*.py", "analysis/*.py", "steps/models.py")
_TEXT_CODE = ("report/overview.py", "report/prose.py", "report/rounding.py", "report/text.py")
_FIGURE_CODE = (*_MODEL_CODE, "report/overview.py", "report/figures/*.py", "steps/publish.py")
_REPORT_CODE = (*_FIGURE_CODE, "report/*.py", "report/templates/*.*")


def load_study(workflow: Any, config: dict[str, Any]) -> "Pipeline":
    """Read the config strictly and check it. A mistake ends the run with its message alone."""
    as_module = not workflow.modifier.is_main_snakefile()
    try:
        plan = _read_plan(workflow, config if as_module else None)
        pipeline = Pipeline(
            plan, as_module, any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
        )
        # In a module, another rule may still have to make the data, so only the jobs can check it.
        if workflow.is_main_process and not as_module:
            pipeline.check_changes(Path(workflow.modifier.pathvars.apply("<results>")))
        plan.refuse_problems()
    except SnakefitError as error:
        raise SystemExit(f"snakefit: {error}") from None
    return pipeline


def _read_plan(workflow: Any, module_config: dict[str, Any] | None) -> Plan:
    """Snakemake's own reading has lost line numbers and duplicate keys, and guessed at types."""
    problems: list[str] = []
    if module_config:
        return resolve(from_python(module_config, "the module's config"), "the module's config", problems)
    overrides = dict(workflow.config_settings.config)
    files = [Path(file) for file in workflow.overwrite_configfiles or []]
    files = files or [DEFAULT_CONFIG] * (DEFAULT_CONFIG.exists() or not overrides)
    root: Node = {}
    for file in files:
        root = overlaid(
            root, read_yaml(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file, problems)
        )
    return resolve(
        overlaid(root, from_python(overrides, "--config")) if overrides else root,
        str(next(iter(files), "--config")),
        problems,
    )


class Pipeline:
    """Jobs are grouped into scopes, such as `clean/howell`, each with a settings file named after its content."""

    def __init__(self, plan: Plan, as_module: bool = False, conda: bool = False) -> None:
        self.plan, self.as_module = plan, as_module
        self.experiments = list(plan.experiments)
        self.datasets = list(plan.datasets)
        self.predicting = [name for name, experiment in plan.experiments.items() if experiment.predict]
        self.run = [
            "env",
            f"PYTHONPATH={_PACKAGE.parent}",
            "python" if conda else sys.executable,
            "-P",
            "-m",
            "snakefit.steps",
        ]
        self._hashes: dict[str, str | None] = {}

    def dataset_of(self, experiment: str) -> str:
        return self.plan.experiments[experiment].dataset

    def settings_file(self, scope: str) -> str:
        return f"work/settings/{scope}/{hashlib.sha256(self.settings[scope].encode()).hexdigest()[:20]}.settings.json"

    @cached_property
    def settings(self) -> dict[str, str]:
        return {scope: msgspec.json.encode(settings).decode() for scope, settings in self._scopes()}

    def _scopes(self) -> Iterator[tuple[str, Settings]]:
        plan, data_code, model_code = self.plan, _code_hash(_DATA_CODE), _code_hash(_MODEL_CODE)
        datasets = {name: _canonical(dataset) for name, dataset in plan.datasets.items()}
        for name, dataset in datasets.items():
            reading = Dataset(
                path=dataset.path, read=dataset.read, missing=dataset.missing, categorical=dataset.categorical
            )
            yield f"read/{name}", Settings(data_code, reading, sha256=self._sha256(dataset.path))
            yield f"clean/{name}", Settings(data_code, dataset)
        for name, experiment in plan.experiments.items():
            variants = [msgspec.structs.replace(v, settings=_without_paths(v.settings)) for v in experiment.variants]
            yield f"fit/{name}", Settings(model_code, experiment=msgspec.structs.replace(experiment, variants=variants))
            if experiment.predict:
                yield (
                    f"predict/{name}",
                    Settings(model_code, experiment=experiment, sha256=self._sha256(experiment.predict)),
                )
        yield "diagnose", Settings(_code_hash(_TEXT_CODE))
        yield "plot", Settings(_code_hash(_FIGURE_CODE), formats=tuple(sorted({"png", *plan.report.figures})))
        # Sorted by name, so that reordering the config changes nothing.
        datasets, experiments = dict(sorted(datasets.items())), dict(sorted(plan.experiments.items()))
        contests = {
            name: (dataset, [e for e in experiments if self.dataset_of(e) == name])
            for name, dataset in datasets.items()
        }
        yield "leaderboard", Settings(model_code, contests=contests)
        seeds = {name: dataset.validation.seed for name, dataset in datasets.items()}
        code = _code_hash(_REPORT_CODE)
        hashes = dict(sorted(self._hashes.items()))
        yield (
            "report",
            Settings(code, manifest=Manifest(datasets, experiments, plan.report, hashes, seeds, code, _versions())),
        )

    def _sha256(self, path: str) -> str | None:
        if path not in self._hashes:
            self._hashes[path] = None
            if not self.as_module:
                with suppress(OSError, ValueError), Path(path).open("rb") as file:
                    self._hashes[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._hashes[path]

    def check_changes(self, results: Path) -> None:
        """Check against the data whatever has no settings file yet, and so has not passed this check before."""

        def changed(*scopes: str) -> bool:
            return any(not (results / self.settings_file(scope)).exists() for scope in scopes if scope in self.settings)

        datasets = [name for name in self.datasets if changed(f"read/{name}", f"clean/{name}")]
        experiments = [
            e for e in self.experiments if self.dataset_of(e) in datasets or changed(f"fit/{e}", f"predict/{e}")
        ]
        if datasets or experiments:
            from snakefit.steps.preflight import check_against_data

            check_against_data(self.plan, datasets, experiments)

    def megabytes(self, wildcards: Any) -> float:
        """About the size as text of the data behind a job."""
        names = dict(wildcards)
        name = names.get("dataset") or ("experiment" in names and self.dataset_of(names["experiment"]))
        paths = [Path(self.plan.datasets[each].path) for each in ([name] if name else self.datasets)]
        return (
            max(
                p.stat().st_size * (1 if p.suffix in (".csv", ".tsv", ".txt") else 4) if p.exists() else 0
                for p in paths
            )
            / 1e6
        )

    def threads(self, wildcards: Any) -> int:
        size = self.megabytes(wildcards)
        return 1 if size < 20 else 2 if size < 500 else 4

    def half_threads(self, wildcards: Any) -> int:
        """For the two jobs of an experiment that run side by side."""
        return max(self.threads(wildcards) // 2, 1)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return attempt * round(1000 + 0.6 * self.megabytes(wildcards))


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


def _code_hash(patterns: tuple[str, ...]) -> str:
    digest = hashlib.sha256(repr(_versions()).encode())
    for path in sorted(path for pattern in patterns for path in _PACKAGE.glob(pattern)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]
