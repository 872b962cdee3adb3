"""Each predictor's part of a linear fit, measured from the training means so that no origin matters."""

from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader
from snakefit.design.design import Design
from snakefit.design.products import Atom, Monomial, Products
from snakefit.fitting.training import Training
from snakefit.io.table import Rows


class Contributions:
    """A column is a product of pieces, one for each predictor in it. Shapley's values share it out among them.

    For two pieces, that gives each its own change times the other's mean, and half the product of their changes.
    """

    def __init__(self, design: Design, theta: Floats) -> None:
        self._design, self._theta = design, theta
        self.predictors = design.variables
        self._pieces_of = [self._split(monomial) for monomial in design.monomials]
        self._pieces = list(dict.fromkeys(piece for pieces in self._pieces_of for piece in pieces))

    def _split(self, monomial: Monomial) -> list[Monomial]:
        by_predictor: dict[tuple[str, ...], list[Atom]] = {}
        for atom in monomial:
            by_predictor.setdefault(tuple(self._design.features[atom[0]].expr.columns), []).append(atom)
        return [tuple(atoms) for atoms in by_predictor.values()]

    @cached_property
    def _owners(self) -> sparse.csr_array:
        """Each piece's share (columns) for each predictor (rows). That of I(a / b) is split evenly."""
        place = {name: index for index, name in enumerate(self.predictors)}
        owners = [self._design.features[piece[0][0]].expr.columns for piece in self._pieces]
        counts = np.array([len(names) for names in owners], int)
        rows = np.array([place[name] for names in owners for name in names], int)
        columns = np.repeat(np.arange(len(owners)), counts)
        return sparse.csr_array((1 / counts[columns], (rows, columns)), (len(place), len(owners)))

    def _values(self, read: Reader, n_rows: int, known: dict[int, np.ndarray]) -> Floats:
        values = np.empty((n_rows, len(self._pieces)), order="F")
        Products(self._design.features, read, known).fill(self._pieces, values)
        return values

    def means(self, training: Training) -> Floats:
        """Of the pieces, over the fitted rows."""
        problem, factor, columns = (
            training.problem,
            training.factor,
            {m: i for i, m in enumerate(self._design.monomials)},
        )
        if not problem.absorbed and all(piece in columns for piece in self._pieces):
            return factor.mean(factor.x)[[columns[piece] for piece in self._pieces]]

        def sums(part: Rows) -> Floats:
            return np.array(problem.weights(part)) @ self._values(problem.reader(part), problem.count(part), {})

        return np.sum(list(problem.map(sums, training.kept)), axis=0) / factor.weight

    @cached_property
    def _by_size(self) -> dict[int, tuple[Integers, Floats]]:
        """For the columns of so many pieces, the places of their pieces, and their coefficients."""
        place = {piece: index for index, piece in enumerate(self._pieces)}
        columns: dict[int, list[int]] = {}
        for column, pieces in enumerate(self._pieces_of):
            if pieces and self._theta[column]:
                columns.setdefault(len(pieces), []).append(column)
        return {
            size: (np.array([[place[piece] for piece in self._pieces_of[c]] for c in own]).T, self._theta[own])
            for size, own in columns.items()
        }

    def of(self, read: Reader, n_rows: int, means: Floats, known: dict[int, np.ndarray]) -> Floats:
        """One row for each predictor. They add up to the fit, less a constant."""
        changes = self._values(read, n_rows, known).T
        changes -= means[:, None]
        found = np.zeros((len(self.predictors), n_rows))
        for size, (places, coefficients) in self._by_size.items():
            if size == 1:
                found += (self._owners * np.bincount(places[0], coefficients, len(means))).tocsr() @ changes
                continue
            # A piece's Shapley value is its change times the others' mean product along the way from their means.
            own, (points, weights) = changes[places], np.polynomial.legendre.leggauss((size + 1) // 2)
            for point, weight in zip((points + 1) / 2, weights / 2, strict=True):
                along = point * own
                along += means[places, None]
                for at in range(size):
                    values = reduce(np.multiply, [*along[:at], *along[at + 1 :]], own[at])
                    found += (self._owners[:, places[at]] * (weight * coefficients)).tocsr() @ values
        return found
