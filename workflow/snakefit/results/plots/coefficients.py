"""Standardised coefficients with their intervals."""

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.inference.inference import Inference
from snakefit.inference.standardized import standardized
from snakefit.results.plots.scatter import largest

_MOST_TERMS = 20
# The map from working to standardised coefficients is formed whole.
_WIDEST = 2500


def standardised_coefficients(inference: Inference) -> dict[str, Floats]:
    """Beside a product or a power it is another contrast than the coefficient, so it needs an error of its own."""
    training, theta = inference.training, inference.variant.fit().theta
    values = np.where(np.abs(inference.beta) > 0, standardized(training, theta), np.nan)
    values[: training.design.intercept] = np.nan
    top = [index for index in largest(values, _MOST_TERMS) if np.isfinite(values[index])]
    margins = np.full(len(top), np.nan)
    if top and inference.estimator.uncertainty and len(theta) <= _WIDEST:
        contrasts = sparse.csr_array(standardized(training, np.eye(len(theta)))[top])
        margins = inference.covariance.critical(inference.settings.level) * inference.standard_errors(contrasts)
    return {
        training.design.names[index]: values[index] + np.array([0, -margin, margin])
        for index, margin in zip(top, margins, strict=True)
    }
