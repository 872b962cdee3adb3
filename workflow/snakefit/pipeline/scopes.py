"""Jobs are grouped into scopes, such as `clean/howell`, each with the settings that decide when they rerun."""

from functools import cache
from pathlib import Path

import msgspec

from snakefit.config.dataset import Dataset
from snakefit.config.plan import ExperimentPlan, Manifest, Plan
from snakefit.config.report import Report
from snakefit.pipeline import sources
from snakefit.pipeline.columns import needs
from snakefit.pipeline.job import Settings, fingerprint

# A file up to this size is read whole, so that a new column in a formula does not have it read again.
_SMALL_BYTES = 1_000_000


def scopes(plan: Plan, hashes: dict[str, str | None]) -> dict[str, Settings]:
    # Sorted by name, so that reordering the config changes nothing. The members of an `each` keep their order.
    datasets = {name: _canonical(dataset) for name, dataset in sorted(plan.datasets.items())}
    experiments = dict(sorted(plan.experiments.items(), key=lambda item: item[1].family or item[0]))
    found: dict[str, Settings] = {}
    contents = {}
    for name, dataset in datasets.items():
        reading = Dataset(
            path=dataset.path, read=dataset.read, missing=dataset.missing, categorical=dataset.categorical
        )
        read = Settings(_code("data"), dataset=reading, sha256=hashes[dataset.path])
        # Taken before the columns are named: no fit depends on which others were read.
        contents[name] = read.fingerprint
        if read.sha256 and Path(dataset.path).stat().st_size > _SMALL_BYTES:
            read.needs = needs(
                dataset, (experiment for experiment in experiments.values() if experiment.dataset == name)
            )
        found |= {f"read/{name}": read, f"clean/{name}": Settings(_code("data"), read.fingerprint, dataset)}
    for name, experiment in experiments.items():
        on = experiment.dataset
        fit = Settings(_code("models"), contents.get(on), datasets.get(on), _without_paths(experiment))
        found[f"fit/{name}"] = fit
        if path := experiment.predict:
            found[f"predict/{name}"] = Settings(
                _code("predictions"), fit.fingerprint, experiment=experiment, sha256=hashes[path]
            )

    contests = {
        name: (dataset, [experiment.name for experiment in experiments.values() if experiment.dataset == name])
        for name, dataset in datasets.items()
    }
    looks = Report(figures=tuple(sorted({"png", *plan.report.figures})), labels=plan.report.labels)
    seeds = {name: dataset.validation.seed for name, dataset in datasets.items()}
    manifest = Manifest(datasets, experiments, plan.report, hashes, seeds, _code("publish"), sources.versions())
    return found | {
        "plot": Settings(_code("plots"), report=looks),
        "leaderboard": Settings(_code("ranking"), contests=contests),
        "advise": Settings(_code("advice"), report=Report(labels=plan.report.labels), experiments=experiments),
        "report": Settings(_code("publish"), manifest=manifest),
    }


@cache
def _code(module: str) -> str:
    return fingerprint(repr(sources.versions()).encode() + sources.code_of(module))


def _canonical(dataset: Dataset) -> Dataset:
    missing = dict(sorted(dataset.missing.items())) if isinstance(dataset.missing, dict) else dataset.missing
    return msgspec.structs.replace(dataset, missing=missing)


def _without_paths(experiment: ExperimentPlan) -> ExperimentPlan:
    replace = msgspec.structs.replace
    variants = [
        replace(variant, settings=replace(variant.settings, predict=None, dataset=None))
        for variant in experiment.variants
    ]
    return replace(experiment, variants=variants)
