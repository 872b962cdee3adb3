"""The columns of the search's rows with their cross-products, kept up to date as columns come and go."""

from dataclasses import replace

import numpy as np

from snakefit.arrays import Floats
from snakefit.design.learnt import row_blocks, triangular_squares
from snakefit.estimators.additive.priors import MOST_COLUMNS, Term
from snakefit.estimators.additive.rows import Rows

_BLOCK_ROWS = 2048


class Matrix:
    """[1 X], with each row times the root of its weight. A column keeps its slot for as long as a term has it."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self.roots = rows, np.sqrt(rows.weights)
        self._columns, self._gram = np.empty((MOST_COLUMNS + 1, len(rows))), np.empty((MOST_COLUMNS + 1,) * 2)
        self._columns[0], self._gram[0, 0] = self.roots, rows.weights.sum()
        self._slots: dict[tuple[tuple[int, ...], int], int] = {}
        self._order, self._filled = [0], 1

    def update(self, terms: list[Term]) -> None:
        wanted = [(term.axes, column) for term in terms for column in term.columns.tolist()]
        self._slots = {key: self._slots[key] for key in wanted if key in self._slots}
        missing = [
            replace(
                term, columns=np.array([c for c in term.columns.tolist() if (term.axes, c) not in self._slots], int)
            )
            for term in terms
        ]
        new = self._rows.columns([(term.axes, term.functions) for term in missing])
        new *= self.roots
        free = np.setdiff1d(np.arange(1, MOST_COLUMNS + 1), list(self._slots.values()))[: len(new)]
        across = new @ self._columns[: self._filled].T
        self._gram[free, : self._filled], self._gram[: self._filled, free] = across, across.T
        self._columns[free], self._gram[np.ix_(free, free)] = new, new @ new.T
        self._slots |= zip([key for key in wanted if key not in self._slots], free.tolist(), strict=True)
        self._order = [0, *map(self._slots.__getitem__, wanted)]
        self._filled = max(self._order) + 1

    @property
    def gram(self) -> Floats:
        return self._gram[np.ix_(self._order, self._order)]

    def transposed_times(self, values: Floats) -> Floats:
        """[1 X]ᵀ · W · values, for a matrix of values that may be sparse."""
        return (self._columns[: self._filled] @ (values * self.roots[:, None]))[self._order]

    def times(self, theta: Floats) -> Floats:
        """[1 X] · theta, not weighted."""
        in_slots = np.zeros((self._filled, *theta.shape[1:]))
        in_slots[self._order] = theta
        return (in_slots.T @ self._columns[: self._filled] / self.roots).T

    def leverage(self, root: Floats) -> Floats:
        """For an upper triangular root of the covariance."""
        blocks = (self._columns[self._order, rows] for rows in row_blocks(len(self.roots), _BLOCK_ROWS))
        return np.concatenate([triangular_squares(block, root) for block in blocks])
