"""Time whole runs of `snakefit run` on varied tables, beside another checkout, and print a Markdown table."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import yaml
from measure import ROOT, whole_run

import data

Writer = Callable[[Path, int], dict]


def _study(folder: Path, frame: pd.DataFrame | None, dataset: dict | None = None, **experiment: object) -> dict:
    if frame is not None:
        pl.from_pandas(frame).write_csv(folder / "data.csv", float_precision=6)
    return {"datasets": {"d": {"path": "data.csv"} | (dataset or {})}, "experiments": {"m": experiment}}


def numbers(folder: Path, seed: int, rows: int = 1_000_000) -> dict:
    data.write_csv(folder / "data.csv", rows, 20, seed)
    return _study(folder, None, formula="y ~ .", errors="hc3")


def _with_text(rows: int, columns: int, seed: int, unused: int) -> pd.DataFrame:
    random, frame = np.random.default_rng(seed), data.linear(rows, columns, seed)
    for name, levels in (("region", 8), ("product", 40)):
        codes = random.integers(0, levels, rows)
        frame[name], frame["y"] = np.char.add(name, codes.astype(str)), frame["y"] + np.sin(codes)
    frame["day"] = (np.datetime64("2019-01-01") + random.integers(0, 1800, rows)).astype(str)
    notes = {
        f"note{i}": np.char.add("note ", random.integers(0, 10 ** (i + 2), rows).astype(str)) for i in range(unused)
    }
    return frame.assign(**notes)


def text(folder: Path, seed: int) -> dict:
    return _study(
        folder, _with_text(700_000, 5, seed, 6), formula="y ~ x0 + x1 + x2 + x3 + x4 + region + product + day"
    )


def levels(folder: Path, seed: int, count: int = 900, categories: int = 1, rows: int = 16_000) -> dict:
    frame = data.linear(rows, 5, seed)
    for index, codes in enumerate(np.random.default_rng(seed).integers(0, count, (categories, rows))):
        frame[f"g{index}"], frame["y"] = np.char.add("g", codes.astype(str)), frame["y"] + np.sin(codes)
    return _study(folder, frame, formula="y ~ .")


def changed(write: Writer, **keys: object) -> Writer:
    """The same table, with other keys in its experiment."""

    def written(folder: Path, seed: int) -> dict:
        study = write(folder, seed)
        study["experiments"]["m"] |= keys
        return study

    return written


def dense(folder: Path, seed: int, rows: int = 6000, columns: int = 2000) -> dict:
    return _study(folder, data.linear(rows, columns, seed), formula="y ~ .")


def many_folds(folder: Path, seed: int) -> dict:
    return _study(folder, data.linear(3000, 20, seed), {"validation": {"folds": 150}}, formula="y ~ .", method="lasso")


def log_lasso(folder: Path, seed: int) -> dict:
    frame = data.linear(450_000, 12, seed)
    return _study(folder, frame.assign(y=np.exp(frame["y"] / 4)), formula="log(y) ~ .", method="lasso")


def wide_lasso(folder: Path, seed: int) -> dict:
    return _study(folder, data.linear(400, 4000, seed), formula="y ~ .", method="lasso")


def unused(folder: Path, seed: int) -> dict:
    return _study(folder, data.linear(500, 20_000, seed), formula="y ~ x0 + x1")


def example(folder: Path, seed: int) -> dict:
    """The config is that of the checkout to compare with."""
    shutil.copytree(ROOT / "data", folder / "data")
    return yaml.safe_load(Path(os.environ.get("BASELINE", ROOT), "config/config.yaml").read_text())


def twenty(folder: Path, seed: int) -> dict:
    study = _study(folder, data.linear(500, 21, seed))
    return study | {"experiments": {f"m{i}": {"formula": f"y ~ x{i} + x{i + 1}"} for i in range(20)}}


def ten_million(folder: Path, seed: int) -> dict:
    with (folder / "data.csv").open("wb") as file:
        for part in range(20):
            frame = pl.from_pandas(_with_text(500_000, 16, seed + part, 1))
            frame.write_csv(file, include_header=not part, float_precision=4)
    return _study(folder, None, formula="y ~ . - note0 - product")


more_levels = partial(levels, count=2000)
most_levels = partial(levels, count=1900, categories=5, rows=30_000)
long_levels = partial(levels, rows=1_000_000)

WORK: dict[str, tuple[str, Writer]] = {
    "numbers": ("1,000,000 × 20 numbers", numbers),
    "text": ("700,000 rows with two categories, a date and six unused text columns", text),
    "levels": ("A category of 900 levels on 16,000 rows", levels),
    "more_levels": ("The same with 2,000 levels", more_levels),
    "levels_ridge": ("The same with tuned ridge", changed(more_levels, method="ridge")),
    "levels_lasso": ("The same with a tuned lasso", changed(more_levels, method="lasso")),
    "levels_bayesian": ("The same with Bayesian regression", changed(more_levels, method="bayesian")),
    "long_levels": ("A category of 900 levels on 1,000,000 rows", long_levels),
    "long_clusters": ("The same, clustered by it", changed(long_levels, errors={"cluster": "g0"})),
    "most_levels": ("Five categories of 1,900 levels, 30,000 rows", most_levels),
    "most_ridge": ("The same with tuned ridge", changed(most_levels, method="ridge")),
    "dense": ("6,000 × 2,000 numbers", dense),
    "most_dense": ("15,000 × 9,000 numbers", partial(dense, rows=15_000, columns=9000)),
    "many_folds": ("Tuned lasso with 150 folds, 3,000 × 20", many_folds),
    "log_lasso": ("Tuned lasso of a log target, 450,000 × 12", log_lasso),
    "wide_lasso": ("Tuned lasso, 400 × 4,000", wide_lasso),
    "unused": ("20,000 unused columns", unused),
    "example": ("The example", example),
    "twenty": ("20 small experiments", twenty),
    "ten_million": ("10,000,000 × 20 with text and a date", ten_million),
    "ten_lasso": ("The same with a tuned lasso", changed(ten_million, method="lasso")),
    "ten_clusters": ("The same, clustered", changed(ten_million, errors={"cluster": "product"})),
    "ten_outliers": ("The same with an outlier rule", changed(ten_million, outliers="studentized")),
    "ten_absorbed": ("The same, with `\\| product`", changed(ten_million, formula="y ~ . - note0 - product | product")),
    "ten_huber": ("The same with Huber regression", changed(ten_million, method="huber")),
    "ten_quantile": ("The same with quantile regression", changed(ten_million, method="quantile")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", metavar="WORK", help=f"any of {', '.join(WORK)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--baseline", type=Path, help="another checkout, whose dependencies are installed too")
    args = parser.parse_args()
    if args.baseline:
        os.environ["BASELINE"] = str(args.baseline)
    print("| Work | Time | Baseline | Ratio |\n|---|--:|--:|--:|")
    for title, write in (WORK[name] for name in args.work or WORK):
        with tempfile.TemporaryDirectory(prefix="snakefit-race-") as name:
            (folder := Path(name)).joinpath("config").mkdir()
            (folder / "config/config.yaml").write_text(yaml.safe_dump(write(folder, args.seed), sort_keys=False))
            runs = [whole_run(folder, checkout.resolve()) for checkout in filter(None, (ROOT, args.baseline))]
        cells = [f"{each.seconds:.1f} s, {each.megabytes:,.0f} MB" for each in runs]
        cells += [f"{runs[1].seconds / runs[0].seconds:.1f}x"] if args.baseline else ["", ""]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
