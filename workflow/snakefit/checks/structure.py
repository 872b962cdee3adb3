"""What the config says of a variant: how its rows are ordered in time and grouped, and which columns it is about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.config.dataset import Panel
from snakefit.data.time_steps import time_steps
from snakefit.io.table import Rows
from snakefit.validation.variant import Variant

# The share of a sum of squares that an iterative solver for absorbed effects may leave.
_ROUNDING = 1e-14
# The order of a file may mean nothing, so it takes this correlation between neighbours to be worth a word.
CORRELATION_IN_FILE = 0.4


def focus_columns(variant: Variant) -> list[int]:
    return [column for focus in variant.settings.focus for column in variant.design.columns_of(focus)]


@dataclass
class Series:
    """Residuals in order, and whether each but the first directly follows the one before it."""

    values: Floats
    follows: Mask
    # The number of values in each unit.
    lengths: Integers

    @cached_property
    def pairs(self) -> tuple[Floats, Floats]:
        if self.follows.all():
            return self.values[:-1], self.values[1:]
        return self.values[:-1][self.follows], self.values[1:][self.follows]


class Structure:
    def __init__(self, variant: Variant, panel: Panel | None) -> None:
        self._problem, self._settings = variant.problem, variant.settings
        self.time, self.unit = variant.problem.time, panel.unit if panel else None
        groups = [self.unit, variant.folds.validation.group, *variant.settings.clusters]
        self.groups = list(dict.fromkeys(filter(None, groups)))
        self.absorbed = [factor.expr.label for factor in variant.design.absorbed if factor.expr.kind == "column"]
        categories = [*variant.design.absorbed, *variant.design.categories.values()]
        self.with_effects = {category.expr.label for category in categories}
        # Whether the config says anything of how rows depend on each other.
        self.declared = bool(self.time or self.groups or self.absorbed) or not isinstance(self._settings.errors, str)

    def units(self, positions: Integers) -> Integers:
        """Sets of rows that may depend on each other: groups, or else stretches of time or of the file."""
        if group := next(iter([*self._settings.clusters, *self.groups, *self.absorbed]), None):
            return self._problem.ranks(group, positions)
        order = self._problem.ranks(self.time, positions) if self.time else np.arange(len(positions))
        return order // int(np.sqrt(order.max()) + 1)

    def series(self, errors: Floats, kept: Rows) -> Series:
        """In time or else file order. Rows of one unit and time have no order, so they are pooled."""
        if not self.time:
            return Series(errors, np.ones(len(errors) - 1, bool), np.array([len(errors)]))
        places = time_steps(self._problem.table, self.time, self._problem.rows[kept])
        # One step is left free between units, so that no pair spans two.
        span = int(places.max()) + 2
        if self.unit:
            places = places + self._problem.ranks(self.unit, kept) * np.int64(span)
        order = np.argsort(places, kind="stable")
        places = places[order]
        starts = np.flatnonzero(np.diff(places, prepend=-1))
        values = np.add.reduceat(errors[order], starts) / np.sqrt(np.diff(starts, append=len(places)))
        # Effects of time leave nothing of pooled residuals.
        if values @ values < _ROUNDING * (errors @ errors):
            values[:] = 0
        return Series(values, np.diff(places[starts]) == 1, np.bincount(places[starts] // span))
