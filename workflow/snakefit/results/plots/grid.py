"""The reference grid: rows that are typical in every predictor but one."""

from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.data.evaluate import Reader
from snakefit.io.distinct import number_label
from snakefit.io.table import Coded, Values
from snakefit.results.plots.schemas import Sweep
from snakefit.validation.predictor import Predictor
from snakefit.validation.variant import Variant

# Above this many rows a sample of them gives the same picture.
SAMPLE = 50_000
_TYPICAL_SAMPLE = 10_000
_EVEN_POINTS, _QUANTILE_POINTS = 160, 40
_MOST_LEVELS = 12


class ReferenceGrid:
    def __init__(self, variant: Variant) -> None:
        self._problem, self._design = variant.problem, variant.design
        self._columns = variant.problem.table.layout.columns
        self._typical: dict[str, Values] = {}

    @cached_property
    def sample(self) -> Integers:
        """All positions, or a random sample of very many. Every kth row of a panel might all be of one period."""
        if self._problem.n <= SAMPLE:
            return np.arange(self._problem.n)
        return np.sort(np.random.default_rng(0).choice(self._problem.n, SAMPLE, replace=False, shuffle=False))

    def is_category(self, name: str) -> bool:
        categories = [*self._design.categories.values(), *self._design.absorbed]
        return self._columns[name].kind == "text" or any(category.expr.label == name for category in categories)

    def numbers(self, name: str, positions: Integers) -> Floats:
        return np.asarray(self._problem.reader(positions)(name))

    def sweep(self, name: str, switches: bool = True) -> Sweep:
        """With `switches`, a number with only two values is taken as a category."""
        values = self._problem.reader(self.sample)(name)
        known = values.codes[values.codes >= 0] if isinstance(values, Coded) else values[np.isfinite(values)]
        two_valued = not len(known) or np.all((known == known.min()) | (known == known.max()))
        if not self.is_category(name) and not (switches and two_valued):
            whole = np.asarray(self._problem.reader()(name))
            # Quantiles put points where a skewed predictor's curve bends.
            even = np.linspace(np.nanmin(whole), np.nanmax(whole), _EVEN_POINTS)
            uneven = np.quantile(known[:: 1 + len(known) // _TYPICAL_SAMPLE], np.linspace(0, 1, _QUANTILE_POINTS))
            dated = self._columns[name].kind == "date"
            return Sweep(name, np.union1d(even, uneven), dated=dated, whole=bool(np.all(known == np.round(known))))
        distinct, counts = np.unique(known, return_counts=True)
        distinct = np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        return Sweep(name, distinct, levels=self._labels(name, values, distinct), level_count=len(counts))

    def _labels(self, name: str, like: Values, values: np.ndarray) -> list[str]:
        if isinstance(like, Coded):
            return [like.labels[code] for code in values]
        if self._columns[name].kind == "date":
            return [str(np.datetime64(int(day), "D")) for day in values]
        return [number_label(value) for value in values]

    def typical(self, name: str) -> Values:
        """One value: a number's median, or a category's commonest level."""
        if name not in self._typical:
            values = self._problem.reader(self.sample[:: 1 + len(self.sample) // _TYPICAL_SAMPLE])(name)
            known = values.codes[values.codes >= 0] if isinstance(values, Coded) else values[~np.isnan(values)]
            distinct, counts = np.unique(known, return_counts=True)
            place = counts.argmax() if self.is_category(name) else np.searchsorted(counts.cumsum(), len(known) / 2)
            one = distinct[[place]] if len(known) else np.array([-1 if isinstance(values, Coded) else np.nan])
            self._typical[name] = Coded(one, values.labels) if isinstance(values, Coded) else one
        return self._typical[name]

    def typical_level(self, name: str) -> str:
        one = self.typical(name)
        return self._labels(name, one, one.codes if isinstance(one, Coded) else one)[0]

    def reader(self, predictor: Sweep) -> Reader:
        """The columns as the predictor runs over its values and the others stay typical."""

        def read(name: str) -> Values:
            one = self.typical(name)
            values = predictor.values
            if name != predictor.name:
                values = np.repeat(one.codes if isinstance(one, Coded) else one, len(values))
            return Coded(values, one.labels) if isinstance(one, Coded) else values

        return read

    def linear(self, fitted: Predictor, predictor: Sweep) -> Floats:
        """A fit along the predictor, on the scale of its left side. Absorbed effects are at their mean."""
        read, count, training = self.reader(predictor), len(predictor.values), fitted.training
        if fitted.basis:
            return fitted.basis.linear(read, count)
        return training.design.matrix(read, count, training.known_levels) @ fitted.theta + fitted.target.shift

    def curve(self, fitted: Predictor, predictor: Sweep) -> Floats:
        """A fit along the predictor, in the target's units."""
        return in_target_units(fitted, self.linear(fitted, predictor))


def in_target_units(fitted: Predictor, linear: Floats, weights: Floats | None = None) -> Floats:
    """By default for rows of average weight."""
    if not fitted.smear:
        return fitted.target.undo(linear)
    average = float(fitted.problem.weights(fitted.training.kept_rows).mean())
    return fitted.smear.mean(fitted.target, linear, average if weights is None else weights)
