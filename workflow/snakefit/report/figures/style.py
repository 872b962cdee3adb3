"""One look for all figures, in the Okabe-Ito colours, which stay distinct under colour blindness."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from PIL import Image

from snakefit.arrays import Floats, Integers
from snakefit.errors import shortened
from snakefit.report.overview import Caption

Chart: TypeAlias = tuple[Figure, Caption]

BLUE, RED, GREEN, ORANGE, PINK, SKY, INK, GREY = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#1c2530", "#7d8896",
)  # fmt: skip
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, INK, GREY)
WIDTH, HEIGHT = 4.8, 3.2
MOST_POINTS = 5000
_NAMED = 3
_DENSITY = LinearSegmentedColormap.from_list("density", ["#c3cad3", "#39434f"], 24)


def apply() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {
            "figure.dpi": 150,
            "font.size": 9,
            "axes.titlesize": 9,
            "axes.titlelocation": "left",
            "axes.titley": 1.0,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": GREY,
            "axes.formatter.limits": (-3, 5),
            "legend.fontsize": 8,
            "legend.framealpha": 0.85,
            "legend.edgecolor": "none",
            "lines.linewidth": 1.6,
            "lines.markersize": 4,
            # A dollar sign in a column's name is not mathematics.
            "text.parse_math": False,
            "svg.hashsalt": "snakefit",
        }
    )


def label(text: str, most: int = 44) -> str:
    return shortened("".join(character if character.isprintable() else " " for character in text), most)


def panels(
    count: int = 1, left: float = 0.76, height: float = HEIGHT, bottom: float = 0.52
) -> tuple[Figure, list[Axes]]:
    """Margins are fixed in inches, because fitting them would take as long as all the drawing."""
    columns = 2 if count == 4 else min(count, 3)
    rows, width = math.ceil(count / columns), WIDTH if count == 1 else 2.05 * WIDTH
    height = height if rows == 1 else 2.2 + bottom
    figure = Figure((width, height * rows))
    axes = []
    for index in range(count):
        row, column = divmod(index, columns)
        x, y = column / columns + left / width, (rows - 1 - row + bottom / height) / rows
        plot = figure.add_axes((x, y, 1 / columns - (left + 0.14) / width, (1 - (bottom + 0.26) / height) / rows))
        for axis in (plot.xaxis, plot.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.append(plot)
    return figure, axes


def listing(names: Sequence[str]) -> tuple[Figure, Axes]:
    """A panel with one line for each name, from the bottom up."""
    names = [label(name, 34) for name in names]
    figure, (axes,) = panels(left=0.3 + 0.068 * max(map(len, names)), height=max(HEIGHT, 0.9 + 0.17 * len(names)))
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set_ylim(-0.6, len(names) - 0.4)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, axes


def name_axes(axes: Axes, x: str, y: str, title: str = "") -> None:
    axes.set_xlabel(label(x))
    axes.set_ylabel(label(y, 38))
    if title:
        axes.set_title(label(title, 42))


def logarithmic(axes: Axes, which: str) -> None:
    """Call after plotting, as the ticks depend on the range."""
    axis: Any = axes.xaxis if which == "x" else axes.yaxis
    axes.set(**{f"{which}scale": "log"})
    low, high = axis.get_view_interval()
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=6))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))


def legend(axes: Axes, where: Any = "best", **options: Any) -> None:
    # Named explicitly, because matplotlib hides labels that start with an underscore.
    artists = [
        a for a in (*axes.lines, *axes.collections, *axes.patches) if not str(a.get_label()).startswith("_child")
    ]
    artists = [artist for artist in artists if artist.get_label() not in ("", "_nolegend_")]
    if artists:
        axes.legend(artists, [label(str(artist.get_label()), 40) for artist in artists], loc=where, **options)


def points(axes: Axes, x: Floats, y: Floats) -> None:
    """A scatter plot or, for many rows, their density."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = (x, y) if finite.all() else (x[finite], y[finite])
    if len(x) <= MOST_POINTS:
        size = 4.5 if len(x) < 100 else 3 if len(x) < 1500 else 2
        axes.plot(x, y, "o", color=GREY, alpha=0.75 if len(x) < 100 else 0.5, markersize=size, markeredgewidth=0)
        return
    spans = [(float(values.min()), float(np.ptp(values)) or 1.0) for values in (x, y)]
    across, up = (
        ((v - low) * (bins * (1 - 1e-9) / span)).astype(np.int32)
        for v, (low, span), bins in zip((x, y), spans, (120, 80), strict=True)
    )
    counts = np.bincount(up * 120 + across, minlength=80 * 120).reshape(80, 120)
    extent = (spans[0][0], sum(spans[0]), spans[1][0], sum(spans[1]))
    shades = _DENSITY(np.log1p(counts) / np.log1p(counts.max()), bytes=True)
    shades[counts == 0] = 0
    image = axes.imshow(shades, aspect="auto", interpolation="nearest", origin="lower", extent=extent)
    image.sticky_edges.x.clear()
    image.sticky_edges.y.clear()
    axes.autoscale()


