"""The job that writes the report."""

from pathlib import Path

import msgspec

from snakefit import storage
from snakefit.pipeline.job import Job
from snakefit.report import publish
from snakefit.report.figures import focus
from snakefit.report.figures.drawing import save_charts
from snakefit.report.study import StudyOverview


def report(job: Job) -> None:
    manifest = job.setting("manifest")
    recorded = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    study = StudyOverview.read(manifest, job.input("leaderboard.csv").parent)
    page = job.output("report.html")
    with storage.atomic(job.output("figures")) as folder:
        save_charts(focus.charts(study), folder, sorted({"png", *manifest.report.figures}))
    _replace_documents(page.parent, publish.documents(study, recorded.decode()))
    storage.write_bytes(job.output("manifest.json"), recorded)
    storage.write_bytes(job.output("closing.txt"), publish.closing_lines(study, page).encode())


def _replace_documents(results: Path, documents: dict[str, bytes]) -> None:
    """Which ones there are depends on the config. Only those written earlier go: `paper` may hold the user's files."""
    written = results / "work/documents"
    earlier = written.read_text(encoding="utf-8").splitlines() if written.exists() else []
    storage.write_bytes(written, "\n".join(documents).encode())
    for name in set(earlier) - set(documents):
        (results / name).unlink(missing_ok=True)
    for name, content in documents.items():
        storage.write_bytes(results / name, content)
