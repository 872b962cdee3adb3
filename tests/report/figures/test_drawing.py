"""The rules that every figure follows, on awkward models and names."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from snakefit.config.report import Label
from snakefit.report.captions import read_captions
from snakefit.report.figures import lettering
from snakefit.report.figures.drawing import arranged, save_charts
from snakefit.report.figures.layout import WIDTH
from snakefit.report.figures.marks import Axis
from snakefit.report.figures.scales import Scale
from support import ROOT, simulated

FRAME = simulated(n=60)
LONG = "The number of things that were counted on the second visit, 体重 и вес, in the upper field"
AWKWARD = FRAME.assign(
    y=FRAME["y"] * 1e6,
    a=FRAME["a"] / 1e6 + 1,
    g=[f"a_level_with_a_very_long_name_that_ends_in_{index % 14}" for index in range(60)],
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME["day"], "D"),
)
GAPS = FRAME.assign(a=FRAME["a"].where(FRAME["c"] < 1), g=FRAME["g"].where(FRAME["b"] < 1))
CASES = [
    (AWKWARD, "y ~ a + g + day", {"labels": {"y": LONG, "a": LONG}, "compare": {"levels": "g"}}),
    (GAPS, "log(y) ~ a * g + b", {"outliers": "iqr", "weights": "w", "impute": True}),
    (GAPS, "y ~ a + b + g", {"method": "additive"}),
    (GAPS, "sqrt(y) ~ a", {"method": "huber", "impute": True}),
    (FRAME, "y ~ powers(a, 9)", {"method": "lasso"}),
    (FRAME, "y ~ poly(a, $d)", {"method": "bayesian", "grid": {"$d": "0..3"}}),
    (FRAME, "y ~ bs(a, $d)", {"method": "quantile", "grid": {"$d": "3..5"}}),
    (FRAME, "y ~ a + b", {"solver": "stochastic", "learning_rate": 1e30}),
    (FRAME, "y ~ 1", {}),
    (FRAME[:1], "y ~ a", {}),
    (FRAME.assign(y=3.0), "y ~ a + g", {"method": "lasso"}),
    (FRAME.assign(y=FRAME["a"] / 3), "y ~ a + b", {"grid": {"outliers": ["keep", "cooks"]}}),
    (FRAME[:8], "y ~ a * b * c * w", {"grid": {"method": ["ols", "ridge", "bayesian"]}}),
]


@pytest.mark.parametrize(("frame", "formula", "keys"), CASES, ids=[formula for _, formula, _ in CASES])
def test_no_text_overlaps_or_leaves_the_picture_and_no_bar_is_clipped(draw, frame, formula, keys, tmp_path):
    charts = draw(frame, formula, **keys)
    assert charts
    for name, (caption, panels) in charts.items():
        assert f"`{name}`" in (ROOT / "docs/figures.md").read_text()
        assert not re.search(r"\b(nan|None|inf)\b", f"{caption.alt} {caption.reading}")
        for layout in arranged(panels):
            boxes = np.array(
                [[*p.vertices.min(axis=0), *p.vertices.max(axis=0)] for p in layout.texts() + layout.notes()]
            )
            assert (boxes >= 0).all() and (boxes[:, 2:] <= (WIDTH, layout.height)).all(), name
            for first, second in itertools.combinations(boxes, 2):
                assert (first[:2] >= second[2:]).any() or (second[:2] >= first[2:]).any(), name
            if layout.panel.y.names:
                values = np.hstack([mark.x for mark in layout.panel.marks])
                assert (np.abs(layout.x.shares(values[np.isfinite(values)]) - 0.5) <= 0.5).all(), name
    save_charts(charts.values(), tmp_path / "figures", [])


@pytest.mark.parametrize(
    ("axis", "values", "texts"),
    [
        (Axis(), [0, 400_000], ["0", "100,000", "200,000", "300,000", "400,000"]),
        (Axis(), [100_000.1, 100_000.3], ["100,000.1", "100,000.2", "100,000.3"]),
        (Axis(kind="integer"), [1982, 1984], ["1982", "1983", "1984"]),
        (Axis(kind="log"), [0.001, 10], ["0.001", "0.01", "0.1", "1", "10"]),
        (Axis(kind="date"), [10_957, 12_053], ["2000", "2001", "2002", "2003"]),
        (Axis(kind="date"), [18_262, 18_353], ["2020-01", "2020-02", "2020-03", "2020-04"]),
        (Axis(kind="date"), [18_262, 2_932_896], ["2000", "4000", "6000", "8000", "10000"]),
    ],
)
def test_ticks_are_whole_values_without_an_offset(axis, values, texts):
    assert [text for _, text in Scale(axis, [values]).ticks(240, across=True)] == texts


@pytest.mark.parametrize("letters", ["体重价格", "ひらカタ", "한국어집", "Вжщя"])
def test_other_scripts_have_letters_of_their_own(letters):
    # A letter that the fonts lack is one and the same box for its whole script.
    assert len({lettering.placed([letter], 0, 0)[0].vertices.tobytes() for letter in letters}) == 4


def test_long_names_keep_the_ends_that_tell_them_apart():
    lines = lettering.wrapped("a_level_with_a_very_long_name_that_goes_on_and_on_and_ends_in_13", 140, 2)
    assert lines[0].startswith("a_level") and lines[0].endswith("_") and lines[1].endswith("in_13")


def test_files_are_repeatable_and_made_of_the_panels_that_captions_describe(draw, tmp_path):
    charts = draw(FRAME, "y ~ a + b + c + w", labels={"y": Label(name="Yield", unit="t")})
    assert charts["effects"].panels[0].y.title == "Yield (t)"
    for folder in "ab":
        save_charts([charts["effects"]], tmp_path / folder, ["svg", "pdf"])
    for kind in ("png", "svg", "pdf"):
        assert (tmp_path / f"a/effects.{kind}").read_bytes() == (tmp_path / f"b/effects.{kind}").read_bytes()
    (caption,) = read_captions(tmp_path / "a")
    assert (caption.panels, caption.columns) == (4, 2)
    assert Image.open(tmp_path / "a/effects.png").size == (2 * caption.width, 2 * caption.height)
