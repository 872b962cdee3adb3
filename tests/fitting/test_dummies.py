"""A design that is mostly dummies takes shortcuts, which change no result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import snakefit
from snakefit.fitting.scaling import SparseScaled, whiten_all
from snakefit.linalg.influence import row_squares
from snakefit.validation.predictor import FitPredictor
from support import simulated

FRAME = simulated(n=900).assign(unit=lambda rows: np.maximum(rows.index % 200, rows.index > 0))
FRAME["level"], FRAME["nearly"] = np.sin(FRAME.unit), FRAME.a + 1e-7 * FRAME.c
FRAME["gappy"] = FRAME.a.mask(FRAME.index % 7 == 0)


@pytest.mark.parametrize(
    "terms, keys",
    [("a + g", {"outliers": "cooks"}), ("level + a", {}), ("a + nearly", {}), ("gappy + g", {"impute": True})],
)
def test_sparse_rows_give_what_dense_ones_do(terms, keys, monkeypatch):
    def tables():
        study = snakefit.fit(FRAME, f"y ~ {terms} + C(unit)", weights="w", validation={"folds": 4}, **keys)
        sparse = study._results.variants[0].problem.sparse_rows is not None
        found = [study.coefficients[["estimate", "std_error"]], study.folds["mse"], study.observations["leverage"]]
        return (
            sparse,
            *found,
            study.anova[["sum_sq", "f", "gvif"]],
            study.coverage["coverage"],
            study.learning["cv_mse"],
        )

    was_sparse, *found = tables()
    monkeypatch.setattr("snakefit.linalg.dummies._FEWEST_COLUMNS", 10**6)
    monkeypatch.setattr("snakefit.inference.anova._MANY_COLUMNS", 10**6)
    is_sparse, *expected = tables()
    assert was_sparse and not is_sparse
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=1e-5 if "nearly" in terms else 1e-8)


def test_held_rows_give_what_built_ones_do(monkeypatch):
    def errors():
        return snakefit.fit(FRAME[:300], "log(y) ~ a + C(unit // 3) | site", outliers="cooks").folds["mse"]

    found = errors()
    monkeypatch.setattr("snakefit.fitting.problem._HELD_CELLS", 0)
    assert_allclose(found, errors())


def rare_levels():
    """Most folds lack some levels, the reference among them, and `town` follows from `unit` without some rows."""
    random = np.random.default_rng(5)
    frame = simulated(n=700).assign(unit=np.maximum(random.zipf(1.4, 700) % 140, 1), shop=random.integers(0, 110, 700))
    frame.loc[0, "unit"] = 0
    frame["town"] = np.where(frame.index == 9, 3, frame.unit % 3)
    return frame.assign(wild=np.where(frame.index == 5, 1e20, frame.c))


@pytest.mark.parametrize(
    "terms, folds, dense, taken",
    [("a + C(town)", 8, False, 8), ("a + C(town)", 2, False, 2), ("a + C(town)", 5, True, 5), ("wild", 5, True, 4)],
)
def test_folds_of_a_wide_design_are_those_of_fits_made_anew(terms, folds, dense, taken, monkeypatch):
    def results():
        study = snakefit.fit(
            rare_levels(), f"y ~ {terms} + C(unit) + C(shop)", weights="w", validation={"folds": folds}
        )
        variant = study._results.variants[0]
        shortcuts = sum(variant.sets[trial.split.train].shortcut() is not None for trial in variant.trials())
        trials = [[trial.mse, trial.rss, trial.edf, *trial.theta] for trial in variant.trials()]
        last = variant.sets[variant.trials()[-1].split.train]
        predictor = FitPredictor(last, variant.estimator, variant.estimator.fit_to_predict(last))
        return shortcuts, np.array(trials), study.coverage["coverage"], predictor.variance(np.array([3]))

    monkeypatch.setattr("snakefit.linalg.dummies._FEWEST_COLUMNS", 10**6 if dense else 100)
    monkeypatch.setattr("snakefit.estimators.ols._FEW_COLUMNS", 0)
    none, *expected = results()
    monkeypatch.setattr("snakefit.fitting.sets._MANY_COLUMNS", 100)
    count, *found = results()
    assert none == 0 and count == taken
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize(
    "terms, keys",
    [
        ("a + C(town) + C(unit)", {"method": "ridge", "weights": "w", "lambda_": [10, 1, 1e-4]}),
        ("a * g + C(unit)", {"method": "ridge", "standardize": False, "outliers": "cooks", "lambda_": [0.1, 0.001]}),
        ("gappy + powers(b, 2) + C(unit)", {"method": "elastic_net", "impute": True, "lambda_": [0.1, 0.01]}),
        ("a + g", {"method": "lasso"}),
        ("a", {"method": "ridge", "lambda_": [0.1, 0]}),
        ("a + empty", {"method": "ridge", "lambda_": 0.0}),
        ("a + twin", {"method": "ridge", "lambda_": 1e-8}),
    ],
)
def test_penalties_on_sparse_rows_give_what_the_dense_solvers_do(terms, keys, monkeypatch):
    frame = rare_levels().assign(
        gappy=lambda rows: rows.a.mask(rows.index % 7 == 0), twin=lambda rows: rows.a, empty=0.0
    )

    def results():
        study = snakefit.fit(frame, f"log(y) ~ {terms} + C(shop)", validation={"folds": 3}, **keys)
        variant, predicted = study._results.variants[0], study.predict(frame[:30].assign(a=4.0))
        tables = [study.coefficients["estimate"], study.path["cv_mse"], study.folds["mse"], study.learning["cv_mse"]]
        tables += [study.observations["leverage"], study.coverage["coverage"], [t.edf for t in variant.trials()]]
        by_rows = isinstance(variant.estimator.scaling(variant.training), SparseScaled)
        fit, moved = variant.fit(), variant.training.block(np.arange(30))[0] + np.eye(1, len(variant.fit().theta), 1)
        tables.append(row_squares(whiten_all(moved, fit.root, fit.unseen, variant.training.expansion)))
        return by_rows, *tables, predicted[["fit", "pi_low", "pi_high", "extrapolated"]].astype(float)

    monkeypatch.setattr("snakefit.linalg.dummies._FEWEST_COLUMNS", 100)
    was_sparse, *expected = results()
    monkeypatch.setattr("snakefit.fitting.scaling._MANY_COLUMNS", 100)
    is_sparse, *found = results()
    assert is_sparse and not was_sparse
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("errors", ["hc3", {"cluster": "shop"}, {"cluster": ["shop", "site"]}, {"hac": 2}])
def test_long_tables_of_dummies_have_the_errors_and_leverages_of_dense_ones(errors, monkeypatch):
    frame = simulated(n=3000).assign(shop=lambda rows: np.maximum(rows.index % 45, rows.index > 1))

    def tables():
        study = snakefit.fit(frame, "y ~ b + a * C(shop)", weights="w", errors=errors, validation={"folds": 2})
        found = [study.coefficients[["estimate", "std_error"]], study.observations["leverage"], study.coverage["n"]]
        sparse = study._results.variants[0].problem.sparse_rows is not None
        return sparse, *found, study.coverage["coverage"], study.summary["loo_mse"]

    was_sparse, *expected = tables()
    monkeypatch.setattr("snakefit.linalg.dummies._FEWEST_COLUMNS", 50)
    monkeypatch.setattr("snakefit.linalg.dummies._MOST_DENSITY", 0.1)
    monkeypatch.setattr("snakefit.fitting.sets._MANY_COLUMNS", 50)
    monkeypatch.setattr("snakefit.estimators.ols._FEW_COLUMNS", 0)
    is_sparse, *found = tables()
    assert is_sparse and not was_sparse
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=1e-7)
