"""Time absorbed effects, Huber and quantile regression beside R, and check that the answers agree."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Run, run
from run import Result

import data

HERE = Path(__file__).resolve()
CALLS = {
    "absorbed": {"formula": "y ~ x0 + x1 + x2 + x3 + x4 | unit + period", "errors": {"cluster": "unit"}},
    "huber": {"formula": "y ~ .", "method": "huber"},
    "quantile": {"formula": "y ~ .", "method": "quantile"},
}


def panel(rows: int, units: int, periods: int, seed: int) -> pd.DataFrame:
    """Unbalanced, with effects that correlate with the first predictor."""
    random, frame = np.random.default_rng(seed), data.linear(rows, 5, seed)
    for name, count in {"unit": units, "period": periods}.items():
        frame[name] = random.integers(count, size=rows)
        effect = random.standard_normal(count)[frame[name]]
        frame["y"] += effect
        frame["x0"] += effect / 2
    return frame


def heavy_tailed(rows: int, seed: int) -> pd.DataFrame:
    random, frame = np.random.default_rng(seed), data.linear(rows, 20, seed)
    return frame.assign(y=frame["y"] + 10 + random.standard_t(3, rows))


def races(seed: int) -> Iterator[tuple[pd.DataFrame, str, str, str, float]]:
    """The table, the work in words, its name for the contestants, the peer, and how far the answers may differ."""
    for periods in (20, 2_000):
        work = f"100,000 units and {periods:,} periods absorbed, clustered, 2,000,000 × 5"
        yield panel(2_000_000, 100_000, periods, seed), work, "absorbed", "fixest, two threads", 1e-6
    frame = heavy_tailed(500_000, seed)
    # rlm stops at a relative change of 1e-4.
    yield frame, "Huber with its errors, 500,000 × 20", "huber", "MASS::rlm", 1e-3
    yield frame, "Median, 500,000 × 20", "quantile", "quantreg, pfn", 1e-5
    # The two estimate the densities in different ways.
    yield frame, "Median with its errors, 500,000 × 20", "quantile_errors", "quantreg, pfn and nid", 0.05


def contestant(name: str) -> None:
    """Imports and loading the table are not timed."""
    from snakefit import fit

    names = Path("columns.txt").read_text().split()
    frame = pd.DataFrame(np.fromfile("data.bin").reshape(len(names), -1).T, columns=names, copy=False)
    start = time.perf_counter()
    study = fit(frame, **CALLS[name.removesuffix("_errors")])
    # Standard errors are always computed, even against a peer that gives none.
    answer = [*study.coefficients["estimate"], *([] if name == "quantile" else study.coefficients["std_error"])]
    print(json.dumps({"seconds": time.perf_counter() - start, "answer": answer}))


def median_run(command: list, folder: Path) -> Run:
    return sorted((run(command, folder) for _ in range(3)), key=lambda each: each.seconds)[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default="Rscript", help="an R with fixest, MASS and quantreg")
    parser.add_argument("--contestant", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.contestant:
        contestant(args.contestant)
        return 0
    print("| Work | snakefit | Against | Its time | Ratio | Answers differ by |\n|---|---|---|---|---|---|")
    disagreements = 0
    for frame, work, name, peer, tolerance in races(args.seed):
        with tempfile.TemporaryDirectory(prefix="snakefit-race-") as temporary:
            folder = Path(temporary)
            frame.to_numpy(float).T.tofile(folder / "data.bin")
            (folder / "columns.txt").write_text("\n".join(frame.columns) + "\n")
            ours = median_run([sys.executable, HERE, "--contestant", name], folder)
            theirs = median_run([args.rscript, HERE.with_suffix(".R"), name], folder)
        result = Result(work, ours, peer, theirs, tolerance)
        agrees = result.difference <= tolerance
        disagreements += not agrees
        print(result, "" if agrees else "THE ANSWERS DISAGREE", sep="", flush=True)
    return disagreements


if __name__ == "__main__":
    sys.exit(main())
