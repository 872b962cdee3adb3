"""A whole config, checked and resolved into the datasets and variants to run."""

import re
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from snakefit import limits
from snakefit.config.consistency import dataset_conflicts, experiment_conflicts
from snakefit.config.convert import build, fields_of
from snakefit.config.dataset import Dataset, Panel
from snakefit.config.experiment import Experiment
from snakefit.config.grid import VariantPlan, expand
from snakefit.config.nodes import Node, Text
from snakefit.config.report import Report
from snakefit.config.study import Config
from snakefit.errors import SnakefitError, shortened, suggestion

_NAME = re.compile(r"\w[\w.-]{0,59}")
# File systems allow 255 bytes, and files are named after an experiment with a few more.
_LONGEST_FOLDER = 200
_SNAKEMAKE_KEYS = ("pathvars",)


class ExperimentPlan(msgspec.Struct, frozen=True):
    name: str
    dataset: str
    variants: list[VariantPlan]
    # For an experiment that `each` made: the name that was typed, and its value of each key or `$name`.
    family: str | None = None
    each: dict[str, str] = {}
    panel: Panel | None = None
    # With `same_rows`, what decides the rows of each model on the dataset.
    peers: list[Experiment] = []

    @property
    def select(self) -> Literal["one_se", "min"]:
        """How the best variant is chosen. In a grid, `select` chooses only each variant's own λ."""
        return "min" if all(variant.settings.select == "min" for variant in self.variants) else "one_se"

    @property
    def predict(self) -> str | None:
        return self.variants[0].settings.predict


class Manifest(msgspec.Struct):
    """All that determines a study's results."""

    datasets: dict[str, Dataset]
    experiments: dict[str, ExperimentPlan]
    report: Report
    sha256: dict[str, str | None]
    seeds: dict[str, int]
    code: str
    versions: dict[str, str]


@dataclass
class Plan:
    """The parts of a config that are right, and `problems` for the rest."""

    datasets: dict[str, Dataset] = field(default_factory=dict)
    experiments: dict[str, ExperimentPlan] = field(default_factory=dict)
    report: Report = field(default_factory=Report)
    problems: list[str] = field(default_factory=list)
    _places: dict[tuple[str, ...], str] = field(default_factory=dict)

    def complain(self, section: str, name: str, key: str, message: str) -> None:
        place = self._places.get((section, name, key), self._places[section, name])
        self.problems.append(f"{place}: {message}")

    def refuse_problems(self) -> None:
        problems = list(dict.fromkeys(self.problems))
        if len(problems) > 1:
            raise SnakefitError("\n  - ".join([f"{len(problems)} things to fix:", *problems[:100]]))
        if problems:
            raise SnakefitError(problems[0])


def resolve(root: Node, source: str, problems: list[str]) -> Plan:
    plan = Plan(problems=problems)
    sections = {str(key): (key, value) for key, value in root.items()} if isinstance(root, dict) else {}
    for name, (key, value) in sections.items():
        if name == "report" and value is not None:
            plan.report = build(Report, value, key, problems) or Report()
        elif name not in (*fields_of(Config), *_SNAKEMAKE_KEYS):
            problems.append(f"{key.place}: unknown key '{shortened(key)}'. {suggestion(key, fields_of(Config))}")
    datasets, experiments = (
        _entries(plan, name, *sections.get(name, (Text(name, source), None))) for name in ("datasets", "experiments")
    )
    for name, node in datasets.items():
        if dataset := build(Dataset, node, name, problems):
            plan.datasets[str(name)] = dataset
            for conflict in dataset_conflicts(dataset):
                plan.complain("datasets", name, *conflict)
    for name, node in experiments.items():
        if len(plan.experiments) <= limits.EXPERIMENTS:
            _add_experiments(plan, name, node, [str(dataset) for dataset in datasets])
    if len(plan.experiments) > limits.EXPERIMENTS:
        problems.append(f"{source}: with `each`, there are more experiments than the limit of {limits.EXPERIMENTS}.")
    for dataset_name, dataset in plan.datasets.items():
        _share_dataset_keys(plan, dataset_name, dataset)
    if plan.report.tables:
        _check_paper_tables(plan, sections["report"][0], [*map(str, experiments), *plan.experiments])
    return plan


