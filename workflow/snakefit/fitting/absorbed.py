"""The absorbed effects of one training set, in each working column and in the target."""

import hashlib
from collections.abc import Callable, Sequence

import msgspec
import numpy as np
from scipy.linalg import block_diag

from snakefit.arrays import Floats, Integers, Mask
from snakefit.design.features import Category
from snakefit.fitting.rows import UsedRows
from snakefit.io.table import Rows
from snakefit.linalg.absorb import ACCURACY, Absorber, determined, total_effect
from snakefit.linalg.factors import cholesky
from snakefit.linalg.influence import row_squares
from snakefit.parallel import cached_property, ordered_map

# Subtracting the effects' share from cross-products cancels about as many digits as this inflation has.
_MOST_INFLATION = 1e3
# Scores, predictions, coverage and the learning curve each ask for a fold's effects. So many of them are kept.
_KEPT_CELLS = 1 << 23


class LevelEffects(msgspec.Struct):
    """What a fit's absorbed effects say about other rows. Each array ends with a row for a level never seen."""

    # For each category and level: its effect in each working column, in the target, and its rows' total weight.
    in_columns: list[Floats]
    in_target: list[Floats]
    weights: list[Floats]
    # Of each category's fitted effects over the rows.
    variances: list[float]
    null_effects: list[Floats]

    def variance(self, codes: Sequence[Integers], sigma: float) -> Floats:
        """Of the sum of each row's estimated effects, beyond the intercept's. Exact for a balanced panel."""
        parts = []
        for weights, spread, code in zip(self.weights, self.variances, codes, strict=True):
            own = weights[code]
            parts.append(np.where(own > 0, sigma**2 * (1 / np.where(own > 0, own, 1) - 1 / weights.sum()), spread))
        return np.sum(parts, axis=0)

    def undetermined(self, codes: Sequence[Integers]) -> Mask:
        """Rows with a level that was not fitted, or with levels that no fitted rows connect."""
        return ~determined(self.null_effects, codes)


class AbsorbedEffects:
    """Least squares on columns without their effects gives the slopes of a fit with all the dummies.

    `effects` has a matrix for each category, with a row for each level. A level without training rows has the mean.
    """

    def __init__(
        self, categories: Sequence[Category], rows: UsedRows, kept: Integers | None, columns: Callable[[Rows], Floats]
    ) -> None:
        self.names = [category.expr.label for category in categories]
        self.codes = list(ordered_map(rows.codes, categories))
        self._rows, self._kept = rows, slice(None) if kept is None else kept
        levels = [len(category.levels) for category in categories]
        weights = rows.weights(self._kept) if rows.weights_column else None
        self.absorber = Absorber([codes[self._kept] for codes in self.codes], levels, weights)

        key = b"" if kept is None else hashlib.sha256(np.ascontiguousarray(kept).data).digest()
        self.effects, self._squares, self._products = found = rows.learnt.get(key) or self._solve(columns, kept)
        if (len(rows.learnt) + 1) * sum(effect.size for effect in self.effects) <= _KEPT_CELLS:
            rows.learnt[key] = found
        # How long a column that the effects explain fully can be without them.
        self.noise = np.sqrt(self._squares) * (ACCURACY if len(categories) > 1 else ACCURACY**1.5)

    def _solve(self, columns: Callable[[Rows], Floats], kept: Integers | None) -> tuple[list[Floats], Floats, Floats]:
        """The effects, the columns' squares, and their cross-products without the effects."""
        rows, levels = self._rows, self.absorber.levels

        def sums(part: Rows) -> list[Floats]:
            """The columns' cross-products, and then each column's sums by the levels of each category."""
            block = columns(part)
            weighted = block if self.absorber.weights is None else block * rows.weights(part)[:, None]
            found = [weighted.T @ block]
            for codes, count in zip((codes[part].astype(np.intp) for codes in self.codes), levels, strict=True):
                found += [np.bincount(codes, column, count) for column in weighted.T]
            return found

        blocks = rows.map(sums, kept)
        products, *by_column = next(blocks)
        for block in blocks:
            for total, more in zip([products, *by_column], block, strict=True):
                total += more
        width = len(products)
        totals = [np.column_stack(by_column[start : start + width]) for start in range(0, len(by_column), width)]
        squares = products.diagonal()
        effects = [np.ascontiguousarray(effect) for effect in self.absorber.solve(totals, squares)]
        for effect, weight in zip(effects, self.absorber.totals, strict=True):
            effect[weight == 0] = weight @ effect / weight.sum()
        return effects, squares, products - sum(effect.T @ total for effect, total in zip(effects, totals, strict=True))

    def factor(self) -> Floats | None:
        """Of the training rows' constant and columns, from the sums. None if that would cancel too many digits."""
        triangle, inverse, inflation = cholesky(self._products)
        if not np.isfinite(inflation) or np.max(row_squares(inverse) * self._squares) > _MOST_INFLATION:
            return None
        return block_diag(np.sqrt(self.absorber.totals[0].sum()), triangle)

    @cached_property
    def df(self) -> int:
        """The coefficients that they stand for besides the intercept, as fixest counts them."""
        return self.absorber.parameters() - 1

    def remove(self, block: Floats, positions: Rows) -> None:
        block -= total_effect(self.effects, [codes[positions] for codes in self.codes])

    def of_target(self, positions: Rows) -> Floats:
        return total_effect([effect[:, -1] for effect in self.effects], [codes[positions] for codes in self.codes])

    def levels(self, theta: Floats, columns: Rows) -> LevelEffects:
        """For a fit on these columns of the problem."""
        found = LevelEffects([], [], [], [], [np.append(null, np.nan) for null in self.absorber.null_effects])
        for effect, weights in zip(self.effects, self.absorber.totals, strict=True):
            shares = np.append(weights, 0) / weights.sum()
            # The constant comes first among the problem's columns, and has no effects.
            padded = np.pad(np.vstack([effect, shares[:-1] @ effect]), ((0, 0), (1, 0)))
            fitted = padded[:, -1] - padded[:, columns] @ theta
            found.in_columns.append(padded[:, columns])
            found.in_target.append(padded[:, -1])
            found.weights.append(np.append(weights, 0))
            found.variances.append(float(shares @ (fitted - shares @ fitted) ** 2))
        return found

    @cached_property
    def leverage(self) -> Floats:
        return self.find_leverage()

    def find_leverage(self) -> Floats:
        """What they add to the intercept's, at each position. NaN where it would take too long to find."""
        if (found := self.absorber.leverage()) is None:
            found = np.full(self._rows.count(self._kept), np.nan)
        weights = self.absorber.weights
        found -= 1 / len(found) if weights is None else weights / weights.sum()
        if isinstance(self._kept, slice):
            return found
        leverage = np.zeros(self._rows.n)
        leverage[self._kept] = found
        return leverage
