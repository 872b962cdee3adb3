"""The figures of a paper show their tables' estimates and intervals."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from snakefit.report.figures import focus
from snakefit.report.figures.marks import Dots, Line
from snakefit.report.labels import Labels
from support import simulated

FRAME = simulated(n=120)
ENDS = ["estimate", "ci_low", "ci_high"]


def plotted(panel):
    """Rows (estimate, low, high), in the order of the panel's names."""
    lines = [mark for mark in panel.marks if isinstance(mark, Line) and np.isnan(mark.x).any()]
    dots = [mark for mark in panel.marks if isinstance(mark, Dots)]
    rows = np.vstack(
        [np.column_stack([d.y, d.x, line.x[::3], line.x[1::3]]) for d, line in zip(dots, lines, strict=True)]
    )
    return rows[np.argsort(rows[:, 0]), 1:]


@pytest.fixture(scope="module")
def main(draw):
    keys = {"compare": {"levels": "g"}, "hypotheses": {"sum": "a + b = 1", "both": ["a = 0", "b = 0"]}}
    return draw(FRAME.assign(half=FRAME["c"] > 0), "y ~ a + b + g", focus="a", by="half", **keys)


@pytest.mark.parametrize("name", ["means", "contrasts", "hypotheses", "subgroups"])
def test_estimates_and_intervals(main, name):
    table = getattr(main.study, name).dropna(subset="estimate")
    (panel,) = main[name].panels
    assert_allclose(plotted(panel), (table.query("term == 'a'") if name == "subgroups" else table)[ENDS])


def test_the_event_study_keeps_its_reference_at_zero(draw):
    frame = FRAME.assign(unit=np.arange(120) // 6, year=np.arange(120) % 6)
    drawn = draw(frame.assign(start=np.where(frame["unit"] < 10, 3, np.nan)), "y ~ event(year, start) | unit + year")
    (estimates, reference), table = drawn.marks("event_study", Dots), drawn.study.events.query("not reference")
    assert (list(reference.x), list(reference.y)) == ([-1], [0])
    assert_allclose([estimates.x, estimates.y], [[-3, -2, 0, 1, 2], table["estimate"]])


def test_coefficients_across_quantiles(draw):
    drawn = draw(FRAME, "y ~ a + b", method="quantile", quantile=0.75)
    own = drawn.mark("quantiles", "this model", panel=1)
    assert_allclose([own.x, own.y], [[0.75], drawn.study.coefficients["estimate"][2:]])
    assert not {"qq", "influence", "spread"} & set(drawn)


def test_focus_gathers_one_scale_and_marks_what_means_something_else(draw, main):
    others = {
        "short": draw(FRAME, "y ~ a"),
        "product": draw(FRAME, "y ~ a * c"),
        "logged": draw(FRAME, "log(y) ~ a", focus="a"),
    }
    study = SimpleNamespace(in_order=[drawn.overview for drawn in (main, *others.values())], labels=Labels())
    levels, logs = focus.charts(study)
    assert [(chart.caption.subject, chart.caption.target) for chart in (levels, logs)] == [("a", "y"), ("a", "log(y)")]
    expected = [main.study.coefficients.query("term == 'a'"), main.study.subgroups.query("term == 'a'")]
    for drawn in (main, others["short"], others["product"]):
        expected += [] if drawn is main else [drawn.study.coefficients.query("term == 'a'")]
        expected += [drawn.study.sensitivity.query("term == 'a'").round(12).drop_duplicates(ENDS)[1:]]
    assert_allclose(plotted(levels.panels[0]), np.vstack([table[ENDS] for table in expected]))
    (conditional,) = [mark for mark in levels.panels[0].marks if mark.label == "where others are 0"]
    assert conditional.x[0] == others["product"].study.coefficients["estimate"][1]
