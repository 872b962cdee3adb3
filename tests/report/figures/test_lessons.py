"""docs/teaching.md, with its numbers worked independently."""

import re
import textwrap
from functools import cache

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy import stats

from snakefit.errors import SnakefitError
from snakefit.report.figures.marks import Dots, Line
from snakefit.report.worked import worked_tables
from support import ROOT, howell, simulated

TEXT, PAGE = (ROOT / "config/lessons.yaml").read_text(), (ROOT / "docs/teaching.md").read_text()
CONFIG = yaml.safe_load(TEXT)
X, Y = np.array([[1, 1], [1, 2], [1, 3], [1, 4.0]]), np.array([2, 3, 5, 4.0])
ADULTS = howell().query("age >= 18")


@pytest.fixture(scope="module")
def lesson(draw):
    @cache
    def drawn(name):
        keys = {key.replace("lambda", "lambda_"): value for key, value in CONFIG["experiments"][name].items()}
        keys |= CONFIG["datasets"][keys.pop("dataset")]
        return draw(ROOT / keys.pop("path"), keys.pop("formula"), **keys)

    return drawn


def matrix(drawn, name):
    entries = drawn.study.matrices.query("matrix == @name")
    return entries["value"].to_numpy().reshape(entries["row"].nunique(), -1)


def test_each_topic_gives_the_figures_that_the_page_names(lesson):
    for section in PAGE.split("\n## ")[1:-1]:
        (block,) = re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)
        assert textwrap.indent(block, "  ") in TEXT
        experiments = yaml.safe_load(block)
        offered = {name for experiment in experiments for name in lesson(experiment)} | set(experiments)
        rows = re.findall(r"^\|.*\| (.*) \|$", section.partition("| Where |")[2].partition("\n\n")[0], re.MULTILINE)
        named = {name for row in rows if " in " not in row for name in re.findall(r"`(\w+)`", row)}
        assert named <= offered


def test_an_analyst_gets_no_lesson(draw):
    drawn = draw(ADULTS, "height ~ weight")
    assert "teaching" not in {chart.caption.section for chart in drawn.values()}
    assert worked_tables(drawn.overview) == []


def test_residual_segments_noise_and_errors(lesson):
    drawn, fitted = lesson("line"), np.polyval(np.polyfit(ADULTS["weight"], ADULTS["height"], 1), ADULTS["weight"])
    segments, residuals = drawn.mark("residual_segments", "residuals"), ADULTS["height"] - fitted
    assert_allclose([segments.y[::3], segments.y[1::3]], [ADULTS["height"], fitted])
    assert_allclose(drawn.mark("errors", "mean", 0).y, np.abs(residuals).mean())
    assert_allclose(drawn.mark("errors", "mean", 1).y, 25.72382477809007)
    (x, *_), y, density = drawn.plots.lessons.noise[0]
    bell = stats.norm(113.87939 + 0.9050291 * x, np.sqrt(residuals @ residuals / 350))
    assert_allclose(density, bell.pdf(y) / bell.pdf(y).max(), rtol=1e-4)


def test_the_closed_forms(lesson):
    assert_allclose(matrix(lesson("by_hand"), "X"), np.column_stack([X, Y]))
    assert_allclose(matrix(lesson("by_hand"), "XtX"), [[4, 10, 14], [10, 30, 39]])
    assert_allclose(matrix(lesson("by_hand"), "inverse"), [[1.5, -0.5, 1.5], [-0.5, 0.2, 0.8]])
    assert [column.cells for column in worked_tables(lesson("by_hand").overview)[1].columns()[1:]] == [
        ["4", "10"], ["10", "30"], ["14", "39"],
    ]  # fmt: skip
    assert_allclose(matrix(lesson("singular"), "pseudo_inverse").T @ Y, [1.5, 0.16, 0.32])
    ridge = lesson("textbook_ridge")
    assert_allclose(matrix(ridge, "penalty"), np.eye(2))
    assert_allclose(matrix(ridge, "inverse")[:, 2], np.linalg.solve(X.T @ X + np.eye(2), X.T @ Y))


@pytest.mark.parametrize(("solver", "batches"), [("batch", [[0, 1, 2, 3]]), ("stochastic", [[0], [1], [2], [3]])])
def test_every_step_can_be_checked_by_hand(lesson, solver, batches):
    drawn, theta, expected = lesson("steps"), np.array([1, -1.0]), []
    for rows in batches * 30:
        gradient = 2 * X[rows].T @ (X[rows] @ theta - Y[rows]) / len(rows)
        expected += zip(theta, gradient, [np.mean((X @ theta - Y) ** 2)] * 2, strict=True)
        theta = theta - 0.02 * gradient
    variant = f"variant == 'solver={solver},learning_rate=0.02'"
    steps = drawn.study.steps.query(variant)
    assert_allclose(steps[["theta", "gradient", "loss"]][:-2], expected)
    assert_allclose(drawn.study.coefficients.query(variant)["estimate"], theta)
    path = drawn.mark("descent_paths", "rate 0.02", panel=int(solver != "batch"))
    assert_allclose(np.column_stack([path.x, path.y]).ravel(), steps["theta"])


