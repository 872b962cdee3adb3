"""An event study: a column for each period relative to a unit's treatment, but for a reference period."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from snakefit.arrays import Floats
from snakefit.data.evaluate import Reader, constant, event_starts, is_date
from snakefit.data.expressions import Expr, call, option
from snakefit.data.functions import arguments
from snakefit.data.time_steps import Spacing
from snakefit.design.features import MISSING, Category
from snakefit.design.placing import Placer
from snakefit.errors import SnakefitError, listing
from snakefit.io.table import number_label


@dataclass(frozen=True)
class Event:
    """`columns[i]` is the design's column for `periods[i]`. Period 0 is the first one under treatment."""

    term: str
    expr: Expr
    reference: int
    periods: list[int]
    columns: list[int]

    @classmethod
    def of(cls, term: str, category: Category, first_column: int) -> "Event":
        reference = category.levels[category.reference]
        periods = [int(level) for level in category.levels if level not in (reference, MISSING)]
        return cls(term, category.expr, int(reference), periods, list(range(first_column, first_column + len(periods))))

    def starts(self, read: Reader) -> Floats:
        """When each row's unit is first treated, or NaN if it never is."""
        return event_starts(self.expr, read)


def resolved(event: Expr, placer: Placer) -> Expr:
    """The call with its reference period and the spacing of time written out."""
    given = arguments(placer.resolved(event))
    if "clock" in given or "step" in given:
        raise SnakefitError(f"in {event}, the spacing comes from the time column. Remove `clock` and `step`.")
    if constant(given.setdefault("ref", Expr("number", -1.0))) % 1:
        raise SnakefitError(f"in {event}, `ref` must be a whole number of periods, such as -1.")
    if "window" in given:
        ends = [constant(end) for end in given["window"].args]
        if len(ends) != 2 or any(end % 1 for end in ends) or not ends[0] < 0 <= ends[1]:
            raise SnakefitError(f"in {event}, `window` must be a period before and one after, as in window=c(-4, 4).")
    times = placer.numbers(given["time"])
    spacing = Spacing.of(times, is_date(given["time"], placer.table))
    given |= {"clock": Expr("text", spacing.clock), "step": Expr("number", spacing.size)}
    placed = call("event", given.pop("time"), given.pop("start"), *(option(*pair) for pair in given.items()))
    _check_starts(event, event_starts(placed, placer.read), times)
    return placed


def _check_starts(event: Expr, starts: Floats, times: Floats) -> None:
    """Data sets mark the never treated with 0, 9999 and the like, which must not pass for dates."""
    starts = np.unique(starts[~np.isnan(starts)])
    if not len(starts):
        raise SnakefitError(f"in {event}, no row has a time of treatment.")
    low, high = times.min(), times.max()
    far = 10 * (high - low)
    for code in starts[(starts < low - far) | (starts > high + far) | ((starts == 0) & (low > 0))][:1]:
        raise SnakefitError(
            f"in {event}, some rows are treated at {number_label(code)}, outside the times in the data. If that marks "
            f"units that are never treated, add never={number_label(code)}. If not, leave them out with `filter`."
        )


def with_reference(event: Expr, category: Category) -> Category:
    reference = number_label(constant(arguments(category.expr)["ref"]))
    if reference not in category.levels or len(category.levels) < 2:
        raise SnakefitError(
            f"{event} needs rows in its reference period, {reference}, and in another, but the periods are "
            f"{listing(category.levels)}. Choose one with ref=..."
        )
    return replace(category, reference=category.levels.index(reference))
