"""The model fitted to each level of a column apart, and for each term the test that it is the same in all."""

from collections.abc import Iterator

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.levels import coded
from snakefit.errors import SnakefitError, within
from snakefit.fitting.learning import Learner
from snakefit.fitting.memo import Memo
from snakefit.fitting.problem import Problem
from snakefit.fitting.sets import TrainingSets
from snakefit.fitting.training import Columns
from snakefit.inference.combinations import Combinations
from snakefit.inference.effect_schemas import Subgroup
from snakefit.inference.equality import equality_test
from snakefit.inference.inference import Inference
from snakefit.inference.levels import Levels
from snakefit.inference.meat import clusters_of, meat
from snakefit.inference.scores import Scores
from snakefit.io.table import Rows
from snakefit.linalg.absorb import is_nested, singletons
from snakefit.validation.variant import Variant

_MOST_LEVELS = 200
# The estimates whose covariances one pass over the rows finds.
_ESTIMATES_A_PASS = 200


class _Level:
    """A fit to some `positions` of the whole problem. It has the whole fit's columns, so coefficients compare."""

    def __init__(self, variant: Variant, label: str, positions: Integers, columns: list[int]) -> None:
        whole, placed = variant.sets.problem, variant.sets.columns
        problem = Problem(label, Memo(), whole.design, whole.folds, whole.rows[positions], whole.weights_column)
        problem.time = whole.time
        sets = TrainingSets(label, Columns(placed.design, Learner(problem), placed.places), variant.sets.rule)
        self.label, self.positions, self.inference = label, positions, Inference(Variant(variant.plan, sets))
        with within(f"the subgroup '{label}'"):
            self.terms = Combinations.of_columns(self.inference, columns)


def subgroups(inference: Inference, name: str) -> Iterator[Subgroup]:
    variant, columns = inference.variant, np.flatnonzero(inference.reported).tolist()
    levels = [_Level(variant, label, positions, columns) for label, positions in _split(variant.sets.problem, name)]
    if not levels:
        return
    estimates, sds = np.array([[level.terms.estimate, level.terms.sd] for level in levels]).transpose(1, 2, 0)
    dfs = np.array([level.inference.covariance.df for level in levels])
    tests = [equality_test(*term, dfs) for term in zip(estimates, sds, _correlations(variant, levels), strict=True)]
    for level in levels:
        rows = zip(columns, level.terms.intervals(), level.terms.p_values().tolist(), tests, strict=True)
        for column, numbers, p_value, test in rows:
            yield Subgroup(
                level.label, variant.design.names[column], level.inference.training.n, *numbers, p_value, *test
            )


def _split(problem: Problem, name: str) -> Iterator[tuple[str, Integers]]:
    """Each level's positions, less those that are then alone in a level of an absorbed effect."""
    levels = Levels.among(np.ones(problem.n, bool), coded(problem.reader()(name)))
    if len(levels.labels) > _MOST_LEVELS:
        raise SnakefitError(
            f"`by` takes up to {_MOST_LEVELS} levels, and '{name}' has {len(levels.labels):,}. Name a coarser one."
        )
    for code, label in enumerate(levels.labels):
        positions = np.flatnonzero(levels.codes == code)
        if absorbed := problem.design.absorbed:
            positions = positions[~singletons([problem.codes(category)[positions] for category in absorbed])]
        if len(positions):
            yield label, positions


def _correlations(variant: Variant, levels: list[_Level]) -> Iterator[Floats | None]:
    """For each term, those between the levels' estimates, which share clusters or times. None where they share none."""
    problem, errors, terms = variant.sets.problem, variant.settings.errors, len(levels[0].terms.estimate)
    # For each fitted position of the whole problem, its level and its position there.
    owners, places = np.full((2, problem.n), -1)
    for index, level in enumerate(levels):
        kept = np.flatnonzero(level.inference.training.fitted)
        owners[level.positions[kept]], places[level.positions[kept]] = index, kept
    positions = np.flatnonzero(owners >= 0)
    clusterings = [clusters_of(problem, name, positions) for name in variant.settings.clusters]
    if isinstance(errors, str) or (clusterings and all(is_nested(codes, owners[positions]) for codes in clusterings)):
        yield from [None] * terms
        return
    influences = {index: _Influence(level) for index, level in enumerate(levels) if np.any(level.terms.sd > 0)}
    step = max(_ESTIMATES_A_PASS // len(levels), 1)
    for chosen in np.split(np.arange(terms), range(step, terms, step)):

        def rows_of(part: Rows, chosen: Integers = chosen) -> Floats:
            rows = np.zeros((problem.count(part), len(chosen), len(levels)))
            for index, influence in influences.items():
                if len(own := np.flatnonzero(owners[part] == index)):
                    rows[own, :, index] = influence.rows(places[part][own], chosen)
            return rows.reshape(len(rows), -1)

        matrix = meat(rows_of, len(chosen) * len(levels), problem, errors, positions).matrix
        for start in range(0, len(matrix), len(levels)):
            block = matrix[start : start + len(levels), start : start + len(levels)]
            sizes = np.sqrt(np.where(block.diagonal() > 0, block.diagonal(), np.nan))
            yield block / sizes / sizes[:, None]


class _Influence:
    """What each row adds to a level's estimates, to first order."""

    def __init__(self, level: _Level) -> None:
        inference, fit = level.inference, level.inference.variant.fit()
        self._scores = Scores(inference.training, fit, inference.estimator)
        whitened, bread = (level.terms.contrasts @ fit.root).T, self._scores.bread
        self._to_terms = whitened if bread is None else bread @ whitened

    def rows(self, positions: Integers, terms: Integers) -> Floats:
        return self._scores.rows(positions) @ self._to_terms[:, terms]
