"""Which of a dataset's rows a model can use, and why it cannot use the others."""

from collections.abc import Sequence

import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.config.dataset import Panel
from snakefit.config.experiment import Experiment
from snakefit.config.unsupported import INSTRUMENTS
from snakefit.data.evaluate import check_against
from snakefit.data.expressions import Expr
from snakefit.data.gaps import lacking, refuse_strays
from snakefit.data.lags import Lags, as_columns
from snakefit.design.categories import labelled
from snakefit.design.formula import parse_formula
from snakefit.design.placing import Placer
from snakefit.errors import SnakefitError, listing
from snakefit.io.table import Coded, Table
from snakefit.linalg.absorb import singletons

# Times such as 2020.25 are fractions too, but few of them have only one row.
_MOST_LONE_FRACTIONS = 0.25


class Usable:
    """`mask` marks the rows that have every value that the model needs, and a weight above zero."""

    def __init__(self, settings: Experiment, panel: Panel | None, table: Table, rows: Integers) -> None:
        self.formula = formula = parse_formula(settings.formula, table.layout.columns)
        required = [column for _, column in settings.required_columns]
        self.columns = list(dict.fromkeys([*formula.columns, *required]))
        table.require([*self.columns, *(name for name in formula.removed if name not in table.layout.columns)])
        for part in formula.parts:
            check_against(part, table)
        self.lags = Lags.of(formula.parts, panel, table, rows)
        self.table, self._rows = self.lags.added_to(table, rows) if self.lags else table, rows
        self.mask = np.ones(len(rows), bool)
        needed = [formula.target, *formula.absorbed] if settings.imputes else formula.parts
        self.lacking = self._drop_incomplete([*map(as_columns, needed), *(Expr("column", name) for name in required)])
        refuse_strays(self.columns, table, self.rows(self.mask))
        for name in settings.outlier_rule.columns:
            self.placer(self.mask).numbers(Expr("column", name))
        self.zero_weights = self._drop_zero_weights(settings.weights) if settings.weights else 0

    def rows(self, mask: Mask) -> Integers:
        return self._rows if mask.all() else self._rows[mask]

    def placer(self, mask: Mask, imputes: bool = False) -> Placer:
        return Placer(self.table, self.rows(mask), imputes)

    def effects(self, mask: Mask) -> list[tuple[Expr, Coded]]:
        """Each absorbed effect, and its levels on these rows."""
        placer = self.placer(mask)
        return [(expr, labelled(expr, placer)) for expr in map(placer.resolved, self.formula.absorbed)]

    def _drop_incomplete(self, needed: list[Expr]) -> dict[str, int]:
        counts: dict[str, int] = {}
        for name, missing in lacking(needed, self.table, self._rows):
            counts[name] = max(counts.get(name, 0), int(missing.sum()))
            self.mask &= ~missing
        if not self.mask.any():
            empty = [name for name, count in counts.items() if count == len(self._rows)]
            keys = "`missing`, `filter` and `panel`" if self.lags else "`missing` and `filter`"
            raise SnakefitError(
                f"no row of {self.table.layout.source} has a value for all of {listing(empty or counts)}. Use other "
                f"columns, or check {keys}."
            )
        return counts

    def _drop_zero_weights(self, name: str) -> int:
        weights = self.placer(self.mask).numbers(Expr("column", name))
        if weights.min() < 0 or not weights.any():
            raise SnakefitError(
                f"{self.table.layout.source}, row {self.rows(self.mask)[weights.argmin()] + 1}: the weight '{name}' is "
                f"{weights.min():g}. Weights cannot be negative, or all zero. Correct them, or leave such rows out "
                "with `filter`."
            )
        self.mask[self.mask] = weights > 0
        return int(np.sum(weights == 0))


def without_singletons(usable: Usable, mask: Mask) -> tuple[Mask, list[tuple[Expr, Coded]]]:
    """A row alone in an absorbed level is fitted exactly and says nothing. Also gives the effects on the rest."""
    effects = usable.effects(mask)
    if not effects or not (alone := singletons([levels.codes for _, levels in effects])).any():
        return mask, effects
    for expr, levels in effects:
        if _is_measured(expr, levels, usable.table):
            raise SnakefitError(
                f"{expr} looks like a measurement, but after | come groups whose effects are absorbed. If its values "
                f"do name groups, list it under `categorical`. {INSTRUMENTS}"
            )
    if alone.all():
        finest = max(effects, key=lambda effect: len(effect[1].labels))[0]
        raise SnakefitError(
            f"every row is alone in a level of {finest}, or becomes so, which leaves nothing to fit. After | come "
            f"groups whose effects are absorbed. {INSTRUMENTS}"
        )
    mask = mask.copy()
    mask[mask] = ~alone
    return mask, usable.effects(mask)


def _is_measured(expr: Expr, levels: Coded, table: Table) -> bool:
    """Whether it is a column of fractions that often occur once, like the instrument in ivreg's `y ~ x | z`."""
    if expr.kind != "column" or table.layout.columns[expr.label].kind != "number":
        return False
    lone_share = np.mean(np.bincount(levels.codes) == 1)
    return bool(lone_share > _MOST_LONE_FRACTIONS) and any("." in label for label in levels.labels)


def common_rows(peers: Sequence[Experiment], panel: Panel | None, table: Table, rows: Integers) -> Mask:
    """The rows that all of these models can use."""
    mask, absorbing = np.ones(len(rows), bool), []
    for settings in peers:
        usable = Usable(settings, panel, table, rows)
        mask &= usable.mask
        if usable.formula.absorbed:
            absorbing.append(usable)
    if not mask.any():
        raise SnakefitError("no row has every value that they need. Move some to a dataset of their own.")
    # One model's singletons can leave another with new ones.
    while True:
        before = np.count_nonzero(mask)
        for usable in absorbing:
            mask = without_singletons(usable, mask)[0]
        if np.count_nonzero(mask) == before:
            return mask
