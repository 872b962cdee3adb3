"""How often the 95% intervals of Huber and quantile regression hold the true slope, by seeded simulation."""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm

from snakefit import fit

METHODS: dict[str, dict[str, Any]] = {
    "Huber": {"method": "huber"},
    "Median": {"method": "quantile"},
    "Quantile 0.9": {"method": "quantile", "quantile": 0.9},
}
CASES: list[tuple[str, dict[str, Any]]] = [
    ("normal", {}),
    ("normal", {"errors": "hc3"}),
    ("precision", {"weights": "w"}),
    ("unequal", {}),
    *(("unequal", {"errors": kind}) for kind in ("hc0", "hc1", "hc2", "hc3")),
    ("clustered", {"errors": {"cluster": "unit"}}),
    ("crossed", {"errors": {"cluster": ["unit", "period"]}}),
    ("serial", {"errors": {"hac": 6}}),
]
UNITS, PERIODS = 30, 20


def standard_noise(kind: str, random: np.random.Generator) -> np.ndarray:
    """Standard normal values, which may depend on each other."""
    own = random.standard_normal((UNITS, PERIODS))
    if kind == "clustered":
        own = (own + random.standard_normal((UNITS, 1))) / np.sqrt(2)
    elif kind == "crossed":
        own = (own + random.standard_normal((UNITS, 1)) + random.standard_normal(PERIODS)) / np.sqrt(3)
    elif kind == "serial":
        own = lfilter([np.sqrt(0.75)], [1, -0.5], own.ravel())
    return own.ravel()


def table(kind: str, quantile: float, seed: int) -> pd.DataFrame:
    """That quantile of y is x."""
    random = np.random.default_rng(seed)
    x, noise = standard_noise(kind, random), standard_noise(kind, random) - norm.ppf(quantile)
    w = random.uniform(1, 10, len(x))
    spread = {"unequal": np.exp(0.6 * x), "precision": w**-0.5}.get(kind, 1.0)
    unit, period = np.divmod(np.arange(len(x)), PERIODS)
    return pd.DataFrame({"y": x + spread * noise, "x": x, "w": w, "unit": unit, "period": period})


def coverage(kind: str, keys: dict[str, Any], seeds: range) -> float:
    tables = (table(kind, keys.get("quantile", 0.5), seed) for seed in seeds)
    slopes = (fit(frame, "y ~ x", **keys).coefficients.iloc[1] for frame in tables)
    return float(np.mean([slope["ci_low"] < 1 < slope["ci_high"] for slope in slopes]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=400, help="for each cell")
    seeds = range(parser.parse_args().tables)
    print(f"| Noise | Keys | {' | '.join(METHODS)} |\n|---|---|{'--:|' * len(METHODS)}")
    for kind, keys in CASES:
        cells = [f"{coverage(kind, keys | method, seeds):.1%}" for method in METHODS.values()]
        typed = f"`{str(keys)[1:-1]}`".replace("'", "") if keys else "default"
        print(f"| {kind} | {typed} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
