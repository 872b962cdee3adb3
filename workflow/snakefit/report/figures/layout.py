"""Where a panel's frame, texts and legend go, in points from its lower left corner."""

import itertools

import numpy as np
from matplotlib.path import Path

from snakefit.arrays import Floats
from snakefit.report.figures.lettering import LEADING, placed, width, wrapped
from snakefit.report.figures.marks import Mark, Notes, Panel
from snakefit.report.figures.scales import Scale

WIDTH = 324.0
"""4.5 inches. At the width of a phone, text is still about ten pixels high."""
SWATCH = 14.0
TICK = 3.0
_FRAME_HEIGHT, _LEAST_HEIGHT = 160.0, 60.0
_PAD = 5.0
_NAME_ROOM = 0.44 * WIDTH
_ROW = LEADING + 3


class Layout:
    """The legend stands above the frame, where it hides no data. Call `arrange` once the figure's size is known."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        held = [mark for mark in panel.marks if not mark.cropped]
        self.x = Scale(panel.x, [mark.x for mark in held])
        self.y = Scale(panel.y, [mark.y for mark in held], downwards=True)
        self._title = wrapped(panel.title, WIDTH - 2 * _PAD, 2)
        self._x_title = wrapped(panel.x.title, WIDTH - 2 * _PAD, 2)
        self._legend = _flowed([mark for mark in panel.marks if mark.label])
        self.header = 2 * _PAD + LEADING * len(self._title) + _ROW * len(self._legend)
        self._x_names = ["".join(wrapped(name, _NAME_ROOM * 0.7)) for name in panel.x.names]
        widest = max(map(width, self._x_names), default=0)
        self._upright = (widest + 3) * (len(self._x_names) + 0.2) > WIDTH - 6 * _PAD - (
            _NAME_ROOM if panel.y.names else 60
        )
        self._tick_depth = TICK + (widest + _PAD if self._upright else _ROW)
        self.footer = 2 * _PAD + self._tick_depth + LEADING * len(self._x_title)
        self._names = [wrapped(name, _NAME_ROOM, 2) for name in panel.y.names]
        lines = [len(name) for name in self._names]
        pitch = 3 + LEADING * max(map(sum, itertools.pairwise(lines)), default=2) / 2
        self.frame_height = max(pitch * (len(self._names) + 0.2), _LEAST_HEIGHT) if self._names else _FRAME_HEIGHT

    def arrange(self, header: float, frame_height: float, footer: float) -> None:
        self.bottom, self.top, self.height = footer, footer + frame_height, footer + frame_height + header
        self._y_title = wrapped(self.panel.y.title, frame_height + 2 * _PAD, 2)
        rows = (self.y.shares(range(len(self._names))) * frame_height).tolist()
        self.y_ticks = list(zip(rows, self._names, strict=True)) or [
            (place, [text]) for place, text in self.y.ticks(frame_height, across=False)
        ]
        widest = max((width(line) for _, lines in self.y_ticks for line in lines), default=0)
        self.left = 2 * _PAD + TICK + widest + (_PAD + LEADING * len(self._y_title) if self._y_title else 0)
        self.right = WIDTH - 2 * _PAD
        self.x_ticks = self._ticks_across()
        # The last tick's text may reach past the frame, but not past the picture.
        overhang = max((self.left + place + width(text) / 2 + 2 - WIDTH for place, text in self.x_ticks), default=0)
        if overhang > 0 and not self._x_names:
            self.right -= overhang + 2
            self.x_ticks = self._ticks_across()

    def _ticks_across(self) -> list[tuple[float, str]]:
        length = self.right - self.left
        places = (self.x.shares(range(len(self._x_names))) * length).tolist()
        return list(zip(places, self._x_names, strict=True)) or self.x.ticks(length, across=True)

    def points(self, mark: Mark) -> tuple[Floats, Floats]:
        return (
            self.left + self.x.shares(mark.x) * (self.right - self.left),
            self.bottom + self.y.shares(mark.y) * (self.top - self.bottom),
        )

    def swatches(self) -> list[tuple[Mark, float, float, list[str]]]:
        """Each entry of the legend, with the left end of its swatch."""
        entries = []
        for index, row in enumerate(reversed(self._legend)):
            height = self.top + _PAD + _ROW * (index + 0.4)
            entries += [(mark, self._indent() + x, height, [text]) for mark, x, text in row]
        return entries

    def _indent(self) -> float:
        """Of the title and the legend: in line with the frame, where there is room."""
        ends = [x + SWATCH + 4 + width(text) for row in self._legend for _, x, text in row]
        return min(self.left, WIDTH - _PAD - max([0, *ends, *map(width, self._title)]))

    def texts(self) -> list[Path]:
        """One outline for each line of text outside the frame."""
        paths = placed(self._title, self._indent(), self.height - _PAD - LEADING * len(self._title) / 2)
        half = max(map(width, self._x_title), default=0) / 2
        middle = min((self.left + self.right) / 2, WIDTH - _PAD - half)
        paths += placed(
            self._x_title, middle, self.bottom - self._tick_depth - 3 - LEADING * len(self._x_title) / 2, 0.5
        )
        at = _PAD + LEADING * len(self._y_title) / 2
        paths += placed(self._y_title, at, (self.bottom + self.top) / 2, 0.5, upright=True)
        for place, text in self.x_ticks:
            if self._upright:
                paths += placed([text], self.left + place, self.bottom - TICK - 3, 1, upright=True)
            else:
                paths += placed([text], self.left + place, self.bottom - TICK - _ROW / 2, 0.5)
        for place, lines in self.y_ticks:
            paths += placed(lines, self.left - TICK - 3, self.bottom + place, 1)
        for _, x, y, lines in self.swatches():
            paths += placed(lines, x + SWATCH + 4, y)
        return paths

    def notes(self) -> list[Path]:
        """The texts inside the frame, each on whichever side of its point is free."""
        taken: list[tuple[float, float, float]] = []
        paths = []
        for mark in (mark for mark in self.panel.marks if isinstance(mark, Notes)):
            for text, x, y in zip(mark.texts, *self.points(mark), strict=True):
                size = width(text)
                for start in (x + 4, x - 4 - size):
                    inside = self.left <= start <= WIDTH - size - 2 and self.bottom <= y <= self.top
                    beside = [(begin, end) for begin, end, at in taken if abs(y - at) <= LEADING]
                    if inside and all(start > end or start + size < begin for begin, end in beside):
                        taken.append((start - 6, start + size + 6, y))
                        paths += placed([text], start, y)
                        break
        return paths


def _flowed(marks: list[Mark]) -> list[list[tuple[Mark, float, str]]]:
    """Rows of legend entries, each with its distance from the row's start."""
    room = WIDTH - 2 * _PAD
    rows: list[list[tuple[Mark, float, str]]] = []
    end = np.inf
    for mark in marks:
        text = "".join(wrapped(mark.label, room - SWATCH - 4))
        size = SWATCH + 4 + width(text)
        if end + size > room:
            rows.append([])
            end = 0.0
        rows[-1].append((mark, end, text))
        end += size + 10
    return rows
