"""The variant that an experiment's figures show, with what several of them need."""

from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.checks.residuals import Residuals
from snakefit.design.design import Design
from snakefit.errors import listing, shortened
from snakefit.io.table import Coded, Values
from snakefit.report.overview import Overview
from snakefit.results.results import Results
from snakefit.validation.scoring import smear_of
from snakefit.validation.variant import Variant

_SAMPLE = 200_000
_CURVE_POINTS = 200


class Subject:
    def __init__(self, results: Results, overview: Overview) -> None:
        self.results, self.overview = results, overview
        self.variant = next(variant for variant in results.variants if variant.label == overview.shown.label)
        self.design, self.problem = self.variant.design, self.variant.problem
        self.target = self.design.target.name
        self.columns = self.problem.table.layout.columns

    @cached_property
    def residuals(self) -> Residuals:
        return self.results.residuals(self.variant)

    @cached_property
    def sample(self) -> Integers:
        """All positions, or an even sample of very many."""
        return np.arange(0, self.problem.n, 1 + self.problem.n // _SAMPLE)

    def is_category(self, name: str) -> bool:
        return self.columns[name].kind == "text" or any(f.expr.label == name for f in self.design.categories.values())

    @cached_property
    def lone_predictor(self) -> str | None:
        """The one numeric column on the right side, if that is all there is."""
        names = self.design.variables
        return names[0] if len(names) == 1 and not self.is_category(names[0]) else None

    def values(self, name: str) -> Floats:
        return np.asarray(self.problem.reader()(name))

    def grid(self, name: str) -> Floats:
        values = self.values(name)
        return np.linspace(values.min(), values.max(), _CURVE_POINTS)

    def axis_name(self, name: str) -> str:
        return f"{name} (days since 1970)" if self.columns[name].kind == "date" else name

    @cached_property
    def _typical(self) -> dict[str, Values]:
        """The median of each numeric predictor, and the commonest level of each category."""
        typical: dict[str, Values] = {}
        for name in self.design.variables:
            values = self.problem.reader(self.sample[:: 1 + len(self.sample) // 20_000])(name)
            if isinstance(values, Coded):
                typical[name] = Coded(np.bincount(values.codes).argmax(0, keepdims=True), values.labels)
            elif self.is_category(name):
                distinct, counts = np.unique(values, return_counts=True)
                typical[name] = distinct[counts.argmax(0, keepdims=True)]
            else:
                typical[name] = np.sort(values)[[len(values) // 2]]
        return typical

    @property
    def typical_levels(self) -> str:
        texts = [values for values in self._typical.values() if isinstance(values, Coded)]
        return listing((shortened(values.labels[values.codes[0]], 30) for values in texts), 6)

    def along(self, name: str, values: Values, design: Design | None = None) -> Floats:
        """The design's rows as one predictor runs over `values` and the others stay typical."""
        count = len(values.codes if isinstance(values, Coded) else values)

        def read(column: str) -> Values:
            if column == name:
                return values
            one = self._typical[column]
            return Coded(np.repeat(one.codes, count), one.labels) if isinstance(one, Coded) else np.repeat(one, count)

        with np.errstate(all="ignore"):
            return (design or self.design).matrix(read, count)

    def curve(self, variant: Variant, theta: Floats) -> Floats:
        """A fit over the lone predictor's grid, in the target's units."""
        name, target = str(self.lone_predictor), variant.design.target
        fitted = self.along(name, self.grid(name), variant.design) @ theta + target.shift
        return target.mean(fitted, smear_of(variant.training, variant.training.everything, theta[:, None]))
