"""Passes over training rows, a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader
from snakefit.design.axes import Axis, Place, interpolate, tabulate
from snakefit.design.learnt import Columns, fill_columns, row_blocks
from snakefit.estimators.additive.priors import Term, pieces
from snakefit.parallel import cached_property

_BLOCK_ROWS, _BLOCK_CELLS = 1 << 15, 1 << 21
# The places of this many cells are kept between passes, at 16 bytes each. Those of the rest are found again.
_KEPT_CELLS = 1 << 23


@dataclass
class Rows:
    """`target` is the formula's left side, and `weights` have a mean near 1."""

    reader: Callable[[Integers], Reader]
    positions: Integers
    axes: list[Axis]
    target: Floats
    weights: Floats
    # How many rows the axes were learnt from, of which these may be a sample.
    n_training: int

    def __len__(self) -> int:
        return len(self.positions)

    def subset(self, chosen: Integers) -> "Rows":
        return replace(self, positions=self.positions[chosen], target=self.target[chosen], weights=self.weights[chosen])

    def new_level_rate(self, axis: int) -> float:
        """Good and Turing's estimate for new rows: the share of training rows that are alone in their level."""
        return float(np.count_nonzero(np.round(self.axes[axis].shares * self.n_training) == 1) / self.n_training)

    @cached_property
    def _kept(self) -> dict[int, list[Place]]:
        return {}

    def blocks(self) -> Iterator[tuple[slice, list[Place]]]:
        for rows in row_blocks(len(self), min(_BLOCK_ROWS, _BLOCK_CELLS // (len(self.axes) or 1))):
            places = self._kept.get(rows.start)
            if places is None:
                read = self.reader(self.positions[rows])
                places = [axis.place(read) for axis in self.axes]
                if rows.stop * len(places) <= _KEPT_CELLS:
                    self._kept[rows.start] = places
            yield rows, places

    def columns(self, terms: Sequence[Columns]) -> Floats:
        """Xᵀ, whole."""
        out = np.empty((sum(functions[0].shape[1] for _, functions in terms), len(self)))
        for rows, places in self.blocks():
            fill_columns(terms, places, out[:, rows])
        return out

    def described(self, terms: list[Term], theta: Floats) -> tuple[Floats, Floats, Floats]:
        """[1 X] · theta, and the mean and the sd of each term's part of it."""
        tables = list(map(Term.table, terms, by_term(terms, theta)))
        fitted, (means, squares) = np.full(len(self), theta[0]), np.zeros((2, len(terms)))
        for rows, places in self.blocks():
            for index, term in enumerate(terms):
                if len(term.columns):
                    values = interpolate([places[axis] for axis in term.axes], tables[index])
                    fitted[rows] += values
                    means[index] += values.sum() / len(self)
                    squares[index] += values @ values / len(self)
        return fitted, means, np.sqrt(np.maximum(squares - means**2, 0))

    def fitted(self, terms: list[Term], theta: Floats) -> Floats:
        return self.described(terms, theta)[0]

    def gradient(self, terms: list[Term], residuals: Floats) -> Floats:
        """[1 X]ᵀ · W · residuals."""
        weighted = self.weights * residuals
        used = [term for term in terms if len(term.columns)]
        tables = [np.zeros([self.axes[axis].size for axis in term.axes]) for term in used]
        for rows, places in self.blocks():
            for term, table in zip(used, tables, strict=True):
                table += tabulate([places[axis] for axis in term.axes], table.shape, weighted[rows])
        return np.concatenate([[weighted.sum()], *map(Term.transposed, used, tables)])


def by_term(terms: list[Term], values: Floats) -> list[Floats]:
    """A value for each column of [1 X], as each term's part."""
    return pieces(values[1:], [len(term.columns) for term in terms])
