"""Findings about what the folds cannot score."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks import remedies
from snakefit.checks.finding import Finding, Remedy, finding, warning
from snakefit.validation.variant import Variant

# Below this share of the held-out rows, the handicap is small beside the noise of validation.
_MANY = 0.05


def few_folds(variant: Variant) -> Iterator[Finding]:
    validation = variant.folds.validation
    if (count := len(variant.first_repeat)) < validation.folds:
        units = "groups" if validation.group else "time values" if validation.time else "rows"
        remedy = remedies.validation(variant, "fewer_folds", folds=count) if count > 1 else None
        yield warning("few_folds", remedy, units=units, asked=validation.folds, count=count)


def unseen_levels(variant: Variant) -> Iterator[Finding]:
    problem, design, splits = variant.problem, variant.design, [trial.split for trial in variant.first_repeat]
    lacking, levels = np.zeros(problem.n, bool), list[tuple[str, str]]()
    for category in dict.fromkeys([*design.categories.values(), *design.absorbed]):
        lacked = np.zeros(len(category.levels), bool)
        for split in splits:
            trained, tested = (problem.level_counts(category, rows) for rows in (split.train, split.test))
            unseen = (trained == 0) & (tested > 0)
            if unseen.any():
                positions = problem.positions(split.test)
                lacking[positions] |= unseen[problem.codes(category)[positions]]
                lacked |= unseen
        levels += [(category.expr.label, category.levels[code]) for code in np.flatnonzero(lacked)]
    if not levels:
        return
    count, validation = int(lacking.sum()), variant.folds.validation
    share = count / sum(trial.n for trial in variant.first_repeat)
    unfair = (variant.unscorable, validation.group or validation.time) if variant.unscorable else None
    yield finding(
        "unseen_level",
        share > _MANY and not variant.settings.focus,
        Remedy("rank_apart") if unfair else None,
        count=count,
        share=share,
        levels=[] if unfair else levels,
        unfair=unfair,
    )