def test_the_page_quotes_the_first_steps_and_the_contours_are_level(lesson):
    drawn = lesson("steps")
    for row in list(zip(*(column.cells for column in worked_tables(drawn.overview)[0].columns()), strict=True))[:2]:
        assert "| {} | {}, {} | {}, {} | {} |".format(*row) in PAGE
    contours = drawn.plots.descents[0].contours
    assert_allclose(contours.optimum, [1.5, 0.8])
    losses = [np.mean((X @ curve - Y[:, None]) ** 2, axis=0) for curve in contours.curves]
    assert_allclose(np.ptp(losses, axis=1), 0, atol=1e-6)


@pytest.mark.parametrize("keys", [{}, {"method": "ridge", "lambda_": 0.1}, {"method": "lasso", "lambda_": 0.1}])
@pytest.mark.parametrize("solver", ["newton", "batch"])
def test_descent_on_unscaled_columns_reaches_the_exact_fit(draw, keys, solver):
    keys = keys | {"data": simulated(n=40), "formula": "y ~ a + c", "weights": "w"}
    reached = draw(**keys, solver=solver, descent={"start": [5, -3, 1]}).study
    assert reached.summary["status"][0] == "converged"
    assert_allclose(reached.coefficients["estimate"], draw(**keys).study.coefficients["estimate"], atol=1e-6)


def test_each_degree_is_fitted_to_the_training_points_that_it_shows(lesson):
    drawn = lesson("degrees")
    assert len({(panel.x.limits, panel.y.limits) for panel in drawn["each_variant"].panels}) == 1
    for degree in (0, 3, 10):
        (train, test), (curve, truth) = (drawn.marks("each_variant", kind, degree) for kind in (Dots, Line))
        fit = np.polynomial.Polynomial.fit(train.x, train.y, degree)
        assert_allclose(curve.y, fit(curve.x), rtol=1e-5, atol=1e-6)
        assert drawn.plots.lessons.split.fits[degree].test_mse == pytest.approx(np.mean((fit(test.x) - test.y) ** 2))
        assert_allclose(truth.y, np.sin(2 * np.pi * truth.x))
    assert lesson("lambdas")["variants"].panels[0].x.kind == "log"


def test_the_weighted_basis_functions_add_up_to_the_fit(lesson):
    *pieces, total = lesson("basis").marks("basis", Line, panel=1)
    assert len(pieces) == 6
    assert_allclose([sum(piece.y for piece in pieces), total.y], [lesson("basis").mark("fit", "fit").y] * 2)


def test_the_penalties_are_a_circle_and_a_diamond_through_the_solution(lesson):
    drawn = lesson("shapes")
    for panel, (method, norm) in enumerate([("ridge", 2), ("lasso", 1)]):
        solution = drawn.study.coefficients.query(f"variant == 'method={method}'")["standardized"][1:]
        dot, boundary = drawn.mark("penalty", "solution", panel), drawn.mark("penalty", "equal penalty", panel)
        assert_allclose([*dot.x, *dot.y], solution, atol=1e-12)
        assert_allclose(np.linalg.norm([boundary.x, boundary.y], norm, axis=0), np.linalg.norm(solution, norm))


def test_the_posterior_after_each_few_rows_is_the_textbook_one(lesson):
    prior, *stages = lesson("prior").plots.lessons.updates.stages
    assert_allclose([prior.means, prior.sds], [[0], [1]], atol=1e-12)
    assert [stage.n for stage in stages] == [2, 5, 20, 100, 352]
    for stage in stages:
        x = stage.data.x - stage.data.x.mean()
        precision = x @ x / 25 + 1
        assert_allclose([stage.means, stage.sds], [[x @ stage.data.y / 25 / precision], [precision**-0.5]], atol=1e-9)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"teach": {"show": ["residuals"]}}, "one numeric predictor"),
        ({"teach": {"show": ["prior"]}}, "method: bayesian"),
        ({"teach": {"show": ["penalty"]}}, "exactly two coefficients"),
        ({"teach": {"show": ["steps"]}}, "a descent solver"),
        ({"teach": {"true_curve": "2 * a"}}, "one numeric predictor"),
        ({"solver": "batch", "descent": {"start": [0, 1]}}, "needs 3 numbers, for Intercept, a and b"),
    ],
)
def test_a_lesson_that_does_not_fit_says_what_it_needs(draw, keys, said):
    with pytest.raises(SnakefitError, match=said):
        draw(simulated(n=30), "y ~ a + b", **keys)
