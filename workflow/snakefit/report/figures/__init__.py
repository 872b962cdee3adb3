"""An experiment's figures. Each module yields the charts that apply to it."""

import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import msgspec

from snakefit.report.figures import checks, descent, effects, fits, selection, style
from snakefit.report.figures.subject import Subject
from snakefit.report.overview import CAPTIONS, Overview
from snakefit.results.results import Results


def draw_all(results: Results, overview: Overview, folder: Path, formats: Sequence[str]) -> None:
    folder.mkdir()
    subject = Subject(results, overview)
    fitted = subject.variant.fit().status != "diverged"
    modules = (fits, selection, descent, effects, checks) if fitted else (descent,)
    captions = []
    with matplotlib.rc_context(), warnings.catch_warnings():
        # A name in a script that the font lacks is still drawn, as boxes.
        warnings.filterwarnings("ignore", "Glyph")
        style.apply()
        for figure, caption in itertools.chain.from_iterable(module.charts(subject) for module in modules):
            caption.wide = bool(figure.get_figwidth() > style.WIDTH)
            style.save(figure, folder / caption.name, formats)
            captions.append(caption)
    (folder / CAPTIONS).write_bytes(msgspec.json.format(msgspec.json.encode(captions)))
