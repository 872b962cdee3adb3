"""The jobs that run once for each experiment. Each picks up what the earlier ones computed."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import msgspec

from snakefit import estimators, storage
from snakefit.config.dataset import Dataset
from snakefit.data.clean import Selection
from snakefit.data.folds import Folds
from snakefit.fitting.memo import Memo
from snakefit.fitting.setup import Setup
from snakefit.io import output
from snakefit.io.table import Layout, StoredTable
from snakefit.pipeline.job import Job
from snakefit.results import diagnosis
from snakefit.results.plots import PlotData, plot_data, shown_variant
from snakefit.results.results import Results
from snakefit.results.saved.files import FILE_NAME, save_model
from snakefit.results.tables import TABLES, Labelled, tables_of
from snakefit.validation import memory
from snakefit.validation.grid_search import GridSearch


def warm_up() -> None:
    """In the worker, do once what each job would do on first use."""
    for method in pkgutil.iter_modules(estimators.__path__):
        import_module(f"{estimators.__name__}.{method.name}")
    for kind in (Layout, Selection, Setup, PlotData, *TABLES.values()):
        msgspec.msgpack.Decoder(kind)


def open_folds(table: Path, selection: Path, dataset: Dataset) -> Folds:
    return Folds(StoredTable(table), storage.decode(selection.read_bytes(), Selection).rows, dataset.validation)


def open_experiment(job: Job) -> GridSearch:
    folds = open_folds(job.input("table"), job.input("selection"), job.setting("dataset"))
    memo = Memo(Path(path) for path in job.inputs if path.endswith(".stage"))
    return GridSearch(job.setting("experiment"), folds, memo)


def open_results(job: Job) -> Results:
    return Results(open_experiment(job))


def design(job: Job) -> None:
    experiment = open_experiment(job)
    storage.write_bytes(job.output("megabytes"), b"%d" % memory.megabytes(experiment))
    terms = [name for setup in experiment.setups().values() for name in setup.design.names]
    storage.write_bytes(job.output("terms.json"), msgspec.json.encode(terms))
    experiment.memo.save(job.output("design.stage"))


def remove_outliers(job: Job) -> None:
    _finish(job, open_results(job), "remove_outliers")


def fit(job: Job) -> None:
    _finish(job, open_results(job), "fit")


def cross_validate(job: Job) -> None:
    results = open_results(job)
    storage.write_bytes(job.output("held_out"), storage.encode(results.experiment.held_out()))
    save_model(results.model(), job.output(FILE_NAME))
    _finish(job, results, "cross_validate")


def diagnose(job: Job) -> None:
    results = open_results(job)
    # The fits at other quantiles come first, while the residuals take no memory yet.
    tables: dict[str, Labelled] = {name: [] for name in ("quantiles", *tables_of("diagnose"))}
    diagnoses = []

    def observations() -> Iterator[output.Block]:
        # Variant by variant, so that each one's residuals are computed once and then dropped.
        for variant in results.variants:
            for name, table in tables.items():
                table += results.table(name, [variant])
            diagnoses.append(diagnosis.diagnose(results, variant))
            if variant is shown_variant(results):
                storage.write_bytes(job.output("plots"), storage.encode(plot_data(results)))
            yield from results.observations(variant)

    output.write_blocks(job.output("observations.parquet"), observations())
    for name, table in tables.items():
        write_table(job.output(f"{name}.csv"), TABLES[name], table)
    storage.write_bytes(job.output("diagnoses"), storage.encode(diagnoses))


def _finish(job: Job, results: Results, rule: str) -> None:
    """Write the rule's tables, and what later jobs can reuse."""
    for name in tables_of(rule):
        write_table(job.output(f"{name}.csv"), TABLES[name], results.table(name))
    results.experiment.memo.save(job.output(f"{rule}.stage"))


def write_table(path: Path, row: type, table: Labelled) -> None:
    rows = ((label, *msgspec.structs.astuple(values)) for label, values in table)
    output.write_csv(path, ["variant", *output.header(row)], rows)
