"""The middle of a sandwich: the cross-products of scores, added up first where rows depend on each other."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers, sums_by
from snakefit.config.experiment import DependentErrors
from snakefit.data.time_steps import time_steps
from snakefit.fitting.problem import Problem
from snakefit.io.distinct import distinct
from snakefit.io.table import Rows

_TOTALS_CELLS = 1 << 22

RowsOf = Callable[[Rows], Floats]


@dataclass
class Meat:
    """`units` holds each row's cluster or time, for each clustering. `df` is None when rows are the units."""

    matrix: Floats
    df: int | None = None
    clusters: tuple[int, ...] = ()
    units: list[Integers] = field(default_factory=list)


def meat(rows_of: RowsOf, width: int, problem: Problem, errors: DependentErrors, positions: Integers | None) -> Meat:
    """For the scores that `rows_of` gives at these positions, or at all. Clusters have their factor G / (G − 1)."""

    def products(units: Integers, lags: int = 0) -> Floats:
        totals = _window_sums(_unit_totals(rows_of, width, problem, positions, units), lags, width)
        return reduce(np.add, (sums.T @ sums for sums in totals))

    rows = slice(None) if positions is None else positions
    if errors.cluster is None:
        lags = errors.hac or 0
        steps = _steps(problem, rows, lags)
        times = np.count_nonzero(np.bincount(steps))
        return Meat(products(steps, lags), int(times) - 1 if times < len(steps) else None, (), [steps])
    names = (errors.cluster,) if isinstance(errors.cluster, str) else errors.cluster
    units = [clusters_of(problem, name, rows) for name in names]
    counts = tuple(int(np.count_nonzero(sums_by(codes))) for codes in units)
    matrix = reduce(np.add, map(products, units))
    if len(units) == 2:
        # Rows that share both clusters were counted twice.
        matrix -= products(np.unique(units[0] * (units[1].max() + 1.0) + units[1], return_inverse=True)[1])
    fewest = min(counts)
    return Meat(matrix * fewest / max(fewest - 1, 1), fewest - 1, counts, units)


def clusters_of(problem: Problem, name: str, rows: Rows) -> Integers:
    for category in problem.design.absorbed:
        if category.expr.label == name:
            return problem.codes(category)[rows]
    return problem.ranks(name, rows)


def _steps(problem: Problem, rows: Rows, lags: int) -> Integers:
    """Each row's time in steps, or its place in the file. A gap is shortened to what no lag can bridge."""
    if not problem.time:
        return np.arange(problem.count(rows))
    times, places = distinct(time_steps(problem.table, problem.time, problem.table_rows(slice(None)))[rows] + 0.0)
    return np.append(0, np.cumsum(np.minimum(np.diff(times), lags + 1))).astype(int)[places]


def _unit_totals(
    rows_of: RowsOf, width: int, problem: Problem, positions: Integers | None, units: Integers
) -> Iterator[Floats]:
    """The totals of the units 0, 1, 2 and so on, as many at a time as fit a small matrix."""
    count, step = int(units.max()) + 1, max(_TOTALS_CELLS // max(width, 1), 1)
    order = np.argsort(units // step, kind="stable") if count > step else None
    edges = np.append(0, np.cumsum(np.bincount(units // step))) if count > step else None
    unit_at = units
    if positions is not None:
        unit_at = np.zeros(problem.n, units.dtype)
        unit_at[positions] = units

    def add_up(part: Rows, first: int, count: int) -> Floats:
        own = unit_at[part] - first
        return sparse.csc_array((np.ones(len(own)), own, np.arange(len(own) + 1)), (count, len(own))) @ rows_of(part)

    for index, first in enumerate(range(0, count, step)):
        members = positions
        if order is not None and edges is not None:
            chosen = order[edges[index] : edges[index + 1]]
            members = chosen if positions is None else positions[chosen]
        totals = np.zeros((min(step, count - first), width))
        for sums in problem.map(partial(add_up, first=first, count=len(totals)), members):
            totals += sums
        yield totals


def _window_sums(blocks: Iterator[Floats], lags: int, width: int) -> Iterator[Floats]:
    """Sums over every window of lags + 1 rows. Their cross-products carry exactly Bartlett's weights."""
    if not lags:
        yield from blocks
        return
    window = lags + 1
    tail = np.zeros((window, width))
    for block in itertools.chain(blocks, [np.zeros((window, width))]):
        rows = np.vstack([tail, block])
        tail, running = rows[-window:], np.cumsum(rows, axis=0)
        yield (running[window:] - running[:-window]) / np.sqrt(window)
