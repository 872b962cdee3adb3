"""Check a config against its data before Snakemake starts, so that mistakes come together, each with its line.

The check is the first jobs themselves. Their outputs are kept by fingerprint, and their rules take them from there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from snakefit import storage
from snakefit.config.dataset import Dataset
from snakefit.config.plan import ExperimentPlan
from snakefit.data.evaluate import parse_for
from snakefit.design.formula import parse_formula
from snakefit.errors import SnakefitError, within
from snakefit.io.table import StoredTable, Table
from snakefit.parallel import ordered_map
from snakefit.pipeline.job import Job, ahead

# The section, name and key in the config, and what is wrong there.
Complaint = tuple[str, str, str, str]

_MOST_COMPLAINTS = 10


@dataclass
class _Entry:
    """A dataset or an experiment of the config."""

    section: str
    name: str
    complaints: list[Complaint] = field(default_factory=list)

    @contextmanager
    def noting(self, key: str) -> Iterator[None]:
        try:
            yield
        except SnakefitError as error:
            self.complaints.append((self.section, self.name, key, f"in '{self.name}', {error}"))

    def require(self, table: Table, columns_by_key: list[tuple[str, str]]) -> None:
        for key, column in dict.fromkeys(columns_by_key):
            if len(self.complaints) < _MOST_COMPLAINTS:
                with self.noting(key):
                    table.require([column])


def check(job: Job) -> list[Complaint]:
    """The job's settings are those of one dataset's cleaning and reading, and of its experiments that have changed."""
    clean, read, *_ = job.settings
    entry = _Entry("datasets", clean.removeprefix("clean/"))
    with entry.noting("path"):
        stored = _run_ahead(job, "data.read", [read], [])
    if entry.complaints:
        return entry.complaints
    table, cleaned = StoredTable(Path(stored[0])), None
    _check_dataset(entry, job.setting("dataset"), table)
    if not entry.complaints:
        with entry.noting(""):
            cleaned = stored + _run_ahead(job, "data.clean", [clean], stored)
    plans = {settings.experiment.name: settings.experiment for settings in job.settings.values() if settings.experiment}
    found = ordered_map(partial(_check_experiment, job, table, cleaned), list(plans.values()))
    return entry.complaints + [complaint for complaints in found for complaint in complaints]


def _check_dataset(entry: _Entry, dataset: Dataset, table: Table) -> None:
    validation, panel = dataset.validation, dataset.panel
    named = {
        "categorical": dataset.categorical,
        "missing": dataset.missing if isinstance(dataset.missing, dict) else (),
        "validation": (validation.group, validation.time),
        "panel": (panel.unit, panel.time) if panel else (),
    }
    if dataset.filter:
        with entry.noting("filter"), within("the filter"):
            parse_for(dataset.filter, table)
    entry.require(table, [(key, column) for key, columns in named.items() for column in columns if column])


def _check_experiment(job: Job, table: Table, cleaned: list[str] | None, plan: ExperimentPlan) -> list[Complaint]:
    entry, fit, predict = _Entry("experiments", plan.name), f"fit/{plan.name}", f"predict/{plan.name}"
    named = [pair for variant in plan.variants for pair in variant.settings.other_columns]
    with entry.noting("formula"):
        for formula in dict.fromkeys(variant.settings.formula for variant in plan.variants):
            named += [("formula", column) for column in parse_formula(formula, table.layout.columns).columns]
    entry.require(table, named)
    if cleaned and not entry.complaints:
        with entry.noting("formula"):
            designs = _run_ahead(job, "models.design", [fit], cleaned)
            if plan.predict:
                with entry.noting("predict"):
                    _run_ahead(job, "predictions.read_new_rows", [predict, fit], cleaned + designs)
    return entry.complaints


def _run_ahead(job: Job, step: str, scopes: list[str], inputs: list[str]) -> list[str]:
    """Returns the step's outputs."""
    settings = {scope: job.settings[scope] for scope in scopes}
    done = ahead(Path(str(job.into)), step, settings[scopes[0]])
    if not done.exists():
        with storage.atomic(done) as draft:
            Job(step, settings, inputs, into=str(draft)).run()
    return [str(path) for path in done.iterdir()]
