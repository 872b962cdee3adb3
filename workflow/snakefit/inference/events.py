"""An event study's effect in each period, and the test that there is none before treatment."""

from collections.abc import Iterator

import numpy as np

from snakefit.design.events import Event
from snakefit.inference.combinations import Combinations
from snakefit.inference.effect_schemas import EventPeriod, EventTest
from snakefit.inference.inference import Inference


def event_periods(inference: Inference) -> Iterator[EventPeriod]:
    for event in inference.design.events:
        found, counts = Combinations.of_columns(inference, event.columns), _treated_rows(inference, event)
        rows = [
            EventPeriod(event.term, period, False, counts[period], *numbers, p_value)
            for period, numbers, p_value in zip(
                event.periods, found.intervals(), found.p_values().tolist(), strict=True
            )
        ]
        rows.append(EventPeriod(event.term, event.reference, True, counts[event.reference], 0.0, *[np.nan] * 4))
        yield from sorted(rows, key=lambda row: row.period)


def event_tests(inference: Inference) -> Iterator[EventTest]:
    training = inference.training
    for event in inference.design.events:
        starts = event.starts(training.problem.reader(training.kept_rows))
        never = np.isnan(starts)
        earlier = [column for period, column in zip(event.periods, event.columns, strict=True) if period < 0]
        test = Combinations.of_columns(inference, earlier).joint_test() if earlier else (np.nan, np.nan)
        cohorts = len(np.unique(starts[~never]))
        yield EventTest(event.term, cohorts, bool(never.any()), len(earlier), inference.covariance.df, *test)


def _treated_rows(inference: Inference, event: Event) -> dict[int, int]:
    """The number of rows in each period, without the units that are never treated."""
    problem, kept = inference.training.problem, inference.training.kept_rows
    category = next(category for category in inference.design.categories.values() if category.expr == event.expr)
    treated = ~np.isnan(event.starts(problem.reader(kept)))
    counts = np.bincount(problem.codes(category)[kept][treated], minlength=len(category.levels)).tolist()
    return {period: counts[category.levels.index(str(period))] for period in (event.reference, *event.periods)}
