"""The jobs of an experiment that has a `predict` table."""

import logging

from snakefit import storage
from snakefit.data.audit import Cell
from snakefit.io import new, output
from snakefit.io.table import StoredTable
from snakefit.pipeline.hashes import require_unchanged
from snakefit.pipeline.job import Job
from snakefit.pipeline.models import open_experiment, open_results
from snakefit.pipeline.tally import Tally
from snakefit.results.new_rows import first_rows, rules_of


def read_new_rows(job: Job) -> None:
    experiment = open_experiment(job)
    path, designs = str(experiment.plan.predict), (setup.design for setup in experiment.setups().values())
    rules = rules_of(designs, (variant.settings.weights for variant in experiment.plan.variants), experiment.table)
    with storage.atomic(job.output("new_rows")) as folder:
        new.read_new_rows(path, rules, folder).save_layout()
        require_unchanged(path, job.setting("sha256"))


def predict(job: Job) -> None:
    table, results = StoredTable(job.input("new_rows")), open_results(job)
    tally = Tally(model) if (model := results.model()) else None

    def counting(block: output.Block) -> output.Block:
        if tally and block["selected"]:
            tally.add(block, table)
        return block

    output.write_blocks(job.output("predictions.csv"), map(counting, results.predictions(table)))
    output.write_records(job.output("predicted_rows.csv"), Cell, first_rows(table))
    for sentence in tally.sentences() if tally else ():
        logging.getLogger("snakefit").info("%s", sentence)
