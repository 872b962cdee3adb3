"""The Python side of each race: `python contestants.py NAME` reads data.bin and prints its time and answer.

Imports and loading the table are not timed, for any contestant.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

EPOCHS = 10


def timed(work):
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def shuffled_folds():
    from sklearn.model_selection import KFold

    return KFold(10, shuffle=True, random_state=0)


def split(frame):
    return frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()


def snakefit_lasso(frame):
    from snakefit import fit

    lambdas = np.fromfile("lambdas.bin")
    return timed(lambda: fit(frame, "y ~ .", method="lasso", lambda_=lambdas).path["cv_mse"])


def sklearn_lasso(frame):
    from sklearn.linear_model import LassoCV
    from sklearn.preprocessing import scale

    x, y = split(frame)
    model = LassoCV(alphas=np.fromfile("lambdas.bin") / 2 * y.std(), cv=shuffled_folds(), precompute=True, n_jobs=2)
    return timed(lambda: model.fit(scale(x), y).mse_path_.mean(axis=1))


def snakefit_degrees(frame):
    from snakefit import fit

    return timed(lambda: fit(frame, "y ~ powers(x, $degree)", grid={"$degree": "1..10"}).summary["cv_mse"])


def sklearn_degrees(frame):
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    pipeline = make_pipeline(StandardScaler(), PolynomialFeatures(include_bias=False), LinearRegression())
    grid = {"polynomialfeatures__degree": range(1, 11)}
    search = GridSearchCV(pipeline, grid, scoring="neg_mean_squared_error", cv=shuffled_folds(), n_jobs=2)
    return timed(lambda: -search.fit(*split(frame)).cv_results_["mean_test_score"])


def snakefit_inference(frame):
    from snakefit import fit

    def work():
        study = fit(frame, "y ~ .", errors="hc3")
        tests, rows = study.tests.set_index("test")["statistic"], study.observations
        extremes = [rows["studentized"].max(), rows["cooks_distance"].max()]
        return [
            *study.coefficients["std_error"],
            *study.anova["gvif"],
            tests["breusch_pagan"],
            tests["reset"],
            *extremes,
        ]

    return timed(work)


def statsmodels_inference(frame):
    import statsmodels.api as sm
    from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    def work():
        x, y = split(frame)
        x = sm.add_constant(x)
        model = sm.OLS(y, x).fit()
        influence = model.get_influence()
        sm.stats.omni_normtest(model.resid), sm.stats.jarque_bera(model.resid), sm.stats.durbin_watson(model.resid)
        # Its own externally studentized residuals refit once per row, so it gets the closed form.
        internal = influence.resid_studentized_internal
        external = internal * np.sqrt((model.df_resid - 1) / (model.df_resid - internal**2))
        inflation = [variance_inflation_factor(x, column) for column in range(1, x.shape[1])]
        tests = [het_breuschpagan(model.resid, x)[0], linear_reset(model, use_f=True).fvalue]
        return [*model.HC3_se, *inflation, *tests, external.max(), influence.cooks_distance[0].max()]

    return timed(work)


def per_epoch(work):
    """The cost of one more epoch, without the set-up that a first one brings."""
    once, (seconds, answer) = timed(lambda: work(1))[0], timed(lambda: work(1 + EPOCHS))
    return (seconds - once) / EPOCHS, answer


def snakefit_descent(frame, solver, rate):
    from snakefit import fit

    def work(epochs):
        study = fit(frame, "y ~ .", solver=solver, learning_rate=rate, epochs=epochs, tolerance=1e-12)
        return study.trace["loss"][-1:]

    return per_epoch(work)


def snakefit_stochastic(frame):
    return snakefit_descent(frame, "stochastic", 1e-5)


def snakefit_minibatch(frame):
    return snakefit_descent(frame, "minibatch", 32e-5)


def sklearn_descent(frame):
    from sklearn.linear_model import SGDRegressor
    from sklearn.preprocessing import scale

    x, y = (np.ascontiguousarray(scale(part)) for part in split(frame))

    def work(epochs):
        model = SGDRegressor(
            penalty=None, learning_rate="constant", eta0=2e-5, max_iter=epochs, tol=None, random_state=0
        )
        return [np.mean((y - model.fit(x, y).predict(x)) ** 2)]

    return per_epoch(work)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names = Path("columns.txt").read_text().split()
    table = pd.DataFrame(np.fromfile("data.bin").reshape(len(names), -1).T, columns=names, copy=False)
    seconds, answer = globals()[sys.argv[1]](table)
    print(json.dumps({"seconds": seconds, "answer": [float(value) for value in answer]}))
