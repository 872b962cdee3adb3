"""How often each check fails on simulated data, where its assumption holds and where it does not.

Run: python benchmarks/checks.py [SEEDS [SETTING ...]]
"""

import itertools
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

import snakefit

UNITS, TIMES = 40, 8
PANEL = {"panel": {"unit": "unit", "time": "time"}}
METHODS = ("ols", "ridge", "lasso", "elastic_net", "bayesian", "additive", "huber", "quantile")
# For each setting: its formula and keys.
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "plain": ("y ~ a + b + g", {}),
    "weights": ("y ~ a + b + g", {"weights": "w"}),
    "log": ("log(y) ~ a + b + g", {}),
    "impute": ("y ~ a + b + g", {"impute": True}),
    "hc3": ("y ~ a + b + g", {"errors": "hc3"}),
    "cluster": ("y ~ a + b + g", {"errors": {"cluster": "unit"}}),
    "hac": ("y ~ a + b + g", {"errors": {"hac": 8}, "panel": {"time": "order"}}),
    "absorbed": ("y ~ a + b + g | unit + time", {}),
    "all": ("log(y) ~ a + b + g | unit", {"weights": "w", "impute": True, "errors": {"cluster": "unit"}}),
}
# For each departure, the check that should fail.
DEPARTURES = {
    "curve": "linearity",
    "fan": "variance",
    "skew": "normality",
    "drift": "independence",
    "slip": "influence",
}
# The assumptions that a setting's own noise breaks, as its standard errors are meant for. No other check may fail.
EXPECTED = {"hc3": ("variance", "normality", "coverage"), "cluster": ("independence",), "hac": ("independence",)}


def drifting(shocks: np.ndarray, correlation: float) -> np.ndarray:
    values = shocks.copy()
    for row in range(1, len(values)):
        values[row] = correlation * values[row - 1] + np.sqrt(1 - correlation**2) * shocks[row]
    return values


def simulate(seed: int, setting: str, departure: str | None) -> pd.DataFrame:
    random, n = np.random.default_rng(seed), UNITS * TIMES
    (a, b, noise), (unit, time) = random.standard_normal((3, n)), np.divmod(np.arange(n), TIMES)
    g, w, shock = (
        random.choice(["p", "q", "r"], n),
        np.exp(random.normal(0, 0.8, n)),
        random.standard_normal((2, UNITS)),
    )
    formula, keys = SETTINGS[setting]
    if departure == "skew":
        noise = random.exponential(size=n) - 1
    if departure == "drift" or setting == "hac":
        a, noise = drifting(a, 0.7), drifting(noise, 0.7)
    if setting == "cluster":
        a, noise = (a + 2 * shock[0, unit]) / np.sqrt(5), (noise + shock[1, unit]) / np.sqrt(2)
    if departure == "fan" or setting == "hc3":
        noise = noise * np.exp(a / 2 - 0.25)
    y = 2 * a - b + 1.5 * (g == "q") + noise / np.sqrt(w if "weights" in keys else 1)
    y += 0.5 * a**2 if departure == "curve" else 0
    y += 2 * shock[1, unit] if "|" in formula else 0
    if departure == "slip":
        a[0] = 25
    if "impute" in keys:
        b = np.where(random.random(n) < 0.05, np.nan, b)
    columns = {"a": a, "b": b, "g": g, "w": w, "unit": unit, "time": time, "order": np.arange(n)}
    return pd.DataFrame({"y": np.exp(y / 5) if formula.startswith("log") else y, **columns})


def states(seed: int, method: str, setting: str, departure: str | None) -> dict[str, str]:
    formula, keys = SETTINGS[setting]
    study = snakefit.fit(
        simulate(seed, setting, departure), formula, method=method, validation={"folds": 3}, **PANEL | keys
    )
    return dict(zip(study.checks["check"], study.checks["state"], strict=True))


def outcomes(method: str, setting: str, seeds: int) -> Iterator[tuple[str, str, str, bool]]:
    """For each check that ran: the setting, the check, the kind of data, and whether it failed."""
    for seed in range(seeds):
        for check, state in states(seed, method, setting, None).items():
            if state != "not_run" and check not in EXPECTED.get(setting, ()):
                yield setting, check, "false alarms", state == "failed"
    for departure, check in DEPARTURES.items():
        # The additive model fits the curve, and bounds what one row can do.
        for seed in range(0 if method == "additive" and departure in ("curve", "slip") else seeds // 5):
            if (state := states(seed, method, setting, departure)[check]) != "not_run":
                yield setting, check, "found", state == "failed"


def main(seeds: str = "20", *settings: str) -> None:
    rows = []
    for setting, method in itertools.product(settings or SETTINGS, METHODS):
        with suppress(snakefit.SnakefitError):  # The method does not take this setting.
            rows += [(method, *outcome) for outcome in outcomes(method, setting, int(seeds))]
    table = pd.DataFrame(rows, columns=["method", "setting", "check", "data", "failed"])
    for by in ("method", "setting"):
        print((100 * table.pivot_table("failed", ["data", by], "check")).round().to_string(na_rep="–"), end="\n\n")
    print(table.groupby(["data", "check"])["failed"].agg(["sum", "count"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
