"""The figures. Each topic's module turns result tables and plot data into charts, and `drawing` makes the files."""

from collections.abc import Iterator

from snakefit.report.figures import checks, descent, effects, estimates, fits, lessons, penalties, selection, shapes
from snakefit.report.figures.marks import Chart
from snakefit.report.overview import Overview
from snakefit.results.plots.schemas import PlotData

_TOPICS = (fits, effects, shapes, estimates, lessons, descent, selection, penalties, checks)


def experiment_charts(overview: Overview, plots: PlotData) -> Iterator[Chart]:
    """A fit that is short of its optimum has no effects or residuals worth reading."""
    for topic in _TOPICS if overview.summary.selected else (fits, lessons, descent):
        yield from topic.charts(overview, plots)
