"""One test and one generalised variance inflation factor for each term of a fit without shrinkage."""

import math
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.design.design import Term
from snakefit.inference import schemas
from snakefit.inference.inference import Inference
from snakefit.linalg.factors import householder, orthonormal, triangular

# An aliased column with a smaller share in a term has it by rounding.
_TAKEN_OVER = 1e-8
_MANY_COLUMNS = 150


def anova(inference: Inference) -> list[schemas.Anova]:
    tested = inference.estimator.uncertainty == "sampling" and inference.variant.fit().status == "converged"
    return _Terms(inference).rows() if tested else []


def inflation(centred_columns: Floats, rows_of_root: Floats) -> float:
    """The generalised variance inflation factor of some columns: det(C₁₁) · det((C⁻¹)₁₁)."""
    diagonals = [np.abs(_triangle(matrix).diagonal()) for matrix in (centred_columns, rows_of_root.T)]
    with np.errstate(divide="ignore", over="ignore"):
        return max(float(np.exp(2 * np.log(np.concatenate(diagonals)).sum())), 1.0)


def _triangle(columns: Floats) -> Floats:
    factor = triangular(columns)
    return householder(factor) if np.tril(factor, -1).any() else factor


class _Terms:
    """Type II tests a term in the model without the terms that contain it.

    Type III tests it in the whole model, averaged over the levels of the categories that it interacts with.
    """

    def __init__(self, inference: Inference) -> None:
        self._inference, self.variant = inference, inference.variant
        self.training, self.design = inference.training, inference.design

    def rows(self) -> list[schemas.Anova]:
        if not self.variant.fit().df:
            return [schemas.Anova(term.name, len(self._kept([term]))) for term in self.design.terms]
        interactions = [term for term in self.design.terms if len(term.factors) > 1]
        test = self._type_two if self.variant.settings.anova == 2 else self._type_three
        return [
            test(term, [other for other in interactions if set(term.factors) < set(other.factors)])
            for term in self.design.terms
        ]

    def _type_two(self, term: Term, containing: list[Term]) -> schemas.Anova:
        own, higher = self._kept([term]), self._kept(containing)
        testable = self._testable(own, [term, *containing])
        if not len(testable):
            return schemas.Anova(term.name, 0)
        found, classical = self.training.factor.least_squares, self._inference.covariance.spread is None
        dominant = len(testable) == len(own) > max(_MANY_COLUMNS, 0.8 * found.rank)
        if dominant and not containing and classical and self._self_contained(own):
            return self._by_the_others(term, own)
        root = found.root
        own_rows = self._whitened(own, higher) if len(testable) == len(own) else testable @ root[own]
        return self._test(term, own_rows, self._whitened(higher))

    def _by_the_others(self, term: Term, own: Integers) -> schemas.Anova:
        """A large term's test and inflation follow from the few columns that it leaves."""
        found, uncertainty = self.training.factor.least_squares, self._inference.covariance
        others, effects = np.setdiff1d(found.kept, own), self._inference.effects
        basis = np.linalg.qr(found.projection[:, others])[0]
        squares = float(np.sum((effects - basis @ (effects @ basis)) ** 2))
        test = uncertainty.f_test(squares / (uncertainty.sigma or np.nan) ** 2, len(own))
        slopes = others[1:] if self.design.intercept else others
        gvif = self._gvif(slopes) if len(slopes) else 1.0
        return schemas.Anova(
            term.name, len(own), squares if self.variant.estimator.least_squares else np.nan, *test, gvif
        )

    def _type_three(self, term: Term, containing: list[Term]) -> schemas.Anova:
        if not containing:
            return self._type_two(term, [])
        own, higher = self._kept([term]), self._kept(containing)
        weights = self._averaging(own, higher)
        # With an empty cell, or an interaction that lacks its margins, there is no such average.
        whole = len(own) + len(higher) == sum(each.stop - each.start for each in (term, *containing))
        if weights is None or not whole or len(self._testable(own, [term, *containing])) < len(own):
            return schemas.Anova(term.name, len(own))
        user = self._reference_roots[1]
        return self._test(term, user[own] + weights @ user[higher], user[:0])

    def _averaging(self, own: Integers, higher: Integers) -> Floats | None:
        """What each higher coefficient adds to each own one, with other levels weighed equally and numbers at 0."""
        monomials, categories = self.design.monomials, self.design.categories
        rows = {monomials[column]: row for row, column in enumerate(own)}
        variables = {self.design.features[atom[0]].expr for monomial in rows for atom in monomial}
        weights = np.zeros((len(own), len(higher)))
        for place, column in enumerate(higher):
            inner = tuple(atom for atom in monomials[column] if self.design.features[atom[0]].expr in variables)
            others = [categories.get(atom[0]) for atom in monomials[column] if atom not in inner]
            share = math.prod(1 / len(other.levels) if other and not other.sum_coded else 0 for other in others)
            if share and others:
                if inner not in rows:
                    return None
                weights[rows[inner], place] = share
        return weights

    def _test(self, term: Term, own_rows: Floats, given_rows: Floats) -> schemas.Anova:
        """That the first rows' combinations of the whitened coefficients are zero, given that the others' are."""
        uncertainty, effects, given = self._inference.covariance, self._inference.effects, len(given_rows)
        basis = orthonormal(np.vstack([given_rows, own_rows]).T)
        wald = uncertainty.wald(basis, effects) - uncertainty.wald(basis[:, :given], effects)
        squares = float(np.sum((effects @ basis[:, given:]) ** 2))
        if not self.variant.estimator.least_squares:
            squares = np.nan
        elif squares <= self.training.factor.y_noise**2:
            squares = 0.0
        test = uncertainty.f_test(float(np.maximum(wald, 0)), len(own_rows))
        return schemas.Anova(term.name, len(own_rows), squares, *test, self._gvif(self._kept([term])))

    def _testable(self, columns: Integers, dropped: list[Term]) -> Floats:
        """The combinations of these columns that no aliased column would take over if the terms were dropped."""
        found = self.training.factor.least_squares
        others = np.setdiff1d(found.aliased, [column for term in dropped for column in range(term.start, term.stop)])
        if not len(others) or not len(columns):
            return np.eye(len(columns))
        lengths = self.training.factor.x_lengths
        others = others[(lengths > self.training.factor.x_noise)[others]]
        shares = (found.root[columns] @ found.projection[:, others]) * lengths[columns, None] / lengths[others]
        directions, values, _ = np.linalg.svd(shares)
        return directions[:, np.count_nonzero(values > _TAKEN_OVER) :].T * lengths[columns]

    def _kept(self, terms: list[Term]) -> Integers:
        columns = np.array([column for term in terms for column in range(term.start, term.stop)], int)
        return columns[self._is_kept[columns]]

    @cached_property
    def _is_kept(self) -> Mask:
        return np.isin(np.arange(len(self.design.names)), self.training.factor.least_squares.kept)

    @cached_property
    def _reference_roots(self) -> tuple[Floats, Floats]:
        root = (
            self.training.factor.least_squares.root
            if self.variant.settings.solver == "pinv"
            else self.variant.fit().root
        )
        return root, self.training.expansion.to_user @ root

    def _self_contained(self, columns: Integers, known: Integers | None = None) -> bool:
        """Whether these user's coefficients depend on no working ones but their own and the `known`."""
        if not len(columns):
            return True
        sources = self.training.expansion.to_user[columns].indices
        return bool(np.isin(sources[self._is_kept[sources]], np.append(columns, [] if known is None else known)).all())

    def _whitened(self, columns: Integers, known: Integers | None = None) -> Floats:
        """Rows that span the hypothesis on these coefficients. The working ones, where they do, are more accurate."""
        working, user = self._reference_roots
        return (working if self._self_contained(columns, known) else user)[columns]

    def _gvif(self, columns: Integers) -> float:
        working, user = self._reference_roots
        factor = self.training.factor
        parts = self.training.expansion.to_working[:, columns].nonzero()[0]
        if self._self_contained(columns) and set(parts) - set(columns) <= ({0} if self.design.intercept else set()):
            x = factor.x[:, columns]
            return inflation(factor.centred(x) if self.design.intercept else x, working[columns])
        return inflation(self._inference.user_columns[:, columns], user[columns])
