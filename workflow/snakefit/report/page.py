"""The HTML report: one file that needs no network."""

import base64
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from snakefit.errors import counted, shortened
from snakefit.report import describe, rounding
from snakefit.report.answers import Answer
from snakefit.report.captions import Caption
from snakefit.report.effect import sentences
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview
from snakefit.report.paper import methods
from snakefit.report.paper.regression import RegressionTable
from snakefit.report.study import StudyOverview
from snakefit.report.tables import checks, model, questions, ranking, rows
from snakefit.report.worked import worked_tables

# Together they keep the largest study's page under 10 MB.
_FIGURE_BYTES, _TABLE_ROWS = 4_000_000, 5000
_FEWEST_ROWS, _MOST_ROWS = 20, 1000
_NOTEBOOK_ROWS = 40


def render(study: StudyOverview, answers: list[Answer], tables: list[RegressionTable], manifest: str) -> str:
    shown = gathered((answer.figure_owner, answer.figure.name) for answer in answers if answer.figure)
    return _template("report.html").render(
        study=study,
        answers=answers,
        shown=shown,
        asking=[overview for overview in study.experiments.values() if questions.questions(overview)],
        paper=[table for table in tables if table.name],
        images=_embedded_images(study, answers),
        most_rows=min(max(_TABLE_ROWS // len(study.experiments), _FEWEST_ROWS), _MOST_ROWS),
        methods=methods.paragraphs(study),
        manifest=manifest,
    )


def paper_tables(title: str, tables: list[RegressionTable]) -> str:
    return _template("paper.html").render(title=title, tables=tables)


def notebook_card(overview: Overview) -> str:
    return _template("notebook.html").render(overview=overview, effects=sentences(overview), most_rows=_NOTEBOOK_ROWS)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"with_code": _with_code, "shortened": shortened, "counted": counted}
    tables = {"checks": checks, "model": model, "questions": questions, "ranking": ranking, "rows": rows}
    environment.globals |= {"describe": describe, "show": rounding, "tables": tables, "worked_tables": worked_tables}
    return environment


def _template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


def warm_up() -> None:
    """Compile the templates, for a process whose forks will render."""
    for name in _environment().list_templates(["html"]):
        _template(name)


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`((?:[^`]|(?<=\()`[^`]*`)+)`", r"<code>\1</code>", str(escape(text))))


def _embedded_images(study: StudyOverview, answers: list[Answer]) -> dict[tuple[str, str], str]:
    """As many figures as keep the page small, by experiment and name. The study's own have no experiment."""
    images, room = {}, _FIGURE_BYTES
    for owner, folder, caption in _by_priority(study, answers):
        content = (folder / "figures" / f"{caption.name}.png").read_bytes()
        if (room := room - len(content)) < 0:
            break
        images[owner, caption.name] = "data:image/png;base64," + base64.b64encode(content).decode()
    return images


def _by_priority(study: StudyOverview, answers: list[Answer]) -> Iterator[tuple[str, Path, Caption]]:
    """The study's, all of each answer's model, and then every other model's first, second and so on."""
    yield from (("", study.folder, caption) for caption in study.captions)
    answering = {answer.model.plan.name for answer in answers}
    queue = [
        (0 if name in answering else position + 1, name, caption)
        for name, overview in study.experiments.items()
        for position, caption in enumerate(overview.captions)
    ]
    for _, name, caption in sorted(queue, key=lambda entry: entry[0]):
        yield name, study.experiments[name].folder, caption
