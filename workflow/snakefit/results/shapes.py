"""An additive model's effects in the user's units: what each does to the prediction for the average row."""

from dataclasses import dataclass, replace

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data import dates
from snakefit.data.evaluate import is_date
from snakefit.design.axes import tabulate
from snakefit.design.features import MISSING, Category
from snakefit.design.learnt import Effect
from snakefit.io.table import Rows
from snakefit.linalg.distributions import critical_value
from snakefit.validation.variant import Variant

_GRID = 24
# A curve is described without this share of the rows at each end, and a category without twice as many.
_TAIL = 0.05
# A turn of less than this share of a curve's range is not worth a word.
_SMALL_TURN = 0.15
# A sum of squares, for each root of its degrees of freedom, in variances of the noise.
_BEYOND_NOISE = 5


@dataclass
class Nodes:
    """Those of an axis that are shown, each with its value and its level, of which a date has both."""

    name: str
    ordered: bool
    indices: Integers
    labels: list[tuple[float | None, str | None]]
    shares: Floats

    @property
    def usual(self) -> Integers:
        """The places among these nodes where most rows lie."""
        if not self.ordered:
            rarer = np.cumsum(np.sort(self.shares)) <= 2 * _TAIL
            usual = np.flatnonzero(self.shares >= np.sort(self.shares)[~rarer][0])
        else:
            shares = self.shares[[value is not None for value, _ in self.labels]]
            above, below = np.cumsum(shares[::-1])[::-1], np.cumsum(shares)
            usual = np.flatnonzero(np.minimum(above, below) > _TAIL * shares.sum())
        return usual if len(usual) > 1 else np.arange(len(self.indices))

    def thinned(self) -> "Nodes":
        """Evenly spread knots, or the commonest levels."""
        if len(self.indices) <= _GRID:
            return self
        spread = np.linspace(0, len(self.indices) - 1, _GRID).round().astype(int)
        kept = spread if self.ordered else np.sort(np.argsort(-self.shares, kind="stable")[:_GRID])
        return replace(
            self, indices=self.indices[kept], labels=[self.labels[i] for i in kept], shares=self.shares[kept]
        )

    def gathers(self, size: int) -> Floats:
        """These nodes × all of the axis's: 1 where the rows of a node count towards a shown one."""
        distances = np.abs(self.indices[:, None] - np.arange(size))
        nearest = distances.argmin(axis=0) == np.arange(len(self.indices))[:, None]
        return (nearest if self.ordered else distances == 0).astype(float)


class Shapes:
    """`singles` and `pairs` are in order of importance."""

    def __init__(self, variant: Variant) -> None:
        self._variant, self._fit = variant, variant.fit()
        assert self._fit.basis
        self.basis = self._fit.basis
        self._mean_weight = variant.problem.weights(variant.training.kept_rows).mean()
        effects = sorted(self.basis.effects, key=lambda effect: -effect.sd)
        self.singles = [effect for effect in effects if len(effect.axes) == 1]
        self.pairs = [effect for effect in effects if len(effect.axes) == 2]
        ends = np.cumsum([1, *(effect.functions[0].shape[1] for effect in self.basis.effects)])
        self._roots = dict(zip((e.axes for e in self.basis.effects), np.split(self._fit.root, ends)[1:], strict=False))

    def nodes(self, index: int) -> Nodes:
        axis = self.basis.axes[index]
        feature, labels = axis.feature, list[tuple[float | None, str | None]]()
        if isinstance(feature, Category):
            indices = np.flatnonzero(axis.shares)
            labels += [(None, (*feature.levels, MISSING)[level]) for level in indices]
        else:
            knots, indices = axis.knots[1:-1], np.arange(1, axis.size - 2)
            dated = is_date(feature.expr, self._variant.problem.table)
            labels += zip(knots.tolist(), dates.spelled(knots.round()) if dated else [None] * len(knots), strict=True)
            if axis.shares[-1]:
                indices, labels = np.append(indices, axis.size - 1), [*labels, (None, MISSING)]
        # A number may have both a curve and an effect for each of its values.
        twice = sum(other.feature.expr == feature.expr for other in self.basis.axes) > 1
        name = f"C({feature.expr})" if twice and isinstance(feature, Category) else feature.expr.label
        return Nodes(name, not isinstance(feature, Category), indices, labels, axis.shares[indices])

    def curve(self, effect: Effect) -> tuple[Floats, Floats, Floats]:
        """The effect at each node, and the ends of its band."""
        margin = critical_value(self._variant.settings.level, self._fit.df) * self._sds(effect)
        centre, *ends = (self._change(effect.table + sign * margin) for sign in (0, -1, 1))
        return centre, np.minimum(*ends), np.maximum(*ends)

    def is_flat(self, effect: Effect) -> bool:
        """Whether it is no larger than what noise gives a predictor that does nothing."""
        squares = effect.sd**2 * self._fit.n * self._mean_weight
        return bool(squares <= _BEYOND_NOISE * self._fit.sigma**2 * np.sqrt(max(effect.edf, 1)))

    def grid(self, pair: Effect) -> tuple[Nodes, Nodes, Floats, Floats]:
        """The nodes of a pair's map, what it adds to the two curves there, and the shares of the rows."""
        first, second = (self.nodes(axis).thinned() for axis in pair.axes)
        tables = {effect.axes[0]: effect.table for effect in self.singles}
        sizes = pair.table.shape
        both = np.add.outer(*(tables.get(axis, np.zeros(size)) for axis, size in zip(pair.axes, sizes, strict=True)))
        shown = np.ix_(first.indices, second.indices)
        added = self._change((both + pair.table)[shown]) - self._change(both[shown])
        return first, second, added, first.gathers(sizes[0]) @ self._shares(pair) @ second.gathers(sizes[1]).T

    def _shares(self, pair: Effect) -> Floats:
        training, problem = self._variant.training, self._variant.problem

        def count(part: Rows) -> Floats:
            places = [self.basis.axes[axis].place(problem.reader(part)) for axis in pair.axes]
            return tabulate(places, pair.table.shape, np.ones(problem.count(part)))

        return np.maximum(np.sum(list(problem.map(count, training.kept)), axis=0), 0) / training.n

    def _sds(self, effect: Effect) -> Floats:
        variances = np.square(effect.functions[0] @ self._roots[effect.axes]).sum(axis=1)
        if effect.variances is not None:
            variances += effect.variances
        return self._fit.sigma * np.sqrt(variances)

    def _change(self, effects: Floats) -> Floats:
        basis, smear = self.basis, self._variant.predictor.smear
        linear = np.clip(basis.intercept + np.append(effects, 0), *basis.bounds)
        predicted = smear.mean(basis.target, linear, self._mean_weight) if smear else basis.target.undo(linear)
        return (predicted[:-1] - predicted[-1]).reshape(effects.shape)


def shape_of(values: Floats, margin: float) -> str:
    """A word for a curve, from its values in order. A turn within the `margin` of its band is none."""
    allowed = np.clip(margin, _SMALL_TURN * np.ptp(values), np.ptp(values) / 2)

    def rises(part: Floats) -> bool:
        return bool(np.max(np.maximum.accumulate(part) - part) <= allowed)

    top, bottom = values.argmax(), values.argmin()
    shapes = {
        "rising": rises(values),
        "falling": rises(-values),
        "peak": rises(values[: top + 1]) and rises(-values[top:]),
        "valley": rises(-values[: bottom + 1]) and rises(values[bottom:]),
    }
    return next((shape for shape, holds in shapes.items() if holds), "wavy")
