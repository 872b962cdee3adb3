"""Seeded tables for the benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl


def linear(rows: int, columns: int, seed: int, correlation: float = 0.5) -> pd.DataFrame:
    """Columns that correlate with their neighbours, up to 20 of which drive `y`, with an R² near 0.75."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((columns, rows))
    for column in range(1, columns):
        x[column] = correlation * x[column - 1] + np.sqrt(1 - correlation**2) * x[column]
    active = np.linspace(0, columns - 1, min(columns, 20)).astype(int)
    signal = np.resize([1.0, -0.7, 0.4], len(active)) @ x[active]
    y = signal + signal.std() / np.sqrt(3) * random.standard_normal(rows)
    return pd.DataFrame(np.vstack([x, y]).T, columns=[*(f"x{index}" for index in range(columns)), "y"])


def curved(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    x = random.uniform(5, 60, rows)
    return pd.DataFrame({"x": x, "y": 60 + 100 * np.tanh(x / 25) + 5 * random.standard_normal(rows)})


def write_csv(path: Path, rows: int, columns: int, seed: int) -> None:
    with path.open("wb") as file:
        for start in range(0, rows, 500_000):
            frame = pl.from_pandas(linear(min(500_000, rows - start), columns, seed + start))
            frame.write_csv(file, include_header=start == 0, float_precision=6)
