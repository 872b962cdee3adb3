"""How much each predictor moves the fit."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.inference.inference import Inference
from snakefit.inference.schemas import Importance
from snakefit.io.table import Rows


def importance(inference: Inference) -> list[Importance]:
    """The sd of its contribution over the fitted rows, on the scale that was fitted. The largest comes first."""
    training, fit, problem = inference.training, inference.variant.fit(), inference.training.problem
    names = training.design.variables
    if not names or fit.status == "diverged":
        return []

    def moments(part: Rows) -> Floats:
        read, n_rows, weights = problem.reader(part), problem.count(part), np.array(problem.weights(part))
        if fit.basis:
            found = fit.basis.contributions(read, n_rows)
            parts = np.array([found.get(name, np.zeros(n_rows)) for name in names])
        else:
            parts = inference.contributions.of(read, n_rows, means, {})
        return np.array([parts @ weights, parts**2 @ weights])

    means = np.zeros(0) if fit.basis else inference.contribution_means()
    first, second = (
        np.sum(list(problem.map(moments, training.kept)), axis=0) / problem.weights(training.kept_rows).sum()
    )
    sizes = np.sqrt(np.maximum(second - first**2, 0))
    shares = sizes / (sizes.sum() or np.nan)
    return [Importance(names[index], sizes[index], shares[index]) for index in np.argsort(-sizes, kind="stable")]
