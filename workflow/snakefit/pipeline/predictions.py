"""The jobs of an experiment that has a `predict` table."""

import logging
from collections import Counter

import numpy as np

from snakefit import storage
from snakefit.data.audit import Cell
from snakefit.io import new, output
from snakefit.io.table import StoredTable
from snakefit.pipeline.hashes import require_unchanged
from snakefit.pipeline.job import Job
from snakefit.pipeline.models import open_experiment, open_results
from snakefit.results.new_rows import first_rows, rules_of


def read_new_rows(job: Job) -> None:
    experiment = open_experiment(job)
    path, designs = str(experiment.plan.predict), (setup.design for setup in experiment.setups().values())
    rules = rules_of(designs, (variant.settings.weights for variant in experiment.plan.variants), experiment.table)
    with storage.atomic(job.output("new_rows")) as folder:
        new.read_new_rows(path, rules, folder).save_layout()
        require_unchanged(path, job.setting("sha256"))


def predict(job: Job) -> None:
    table, path = StoredTable(job.input("new_rows")), job.output("predictions.csv")
    doubtful = Counter[str]()

    def counting(block: output.Block) -> output.Block:
        if block["selected"]:
            doubtful.update({name: int(np.sum(block[name])) for name in ("extrapolated", "unseen_level")})
        return block

    output.write_blocks(path, map(counting, open_results(job).predictions(table)))
    output.write_records(job.output("predicted_rows.csv"), Cell, first_rows(table))
    if doubtful["extrapolated"]:
        message = "rows of %s unlike the training rows: %d, of which %d with a new level. See `extrapolated` in %s"
        logging.getLogger("snakefit").info(message, table.layout.source, *doubtful.values(), path)
