"""Exact lasso and elastic-net paths, with each solution starting from the last."""

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.linalg.active_set import ActiveSet, leading
from snakefit.linalg.factors import lengths
from snakefit.linalg.hessian import Hessian
from snakefit.linalg.homotopy import lasso_by_knots

# A design with more cells is screened: this many λ at a time, on the active columns, as many more, and some to spare.
_SCREENED_CELLS, _STRETCH, _SPARE_COLUMNS = 400_000, 10, 200
# With more columns, a pivot for every knot costs more than a few Newton steps for every λ.
_MOST_BY_KNOTS = 600
_AT_BOUND = 1 - 1e-8
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)


class LassoPath:
    """For columns of about unit length. The penalties are λ·l1 and λ·l2."""

    def __init__(self, x: Floats, y: Floats, l1: Floats, l2: Floats) -> None:
        self._columns, self._y, self._l1, self._l2 = np.ascontiguousarray(x.T), y, l1, l2
        self._hessian = Hessian(self._columns)

    def solve(self, lambdas: Floats, known: Floats | None = None) -> Floats:
        """One column of coefficients for each λ, in falling order. `known` holds the first of them."""
        start = float(np.max(np.abs(self._columns @ self._y) / self._l1, initial=0))
        # Two solutions of zeros lead the way, and a lone small λ is approached by halving.
        halvings = min(int(np.log2(start) - np.log2(lambdas[0])), 60) if start > lambdas[0] and known is None else 0
        lead = np.append(start, start * 0.5 ** np.arange(halvings + 1))
        lambdas = np.concatenate([lead, lambdas])
        solutions = np.zeros((len(lambdas), len(self._l1)))
        done = int(np.sum(lambdas >= start))
        if known is not None:
            done = len(lead) + known.shape[1]
            solutions[len(lead) : done] = known.T
        elif len(self._l1) <= _MOST_BY_KNOTS and not self._l2.any():
            found = self._by_knots(lambdas[done:])
            solutions[done : done + len(found)] = found
            done += len(found)
        if self._columns.size > _SCREENED_CELLS:
            self._follow_screened(lambdas, solutions, done)
        elif done < len(lambdas):
            every = self._among(np.arange(len(self._l1)))
            solutions[done:] = list(every.follow(lambdas[done - 2 :], solutions[done - 2 : done]))
        return solutions[len(lead) :].T

    def _by_knots(self, lambdas: Floats) -> Floats:
        """The leading solutions, as far as the rows confirm them."""
        columns = self._columns
        found = lasso_by_knots(columns @ columns.T, columns @ self._y, self._l1, lambdas)
        count, gradients = self._among(np.arange(len(columns))).confirm(found, lambdas)
        # Rounding has picked one of two twins if the other is at its bound. Newton's steps let them share the effect.
        twins = (found == 0) & (np.abs(gradients) > _AT_BOUND * np.outer(lambdas[: len(found)], self._l1))
        return found[: min(count, leading(~(twins.any(axis=1) & found.any(axis=1))))]

    def _among(self, places: Integers) -> ActiveSet:
        return ActiveSet(self._columns[places], self._y, self._l1[places], self._l2[places], self._hessian, places)

    def _follow_screened(self, lambdas: Floats, solutions: Floats, done: int) -> None:
        """Most columns of a wide design stay out, so a stretch is solved on the likely ones and then checked on all."""
        rough = self._columns.astype(np.float32)
        rounding = _SINGLE_EPSILON * (len(self._y) + 2) * lengths(self._columns.T).max()
        urgency = np.abs(self._columns @ (self._y - solutions[done - 1] @ self._columns)) / self._l1
        while done < len(lambdas):
            urgency[solutions[done - 2 : done].any(axis=0)] = np.inf
            count = min(np.isinf(urgency).sum() + np.count_nonzero(solutions[done - 1]) + _SPARE_COLUMNS, len(urgency))
            watched = np.sort(np.argpartition(-urgency, count - 1)[:count])
            likely, stop = self._among(watched), done + _STRETCH
            found = np.array(list(likely.follow(lambdas[done - 2 : stop], solutions[done - 2 : done, watched])))
            residuals = self._y - found @ likely.columns
            # Single precision halves the cost. A column counts as missed unless its worst rounding clears it too.
            sizes = np.abs(rough @ residuals.T.astype(np.float32)).T + rounding * lengths(residuals.T)[:, None]
            missed = sizes > np.outer(lambdas[done:stop], self._l1)
            missed[:, watched] = False
            right = leading(~missed.any(axis=1))
            solutions[done : done + right, watched] = found[:right]
            done += right
            # A column that was missed is watched until the path moves on, so every round makes progress.
            urgency = np.where(missed.any(axis=0) | (np.isinf(urgency) & (right == 0)), np.inf, sizes[-1] / self._l1)
