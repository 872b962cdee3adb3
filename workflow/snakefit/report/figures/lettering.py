"""Text as outlines, whose size is known before anything is drawn and which look the same on every machine."""

import warnings
from functools import cache, lru_cache
from typing import Any, Literal

import noto_cjk_sans_jp_regular
import numpy as np
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from snakefit.arrays import Floats

SIZE = 9.0
LEADING = 11.0
# From the baseline to the middle of a digit.
_MIDDLE = 0.36 * SIZE
_LONGEST = 160


@cache
def _font() -> FontProperties:
    """matplotlib's own font has Latin, Greek, Cyrillic, Hebrew and Arabic. Noto adds Chinese, Japanese and Korean."""
    fontManager.addfont(str(noto_cjk_sans_jp_regular.FONT_PATH))
    return FontProperties(family=["DejaVu Sans", "Noto Sans CJK JP"])


@lru_cache(maxsize=4096)
def _outline(text: str) -> tuple[Floats, Any]:
    """A path's vertices in points, and its codes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        vertices, codes = text_to_path.get_text_path(_font(), text)
    return np.reshape(vertices, (-1, 2)) * (SIZE / text_to_path.FONT_SCALE) - (0, _MIDDLE), codes


def width(text: str) -> float:
    return float(_outline(text)[0][:, 0].max(initial=0))


def wrapped(text: str, room: float, most_lines: Literal[1, 2] = 1) -> list[str]:
    """Lines no wider than `room`. What does not fit is cut from the middle, as names often differ at their ends."""
    text = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    text = _cut(text, _LONGEST)
    if width(text) <= room:
        return [text] if text else []
    for length in range(int(len(text) * room / width(text)), 1, -1):
        first, rest = _broken(text, length) if most_lines > 1 else ("", text)
        lines = [line for line in (first, _cut(rest, length)) if line]
        if max(map(width, lines)) <= room:
            return lines
    return ["…"]


def _broken(text: str, length: int) -> tuple[str, str]:
    """A first line of at most `length` letters, ending with a word where it can, and the rest."""
    end = max(text.rfind(" ", 0, length + 1), text.rfind("_", 0, length)) + 1
    end = end if end > length / 3 else length
    return text[:end].rstrip(), text[end:]


def _cut(text: str, length: int) -> str:
    tail = length // 2
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[len(text) - tail :]}"


def placed(lines: list[str], x: float, y: float, align: float = 0.0, upright: bool = False) -> list[Path]:
    """Lines centred on `y`, with their left end (`align` 0), middle (0.5) or right end (1) at `x`."""
    paths = []
    for index, line in enumerate(lines):
        vertices, codes = _outline(line)
        vertices = vertices - (align * width(line), LEADING * (index - (len(lines) - 1) / 2))
        paths.append(Path((vertices[:, ::-1] * (-1, 1) if upright else vertices) + (x, y), codes))
    return paths
