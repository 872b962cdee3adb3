"""`lag`, `lead` and `diff`, as columns that are added to a table under their own labels."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
import numpy as np

from snakefit.arrays import Integers
from snakefit.config.dataset import Panel
from snakefit.data import dates
from snakefit.data.evaluate import constant, evaluate, is_date, numbers
from snakefit.data.expressions import Expr
from snakefit.data.functions import LAGS, arguments
from snakefit.data.gaps import gaps, refuse_strays
from snakefit.data.levels import coded
from snakefit.data.time_steps import Spacing, read_times
from snakefit.errors import SnakefitError
from snakefit.io.distinct import distinct, number_label
from snakefit.io.table import Coded, Column, Table, Values, is_missing

_LONGEST = 1_000_000


class Lags(msgspec.Struct, frozen=True):
    """The calls, each after those inside it, and the order of rows that gives them their meaning."""

    calls: tuple[Expr, ...]
    unit: str | None
    time: str
    spacing: Spacing

    @classmethod
    def of(cls, exprs: Iterable[Expr], panel: Panel | None, table: Table, rows: Integers) -> "Lags | None":
        calls = [node for expr in exprs for node in reversed(list(expr.walk())) if node.calls(*LAGS)]
        if not calls:
            return None
        if panel is None:
            raise SnakefitError(
                f"{calls[0]} needs the order of the rows. Give the dataset `panel: {{time: year}}`, with `unit: ...` "
                "if it holds several series."
            )
        table.require(filter(None, [panel.unit, panel.time]))
        spacing = Spacing.of(read_times(table, panel.time, rows), table.layout.columns[panel.time].kind == "date")
        return cls(tuple(dict.fromkeys(calls)), panel.unit, panel.time, spacing)

    def columns_behind(self, names: Iterable[str]) -> list[str]:
        """The names, with each lag's replaced by those of the table's own columns."""
        behind = {node.label: node.columns for node in self.calls}
        return list(dict.fromkeys(column for name in names for column in behind.get(name, [name])))

    def sources_of(self, names: Sequence[str]) -> list[str]:
        """As `columns_behind`, with the unit and the time if any of them is a lag."""
        lagged = any(node.label in names for node in self.calls)
        return self.columns_behind(filter(None, [*names, self.unit, self.time]) if lagged else names)

    def added_to(self, table: Table, rows: Integers) -> Table:
        """Only `rows` give and get values. A new table need not have what only a target such as diff(y) uses."""
        calls = [node for node in self.calls if set(self.sources_of([node.label])) <= table.layout.columns.keys()]
        if not calls:
            return table
        sources = self.sources_of([node.label for node in calls])
        table.require(sources)
        refuse_strays(sources, table, rows)
        order, extended = _Order(self, table, rows), _Extended(table)
        for node in calls:
            extended.add(node.label, *_lagged(node, order, extended))
        return extended


def as_columns(expr: Expr) -> Expr:
    """With each lag replaced by the column that holds it."""
    if expr.calls(*LAGS):
        return Expr("column", expr.label)
    return Expr(expr.kind, expr.value, tuple(map(as_columns, expr.args))) if expr.args else expr


def _lagged(node: Expr, order: "_Order", table: Table) -> tuple[Column, Values]:
    given = arguments(node)
    inner, steps = as_columns(given["x"]), constant(given["k"]) if "k" in given else 1.0
    if not abs(steps) <= _LONGEST or steps % 1 or (node.calls("diff") and steps < 1):
        raise SnakefitError(f"{node} needs a whole number of steps, as in {node.value}({inner}, 2).")
    sources = order.earlier(-int(steps) if node.calls("lead") else int(steps))
    values = numbers(inner, table.whole) if node.calls("diff") else evaluate(inner, table.whole)
    if isinstance(values, Coded):
        return Column("text"), Coded(np.where(sources < 0, -1, values.codes[sources]), values.labels)
    # An undefined value, such as log(-1), must not pass for a gap. As an infinite one, it is refused where it is used.
    missing = np.broadcast_to(gaps(inner, table.whole), len(values))
    absent = (sources < 0) | missing[sources]
    with np.errstate(all="ignore"):
        shifted = values - values[sources] if node.calls("diff") else values[sources]
    shifted[np.isnan(shifted)] = np.inf
    shifted[absent | missing if node.calls("diff") else absent] = np.nan
    return Column("date" if is_date(node, table) else "number"), shifted


class _Order:
    """The rows that have a unit and a time, sorted by both."""

    def __init__(self, lags: Lags, table: Table, rows: Integers) -> None:
        self._lags, self._table = lags, table
        for name in filter(None, [lags.unit, lags.time]):
            rows = rows[~is_missing(table.read(name, rows))]
        times = read_times(table, lags.time, rows)
        self._check_spacing(distinct(times)[0])
        steps = lags.spacing.steps(times)
        self._span = int(steps.max(initial=0)) + 1
        units = coded(table.read(lags.unit, rows)).codes.astype(np.int64) if lags.unit else 0
        keys = units * self._span + steps
        order = np.argsort(keys, kind="stable")
        self._rows, self._keys = rows[order], keys[order]
        self._check_repeats()

    @cached_property
    def _steps(self) -> Integers:
        return self._keys % self._span

    def earlier(self, steps: int) -> Integers:
        """For each row of the table, the row of its unit so many steps before, or -1."""
        wanted = self._keys - steps
        places = np.minimum(np.searchsorted(self._keys, wanted), len(wanted) - 1)
        found = (self._keys[places] == wanted) & (self._steps >= steps) & (self._steps - steps < self._span)
        sources = np.full(self._table.layout.n_rows, -1)
        sources[self._rows[found]] = self._rows[places[found]]
        return sources

    def _check_spacing(self, times: np.ndarray) -> None:
        for place in np.flatnonzero(self._lags.spacing.gaps(times) < 1)[:1]:
            first, second = map(self._time_label, times[place : place + 2])
            raise SnakefitError(
                f"{self._table.layout.source}, column '{self._lags.time}': {first} and {second} are less than the "
                "usual step apart, so a lag has no clear meaning. Give `panel` a `time` that numbers the periods."
            )

    def _check_repeats(self) -> None:
        unit, time = self._lags.unit, self._lags.time
        for place in np.flatnonzero(np.diff(self._keys) == 0)[:1]:
            pair = self._rows[place : place + 2]
            same = f"{time} {self._time_label(read_times(self._table, time, pair)[0])}"
            remedy = "Name the column that tells them apart, as in `panel: {unit: ...}`"
            if unit:
                units = coded(self._table.read(unit, pair))
                same = f"{unit} {units.labels[units.codes[0]]} and {same}"
                remedy = "Correct them, or leave one out with `exclude`, `filter` or `drop_duplicates`"
            raise SnakefitError(
                f"{self._table.layout.source}, rows {pair[0] + 1} and {pair[1] + 1} both have {same}, so a lag has no "
                f"clear meaning. {remedy}."
            )

    def _time_label(self, time: float) -> str:
        is_day = self._table.layout.columns[self._lags.time].kind == "date"
        return dates.spelled(np.array([time]))[0] if is_day else number_label(time)


class _Extended(Table):
    """Another table's columns, and more."""

    def __init__(self, base: Table) -> None:
        super().__init__(dataclasses.replace(base.layout, columns=dict(base.layout.columns)), {})
        self._base = base

    def add(self, name: str, column: Column, values: Values) -> None:
        self.layout.columns[name], self._cells[name] = column, values

    def whole(self, name: str) -> Values:
        return self._cells[name] if name in self._cells else self._base.whole(name)
