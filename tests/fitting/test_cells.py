import numpy as np
import pytest
from sklearn.model_selection import KFold

import snakefit
from support import simulated


@pytest.mark.parametrize("many_columns", [2, 300])
@pytest.mark.parametrize("case", ["plain", "collinear", "collinear in one fold's rows"])
def test_folds_in_many_blocks_are_those_of_fits_made_anew(case, many_columns, monkeypatch):
    frame, splits = simulated(n=2000), list(KFold(4, shuffle=True, random_state=0).split(range(2000)))
    near = {"plain": [], "collinear": slice(None)}.get(case, splits[0][1])
    frame.iloc[near, frame.columns.get_loc("c")] = (frame.a + 1e-6 * frame.c).iloc[near]
    monkeypatch.setattr("snakefit.fitting.problem.BLOCK_CELLS", 1000)
    monkeypatch.setattr("snakefit.fitting.cells._MANY_COLUMNS", many_columns)
    found = snakefit.fit(frame, "y ~ a + b + c", validation={"folds": 4}).folds["mse"]
    x, y = np.column_stack([np.ones(2000), frame[["a", "b", "c"]]]), frame["y"].to_numpy()
    expected = [np.mean((y[test] - x[test] @ np.linalg.lstsq(x[train], y[train])[0]) ** 2) for train, test in splits]
    np.testing.assert_allclose(found, expected, rtol=1e-9)
