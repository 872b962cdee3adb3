"""The plotted values, against statsmodels and the result tables."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from snakefit.report.figures.marks import Cells, Dots, Line, Notes
from snakefit.results.plots.scatter import trend
from support import howell, simulated

FRAME = simulated(n=90)


def test_the_curve_and_its_bands(draw):
    drawn = draw(FRAME, "y ~ powers(a, 2)")
    line = drawn.mark("fit", "fit")
    expected = smf.ols("y ~ a + I(a**2)", FRAME).fit().get_prediction(pd.DataFrame({"a": line.x})).summary_frame()
    assert_allclose(line.y, expected["mean"])
    for label, prefix in [("95% confidence", "mean_ci"), ("95% prediction", "obs_ci")]:
        outline = [*expected[f"{prefix}_lower"], *expected[f"{prefix}_upper"][::-1]]
        assert_allclose(drawn.mark("fit", label).y, outline)
    low, high = drawn["fit"].panels[0].y.limits
    assert low < expected["obs_ci_lower"].min() < expected["obs_ci_upper"].max() < high


def test_weighted_residual_plots(draw):
    drawn, peer = draw(FRAME, "y ~ a + b", weights="w"), smf.wls("y ~ a + b", FRAME, weights=FRAME["w"]).fit()
    points = drawn.marks("residuals", Dots)[0]
    assert_allclose([points.x, points.y], [peer.fittedvalues, peer.wresid])
    quantiles = drawn.marks("qq", Dots)[0]
    assert_allclose(
        [quantiles.x, quantiles.y], [stats.norm.ppf((np.arange(90) + 0.5) / 90), np.sort(stats.zscore(peer.wresid))]
    )
    assert drawn.plots.diagnostics.histogram.counts.sum() == 90


def test_influence_names_the_rows_with_the_largest_cooks_distance(draw):
    frame = FRAME.assign(a=[6, *FRAME["a"][1:]])
    drawn, peer = draw(frame, "y ~ a + b"), smf.ols("y ~ a + b", frame).fit().get_influence()
    points = drawn.marks("influence", Dots)[0]
    assert_allclose([points.x, points.y], [peer.hat_matrix_diag, peer.resid_studentized_external])
    cooks = peer.cooks_distance[0]
    assert drawn.marks("influence", Notes)[0].texts == [f"row {row + 1}" for row in np.argsort(-cooks)[:3]]
    # The curve for a distance of 1 has exactly the rows beyond 1 outside it.
    found = drawn.plots.diagnostics.influence
    outside = np.abs(points.y) > np.interp(points.x, found.leverages, np.nan_to_num(found.bounds[1.0], nan=1e9))
    assert outside.tolist() == (cooks > 1).tolist() == [True] + [False] * 89


def test_effects_of_a_log_target_are_smeared_means_at_typical_values(draw):
    frame = FRAME.assign(g=["q", "q", *FRAME["g"][2:]])[:89]
    drawn, peer = draw(frame, "log(y) ~ a + b + g"), smf.ols("np.log(y) ~ a + b + g", frame).fit()
    assert drawn["effects"].panels[0].x.title == "a"
    (line,) = drawn.marks("effects", Line)
    typical = pd.DataFrame({"a": line.x, "b": frame["b"].median(), "g": frame["g"].mode()[0]})
    assert_allclose(line.y, np.exp(peer.predict(typical)) * np.exp(peer.resid).mean())
    partial = drawn.marks("partial_residuals", Dots)[0]
    assert np.ptp(partial.y - peer.resid - peer.params["a"] * frame["a"]) < 1e-9


def test_standardised_intervals_beside_a_product_are_those_of_a_refit(draw):
    frame = FRAME.assign(a=FRAME["a"] + 50)
    drawn = draw(frame, "y ~ a * b")
    peer = smf.ols("y ~ a * b", frame[["y", "a", "b"]].apply(stats.zscore, ddof=1)).fit()
    for term, (estimate, *ends) in drawn.plots.coefficients.items():
        assert_allclose([estimate, *ends], [peer.params[term], *peer.conf_int().loc[term]])
    assert len(drawn["coefficients"].panels[0].y.names) == 3


def test_a_predictor_that_cannot_vary_alone_has_no_effect_drawn(draw):
    drawn = draw(FRAME.assign(twin=2 * FRAME["a"]), "y ~ a + twin + b")
    assert [panel.x.title for panel in drawn["effects"].panels] == ["b"]


def test_residuals_under_absorbed_effects_are_those_with_dummies(draw):
    drawn, peer = draw(FRAME, "y ~ a + b | site"), smf.ols("y ~ a + b + C(site)", FRAME).fit()
    points = drawn.marks("residuals", Dots)[0]
    assert_allclose([points.x, points.y], [peer.fittedvalues, peer.resid], atol=1e-9)
    assert not {"effects", "partial_residuals"} & set(drawn)


def test_overfitting_is_only_claimed_where_validation_shows_it(draw):
    def verdicts(**keys):
        drawn = draw(howell(), "height ~ powers(weight, $degree)", grid={"$degree": [1, 3, 9]}, validation={}, **keys)
        return [panel.title for panel in drawn["under_and_overfitting"].panels]

    assert verdicts(sample=40) == ["Underfits: degree 1", "Selected: degree 3", "Overfits: degree 9"]
    assert verdicts()[2] == "More flexible, no clear gain: degree 9"


def test_the_penalty_figures_follow_the_path_table(draw):
    drawn = draw(FRAME, "y ~ a + b + c", method="lasso")
    curve, path = drawn.marks("validation_curve", Line)[0], drawn.study.path
    assert_allclose([curve.x, curve.y], [path["lambda"], path["cv_mse"]])
    chosen = drawn.mark("coefficient_paths", "λ").x[0]
    at_chosen = [drawn.mark("coefficient_paths", term).y[curve.x == chosen].item() for term in "abc"]
    assert_allclose(at_chosen, drawn.study.coefficients["standardized"][1:], atol=1e-12)


def test_the_descent_figure_agrees_with_its_tables(draw):
    grid = {"solver": ["batch", "minibatch"], "learning_rate": [0.05, 0.3, 0.7]}
    drawn = draw(howell(), "height ~ weight + age", grid=grid, epochs=100)
    lines = [line for panel in (0, 1) for line in drawn.marks("descent_loss", Line, panel)]
    assert set(drawn.study.summary["status"]) == {"converged", "not_converged", "diverged"}
    for line, row in zip(lines, drawn.study.summary.itertuples(), strict=True):
        assert (line.label.partition(": ")[2] or "converged") == row.status.replace("_", " ")
        if row.status != "diverged":
            assert line.y[-1] == pytest.approx(row.train_mse)


def test_an_additive_model_shows_its_curves_and_pairs_in_the_targets_units(draw):
    frame = simulated(n=600).assign(y=lambda f: f["y"] + 3 * f["a"] * f["c"] + f["a"] ** 2)
    drawn = draw(frame, "y ~ a + c + g", method="additive", labels={"y": "Yield"}, validation={"folds": 2})
    table, panel = drawn.study.curves.query("predictor == 'a'"), drawn["curves"].panels[0]
    assert (panel.x.title, panel.y.title) == ("a", "change in Yield")
    line = drawn.marks("curves", Line)[1]
    assert_allclose(line.y, np.interp(line.x, table["value"], table["effect"]))
    (cells,) = drawn.marks("pairs", Cells)
    product = np.outer(cells.y[1:] + cells.y[:-1], cells.x[1:] + cells.x[:-1]) / 4
    seen = np.isfinite(cells.values)
    assert np.corrcoef(cells.values[seen], product[seen])[0, 1] > 0.9
    assert not seen.all()


def test_a_large_table_is_a_density_that_keeps_its_one_wild_row(draw, monkeypatch):
    monkeypatch.setattr("snakefit.results.plots.grid.SAMPLE", 6000)
    frame = simulated(n=60_000)
    frame.loc[41_233, "y"] += 40
    drawn = draw(frame, "y ~ a + b + g")
    assert drawn.marks("residuals", Cells)[0].y[-1] > 35
    assert [drawn.marks(name, Notes)[0].texts[0] for name in ("fit", "residuals", "qq")] == ["row 41234"] * 3


def test_the_trend_is_exact_on_a_line_and_follows_a_bend():
    x = np.random.default_rng(0).uniform(-1, 1, 500)
    at, smoothed = trend(x, 2 - 3 * x)
    assert_allclose(smoothed, 2 - 3 * at)
    at, smoothed = trend(x, x**2)
    assert_allclose(smoothed, at**2, atol=0.15)
