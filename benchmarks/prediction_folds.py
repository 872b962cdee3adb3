"""Ten folds of `method: additive` beside ten folds of boosting, on smooth simulated data.

python benchmarks/prediction_folds.py [ROWS]
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_score

import snakefit


def simulated(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """13 curves, a pair and 5 predictors that do nothing. The noise's variance is 1."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 20))
    curves = np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2 + np.abs(x[:, 4]) + 0.3 * np.tanh(x[:, 5:15]).sum(axis=1)
    return x, curves + x[:, 2] * x[:, 3] + random.standard_normal(rows)


def additive(x: np.ndarray, y: np.ndarray) -> float:
    study = snakefit.fit(pd.DataFrame(x).add_prefix("x").assign(y=y), "y ~ .", method="additive")
    return study.summary["cv_mse"].item()


def boosting(x: np.ndarray, y: np.ndarray) -> float:
    model = HistGradientBoostingRegressor(random_state=0)
    return -cross_val_score(model, x, y, cv=10, scoring="neg_mean_squared_error").mean()


if __name__ == "__main__":
    data = simulated(int(sys.argv[1]) if len(sys.argv) > 1 else 300_000)
    for model in (additive, boosting):
        wall, cpu = time.perf_counter(), time.process_time()
        mse = model(*data)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{model.__name__}: {wall:.1f} s, {cpu:.1f} s of CPU, held-out MSE {mse:.4f}")
