"""Held-out error of `method: additive` on real tables, beside ridge, boosting and the Explainable Boosting Machine.

    python benchmarks/prediction.py [--models study additive ridge boosting ebm] [--tables ames ...] [--scores FILE]

Scores are added to FILE, and those that it already holds are not measured again.
"""

import argparse
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from prediction_tables import DEVELOPMENT, UNSEEN, Source, split
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import snakefit

COLUMNS = ["group", "table", "rows", "model", "rmse", "seconds", "coverage", "top_coverage"]


def study(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> pd.DataFrame:
    """The leaderboard's first model after an untouched `init`, with its intervals."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        x.assign(target=y).to_csv(folder / "table.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        for command in ("init table.csv --target target", "run", "predict results new.csv -o predictions.csv"):
            subprocess.run(["snakefit", *command.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return pd.read_csv(folder / "predictions.csv")


def additive(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    """One fit: normal intervals need no folds."""
    table = pd.concat([x, y.rename("target")], axis=1)
    fitted = snakefit.fit(table, "target ~ .", method="additive", intervals="normal", categorical=text_columns(x))
    return fitted.predict(new)["fit"].to_numpy()


def ridge(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((levels, text_columns(x)), remainder=numbers)
    return make_pipeline(columns, RidgeCV(np.logspace(-3, 4, 30))).fit(x, y).predict(new)


def boosting(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    kinds = dict.fromkeys(text_columns(x), "category")
    return HistGradientBoostingRegressor(random_state=0).fit(x.astype(kinds), y).predict(new.astype(kinds))


def ebm(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    from interpret.glassbox import ExplainableBoostingRegressor

    kinds = dict.fromkeys(text_columns(x), object)
    return ExplainableBoostingRegressor(n_jobs=1).fit(x.astype(kinds), y).predict(new.astype(kinds))


MODELS = {model.__name__: model for model in (study, additive, ridge, boosting, ebm)}


def text_columns(x: pd.DataFrame) -> list[str]:
    return list(x.select_dtypes(exclude="number"))


def measure(source: Source, model: str) -> tuple[int, str, float, float, float, float]:
    training, held_out = split(source)
    x, new = (table.drop(columns=source.target) for table in (training, held_out))
    start = time.process_time()
    found = MODELS[model](x, training[source.target], new)
    seconds, observed = time.process_time() - start, held_out[source.target].to_numpy()
    coverage = top_coverage = np.nan
    if isinstance(found, pd.DataFrame):
        covered = (found["pi_low"] <= observed) & (observed <= found["pi_high"])
        coverage, top_coverage = covered.mean(), covered[found["fit"] >= found["fit"].quantile(0.75)].mean()
        # Its work is done in other processes.
        found, seconds = found["fit"].to_numpy(), np.nan
    rmse = np.sqrt(np.mean((found - observed) ** 2))
    return len(training) + len(held_out), model, rmse, seconds, coverage, top_coverage


def summarise(scores: pd.DataFrame) -> None:
    rmse = scores.pivot(index=["group", "table", "rows"], columns="model", values="rmse")
    ratios = rmse.div(rmse.pop("boosting"), axis=0)
    print("RMSE as a ratio to boosting's", ratios.round(2).to_string(), sep="\n")
    print("Geometric mean", np.exp(np.log(ratios).groupby("group").mean()).round(3), sep="\n")
    print("Median", ratios.groupby("group").median().round(3), sep="\n")
    print("CPU seconds", scores.pivot(index="table", columns="model", values="seconds").round(1).to_string(), sep="\n")
    coverage = scores.set_index("table")[["coverage", "top_coverage"]].dropna()
    print("Coverage of 95% intervals, overall and in the top quarter of predictions", coverage.round(3), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--scores", type=Path, default=Path("prediction-scores.csv"))
    options = parser.parse_args()
    if not options.scores.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(options.scores, index=False)
    done = set(pd.read_csv(options.scores)[["table", "model"]].itertuples(index=False, name=None))
    for group, sources in {"unseen": UNSEEN, "development": DEVELOPMENT}.items():
        for source in sources:
            if options.tables and source.item not in options.tables:
                continue
            for model in dict.fromkeys(["boosting", *options.models]):
                if (source.item, model) not in done:
                    row = pd.DataFrame([(group, source.item, *measure(source, model))])
                    row.to_csv(options.scores, mode="a", header=False, index=False)
    summarise(pd.read_csv(options.scores))


if __name__ == "__main__":
    main()
