"""Charts to files. matplotlib draws the marks; its Axes are not used, as one costs more than a whole panel here."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import matplotlib
import msgspec
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path as Outline
from matplotlib.transforms import Affine2D, Bbox, Transform, TransformedBbox
from PIL import Image

from snakefit.arrays import Floats
from snakefit.report.captions import CAPTIONS
from snakefit.report.figures.layout import SWATCH, TICK, WIDTH, Layout
from snakefit.report.figures.marks import GREY, INK, Area, Axis, Cells, Chart, Dots, Line, Mark, Notes, Panel, strokes

_PIXELS_PER_POINT = 2
_POINTS_PER_INCH = 72
_DATE_FIELDS = {"svg": "Date", "pdf": "CreationDate"}


def save_charts(charts: Iterable[Chart], folder: Path, formats: Sequence[str]) -> None:
    folder.mkdir()
    captions = []
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams["svg.hashsalt"] = "snakefit"
        for caption, panels in charts:
            caption.panels, caption.columns = len(panels), 2 if len(panels) == 4 else min(len(panels), 3)
            layouts = arranged(panels)
            caption.width, caption.height = (round(_PIXELS_PER_POINT * size) for size in (WIDTH, layouts[0].height))
            _save(figure_of(layouts, caption.columns), folder / caption.name, formats)
            captions.append(caption)
    (folder / CAPTIONS).write_bytes(msgspec.json.format(msgspec.json.encode(captions)))


def arranged(panels: list[Panel]) -> list[Layout]:
    """All of one size, with their frames level."""
    layouts = [Layout(panel) for panel in panels]
    sizes = np.ceil(np.max([(layout.header, layout.frame_height, layout.footer) for layout in layouts], axis=0))
    for layout in layouts:
        layout.arrange(*sizes.tolist())
    return layouts


def figure_of(layouts: list[Layout], columns: int) -> Figure:
    rows, height = math.ceil(len(layouts) / columns), layouts[0].height
    # A quarter of a pixel more, so that rounding never loses the last row of pixels.
    inches = (np.array([columns * WIDTH, rows * height]) + 0.125) / _POINTS_PER_INCH
    figure = Figure(tuple(inches), dpi=_POINTS_PER_INCH * _PIXELS_PER_POINT)
    for index, layout in enumerate(layouts):
        row, column = divmod(index, columns)
        corner = Affine2D().translate(column * WIDTH, (rows - 1 - row) * height).scale(1 / _POINTS_PER_INCH)
        to_figure = corner + figure.dpi_scale_trans
        for artist in _panel(layout, to_figure):
            artist.set_transform(to_figure)
            artist.set_zorder(1)
            figure.add_artist(artist)
    return figure


def _panel(layout: Layout, to_figure: Transform) -> Iterator[Artist]:
    left, bottom, right, top = layout.left, layout.bottom, layout.right, layout.top
    frame = TransformedBbox(Bbox.from_extents(left, bottom, right, top), to_figure)
    for mark in layout.panel.marks:
        if np.size(mark.x) and not isinstance(mark, Notes):
            artist = _artist(mark, *layout.points(mark))
            artist.set_clip_box(frame)
            yield artist
    across, up = (np.array([place for place, _ in ticks]) for ticks in (layout.x_ticks, layout.y_ticks))
    x = [left, left, right, np.nan, *strokes(left + across, left + across), *strokes(left - TICK + 0 * up, left)]
    y = [top, bottom, bottom, np.nan, *strokes(bottom - TICK + 0 * across, bottom), *strokes(bottom + up, bottom + up)]
    yield Line2D(x, y, color=GREY, linewidth=0.8, solid_capstyle="butt")
    for mark, start, height, _ in layout.swatches():
        yield _swatch(mark, start, height)
    if notes := layout.notes():
        halo = Outline.make_compound_path(*notes)
        yield PathPatch(halo, color="white", alpha=0.8, linewidth=2.5, joinstyle="round", snap=False)
    yield PathPatch(Outline.make_compound_path(*layout.texts(), *notes), color=INK, linewidth=0, snap=False)


def _artist(mark: Mark, x: Floats, y: Floats) -> Artist:
    if isinstance(mark, Line):
        return Line2D(x, y, color=mark.colour, linewidth=mark.width, linestyle=mark.dashes, solid_capstyle="butt")
    if isinstance(mark, Dots):
        return Line2D(x, y, color=mark.colour, ls="", marker=mark.shape, ms=mark.size, mew=0, alpha=mark.opacity)
    if isinstance(mark, Cells):
        colours = LinearSegmentedColormap.from_list("", list(mark.shades), 33)(mark.values.ravel())
        corners = np.stack(np.meshgrid(x, y), axis=-1)
        return QuadMesh(corners, antialiased=False, facecolors=colours, edgecolors="none", rasterized=True)
    return Polygon(np.column_stack([x, y]), color=mark.colour, linewidth=0)


def _swatch(mark: Mark, start: float, height: float) -> Artist:
    if isinstance(mark, Area):
        return _artist(mark, start + SWATCH * np.array([0, 1, 1, 0]), height + np.array([-4, -4, 4, 4]))
    shares = np.array([0.5] if isinstance(mark, Dots) else [0, 1])
    return _artist(mark, start + SWATCH * shares, np.full(len(shares), height))


def _image(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    # A palette makes the file a third of the size, which is what lets large studies fit in one page.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    # Quantising averages the background with its near-white neighbours.
    image.putpalette([255 if level > 252 else level for level in image.getpalette() or []])
    return image


def _save(figure: Figure, stem: Path, formats: Sequence[str]) -> None:
    _image(figure).save(stem.with_suffix(".png"), compress_level=4)
    for kind, date in _DATE_FIELDS.items():
        if kind in formats:
            figure.savefig(stem.with_suffix(f".{kind}"), metadata={date: None})


def warm_up() -> None:
    """Load the fonts and the PNG writer, for a process whose forks will draw."""
    panel = Panel(Axis("x"), Axis("y"), [Dots([0, 1], [0, 1]), Line([0, 1], [0, 1], label="fit")])
    _image(figure_of(arranged([panel]), 1)).save(io.BytesIO(), "png")
