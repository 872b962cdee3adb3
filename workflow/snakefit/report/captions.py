"""What the page knows of a figure, besides its file."""

from pathlib import Path
from typing import Literal

import msgspec

CAPTIONS = "captions.json"
REFITS = {
    "as_fitted": "As fitted",
    "hc3": "HC3 errors",
    "with_flagged": "With flagged rows",
    "without_flagged": "Without flagged rows",
    "huber": "Huber fit",
}

Section = Literal[
    "fit", "importance", "effects", "focus", "hypotheses", "means", "subgroups", "event_study", "quantiles",
    "selection", "checks", "teaching",
]  # fmt: skip


class Caption(msgspec.Struct):
    """`alt` says what a figure shows, and `reading` what to look for."""

    name: str
    title: str
    alt: str
    reading: str
    section: Section
    # The assumption that it shows.
    check: str | None = None
    # For a figure across experiments: the coefficient's term, and the left side of their formulas.
    subject: str = ""
    target: str = ""
    # The image is a grid of equal panels, filled row by row. Each can stand alone, and has this size in pixels.
    panels: int = 1
    columns: int = 1
    width: int = 0
    height: int = 0


def read_captions(folder: Path) -> list[Caption]:
    return msgspec.json.decode((folder / CAPTIONS).read_bytes(), type=list[Caption])
