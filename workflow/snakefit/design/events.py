"""An event study: a column for each period relative to a unit's treatment, but for a reference period."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from snakefit.arrays import Floats
from snakefit.data.evaluate import Reader, constant, event_starts, is_date, numbers
from snakefit.data.expressions import Expr, call, option
from snakefit.data.functions import arguments
from snakefit.data.time_steps import Spacing
from snakefit.design.features import MISSING, Category
from snakefit.design.placing import Placer
from snakefit.errors import SnakefitError, listing
from snakefit.io.distinct import distinct, number_label

# A law may be much older than the data, but hardly by more than this many times the span of its times.
_MOST_SPANS_BEFORE = 10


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
    if (reference := constant(given.setdefault("ref", Expr("number", -1.0)))) % 1:
        raise SnakefitError(f"in {event}, `ref` must be a whole number of periods, such as -1.")
    if "window" in given:
        ends = [constant(end) for end in given["window"].args]
        if len(ends) != 2 or any(end % 1 for end in ends) or not ends[0] < 0 <= ends[1]:
            raise SnakefitError(f"in {event}, `window` must be a period before and one after, as in window=c(-4, 4).")
    times = placer.numbers(given["time"])
    spacing = Spacing.of(times, is_date(given["time"], placer.table))
    given |= {"clock": Expr("text", spacing.clock), "step": Expr("number", spacing.size)}
    placed = call("periods", given.pop("time"), given.pop("start"), *(option(*pair) for pair in given.items()))
    starts = event_starts(placed, placer.read)
    _check_starts(event, starts, times)
    _check_reference(event, reference, numbers(placed, placer.read)[~np.isnan(starts)])
    return placed.standing_for(event)


def _check_starts(event: Expr, starts: Floats, times: Floats) -> None:
    """Data sets mark the never treated with 0, 9999 and the like, which must not pass for dates."""
    starts = np.unique(starts[~np.isnan(starts)])
    if not len(starts):
        raise SnakefitError(f"in {event}, no row has a time of treatment.")
    low, high = times.min(), times.max()
    span = high - low
    long_before = (starts < low - _MOST_SPANS_BEFORE * span) | ((starts <= 0) & (low > 0))
    for code in starts[long_before | (starts > high + span)][:1]:
        raise SnakefitError(
            f"in {event}, some rows are treated at {number_label(code)}, outside the times in the data. If that marks "
            f"units that are never treated, add never={number_label(code)}. If not, leave them out with `filter`."
        )


def _check_reference(event: Expr, reference: float, treated_periods: Floats) -> None:
    periods = distinct(treated_periods)[0]
    if reference not in periods or len(periods) < 2:
        raise SnakefitError(
            f"{event} needs treated units in its reference period, {number_label(reference)}, and in another, but "
            f"their periods are {listing(map(number_label, periods))}. Choose one with ref=..."
        )


def with_reference(category: Category) -> Category:
    reference = number_label(constant(arguments(category.expr)["ref"]))
    return replace(category, reference=category.levels.index(reference))
