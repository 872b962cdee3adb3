"""The functions that a term is built from, and the prior variances of their coefficients."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, reduce

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers, Mask
from snakefit.design.axes import Axis
from snakefit.design.features import Category
from snakefit.linalg.evidence import Prior

# Cross-products cost the square of this, and each update of the variances its cube.
MOST_COLUMNS = 1200
# A column is in the model if its prior would leave it about this many degrees of freedom.
_LEAST_EDF = 0.1
# Values that differ by less than this share are tied, so that neither rounding nor their order chooses among them.
TIED = 1e-6
# How many well-determined coefficients the typical variance of its kind counts for in a term's, and a faint pair's.
_POOLING, _FAINT_POOLING = 3.0, 100.0


class Kind(IntEnum):
    """A part of a term that has a variance of its own."""

    LINE = 0
    SMOOTH = 1
    ROUGH = 2
    LEVELS = 3
    PRODUCT = 4
    SMOOTH_PAIR = 5
    ROUGH_PAIR = 6


# Where the search for the variances starts: shares of the target's variance, and for pairs of the noise's.
_STARTS = {Kind.LINE: 0.3, Kind.SMOOTH: 0.05, Kind.ROUGH: 0.01, Kind.LEVELS: 0.3}
_STARTS |= {Kind.PRODUCT: 0.003, Kind.SMOOTH_PAIR: 0.02, Kind.ROUGH_PAIR: 0.003}


@dataclass
class Margin:
    """Centred functions at one axis's nodes (nodes × functions), and how each kind weighs them."""

    functions: Floats
    shapes: dict[Kind, Floats]
    # Of each function, over the training rows.
    mean_squares: Floats


def margin_of(axis: Axis) -> Margin:
    if isinstance(axis.feature, Category):
        functions, shapes = _levels(axis.shares)
    else:
        functions, shapes = _curves(axis)
    mean_squares = axis.shares @ functions**2
    # A pair's prior is the product of two margins', each of variance 1.
    for kind in (Kind.PRODUCT, Kind.SMOOTH_PAIR, Kind.ROUGH_PAIR):
        if kind in shapes:
            shapes[kind] = shapes[kind] / (shapes[kind] @ mean_squares or 1)
    return Margin(functions, shapes, mean_squares)


def _levels(shares: Floats) -> tuple[Floats, dict[Kind, Floats]]:
    seen = np.flatnonzero(shares)
    functions = np.equal.outer(np.arange(len(shares)), seen) - shares[seen]
    if len(seen) == 2:
        line = np.where(shares[:, None] > 0, functions[:, :1], 0) / np.sqrt(shares[seen].prod())
        return line, dict.fromkeys([Kind.LINE, Kind.PRODUCT, Kind.SMOOTH_PAIR, Kind.ROUGH_PAIR], np.ones(1))
    return functions, dict.fromkeys([Kind.LEVELS, Kind.SMOOTH_PAIR, Kind.ROUGH_PAIR], np.ones(len(seen)))


def _curves(axis: Axis) -> tuple[Floats, dict[Kind, Floats]]:
    """A straight line, ever faster waves over the knots, and an indicator of gaps."""
    knots, gaps = axis.knots, axis.shares[-1]
    shares = axis.shares[:-1] / (axis.shares[:-1].sum() or 1)
    waves = np.pad(_waves(len(knots) - 2), ((1, 1), (0, 0)), mode="edge")
    curves = np.column_stack([(knots - knots[1]) / np.ptp(knots), waves])
    curves -= shares @ curves
    curves[:, 0] /= np.sqrt(shares @ curves[:, 0] ** 2) or 1
    functions = np.pad(curves, ((0, 1), (0, 1)))
    functions[:, -1] = np.eye(axis.size)[-1] - gaps

    order = np.arange(1.0, waves.shape[1] + 1)
    line, gap = np.eye(functions.shape[1])[[0, -1]]
    shapes = {Kind.LINE: line, Kind.PRODUCT: line, Kind.SMOOTH_PAIR: line, Kind.ROUGH_PAIR: line}
    if len(order):
        # Variances that fall as 1/k⁴ are those of a cubic smoothing spline, and as 1/k² those of a random walk.
        shapes[Kind.SMOOTH], shapes[Kind.ROUGH] = np.pad(np.maximum(order / 2, 1) ** -4, 1), np.pad(order**-2, 1)
        shapes[Kind.SMOOTH_PAIR], shapes[Kind.ROUGH_PAIR] = np.pad(order**-3, 1), np.pad(order**-1.5, 1)
    if gaps:
        shapes[Kind.LEVELS] = gap
        shapes[Kind.ROUGH_PAIR] = shapes[Kind.ROUGH_PAIR] + gap
    return functions, shapes


