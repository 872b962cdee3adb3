"""Which pairs of predictors the residuals ask for, by a score test of each pair's prior variance."""

import numpy as np
from scipy.special import chdtrc

from snakefit.arrays import Floats
from snakefit.estimators.additive.priors import TIED, Kind, Margin, largest
from snakefit.estimators.additive.rows import Rows

_MOST_PREDICTORS = 60
# The test looks at about this many functions in all, and at no more than the second number for one predictor.
_FUNCTIONS, _FUNCTIONS_EACH = 240, 8
# The share of the pairs found that may be chance. The evidence then shrinks those.
_LEVEL = 0.25


def promising_pairs(
    rows: Rows, margins: dict[int, Margin], strengths: Floats, residuals: Floats, present: set[tuple[int, ...]]
) -> list[tuple[int, int]]:
    """Those not yet `present`, most significant first. `strengths` are those of the margins' own terms."""
    ranks = np.sum(strengths >= strengths[:, None] * (1 - TIED), axis=1)
    axes, ranks = np.array(list(margins))[ranks <= _MOST_PREDICTORS], ranks[ranks <= _MOST_PREDICTORS]
    if len(axes) < 2:
        return []
    each = min(_FUNCTIONS // len(axes), _FUNCTIONS_EACH)
    terms = [((axis,), [_leading_functions(margins[axis], rows.axes[axis].shares, each)]) for axis in axes.tolist()]
    owners = np.repeat(np.eye(len(axes)), [functions.shape[1] for _, (functions,) in terms], axis=0)

    # Single precision is plenty for a test, and twice as fast.
    plain = rows.columns(terms).astype(np.float32)
    weighted = plain * (rows.weights * residuals).astype(np.float32)
    # The variances come from each row's own residual, so that neither an outlier nor uneven noise passes for a pair.
    spreads = weighted * plain
    scores, variances = (weighted @ plain.T).astype(float), (spreads @ spreads.T).astype(float)

    first, second = np.triu_indices(len(axes), 1)
    sums = (owners.T @ values @ owners for values in (scores**2, variances, variances**2, variances**3))
    statistic, mean, squares, cubes = (values[first, second] for values in sums)
    with np.errstate(all="ignore"):
        # Pearson's χ², which has the first three moments of the statistic.
        excess, df = (statistic - mean) / np.sqrt(squares), squares * (squares / cubes) ** 2
        p_values = chdtrc(df, np.maximum(df + excess * np.sqrt(df), 0))
    # Strong predictors are the likeliest to interact, so their pairs get most of the test's level.
    plausibility = 1 / (ranks[first] * ranks[second])
    p_values *= plausibility.sum() / plausibility
    order = np.argsort(-excess, kind="stable")
    # As in Benjamini and Hochberg's procedure, each pair that is found makes room for more.
    passing = np.flatnonzero(np.sort(p_values) < _LEVEL * (len(present) + np.arange(1, len(order) + 1)))
    level = _LEVEL * (len(present) + passing[-1] + 1) if len(passing) else 0
    pairs = [(int(axes[first[pair]]), int(axes[second[pair]])) for pair in order if p_values[pair] < level]
    return [pair for pair in pairs if pair not in present]


def _leading_functions(margin: Margin, shares: Floats, most: int) -> Floats:
    """The principal components of the margin's prior, since the test takes its functions to be uncorrelated."""
    functions = margin.functions * np.sqrt(margin.shapes[Kind.ROUGH_PAIR])
    variances, directions = np.linalg.eigh(functions.T * shares @ functions)
    return functions @ directions[:, largest(variances, most, TIED)]
