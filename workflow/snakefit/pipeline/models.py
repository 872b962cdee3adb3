"""The jobs that run once for each experiment. Each picks up what the earlier ones computed."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from snakefit import storage
from snakefit.config.dataset import Dataset
from snakefit.config.report import Report
from snakefit.data.clean import Selection
from snakefit.data.folds import Folds
from snakefit.fitting.memo import Memo
from snakefit.io import output
from snakefit.io.table import StoredTable
from snakefit.pipeline.job import Job
from snakefit.report.findings import WORDED, advise
from snakefit.report.overview import Overview
from snakefit.report.text import plain_summary
from snakefit.results import diagnosis
from snakefit.results.results import Results
from snakefit.results.saved.files import FILE_NAME, save_model
from snakefit.results.tables import TABLES, Labelled
from snakefit.validation.grid_search import GridSearch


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
    experiment.setups()
    experiment.memo.save(job.output("design.stage"))


def remove_outliers(job: Job) -> None:
    _finish(job, open_results(job))


def fit(job: Job) -> None:
    _finish(job, open_results(job))


def cross_validate(job: Job) -> None:
    results = open_results(job)
    storage.write_bytes(job.output("held_out"), storage.encode(results.experiment.held_out()))
    save_model(results.model(), job.output(FILE_NAME))
    _finish(job, results)


def diagnose(job: Job) -> None:
    results = open_results(job)
    tables: dict[Path, Labelled] = {path: [] for path in map(Path, job.outputs) if path.suffix == ".csv"}

    diagnoses = []

    def observations() -> Iterator[output.Block]:
        # Variant by variant, so that each one's residuals are computed once and then dropped.
        for variant in results.variants:
            for path, table in tables.items():
                table += results.table(path.stem, [variant])
            diagnoses.append(diagnosis.diagnose(results, variant))
            yield from results.observations(variant)

    output.write_blocks(job.output("observations.parquet"), observations())
    for path, table in tables.items():
        _write(path, table)
    plan = results.experiment.plan
    for name, table in advise({plan.name: plan}, {plan.name: diagnoses}, [], Report())[plan.name].items():
        _write(job.output("summary.txt").with_name(f"{name}.csv"), table)
    overview = Overview.read(results.experiment.plan, job.output("summary.txt").parent)
    storage.write_bytes(job.output("summary.txt"), plain_summary(overview).encode())


def _finish(job: Job, results: Results) -> None:
    """Write the tables that the rule names, and what later jobs can reuse."""
    for path in map(Path, job.outputs):
        if path.suffix == ".csv":
            _write(path, results.table(path.stem))
    results.experiment.memo.save(job.output(f"{job.step.partition('.')[2]}.stage"))


def _write(path: Path, table: Labelled) -> None:
    rows = ((label, *msgspec.structs.astuple(row)) for label, row in table)
    output.write_csv(path, ["variant", *output.header((TABLES | WORDED)[path.stem])], rows)
