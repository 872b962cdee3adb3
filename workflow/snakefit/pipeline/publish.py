"""The job that writes the report."""

import msgspec

from snakefit import storage
from snakefit.pipeline.job import Job
from snakefit.report import publish
from snakefit.report.overview import StudyOverview


def report(job: Job) -> None:
    manifest = job.setting("manifest")
    recorded = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    study = StudyOverview.read(manifest, job.input("leaderboard.csv").parent)
    page = job.output("report.html")
    for path, content in publish.documents(study, recorded.decode()).items():
        storage.write_bytes(page.parent / path, content)
    storage.write_bytes(job.output("manifest.json"), recorded)
    storage.write_bytes(job.output("closing.txt"), publish.closing_lines(study, page).encode())