def _share_dataset_keys(plan: Plan, name: str, dataset: Dataset) -> None:
    """Hand each of a dataset's experiments the keys that bear on its designs."""
    members = [experiment for experiment in plan.experiments.values() if experiment.dataset == name]
    models = [variant.settings for member in members for variant in member.variants] if dataset.same_rows else []
    peers = list(dict.fromkeys(settings.row_keys for settings in models))
    for member in members:
        plan.experiments[member.name] = msgspec.structs.replace(member, panel=dataset.panel, peers=peers)


def _check_paper_tables(plan: Plan, key: Text, experiments: list[str]) -> None:
    for name, table in plan.report.tables.items():
        plan.problems += [
            f"{key.place}: the table '{name}' lists '{model}', which is no experiment. {suggestion(model, experiments)}"
            for model in table.models
            if model not in experiments
        ]


def _entries(plan: Plan, section: str, key: Text, node: Node) -> dict[Text, Node]:
    if not isinstance(node, dict) or not 0 < len(node) <= limits.EXPERIMENTS:
        plan.problems.append(f"{key.place}: `{section}` must hold from 1 to {limits.EXPERIMENTS} entries, by name.")
        return {}
    seen = set()
    for name, entry in node.items():
        plan._places[section, name] = name.place
        plan._places |= {(section, name, inner): inner.place for inner in _keys_of(entry)}
        if not _NAME.fullmatch(name):
            message = f"'{shortened(name)}' names a folder, so use up to 60 letters, digits, '_', '-' and '.'."
            plan.complain(section, name, "", message)
        elif name.casefold() in seen:
            plan.complain(section, name, "", f"'{name}' differs from another name only in case. Rename one.")
        seen.add(name.casefold())
    return node


def _keys_of(entry: Node) -> list[Text]:
    """The keys that an entry sets, directly, in its grid or under `each`."""
    if not isinstance(entry, dict):
        return []
    return [*entry, *(key for name, grid in entry.items() if name in ("grid", "each") for key in _keys_of(grid))]


def _add_experiments(plan: Plan, name: Text, node: Node, datasets: list[str]) -> None:
    if not isinstance(node, dict):
        plan.complain("experiments", name, "", f"'{name}' must hold keys, such as `formula: y ~ x`.")
        return
    known = len(plan.problems)
    members = list(expand(node, name, plan.problems))
    settings = [variant.settings for _, _, variants in members for variant in variants]
    # A mistyped method falls back on the default, which would make its other keys look idle.
    if settings and not any("`method`" in problem or "`solver`" in problem for problem in plan.problems[known:]):
        for conflict in experiment_conflicts(settings, list(_keys_of(node))):
            plan.complain("experiments", name, *conflict)
    for member, each, variants in members:
        if each:
            _name_member(plan, name, member, node)
        dataset = variants[0].settings.dataset or (datasets[0] if len(datasets) == 1 else None)
        if dataset in datasets:
            plan.experiments[member] = ExperimentPlan(member, str(dataset), variants, str(name) if each else None, each)
        elif datasets:
            fault = f"there is no dataset '{dataset}'" if dataset else f"'{name}' needs `dataset`"
            plan.complain("experiments", name, "dataset", f"{fault}. {suggestion(dataset or '', datasets)}")


def _name_member(plan: Plan, family: Text, member: str, node: Node) -> None:
    """Give an experiment that `each` made the places of its family's keys."""
    taken = {place[1].casefold() for place in plan._places if place[0] == "experiments" and len(place) == 2}
    if member.casefold() in taken:
        plan.complain("experiments", family, "each", f"`each` makes '{member}', which is already taken. Rename one.")
    if len(member.encode(errors="replace")) > _LONGEST_FOLDER:
        message = f"'{shortened(member)}' is too long for a folder. Name the values, as in {{short: value}}."
        plan.complain("experiments", family, "each", message)
    plan._places["experiments", member] = family.place
    plan._places |= {("experiments", member, key): key.place for key in _keys_of(node)}
