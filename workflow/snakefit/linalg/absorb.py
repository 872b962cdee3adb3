"""Least squares on the dummies of one or more factors, without ever building them.

The factor with the most levels is removed by group means. What is left is its Schur complement, a system with one
unknown for each level of the other factors: Cholesky solves a small one, and conjugate gradients a large one.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack
from scipy.sparse.csgraph import connected_components

from snakefit.arrays import Floats, Integers, Mask, sums_by
from snakefit.errors import SnakefitError
from snakefit.parallel import cached_property, ordered_map

# Of a column that the effects explain fully, at most this share of its centred length is left as solver error.
ACCURACY = 1e-8
# Conjugate gradients stop at this relative residual, which leaves room for poorly connected panels.
_RESIDUAL = 1e-12
# A level whose dummy keeps less than this share of its square beside the others is redundant: that is rounding.
_REDUNDANT = 1e-11
# Random effects are of size one, so a sum that the rows do not determine is far above this.
_DETERMINED = 1e-6
_MOST_DIRECT_LEVELS = 4_000
# Past this many rows × levels, a few steps are tried before Cholesky: a well connected panel needs no more.
_CHEAP_WORK, _TRIAL_STEPS = 1e6, 30
_MOST_LEVERAGE_WORK = 1e10
_BLOCK_CELLS = 2_000_000
_FIRST_ROWS, _SHARED_ROWS = 10_000, 200_000


class Absorber:
    """The effects of factors whose `codes` count from 0 up to their `levels`. Weights are positive."""

    def __init__(self, codes: Sequence[Integers], levels: Sequence[int], weights: Floats | None = None) -> None:
        self.codes, self.levels, self.weights = list(codes), list(levels), weights
        # Each level's total weight, which is zero for a level without rows.
        self.totals = [total.astype(float) for total in self._sums(weights)]
        self._largest = int(np.argmax(self.levels))
        self._others = [factor for factor in range(len(codes)) if factor != self._largest]
        self._starts = np.cumsum([0] + [self.levels[factor] for factor in self._others])
        self._size = int(self._starts[-1])
        self._inverse_totals = _reciprocal(self.totals[self._largest])
        if self._others:
            self._other_totals = np.concatenate([self.totals[factor] for factor in self._others])
            self._cross = self._table(self._largest)

    def effects(self, columns: Floats) -> list[Floats]:
        """For each factor, one row per level: a vector for one column, or a matrix for a matrix of columns."""

        def centred_sums(column: Floats) -> tuple[float, float, list[Floats]]:
            # A large offset would cost the sums their digits.
            mean = float(column.mean())
            centred = column - mean
            weighted = centred if self.weights is None else centred * self.weights
            return mean, float(weighted @ centred), self._sums(weighted)

        means, squares, sums = zip(*ordered_map(centred_sums, list(np.atleast_2d(columns.T))), strict=True)
        found = self.solve([np.column_stack(factor) for factor in zip(*sums, strict=True)], np.array(squares))
        found[self._largest][self.totals[self._largest] > 0] += means
        return found if columns.ndim == 2 else [effect[:, 0] for effect in found]

    def solve(self, sums: Sequence[Floats], squares: Floats) -> list[Floats]:
        """The effects, from each factor's weighted sums (levels × columns) and the columns' weighted squares."""
        means = sums[self._largest] * self._inverse_totals[:, None]
        if not self._others:
            return [means]
        right = np.concatenate([sums[factor] for factor in self._others]) - self._cross_times(means, transposed=True)
        solution = self._solve_schur(right, squares)
        found = np.split(solution, self._starts[1:-1])
        found.insert(self._largest, means - self._cross_times(solution) * self._inverse_totals[:, None])
        return found

    @cached_property
    def rank(self) -> int:
        """The rank of the dummies. With three or more huge factors it is an upper bound, from each pair's links."""
        used = self._used_levels()
        if len(used) > 2 and self._size <= _MOST_DIRECT_LEVELS:
            return used[self._largest] + len(self._cholesky[0])
        order = [self._largest, *self._others]
        redundant = [max(self._components(order[i], other) for other in order[:i]) for i in range(1, len(order))]
        return sum(used) - sum(redundant)

    def parameters(self, clusters: Sequence[Integers] = ()) -> int:
        """As fixest counts: a constant, and all levels but one of each factor that is not nested in a clustering."""
        counted = [
            used - 1
            for code, used in zip(self.codes, self._used_levels(), strict=True)
            if not any(is_nested(code, cluster) for cluster in clusters)
        ]
        return 1 + sum(counted)

    @cached_property
    def null_effects(self) -> list[Floats]:
        """Random effects that sum to zero on every row. They do so on a new row only if its sum is determined."""
        generator = np.random.default_rng(0)
        drawn = [generator.standard_normal(count) for count in self.levels]
        if not self._others:
            return [np.where(self.totals[0] > 0, 0.0, drawn[0])]
        found = self.effects(total_effect(drawn, self.codes))
        return [one - other for one, other in zip(drawn, found, strict=True)]

    def leverage(self) -> Floats | None:
        """The diagonal of the dummies' hat matrix, or None where it would take too long."""
        codes = self.codes[self._largest]
        found = self._inverse_totals[codes]
        if self._others:
            if self._size > _MOST_DIRECT_LEVELS or len(codes) * self._size > _MOST_LEVERAGE_WORK:
                return None
            found += self._leverage_of_others()
        return found if self.weights is None else found * self.weights

    def _leverage_of_others(self) -> Floats:
        """(d − m)ᵀS⁻(d − m), for a row's other dummies d and their means m in its level of the largest factor."""
        kept, triangle, scale = self._cholesky
        inverse = np.zeros((self._size, self._size))
        if len(kept):
            inverse[np.ix_(kept, kept)] = cho_solve((triangle, False), np.diag(scale)) * scale[:, None]
        places = [self.codes[factor] + start for factor, start in zip(self._others, self._starts, strict=False)]
        found = np.sum([inverse[one, other] for one in places for other in places], axis=0)
        means = sparse.csr_array(sparse.diags_array(self._inverse_totals) @ self._cross)
        codes = self.codes[self._largest]
        order = np.argsort(codes, kind="stable")
        ordered, step = codes[order], _BLOCK_CELLS // self._size
        for first in range(0, means.shape[0], step):
            block = means[first : first + step]
            product = block @ inverse
            rows = order[slice(*np.searchsorted(ordered, [first, first + step]))]
            own = codes[rows] - np.intp(first)
            found[rows] += block.multiply(product).sum(axis=1)[own]
            found[rows] -= 2 * sum(product[own, place[rows]] for place in places)
        return found

    def _sums(self, values: Floats | None) -> list[Floats]:
        factors = range(len(self.codes))
        return list(ordered_map(lambda factor: sums_by(self.codes[factor], values, self.levels[factor]), factors))

    def _used_levels(self) -> list[int]:
        return [int(np.count_nonzero(total)) for total in self.totals]

    def _table(self, factor: int) -> Floats | sparse.coo_array:
        """The weight that each level of `factor` shares with each level of the factors other than the largest."""
        code, shape = self.codes[factor], (self.levels[factor], self._size)
        if shape[0] * shape[1] <= 2 * len(code) * len(self._others):
            tables = []
            for other in self._others:
                cells = code * np.intp(self.levels[other])
                cells += self.codes[other]
                tables.append(np.bincount(cells, self.weights, shape[0] * self.levels[other]).reshape(shape[0], -1))
            return np.hstack(tables, dtype=float)
        places = [self.codes[other] + start for other, start in zip(self._others, self._starts, strict=False)]
        weights = np.ones(len(code)) if self.weights is None else self.weights
        ends = np.tile(code, len(places)), np.concatenate(places)
        return sparse.coo_array((np.tile(weights, len(places)), ends), shape)

    def _cross_times(self, values: Floats, transposed: bool = False) -> Floats:
        products = ordered_map(lambda part: (part.T if transposed else part) @ values, self._cross_parts)
        return reduce(np.add, products)

    @cached_property
    def _cross_parts(self) -> list[Floats | sparse.coo_array]:
        """A long sparse table as the sum of two, one for each of two threads."""
        cross = self._cross
        if isinstance(cross, np.ndarray) or cross.nnz < _SHARED_ROWS:
            return [cross]
        halves = zip(*(np.array_split(part, 2) for part in (cross.data, cross.row, cross.col)), strict=True)
        return [sparse.coo_array((data, (rows, columns)), cross.shape) for data, rows, columns in halves]

    @cached_property
    def _products(self) -> sparse.csr_array:
        """The cross-products of the dummies of the factors other than the largest."""
        if len(self._others) == 1:
            return sparse.diags_array(self._other_totals, format="csr")
        return sparse.vstack([sparse.coo_array(self._table(factor)) for factor in self._others], format="csr")

    @cached_property
    def _cholesky(self) -> tuple[Integers, Floats, Floats]:
        """The levels that are not redundant, the triangle of their scaled Schur complement, and the scales."""
        explained = self._cross.T @ (sparse.diags_array(self._inverse_totals) @ self._cross)
        scale = np.sqrt(_reciprocal(self._other_totals))
        schur = (self._products.toarray() - explained) * scale * scale[:, None]
        triangle, pivots, rank, _ = lapack.dpstrf(schur, tol=_REDUNDANT)
        if schur.diagonal().max() <= _REDUNDANT:  # LAPACK takes the first pivot whatever its size.
            rank = 0
        kept = pivots[:rank] - 1
        return kept, np.asfortranarray(triangle[:rank, :rank]), scale[kept]

    def _solve_schur(self, right: Floats, squares: Floats) -> Floats:
        if self._size > _MOST_DIRECT_LEVELS:
            # Without rounding, as many steps as unknowns would do.
            if (solution := self._conjugate_gradients(right, squares, 5 * self._size)) is None:
                raise SnakefitError("the absorbed effects did not converge. Absorb fewer factors, or coarser ones.")
            return solution
        if len(self.codes[0]) * self._size > _CHEAP_WORK and sparse.issparse(self._cross):
            solution = self._conjugate_gradients(right, squares, _TRIAL_STEPS)
            if solution is not None:
                return solution
        kept, triangle, scale = self._cholesky
        solution = np.zeros_like(right)
        if len(kept):
            solution[kept] = cho_solve((triangle, False), right[kept] * scale[:, None]) * scale[:, None]
        return solution

    def _conjugate_gradients(self, right: Floats, squares: Floats, most_steps: int) -> Floats | None:
        """All columns at once, so that each step reads the sparse table once. Each stops when it has converged."""
        preconditioner = _reciprocal(self._other_totals)[:, None]
        solution, residual, direction = np.zeros_like(right), right, np.zeros_like(right)
        active, previous = np.arange(len(squares)), np.ones(len(squares))
        for _ in range(most_steps):
            size = np.einsum("ij,ij->j", residual, residual * preconditioner)
            going = size > _RESIDUAL**2 * squares[active]
            if not going.any():
                return solution
            active, residual, size = active[going], residual[:, going], size[going]
            direction = residual * preconditioner + direction[:, going] * (size / previous[going])
            means = self._cross_times(direction) * self._inverse_totals[:, None]
            product = self._products @ direction - self._cross_times(means, transposed=True)
            step = size / np.einsum("ij,ij->j", direction, product)
            solution[:, active] += step * direction
            residual, previous = residual - step * product, size
        return None

    def _components(self, one: int, other: int) -> int:
        """The number of groups into which the rows link the levels of two factors."""
        size = self.levels[one] + self.levels[other]
        ends = self.codes[one], self.codes[other] + np.intp(self.levels[one])
        count, _ = connected_components(sparse.coo_array((np.ones(len(ends[0])), ends), (size, size)), directed=False)
        used = self._used_levels()
        return int(count) - (size - used[one] - used[other])


