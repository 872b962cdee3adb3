"""Which of a table's columns a study needs, so that the others cost nothing."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from snakefit.config.dataset import Dataset
from snakefit.config.plan import ExperimentPlan
from snakefit.data.expressions import NAME, QUOTED
from snakefit.errors import SnakefitError

_WORD = re.compile(rf"({QUOTED}|{NAME}|\.(?!\d))|[\d.]+")


class Needs(msgspec.Struct, frozen=True):
    """Known without the file. `names` may hold words that are no column, such as `log`."""

    names: tuple[str, ...] = ()
    # The formulas in which `.` stands for the other columns.
    dotted: tuple[str, ...] = ()
    everything: bool = False

    def among(self, available: list[str]) -> set[str]:
        from snakefit.design.formula import parse_formula

        used = set(available if self.everything else self.names)
        for formula in self.dotted:
            # The formula's own job says what is wrong with it.
            with suppress(SnakefitError):
                used.update(parse_formula(formula, available).columns)
        return used


def needs(dataset: Dataset, plans: Iterable[ExperimentPlan]) -> Needs:
    """`plans` are the experiments on the dataset."""
    validation, panel = dataset.validation, dataset.panel
    names = {validation.group, validation.time, *([panel.unit, panel.time] if panel else [])}
    names |= _words(dataset.filter or "")
    dotted = set()
    for settings in (variant.settings for plan in plans for variant in plan.variants):
        names.update(column for _, column in settings.other_columns)
        if "." in (words := _words(settings.formula)):
            dotted.add(settings.formula)
        else:
            names |= words
    return Needs(tuple(sorted(filter(None, names))), tuple(sorted(dotted)), everything=dataset.drop_duplicates)


def _words(text: str) -> set[str]:
    return {word.strip("`") for word in _WORD.findall(unicodedata.normalize("NFC", text))}
