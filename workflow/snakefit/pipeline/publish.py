"""The job that writes the report."""

from pathlib import Path

import msgspec

from snakefit import storage
from snakefit.pipeline.job import Job
from snakefit.report import page, paper, prose
from snakefit.report.overview import StudyOverview


def report(job: Job) -> None:
    manifest = job.setting("manifest")
    recorded = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    study = StudyOverview.read(manifest, job.input("leaderboard.csv").parent)
    texts = {
        "report.html": page.render(study, recorded.decode()),
        "models.md": paper.markdown(study),
        "models.tex": paper.latex(study),
        "methods.md": paper.methods(study),
        "closing.txt": prose.closing_lines(study, Path(job.output("report.html"))),
    }
    storage.write_bytes(job.output("manifest.json"), recorded)
    for name, text in texts.items():
        storage.write_bytes(job.output(name), text.encode())
