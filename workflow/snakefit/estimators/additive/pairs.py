"""Which pairs of predictors the residuals ask for, by a score test of each pair's prior variance."""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from snakefit.arrays import Floats
from snakefit.estimators.additive.priors import TIED, Kind, Margin, Term, largest
from snakefit.estimators.additive.rows import Rows

_MOST_PREDICTORS = 60
# The test looks at about this many functions in all, and at no more than the second number for one predictor.
_FUNCTIONS, _FUNCTIONS_EACH = 240, 8
# The share of the pairs found that may be chance. The evidence then shrinks those.
_LEVEL = 0.25
_MOST_FAINT = 40
# As a share of the noise, so that a predictor that does nothing alone may still be in a faint pair.
_LEAST_SIZE = 0.003
# Faint pairs start with the prior of this many tested ones in all, and past these rows with no more columns.
_FAINT_START, _FAINT_ROWS = 5, 1600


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


def faint_pairs(
    margins: dict[int, Margin],
    sizes: dict[int, float],
    present: set[tuple[int, ...]],
    most: int,
    noise: float,
    n_rows: int,
) -> list[Term]:
    """Those of the strongest predictors. They share one prior by their predictors' `sizes`, which are variances."""
    strongest = sorted(sorted(margins, key=lambda axis: -sizes[axis])[:_MOST_PREDICTORS])
    sds = {axis: np.sqrt(sizes[axis] + _LEAST_SIZE * noise) for axis in strongest}
    pairs = [pair for pair in combinations(strongest, 2) if pair not in present]
    weights = np.array([sds[first] * sds[second] for first, second in pairs])
    chosen = np.flatnonzero(largest(weights, min(most, _MOST_FAINT)))
    start = noise * _FAINT_START * min(_FAINT_ROWS / n_rows, 1)
    terms = [Term.of({axis: margins[axis] for axis in pairs[index]}, start) for index in chosen]
    for term, share in zip(terms, weights[chosen] / weights[chosen].sum(), strict=True):
        term.shapes *= share
        term.faint = True
    return terms


def _leading_functions(margin: Margin, shares: Floats, most: int) -> Floats:
    """The principal components of the margin's prior, since the test takes its functions to be uncorrelated."""
    functions = margin.functions * np.sqrt(margin.shapes[Kind.ROUGH_PAIR])
    variances, directions = np.linalg.eigh(functions.T * shares @ functions)
    return functions @ directions[:, largest(variances, most, TIED)]
