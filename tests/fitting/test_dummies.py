"""A design that is mostly dummies takes shortcuts, which change no result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import snakefit
from support import simulated

FRAME = simulated(n=900).assign(unit=lambda rows: np.maximum(rows.index % 200, rows.index > 0))
FRAME["level"], FRAME["nearly"] = np.sin(FRAME.unit), FRAME.a + 1e-7 * FRAME.c


@pytest.mark.parametrize("terms", ["a + g", "level + a", "a + nearly"])
def test_sparse_rows_give_what_dense_ones_do(terms, monkeypatch):
    def tables():
        study = snakefit.fit(FRAME, f"y ~ {terms} + C(unit)", weights="w", validation={"folds": 4})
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
