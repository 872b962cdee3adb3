"""Check a config against its data before Snakemake starts, so that mistakes come together, each with its line.

The check is the first jobs themselves. Their outputs are kept by fingerprint, and their rules take them from there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from snakefit import storage
from snakefit.config.dataset import Dataset
from snakefit.config.plan import ExperimentPlan
from snakefit.data.evaluate import parse_for
from snakefit.design.formula import parse_formula
from snakefit.errors import SnakefitError, within
from snakefit.io.table import StoredTable, Table
from snakefit.pipeline.job import Job, ahead

# The section, name and key in the config, and what is wrong there.
Complaint = tuple[str, str, str, str]

_MOST_COMPLAINTS = 10


def check(job: Job) -> list[Complaint]:
    """The job's settings are those of one dataset, and of its experiments that have changed."""
    preflight = _Preflight(job)
    with preflight.noting("datasets", preflight.name, "path"):
        preflight.run()
    return preflight.complaints


class _Preflight:
    def __init__(self, job: Job) -> None:
        self._settings, self._store = job.settings, Path(str(job.into))
        (self.name,) = self._names("clean")
        self._dataset: Dataset = job.setting("dataset")
        self._inputs: list[str] = []
        self.complaints: list[Complaint] = []

    def run(self) -> None:
        self._inputs += self._run_ahead("data.read", [f"read/{self.name}"], [])
        table = StoredTable(Path(self._inputs[0]))
        self._check_dataset(table)
        if not self.complaints:
            with self.noting("datasets", self.name, ""):
                self._inputs += self._run_ahead("data.clean", [f"clean/{self.name}"], self._inputs)
        cleaned = not self.complaints
        for name in self._names("fit"):
            known = len(self.complaints)
            self._check_columns(self._settings[f"fit/{name}"].experiment, table)  # type: ignore[arg-type]
            if cleaned and len(self.complaints) == known:
                self._check_values(name)

    @contextmanager
    def noting(self, section: str, name: str, key: str) -> Iterator[None]:
        try:
            yield
        except SnakefitError as error:
            self.complaints.append((section, name, key, f"in '{name}', {error}"))

    def _names(self, kind: str) -> list[str]:
        return [scope.removeprefix(f"{kind}/") for scope in self._settings if scope.startswith(f"{kind}/")]

    def _run_ahead(self, step: str, scopes: list[str], inputs: list[str]) -> list[str]:
        settings = {scope: self._settings[scope] for scope in scopes}
        done = ahead(self._store, step, settings[scopes[0]])
        if not done.exists():
            with storage.atomic(done) as draft:
                Job(step, settings, inputs, into=str(draft)).run()
        return [str(path) for path in done.iterdir()]

    def _check_dataset(self, table: Table) -> None:
        dataset = self._dataset
        named = [("categorical", column) for column in dataset.categorical]
        named += [("missing", column) for column in dataset.missing] if isinstance(dataset.missing, dict) else []
        named += [("validation", column) for column in (dataset.validation.group, dataset.validation.time) if column]
        named += (
            [("panel", column) for column in (dataset.panel.unit, dataset.panel.time) if column]
            if dataset.panel
            else []
        )
        with self.noting("datasets", self.name, "filter"), within("the filter"):
            if dataset.filter:
                parse_for(dataset.filter, table)
        for key, column in named:
            with self.noting("datasets", self.name, key):
                table.require([column])

    def _check_columns(self, experiment: ExperimentPlan, table: Table) -> None:
        most = len(self.complaints) + _MOST_COMPLAINTS
        named = dict.fromkeys(pair for variant in experiment.variants for pair in variant.settings.other_columns)
        with self.noting("experiments", experiment.name, "formula"):
            for formula in dict.fromkeys(variant.settings.formula for variant in experiment.variants):
                columns = parse_formula(formula, table.layout.columns).columns
                named |= dict.fromkeys(("formula", column) for column in columns)
        for key, column in named:
            if len(self.complaints) < most:
                with self.noting("experiments", experiment.name, key):
                    table.require([column])

    def _check_values(self, name: str) -> None:
        fit, predict = f"fit/{name}", f"predict/{name}"
        with self.noting("experiments", name, "formula"):
            designs = self._run_ahead("models.design", [fit], self._inputs)
            if predict in self._settings:
                with self.noting("experiments", name, "predict"):
                    self._run_ahead("predictions.read_new_rows", [predict, fit], self._inputs + designs)