def total_effect(effects: Sequence[Floats], codes: Sequence[Integers]) -> Floats:
    """The sum of each row's effects."""
    total = effects[0].take(codes[0], axis=0)
    for effect, code in zip(effects[1:], codes[1:], strict=True):
        total += effect.take(code, axis=0)
    return total


def determined(null_effects: Sequence[Floats], codes: Sequence[Integers]) -> Mask:
    """False for a row with a level that had no rows, or with levels from unconnected parts of the panel."""
    return is_determined(total_effect(null_effects, codes))


def is_determined(null_sum: Floats) -> Mask:
    """Whether the rows determine a sum of effects, given that same sum of the null effects."""
    return np.abs(null_sum) < _DETERMINED


def is_nested(inner: Integers, outer: Integers) -> bool:
    """Whether the rows of each level of `inner` all share one level of `outer`."""
    # The usual answers are quick: the first rows already say no, or the two are the same.
    if len(inner) > _FIRST_ROWS and not is_nested(inner[:_FIRST_ROWS], outer[:_FIRST_ROWS]):
        return False
    if np.array_equal(inner, outer):
        return True
    seen = np.empty(inner.max(initial=0) + 1, outer.dtype)
    seen[inner] = outer
    return bool(np.array_equal(seen[inner], outer))


def singletons(codes: Sequence[Integers]) -> Mask:
    """The rows that are alone in a level, or become so once such rows are dropped."""
    dropped = np.zeros(len(codes[0]), bool)
    counts = [np.bincount(code) for code in codes]
    while any((count == 1).any() for count in counts):
        alone = np.any([(count == 1)[code] for code, count in zip(codes, counts, strict=True)], axis=0) & ~dropped
        dropped |= alone
        for code, count in zip(codes, counts, strict=True):
            np.subtract.at(count, code[alone], 1)
    return dropped


def _reciprocal(totals: Floats) -> Floats:
    return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
