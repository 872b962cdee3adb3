"""Time snakefit beside its peers on the same work, check that the answers agree, and print a Markdown table."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Run, run, whole_run
from sklearn.model_selection import KFold

import data

HERE = Path(__file__).resolve().parent
STUDY = "datasets: {big: {path: data.csv}}\nexperiments: {all: {formula: y ~ ., errors: hc3}}\n"


@dataclass
class Result:
    work: str
    ours: Run
    peer_name: str
    peer: Run
    # The largest relative difference between the answers that counts as agreement; None where there is no answer.
    tolerance: float | None

    @property
    def difference(self) -> float:
        return float(np.max(np.abs(np.divide(self.ours.answer, self.peer.answer) - 1)))

    def __str__(self) -> str:
        ratio = self.peer.seconds / self.ours.seconds
        verdict = f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.1f}x its time"
        cells = [f"{run.seconds:.3g} s, {run.megabytes:,.0f} MB" for run in (self.ours, self.peer)]
        agreement = "" if self.tolerance is None else f"{self.difference:.0e}"
        return f"| {self.work} | {cells[0]} | {self.peer_name} | {cells[1]} | {verdict} | {agreement} |"


class Races:
    def __init__(self, folder: Path, seed: int, rscript: str) -> None:
        self.folder, self.seed, self.rscript = folder, seed, rscript

    def _python(self, name: str, repeats: int = 3) -> Run:
        """The median of a few runs, each in a new process."""
        runs = [run([sys.executable, HERE / "contestants.py", name], self.folder) for _ in range(repeats)]
        return sorted(runs, key=lambda each: each.seconds)[repeats // 2]

    def _r(self, name: str) -> Run:
        return run([self.rscript, HERE / "contestants.R", name], self.folder)

    def _lay_out(self, frame: pd.DataFrame, smallest_lambda: float | None = None) -> None:
        frame.to_numpy().T.tofile(self.folder / "data.bin")
        (self.folder / "columns.txt").write_text("\n".join(frame.columns) + "\n")
        self._write_folds(len(frame))
        if smallest_lambda:
            top = 2 * frame.drop(columns="y").corrwith(frame["y"]).abs().max()
            np.geomspace(top, top * smallest_lambda, 100).tofile(self.folder / "lambdas.bin")

    def _write_folds(self, rows: int) -> None:
        folds = np.empty(rows)
        for number, (_, held) in enumerate(KFold(10, shuffle=True, random_state=0).split(folds), 1):
            folds[held] = number
        folds.tofile(self.folder / "folds.bin")

    def _configure(self, text: str) -> None:
        (self.folder / "config").mkdir(exist_ok=True)
        (self.folder / "config/config.yaml").write_text(text)

    def lasso(self) -> Iterator[Result]:
        self._lay_out(data.linear(500_000, 100, self.seed), 1e-4)
        work, ours = "Lasso, 500,000 × 100, 100 λ, 10 folds", self._python("snakefit_lasso")
        yield Result(work, ours, "LassoCV", self._python("sklearn_lasso", 1), 5e-3)
        yield Result(work, ours, "cv.glmnet", self._r("lasso"), 5e-3)

    def degrees(self) -> Iterator[Result]:
        self._lay_out(data.curved(1_000_000, self.seed))
        work, ours = "Degrees 1 to 10, 1,000,000 rows, 10 folds", self._python("snakefit_degrees")
        yield Result(work, ours, "scikit-learn", self._python("sklearn_degrees", 1), 1e-8)

    def inference(self) -> Iterator[Result]:
        self._lay_out(data.linear(1_000_000, 20, self.seed))
        work, ours = "HC3, tests, VIF and influence, 1,000,000 × 20", self._python("snakefit_inference")
        yield Result(work, ours, "statsmodels", self._python("statsmodels_inference", 1), 1e-6)
        yield Result(work, ours, "R", self._r("inference"), 1e-6)

    def wide(self) -> Iterator[Result]:
        self._lay_out(data.linear(500, 5000, self.seed, correlation=0.9), 1e-2)
        work, ours = "Lasso, 500 × 5,000, correlated, 10 folds", self._python("snakefit_lasso")
        # glmnet's λ is not rescaled by each fold's sd of y, so even its tight answer differs a little.
        yield Result(work, ours, "cv.glmnet, tight", self._r("lasso_tight"), 0.03)
        yield Result(work, ours, "cv.glmnet, default", self._r("lasso"), 0.1)

    def descent(self) -> Iterator[Result]:
        self._lay_out(data.linear(1_000_000, 20, self.seed))
        peer = self._python("sklearn_descent")
        for solver in ("stochastic", "minibatch"):
            ours = self._python(f"snakefit_{solver}")
            yield Result(f"One {solver} epoch, 1,000,000 × 20", ours, "SGDRegressor", peer, 1e-3)

    def _large_study(self, rows: int) -> Run:
        data.write_csv(self.folder / "data.csv", rows, 20, self.seed)
        self._configure(STUDY)
        ours = whole_run(self.folder)
        ours.answer = list(pd.read_csv(self.folder / "results/experiments/all/summary.csv")["cv_mse"])
        return ours

    def pipeline(self) -> Iterator[Result]:
        ours = self._large_study(1_000_000)
        self._write_folds(1_000_000)
        yield Result("`snakefit run`, 1,000,000 × 20 CSV to report", ours, "R script", self._r("study"), 1e-9)


def main() -> int:
    names = [name for name in vars(Races) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="RACE", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default="Rscript", help="an R with glmnet, data.table, car, lmtest and sandwich")
    args = parser.parse_args()
    if unknown := set(args.races) - set(names):
        parser.error(f"no such race: {', '.join(unknown)}")
    if not shutil.which(args.rscript):
        parser.error(f"{args.rscript} was not found. docs/performance.md says how to install R.")
    print("| Work | snakefit | Against | Its time | Ratio | Answers differ by |\n|---|---|---|---|---|---|")
    disagreements = 0
    for name in args.races or names:
        with tempfile.TemporaryDirectory(prefix="snakefit-race-") as folder:
            for result in getattr(Races(Path(folder), args.seed, args.rscript), name)():
                disagrees = result.tolerance is not None and not result.difference <= result.tolerance
                disagreements += disagrees
                print(result, "THE ANSWERS DISAGREE" * disagrees, sep="", flush=True)
    return disagreements


if __name__ == "__main__":
    sys.exit(main())
