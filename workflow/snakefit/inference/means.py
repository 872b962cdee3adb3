"""Estimated marginal means and their pairwise differences, as R's emmeans."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.config.experiment import Comparison
from snakefit.inference.combinations import Combinations
from snakefit.inference.effect_schemas import Contrast, Mean
from snakefit.inference.inference import Inference
from snakefit.inference.reference_grid import ReferenceGrid
from snakefit.linalg.absorb import is_determined


def means(inference: Inference, compare: Comparison) -> Iterator[Mean]:
    grid = ReferenceGrid(inference.training, compare)
    for within, rows, counts in grid.panels():
        found = _means(inference, rows)
        for level, n, numbers in zip(grid.levels, counts.tolist(), found.intervals(), strict=True):
            yield Mean(level, within, n, *numbers)


def _means(inference: Inference, rows: Floats) -> Combinations:
    fit, absorbed, offset = inference.variant.fit(), inference.training.problem.absorbed, inference.design.target.shift
    if not absorbed:
        return Combinations.of(inference, sparse.csr_array(rows), rows @ fit.theta + offset)
    # The levels of absorbed effects weigh equally too. Their errors are not known, so the means have none.
    seen = [total > 0 for total in absorbed.absorber.totals]

    def average(effects: list[Floats]) -> Floats:
        return np.sum([effect[levels].mean(axis=0) for effect, levels in zip(effects, seen, strict=True)], axis=0)

    removed = np.append(0, average(absorbed.effects))
    rows = rows - removed[inference.training.columns]
    offset += removed[-1]
    if not is_determined(average(absorbed.absorber.null_effects)):
        offset = np.nan
    found = Combinations.of(inference, sparse.csr_array(rows), rows @ fit.theta + offset)
    found.sd[:] = np.nan
    return found


def contrasts(inference: Inference, compare: Comparison) -> Iterator[Contrast]:
    """Each later level minus each earlier one. Within each panel, all intervals hold together."""
    from snakefit.linalg.tukey import tukey_critical, tukey_p_values

    grid, df = ReferenceGrid(inference.training, compare), inference.covariance.df
    earlier, later = np.array(list(combinations(range(len(grid.levels)), 2)), int).reshape(-1, 2).T
    for within, rows, _ in grid.panels() if len(later) else ():
        differences = sparse.csr_array(rows)[later] - sparse.csr_array(rows)[earlier]
        found = Combinations.of(inference, differences, differences @ inference.variant.fit().theta)
        judged = np.isfinite(found.t)
        critical, p_values = None, found.p_values()
        if (family := len(np.union1d(earlier[judged], later[judged]))) > 2:
            critical, p_values = (
                tukey_critical(inference.settings.level, family, df),
                tukey_p_values(found.t, family, df),
            )
        for one, other, numbers, p in zip(later, earlier, found.intervals(critical), p_values.tolist(), strict=True):
            yield Contrast(grid.levels[one], grid.levels[other], within, *numbers, p)
