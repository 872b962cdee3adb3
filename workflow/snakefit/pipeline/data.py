"""The jobs that run once for each dataset."""

import numpy as np

from snakefit import storage
from snakefit.data import audit
from snakefit.data.clean import select_rows
from snakefit.data.folds import Folds
from snakefit.io import output
from snakefit.io.read import read_table
from snakefit.io.table import StoredTable
from snakefit.pipeline.hashes import require_unchanged
from snakefit.pipeline.job import Job


def read(job: Job) -> None:
    dataset, needs = job.setting("dataset"), job.setting("needs")
    with storage.atomic(job.output("table")) as folder:
        read_table(dataset, folder, needs.among if needs else None)
        require_unchanged(dataset.path, job.setting("sha256"))


def clean(job: Job) -> None:
    table = StoredTable(job.input("table"))
    selection = select_rows(table, job.setting("dataset"))
    # Refuses folds that these rows cannot fill.
    Folds(table, selection.rows, job.setting("dataset").validation)
    found = audit.audit(table, selection)
    output.write_records(job.output("audit.csv"), audit.ColumnAudit, found.columns)
    output.write_records(job.output("reading.csv"), audit.Fact, found.reading)
    output.write_records(job.output("flow.csv"), audit.RowCount, found.flow)
    output.write_records(job.output("excluded_rows.csv"), audit.Cell, audit.excluded_cells(table, selection))
    left_out = ((row + 1, selection.reasons[selection.verdicts[row]]) for row in np.flatnonzero(selection.verdicts))
    output.write_csv(job.output("excluded.csv"), ["row", "reason"], left_out)
    storage.write_bytes(job.output("selection"), storage.encode(selection))
