"""Time each feature through the Python API and through the command, at a usual size and at ten times that."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measure import run, whole_run

import data

PLAIN = "y ~ " + " + ".join(f"x{index}" for index in range(12))


@dataclass
class Feature:
    rows: int = 50_000
    keys: dict = field(default_factory=dict)
    dataset: dict = field(default_factory=dict)
    # The tables that the API is asked for. The command always makes everything.
    tables: tuple[str, ...] = ("summary", "coefficients")
    file: str = "data.parquet"
    experiments: int = 1


FEATURES = {
    "csv": Feature(file="data.csv"),
    "parquet": Feature(),
    "excel": Feature(10_000, file="data.xlsx"),
    "500 levels": Feature(10_000, {"formula": f"{PLAIN} + level"}),
    "clustered": Feature(keys={"errors": {"cluster": "cluster"}}),
    "newey-west": Feature(keys={"errors": {"hac": 12}}, dataset={"validation": {"time": "cluster"}}),
    "outliers in folds": Feature(keys={"method": "lasso", "outliers": {"rule": "studentized", "threshold": 3}}),
    "nested, repeated": Feature(keys={"method": "elastic_net"}, dataset={"validation": {"repeats": 5}}),
    "tuned log target": Feature(keys={"formula": PLAIN.replace("y", "log(y + 50)"), "method": "ridge"}),
    "evidence": Feature(keys={"formula": "y ~ powers(x0, x1, $d)", "method": "bayesian", "grid": {"$d": "1..6"}}),
    "splines": Feature(keys={"formula": "y ~ bs(x0, $df) + cr(x1, $df) + x2", "grid": {"$df": [4, 8, 16]}}),
    "effects": Feature(keys={"formula": "y ~ powers(x0, x1, x2, 3) + bs(x3, 5)"}, tables=("effects",)),
    "sensitivity": Feature(tables=("sensitivity",)),
    "prediction": Feature(keys={"predict": "data.parquet"}, tables=("predictions",)),
    "additive": Feature(10_000, {"method": "additive"}),
    "impute": Feature(keys={"formula": f"{PLAIN} + gappy", "method": "ridge", "impute": True}),
    "calibrated": Feature(keys={"intervals": "calibrated"}, tables=("coverage", "importance")),
    "absorbed": Feature(keys={"formula": f"{PLAIN} | cluster + level", "errors": {"cluster": ["cluster", "level"]}}),
    "lags": Feature(keys={"formula": f"{PLAIN} + lag(x0) + lead(x1)"}, dataset={"panel": {"time": "step"}}),
    "huber": Feature(keys={"method": "huber"}),
    "quantile": Feature(keys={"method": "quantile"}),
    "tests and subgroups": Feature(
        keys={"formula": f"{PLAIN} + arm", "hypotheses": ["x0 = x1"], "compare": {"levels": "arm"}, "by": "site"},
        tables=("hypotheses", "contrasts", "subgroups"),
    ),
    "50 experiments": Feature(500, experiments=50),
}


def lay_out(feature: Feature, rows: int, seed: int, folder: Path) -> None:
    random, frame = np.random.default_rng(seed), data.linear(rows, 12, seed)
    frame["y"] += 0.3 * random.standard_t(3, rows).clip(-60, 60)
    frame["cluster"] = random.integers(0, rows // 25, rows)
    frame["level"] = [f"level {code}" for code in random.integers(0, 500, rows)]
    frame["gappy"], frame["step"] = frame["x0"].mul(frame["x1"]).mask(random.random(rows) < 0.1), np.arange(rows)
    frame["arm"], frame["site"] = random.choice(list("abcd"), (2, rows))
    writers = {".csv": pd.DataFrame.to_csv, ".xlsx": pd.DataFrame.to_excel, ".parquet": pd.DataFrame.to_parquet}
    writers[Path(feature.file).suffix](frame, folder / feature.file, index=False)
    experiments = {f"model{index}": {"formula": PLAIN} | feature.keys for index in range(feature.experiments)}
    config = {
        "datasets": {"data": {"path": feature.file} | feature.dataset},
        "experiments": experiments,
    }
    (folder / "config").mkdir()
    (folder / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def through_api(feature: Feature) -> None:
    from snakefit import fit

    start = time.perf_counter()
    for _ in range(feature.experiments):
        study = fit(feature.file, **{"formula": PLAIN} | feature.keys | feature.dataset)
        for table in feature.tables:
            getattr(study, table)
    print(json.dumps({"seconds": time.perf_counter() - start}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=f"any of {', '.join(FEATURES)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--api", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.api:
        return through_api(FEATURES[args.features[0]])
    print("| Feature | Rows | API | API, 10x rows | Command | Command, 10x rows |\n|---|--:|--:|--:|--:|--:|")
    for name in args.features or FEATURES:
        feature, api, pipeline = FEATURES[name], [], []
        for scale in (1, 10):
            folder = Path(tempfile.mkdtemp(prefix="snakefit-feature-"))
            lay_out(feature, scale * feature.rows, args.seed, folder)
            api.append(run([sys.executable, Path(__file__).resolve(), "--api", name], folder))
            pipeline.append(whole_run(folder))
            shutil.rmtree(folder)
        cells = [f"{each.seconds:.3g} s, {each.megabytes:,.0f} MB" for each in api + pipeline]
        print(f"| {name} | {feature.rows:,} |", " | ".join(cells), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
