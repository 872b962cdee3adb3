"""The HTML report: one file that needs no network."""

import base64
import math
import re
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from snakefit.errors import counted, shortened
from snakefit.report import paper, prose, rounding
from snakefit.report.overview import Caption, Overview, StudyOverview
from snakefit.validation.schemas import BASELINE

_FIGURE_BYTES = 5_000_000
_TABLE_ROWS = 3000


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`((?:[^`]|(?<=\()`[^`]*`)+)`", r"<code>\1</code>", str(escape(text))))


def _sort_key(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.6g}".replace("inf", "Infinity")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"with_code": _with_code, "sort_key": _sort_key, "shortened": shortened, "counted": counted}
    environment.globals |= {"prose": prose, "show": rounding, "BASELINE": BASELINE}
    return environment


def render(study: StudyOverview, manifest: str) -> str:
    return (
        _environment()
        .get_template("report.html")
        .render(
            study=study,
            images=_embedded_images(study),
            most_rows=min(max(_TABLE_ROWS // 6 // len(study.experiments), 12), 100),
            methods=paper.methods_paragraphs(study),
            manifest=manifest,
        )
    )


def notebook_card(overview: Overview) -> str:
    return _environment().get_template("notebook.html").render(overview=overview, most_rows=40)


def _embedded_images(study: StudyOverview) -> dict[tuple[str, str], str]:
    """As many figures as keep the page small: all of each winner's, then everyone's first, second and so on."""
    winners = {contest.ranked[0].experiment for contest in study.contests if contest.ranked}
    queue: list[tuple[int, str, Caption]] = [
        (0 if name in winners else position + 1, name, caption)
        for name, overview in study.experiments.items()
        for position, caption in enumerate(overview.captions)
    ]
    images, room = {}, _FIGURE_BYTES
    for _, name, caption in sorted(queue, key=lambda entry: entry[0]):
        content = (study.experiments[name].folder / "figures" / f"{caption.name}.png").read_bytes()
        if (room := room - len(content)) < 0:
            break
        images[name, caption.name] = "data:image/png;base64," + base64.b64encode(content).decode()
    return images