def notable(values: Floats) -> Integers:
    """The positions of the few largest in size, largest first."""
    sizes = np.abs(values)
    sizes[np.isnan(sizes)] = 0
    top = np.argpartition(sizes, -min(_NAMED, len(sizes)))[-_NAMED:]
    return top[np.argsort(-sizes[top], kind="stable")]


def mark_rows(axes: Axes, x: Floats, y: Floats, rows: Sequence[int], colour: str = RED) -> None:
    """Name rows by their number in the file, skipping a name that would lie on an earlier one."""
    axes.plot(x, y, "o", color=colour, markersize=3.5)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    for row, at_x, at_y in zip(rows, x, y, strict=True):
        across, up = (at_x - left) / (right - left), (at_y - bottom) / (top - bottom)
        if np.isfinite(across + up) and all(abs(across - a) > 0.17 or abs(up - u) > 0.06 for a, u in taken):
            taken.append((across, up))
            side = -1 if across > 0.75 else 1
            align = "right" if side < 0 else "left"
            axes.annotate(
                f"row {row}",
                (at_x, at_y),
                (4 * side, 0),
                textcoords="offset points",
                ha=align,
                va="center",
                size=7.5,
                bbox={"color": "white", "alpha": 0.7, "pad": 0.5, "linewidth": 0},
                color=INK,
            )


def smooth(axes: Axes, x: Floats, y: Floats) -> None:
    """A LOWESS curve through the points or, for many, the means of equally filled slices."""
    if len(x) > MOST_POINTS:
        slices = np.searchsorted(np.quantile(x[:: len(x) // MOST_POINTS], np.linspace(0, 1, 21)[1:-1]), x)
        counts = np.bincount(slices)
        axes.plot(*(np.bincount(slices, v)[counts > 0] / counts[counts > 0] for v in (x, y)), color=RED, label="trend")
    elif len(np.unique(x[np.isfinite(y)])) >= 10:
        from statsmodels.nonparametric.smoothers_lowess import lowess

        with np.errstate(all="ignore"):
            axes.plot(*lowess(y, x, frac=2 / 3, it=1, delta=0.02 * np.ptp(x)).T, color=RED, label="trend")


def save(figure: Figure, stem: Path, formats: Sequence[str]) -> None:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    # A palette makes the file a third of the size, which is what lets large studies fit in one page.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image = image.quantize(128, Image.Quantize.FASTOCTREE)
    # Quantising averages the background with its near-white neighbours.
    image.putpalette([255 if level > 252 else level for level in image.getpalette() or []])
    image.save(stem.with_suffix(".png"))
    for kind, undated in (("svg", "Date"), ("pdf", "CreationDate")):
        if kind in formats:
            figure.savefig(stem.with_suffix(f".{kind}"), metadata={undated: None})
