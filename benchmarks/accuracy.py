"""Correct digits on NIST's 11 linear regression problems, for snakefit and its peers with their default settings.

The folder holds one CSV for each problem, such as `filip.csv`, with the target in a column `y`. The reference is
computed from the decimal text at 100 digits, which is how NIST certified its values.
"""

import argparse
import shutil
import subprocess
import warnings
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import snakefit

DEGREES = {"norris": 1, "pontius": 2, "filip": 10} | {f"wampler{number}": 5 for number in range(1, 6)}
FORMULAS = {name: f"y ~ powers(x, {degree})" for name, degree in DEGREES.items()}
FORMULAS |= {"noint1": "y ~ 0 + x", "noint2": "y ~ 0 + x", "longley": "y ~ ."}


def design(name: str, frame: pd.DataFrame) -> np.ndarray:
    x = frame.drop(columns="y").to_numpy()
    if name in DEGREES:
        return np.hstack([x**power for power in range(DEGREES[name] + 1)])
    return x if name.startswith("noint") else np.hstack([x[:, :1] ** 0, x])


def reference(name: str, path: Path) -> tuple[list, list]:
    frame = pd.read_csv(path, dtype=str).map(mpmath.mpf)
    x, y = mpmath.matrix(design(name, frame).tolist()), mpmath.matrix(list(frame["y"]))
    inverse = (x.T * x) ** -1
    beta = inverse * x.T * y
    variance = mpmath.chop(mpmath.norm(y - x * beta) ** 2, 1e-80) / (x.rows - x.cols)
    return list(beta), [mpmath.sqrt(variance * inverse[j, j]) for j in range(x.cols)]


def digits(found, expected) -> float:
    """NIST's log relative error of the worst value, from 0 to 15. It is absolute where the true value is zero."""
    errors = [abs(a - b) / (abs(b) or 1) if np.isfinite(a) else 1 for a, b in zip(found, expected, strict=True)]
    return float(np.clip(float(-mpmath.log10(max(*errors, 1e-15))), 0, 15))


def answers(name: str, path: Path, rscript: str | None):
    """Each tool's coefficients, and its standard errors if it gives them."""
    table = snakefit.fit(path, FORMULAS[name]).coefficients
    yield table["estimate"], table["std_error"]
    frame = pd.read_csv(path, float_precision="round_trip").astype(float)
    x, intercept = design(name, frame), not name.startswith("noint")
    fitted = sm.OLS(frame["y"], x).fit()
    yield fitted.params, fitted.bse
    model = LinearRegression(fit_intercept=intercept).fit(x[:, intercept:], frame["y"])
    yield [model.intercept_] * intercept + list(model.coef_), None
    if rscript:
        formula = f"y ~ poly(x, {DEGREES[name]}, raw = TRUE)" if name in DEGREES else FORMULAS[name]
        code = (
            f"m <- lm({formula}, read.csv(commandArgs(TRUE))); cat(sprintf('%.17g', c(coef(m), sqrt(diag(vcov(m))))))"
        )
        printed = subprocess.run([rscript, "-e", code, path], capture_output=True, text=True, check=True).stdout
        yield np.split(np.array(printed.replace("NA", "nan").split(), float), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    args = parser.parse_args()
    mpmath.mp.dps = 100
    warnings.simplefilter("ignore")
    rscript = shutil.which(args.rscript)
    tools = ["snakefit", "statsmodels", "scikit-learn"] + ["R"] * bool(rscript)
    print("| Problem |", " | ".join(tools), "|\n|---|" + "--:|" * len(tools))
    for name in sorted(FORMULAS):
        beta, errors = reference(name, path := args.folder / f"{name}.csv")
        cells = [
            f"{digits(found, beta):.1f}" + ("" if spread is None else f" ({digits(spread, errors):.1f})")
            for found, spread in answers(name, path, rscript)
        ]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
