"""Check a config against its data before any job starts, so that a mistake costs no result."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from snakefit.config.dataset import Dataset
from snakefit.config.plan import Plan
from snakefit.data import expressions
from snakefit.data.clean import select_rows
from snakefit.data.evaluate import check_functions
from snakefit.data.folds import Folds
from snakefit.design.formula import parse_formula
from snakefit.errors import SnakefitError, within
from snakefit.io.read import read_header, read_table
from snakefit.io.table import Table

# A larger file is checked by its header here, and in full by the first jobs.
_WHOLE_FILE_BYTES = 64_000_000


def check_against_data(plan: Plan, datasets: Collection[str], experiments: Collection[str]) -> None:
    """Add what is wrong with these datasets and experiments to the plan's problems."""
    for name, dataset in plan.datasets.items():
        wanted = [other for other in experiments if plan.experiments[other].dataset == name]
        if name in datasets or wanted:
            with tempfile.TemporaryDirectory(prefix="snakefit-") as scratch, _noting(plan, "datasets", name, "path"):
                table = _read(dataset, Path(scratch, "table"))
                folds = _check_dataset(plan, name, table)
                for index, experiment in enumerate(wanted):
                    _check_experiment(plan, experiment, table, folds, Path(scratch, str(index)))


@contextmanager
def _noting(plan: Plan, section: str, name: str, key: str) -> Iterator[None]:
    try:
        yield
    except SnakefitError as error:
        plan.complain(section, name, key, f"in '{name}', {error}")


def _read(dataset: Dataset, folder: Path) -> Table:
    large = Path(dataset.path).is_file() and Path(dataset.path).stat().st_size > _WHOLE_FILE_BYTES
    return read_header(dataset) if large else read_table(dataset, folder)


def _check_dataset(plan: Plan, name: str, table: Table) -> Folds | None:
    dataset, known = plan.datasets[name], len(plan.problems)
    named = [("categorical", column) for column in dataset.categorical]
    named += [("missing", column) for column in dataset.missing] if isinstance(dataset.missing, dict) else []
    named += [("validation", column) for column in (dataset.validation.group, dataset.validation.time) if column]
    with _noting(plan, "datasets", name, "filter"), within("the filter"):
        if dataset.filter:
            check_functions(condition := expressions.parse(dataset.filter))
            named += [("filter", column) for column in condition.columns]
    for key, column in named:
        with _noting(plan, "datasets", name, key):
            table.require([column])
    with _noting(plan, "datasets", name, ""):
        if table.layout.n_rows and len(plan.problems) == known:
            return Folds(table, select_rows(table, dataset).rows, dataset.validation)
    return None


def _check_experiment(plan: Plan, name: str, table: Table, folds: Folds | None, scratch: Path) -> None:
    experiment, known = plan.experiments[name], len(plan.problems)
    named = dict.fromkeys(pair for variant in experiment.variants for pair in variant.settings.other_columns)
    with _noting(plan, "experiments", name, "formula"):
        for formula in dict.fromkeys(variant.settings.formula for variant in experiment.variants):
            named |= dict.fromkeys(
                ("formula", column) for column in parse_formula(formula, table.layout.columns).columns
            )
    for key, column in named:
        if len(plan.problems) < known + 10:
            with _noting(plan, "experiments", name, key):
                table.require([column])
    if folds and len(plan.problems) == known:
        _check_values(plan, name, folds, scratch)


def _check_values(plan: Plan, name: str, folds: Folds, scratch: Path) -> None:
    from snakefit.fitting.setup import set_up_all
    from snakefit.results.new_rows import check_new_rows, prediction_source

    experiment, designs = plan.experiments[name], []
    with _noting(plan, "experiments", name, "formula"):
        designs = [setup.design for setup in set_up_all(experiment, folds.table, folds.rows).values()]
    if experiment.predict:
        with _noting(plan, "experiments", name, "predict"):
            new = _read(prediction_source(experiment.predict, plan.datasets[experiment.dataset], designs), scratch)
            for design in designs:
                new.require(design.variables)
                if new.layout.n_rows:
                    check_new_rows(design, new)
