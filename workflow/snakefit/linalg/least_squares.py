"""Least squares with an explicit rank. Of columns that depend on each other, the earlier ones are kept."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import bandwidth, lapack, qr, solve_triangular

from snakefit.arrays import Floats, Integers
from snakefit.linalg.factors import householder, lengths

EPSILON = float(np.finfo(float).eps)
_BLOCK = 64
_LITTLE_LEFT = 0.01


def rounding_noise(columns: Floats, offsets: Floats | float) -> Floats:
    """How long a vector of rounding errors in each column can be. `offsets` are the lengths of their shifts."""
    return EPSILON * (256 * lengths(columns) + 16 * offsets)


@dataclass
class LeastSquares:
    """With Q the orthonormal columns x @ root, `effects` is Qᵀy and `theta` is root @ effects."""

    kept: Integers
    root: Floats
    effects: Floats
    theta: Floats
    rss: float
    perfect: bool
    # Qᵀx, for every column.
    projection: Floats

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def aliased(self) -> Integers:
        return np.delete(np.arange(len(self.theta)), self.kept)

    def null_vectors(self, most: int | None = None) -> Floats:
        """For each aliased column, the coefficients that combine it with the kept ones into zero."""
        aliased = self.aliased[:most]
        vectors = -self.root @ self.projection[:, aliased]
        vectors[aliased, np.arange(len(aliased))] = 1
        return vectors


def solve(x: Floats, y: Floats, noise_x: Floats, noise_y: float, priority: Integers | None = None) -> LeastSquares:
    """`priority` orders the columns for deciding which are the earlier ones."""
    kept = np.flatnonzero(lengths(x) > noise_x)
    found = _solve_on(kept, x, y) if len(kept) <= len(x) else None
    # Column j of the root makes a unit vector from the columns up to j. If their noise could too, j adds nothing.
    if found is None or not np.all(noise_x @ np.abs(found.root) < 1):
        candidates = kept if priority is None else priority[np.isin(priority, kept)]
        found = _solve_on(np.sort(independent(x, noise_x, candidates)), x, y)
        assert found
    found.perfect = bool(np.sqrt(found.rss) <= noise_y + noise_x @ np.abs(found.theta))
    found.rss *= not found.perfect
    return found


def _solve_on(kept: Integers, x: Floats, y: Floats) -> LeastSquares | None:
    rank, width = len(kept), x.shape[1]
    own = x if rank == width else x[:, kept]
    # A Cholesky factor is a triangle already.
    if own[rank:].any() or (rank and bandwidth(own[:rank])[0]):
        others = np.delete(np.arange(width), kept)
        triangle = householder(np.column_stack([own, y, x[:, others]]))
        own, y, x = triangle[:, :rank], triangle[:, rank], np.empty((rank, width))
        x[:, kept], x[:, others] = own[:rank], triangle[:rank, rank + 1 :]
    root, theta = np.zeros((rank, rank)), np.zeros(width)
    if rank:
        triangle = np.array(own[:rank], order="F")
        theta[kept], singular = lapack.dtrtrs(triangle, y[:rank])
        root = lapack.dtrtri(triangle, overwrite_c=True)[0]
        if singular or not np.isfinite(root).all():
            return None
    if rank < width:
        root, inverse = np.zeros((width, rank)), root
        root[kept] = inverse
    return LeastSquares(kept, np.ascontiguousarray(root), y[:rank], theta, float(y[rank:] @ y[rank:]), False, x[:rank])


def independent(x: Floats, noise: Floats, candidates: Integers) -> Integers:
    """Gram-Schmidt, twice over, skipping each column that adds no more than noise."""
    size = min(len(x), len(candidates))
    basis, inverse = np.zeros((size, len(x))), np.zeros((size, size))
    kept: list[int] = []
    for start in range(0, len(candidates), _BLOCK):
        if (before := len(kept)) == size:
            break
        # Against the columns of earlier blocks, a whole block is done at once.
        block = x[:, candidates[start : start + _BLOCK]].T
        earlier = block @ basis[:before].T
        block = block - earlier @ basis[:before]
        block -= (block @ basis[:before].T) @ basis[:before]
        for column, rest, known in zip(candidates[start:], block, earlier @ inverse[:before, :before], strict=False):
            if (rank := len(kept)) == size:
                break
            along = basis[before:rank] @ rest
            rest = rest - along @ basis[before:rank]
            # What cancels within the block brings back the earlier columns' share of rounding.
            again = basis[before:rank] if rest @ rest > _LITTLE_LEFT * (along @ along) else basis[:rank]
            rest -= (again @ rest) @ again
            combination = along @ inverse[before:rank, :rank]
            combination[:before] += known
            if (length := np.linalg.norm(rest)) > noise[column] + np.abs(combination) @ noise[kept]:
                basis[rank] = rest / length
                inverse[rank, : rank + 1] = np.append(-combination, 1) / length
                kept.append(column)
    return np.array(kept, int)


def right_inverse(wide: Floats) -> Floats:
    """The pseudo-inverse of a matrix with independent rows."""
    # Householder QR keeps small rows accurate when the large ones come first.
    order = np.argsort(-np.linalg.norm(wide, axis=0), kind="stable")
    basis, triangle, pivots = qr(wide.T[order], mode="economic", pivoting=True)
    inverse = np.empty(wide.T.shape)
    inverse[np.ix_(order, pivots)] = solve_triangular(triangle, basis.T).T
    return inverse
