"""Data and independent references that several test files share."""

from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
from hypothesis import Phase, settings

from snakefit.results.tables import TABLES

ROOT = Path(__file__).resolve().parents[1]
METHODS = {
    "ols": {},
    "pinv": {"solver": "pinv"},
    "ridge": {"method": "ridge"},
    "lasso": {"method": "lasso"},
    "elastic_net": {"method": "elastic_net", "lambda_": [0.3, 0.03, 0.003]},
    "bayesian": {"method": "bayesian"},
    "batch": {"solver": "batch"},
    "huber": {"method": "huber"},
    "quantile": {"method": "quantile"},
    "additive": {"method": "additive"},
}


def quick(examples):
    # Shrinking a failing fit takes minutes, and a seed says as much.
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None, phases=[Phase.generate])


def howell():
    return pd.read_csv(ROOT / "data/Howell1.csv", sep=";")


def penguins():
    return pd.read_csv(ROOT / "data/penguins.csv")


def simulated(seed=0, n=120):
    """y is linear in a, b and g, with normal noise. c does nothing; w, site and day suit weights, groups and time."""
    random = np.random.default_rng(seed)
    a, b, c = random.standard_normal((3, n))
    g = random.permutation(np.resize(["p", "q", "r"], n))
    y = 20 + 2 * a - b + (g == "q") * 1.5 + random.standard_normal(n)
    extras = {"w": random.uniform(0.5, 2, n), "site": random.integers(0, 12, n), "day": random.permutation(n)}
    return pd.DataFrame({"y": y, "a": a, "b": b + 0.5 * a, "c": c, "g": g} | extras)


def codes(study):
    return set(study.findings["code"])


def message(study, code):
    return study.findings.set_index("code").loc[[code], "message"].iloc[0]


def every_table(study):
    return {name: getattr(study, name) for name in (*TABLES, "observations")}


def precise_fit(columns, y):
    """Least squares at 200 digits: the coefficients and their standard errors. `columns` may hold mpmath numbers."""
    with mpmath.workdps(200):
        x, y = mpmath.matrix([list(column) for column in columns]).T, mpmath.matrix(list(y))
        inverse = (x.T * x) ** -1
        beta = inverse * (x.T * y)
        variance = mpmath.norm(y - x * beta) ** 2 / (x.rows - x.cols)
        return [float(b) for b in beta], [float(mpmath.sqrt(variance * inverse[j, j])) for j in range(x.cols)]


def precise_powers(x, degree):
    with mpmath.workdps(200):
        return [[mpmath.mpf(float(value)) ** power for value in x] for power in range(degree + 1)]