@cache
def _waves(n_knots: int) -> Floats:
    """The ranks of the knots, and then the eigenvectors of the penalty on second differences, smoothest first."""
    if n_knots < 3:
        return np.empty((n_knots, 0))
    differences = np.diff(np.eye(n_knots), 2, axis=0)
    waves = np.column_stack([np.linspace(-1, 1, n_knots), np.linalg.eigh(differences.T @ differences)[1][:, 2:]])
    return waves / waves.std(axis=0)


@dataclass
class Term:
    """One predictor or a pair. Its possible columns are the products of its margins' functions."""

    axes: tuple[int, ...]
    margins: list[Margin]
    kinds: list[Kind]
    # Possible columns × kinds.
    shapes: Floats
    variances: Floats
    # Those of the possible columns that are in the model.
    columns: Integers = field(default_factory=lambda: np.empty(0, int))
    # A pair that no test singled out. Such pairs are tuned together.
    faint: bool = False

    @classmethod
    def of(cls, margins: dict[int, Margin], size: float) -> "Term":
        """`size` scales the variances that it starts with."""
        parts = list(margins.values())
        allowed = list(Kind)[Kind.PRODUCT :] if len(parts) > 1 else list(Kind)[: Kind.PRODUCT]
        kinds = [kind for kind in allowed if all(kind in part.shapes for part in parts)]
        shapes = np.column_stack([reduce(np.kron, [part.shapes[kind] for part in parts]) for kind in kinds])
        return cls(tuple(margins), parts, kinds, shapes, size * np.array([_STARTS[kind] for kind in kinds]))

    @property
    def signals(self) -> Floats:
        """The variance that each possible column adds to the target, by the prior."""
        return (self.shapes @ self.variances) * reduce(np.kron, [margin.mean_squares for margin in self.margins])

    @property
    def priors(self) -> Floats:
        return self.shapes[self.columns] @ self.variances

    @property
    def functions(self) -> list[Floats]:
        chosen = np.unravel_index(self.columns, [len(margin.mean_squares) for margin in self.margins])
        return [margin.functions.take(which, axis=1) for margin, which in zip(self.margins, chosen, strict=True)]

    def table(self, coefficients: Floats) -> Floats:
        first, *others = self.functions
        return (first * coefficients) @ others[0].T if others else first @ coefficients

    def transposed(self, table: Floats) -> Floats:
        """The transpose of `table`."""
        first, *others = self.functions
        return np.sum(first * (table @ others[0]), axis=0) if others else table @ first


def prior_of(terms: list[Term]) -> Prior:
    shapes = sparse.block_diag([np.empty((0, 0)), *(term.shapes[term.columns] for term in terms)], "csr")
    kinds = np.array([kind for term in terms for kind in term.kinds], int)
    faint = np.array([term.faint for term in terms for _ in term.kinds], bool)
    variances = np.concatenate([[], *(term.variances for term in terms)])
    return Prior(shapes, variances, np.where(faint, -kinds, kinds), np.where(faint, _FAINT_POOLING, _POOLING))


def choose_columns(terms: list[Term], error_variance: float) -> None:
    """Give the terms the columns that matter most, where a coefficient can be estimated to `error_variance`."""
    signals = [term.signals for term in terms]
    chosen = largest(np.concatenate([[], *signals]), MOST_COLUMNS, _LEAST_EDF * error_variance)
    for term, part in zip(terms, pieces(chosen, list(map(len, signals))), strict=True):
        term.columns = np.flatnonzero(part)


def largest(values: Floats, most: int, floor: float = 0.0) -> Mask:
    """Which values are above `floor` and among the `most` largest. Ties at the cut are all left out."""
    cut = np.partition(values, -most - 1)[-most - 1] * (1 + TIED) if len(values) > most else floor
    return values > max(cut, floor)


def pieces(values: Floats, lengths: list[int]) -> list[Floats]:
    return np.split(values, np.cumsum(lengths, dtype=int))[:-1]
