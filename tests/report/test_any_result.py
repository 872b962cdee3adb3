"""Figures, the page and the exports cope with whatever a fit gives."""

import numpy as np
import pandas as pd
import pytest

import snakefit
from snakefit.config.plan import Manifest
from snakefit.config.report import Report
from snakefit.data.audit import audit
from snakefit.data.clean import select_rows
from snakefit.report import page, paper, prose
from snakefit.report.figures import draw_all
from snakefit.report.overview import Contest, DataOverview, Overview, StudyOverview
from snakefit.validation.leaderboard import rank
from support import simulated

FRAME = simulated(n=60)
CHECKS = {"residuals", "spread", "histogram", "influence", "qq"}
VERSIONS = dict.fromkeys(["python", "numpy", "scipy"], "1")


def publish(study, folder, copies=1):
    """What the last rules do, for one experiment listed under `copies` names."""
    results, dataset = study._results, study._dataset
    experiment = results.experiment
    overview = Overview(experiment.plan, results.table, folder)
    draw_all(results, overview, folder / "figures", ["png"])
    names, held_out = [f"model{index}" for index in range(copies)], experiment.held_out()
    standings = rank("data", experiment.folds, dict.fromkeys(names, lambda: held_out))
    found = audit(experiment.table, select_rows(experiment.table, dataset))
    whole = StudyOverview(
        Manifest({"data": dataset}, dict.fromkeys(names, experiment.plan), Report(), {}, {}, "", VERSIONS),
        [Contest("data", standings[0].target, standings)],
        {"data": DataOverview(found.columns, found.flow, found.reading)},
        dict.fromkeys(names, overview),
    )
    texts = [paper.markdown(whole), paper.latex(whole), paper.methods(whole), prose.closing_lines(whole, folder)]
    return {caption.name for caption in overview.captions}, page.render(whole, "{}"), texts


@pytest.mark.parametrize(
    ("frame", "formula", "keys", "figures"),
    [
        (
            FRAME,
            "y ~ powers(a, $d)",
            {"grid": {"$d": "1..4"}},
            CHECKS | {"fit", "variants", "under_and_overfitting", "learning_curve"},
        ),
        (
            FRAME,
            "log(y) ~ a * g + b",
            {"outliers": "iqr", "weights": "w"},
            CHECKS | {"coefficients", "effects", "partial_residuals"},
        ),
        (FRAME, "y ~ powers(a, 9)", {"method": "lasso"}, {"regularization", "validation_curve", "coefficient_paths"}),
        (FRAME, "y ~ poly(a, $d)", {"method": "bayesian", "grid": {"$d": "1..3"}}, {"fit", "evidence"}),
        (FRAME, "y ~ a", {"grid": {"solver": ["batch", "minibatch"]}}, {"descent_loss", "descent_paths"}),
        (FRAME, "y ~ a + b", {"solver": "batch", "learning_rate": 1e30}, {"descent_loss"}),
        (FRAME, "y ~ 1", {}, {"fit"}),
        (FRAME[:1], "y ~ a", {}, {"fit"}),
        (FRAME.assign(y=3.0), "y ~ a + g", {"method": "lasso"}, {"fit"}),
        (FRAME.assign(y=FRAME["a"] / 3), "y ~ a + b", {"grid": {"outliers": ["keep", "cooks"]}}, {"fit"}),
        (FRAME[:8], "y ~ a * b * c * w", {"grid": {"method": ["ols", "ridge", "bayesian"]}}, {"fit", "variants"}),
        (simulated(n=6000), "y ~ a + b", {}, CHECKS),
    ],
)
def test_every_kind_of_result_is_published(frame, formula, keys, figures, tmp_path):
    drawn, html, texts = publish(snakefit.fit(frame, formula, validation={"folds": 3}, **keys), tmp_path)
    assert drawn >= figures
    assert html.partition('id="experiments"')[2].count("<img ") == len(drawn)
    for text in (html.partition("<main>")[2].partition("<script>")[0], *texts):
        assert not {"nan", "None", "nan%", "inf"} & set(
            text.replace(">", " ").replace("<", " ").replace(".", " ").split()
        )


def test_fifty_experiments_of_500_terms_stay_under_ten_megabytes(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((900, 501))).add_prefix("x")
    _, html, _ = publish(snakefit.fit(frame, "x0 ~ .", validation={"folds": 3}), tmp_path, copies=50)
    assert len(html.encode()) < 10_000_000
    assert html.count('class="experiment"') == 50
