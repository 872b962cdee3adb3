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
    design = training.design
    values = np.where(np.abs(inference.beta) > 0, standardized(training, theta), np.nan)
    values[: design.intercept] = np.nan
    # Among many terms the largest would be rare levels. The effects figure compares levels better.
    many_levels = {index for index, category in design.categories.items() if len(category.levels) > 2}
    is_level = np.array([any(atom[0] in many_levels for atom in monomial) for monomial in design.monomials])
    if np.isfinite(values).sum() > _MOST_TERMS:
        values[is_level] = np.nan
    top = [index for index in largest(values, _MOST_TERMS) if np.isfinite(values[index])]
    margins = np.full(len(top), np.nan)
    if top and inference.estimator.uncertainty and len(theta) <= _WIDEST:
        contrasts = sparse.csr_array(standardized(training, np.eye(len(theta)))[top])
        margins = inference.covariance.critical(inference.settings.level) * inference.standard_errors(contrasts)
    return {
        design.names[index]: values[index] + np.array([0, -margin, margin])
        for index, margin in zip(top, margins, strict=True)
    }
