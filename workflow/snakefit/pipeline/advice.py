"""The jobs that put findings into words, once the experiments have been ranked."""

import shutil
from pathlib import Path

import msgspec

from snakefit import storage
from snakefit.checks.finding import Diagnosis
from snakefit.config.report import Report
from snakefit.data.audit import ColumnAudit
from snakefit.pipeline.job import Job
from snakefit.pipeline.models import write_table
from snakefit.report import findings
from snakefit.report.labels import Labels, with_file_labels
from snakefit.report.overview import Overview, records
from snakefit.report.text import plain_summary
from snakefit.validation.schemas import Standing


def advise(job: Job) -> None:
    plans = job.setting("experiments")
    diagnoses = {name: storage.decode(job.input(f"{name}/diagnoses").read_bytes(), list[Diagnosis]) for name in plans}
    standings = records(job.input("leaderboard.csv"), Standing)
    report, _ = _labelled(job)
    with storage.atomic(job.output("advice")) as folder:
        for experiment, tables in findings.advise(plans, diagnoses, standings, report).items():
            for name, table in tables.items():
                write_table(folder / experiment / f"{name}.csv", findings.WORDED[name], table)


def summarise(job: Job) -> None:
    for table in (job.input("advice") / job.setting("experiment").name).iterdir():
        with storage.atomic(job.output(table.name)) as draft:
            shutil.copyfile(table, draft)
    path = job.output("summary.txt")
    storage.write_bytes(path, plain_summary(open_overview(job, path.parent)).encode())


def open_overview(job: Job, folder: Path) -> Overview:
    report, columns = _labelled(job)
    return Overview.read(job.setting("experiment"), folder, Labels(report.labels, columns))


def _labelled(job: Job) -> tuple[Report, list[str]]:
    """The report's keys, with the labels that the data files bring, and those files' columns."""
    audits = (Path(path) for path in job.inputs if path.endswith("/audit.csv"))
    columns = [row for path in audits for row in records(path, ColumnAudit)]
    report = job.setting("report")
    labels = with_file_labels(report.labels, columns)
    return msgspec.structs.replace(report, labels=labels), [row.column for row in columns]
