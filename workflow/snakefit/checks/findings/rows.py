"""Findings about rows: those left out, those that validation handicaps, and those that weigh too much."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincc

from snakefit.arrays import Integers
from snakefit.checks.findings.wording import exclude_line, named_rows, note, warning
from snakefit.checks.residuals import Residuals
from snakefit.checks.schemas import Finding
from snakefit.errors import counted, listing
from snakefit.fitting.outliers import bonferroni_cutoff
from snakefit.fitting.setup import Setup
from snakefit.validation.predictor import CommonRows
from snakefit.validation.variant import Variant

_COOKS = 1.0


def left_out(variant: Variant, setup: Setup) -> Iterator[Finding]:
    total = len(variant.folds.rows)
    if missing := total - variant.problem.n - setup.zero_weights:
        yield (warning if missing > 0.1 * total else note)(
            "missing_values",
            f"A missing value leaves out {missing:,} of the {total:,} rows (see excluded.csv).",
            "The conclusions hold for rows like the complete ones.",
            "A `formula` without the columns that have gaps would use more.",
        )
    if setup.zero_weights:
        yield note(
            "zero_weights",
            f"Weight 0 leaves {counted(setup.zero_weights, 'row')} out of the fit, the scores and n",
            f"(see excluded.csv). To say so in the config, add `filter: {variant.settings.weights} > 0`.",
        )


def common(yardstick: CommonRows) -> Finding:
    return note(
        "common_rows",
        "The variants use different rows or weights, so they were compared on the",
        f"{yardstick.rows.sum():,} rows that all share{'' if yardstick.weighted else ', unweighted'}.",
        "Their cv_mse, each on its own rows, may rank them otherwise.",
        "A `filter` that gives all the same rows removes the difference.",
    )


def few_folds(variant: Variant) -> Iterator[Finding]:
    validation = variant.folds.validation
    if (count := len(variant.first_repeat)) < validation.folds:
        units = "groups" if validation.group else "time values" if validation.time else "rows"
        yield warning(
            "few_folds",
            f"There are too few {units} for {validation.folds} folds: {count} could be scored,",
            "so the validation error is rough." if count else "so there is no validation error.",
            f"Add data, or set `validation: {{folds: {count}}}`." if count > 1 else "Add data, or change `validation`.",
        )


def unseen_levels(variant: Variant) -> Iterator[Finding]:
    problem, count, levels = variant.problem, 0, list[str]()
    for trial in variant.first_repeat:
        if known := variant.sets[trial.split.train].known_levels:
            positions = problem.positions(trial.split.test)
            lacking = np.zeros(len(positions), bool)
            for index, seen in known.items():
                category = variant.design.categories[index]
                codes = problem.codes(category)[positions]
                lacking |= ~seen[codes]
                levels += [f"{category.expr} = {category.levels[code]}" for code in np.unique(codes[~seen[codes]])]
            count += int(lacking.sum())
    splitter = variant.folds.validation.group or variant.folds.validation.time
    if count:
        yield warning(
            "unseen_level",
            f"{counted(count, 'held-out row')} had a level that the training rows lacked",
            f"({listing(dict.fromkeys(levels), 5)}), predicted as the reference level.",
            "The validation error includes that handicap.",
            f"The folds split by {splitter}, so take it out of the `formula`, or change `validation`."
            if any(splitter in category.expr.columns for category in variant.design.categories.values())
            else "Merge rare levels, or leave them out with `filter`.",
        )


def dominant(residuals: Residuals) -> Iterator[Finding]:
    variant, problem = residuals.variant, residuals.problem
    if not variant.score().mean[0] > 0:
        return
    with np.errstate(over="ignore"):
        errors = np.nan_to_num((problem.observed() - residuals.out_of_fold) ** 2 * problem.weights(), posinf=1e300)
    worst, scored = int(errors.argmax()), int(np.count_nonzero(~np.isnan(residuals.out_of_fold)))
    share = errors[worst] / (errors.sum() or 1)
    # Among a few normal errors, one often has over half of the total by chance.
    if scored > 3 and (share > 0.75 or (share > 0.5 and scored * betaincc(0.5, (scored - 1) / 2, share) < 0.05)):
        yield warning(
            "dominant_row",
            f"Row {problem.rows[worst] + 1} alone makes up {share:.0%} of the validation error,",
            "so the scores say little about the other rows.",
            f"Check its values. If one is wrong, add {exclude_line(variant, np.array([worst]))} to the dataset.",
        )


def influential(residuals: Residuals) -> Iterator[Finding]:
    variant = residuals.variant
    if variant.fit().df and len(alone := np.flatnonzero(residuals.kept & (residuals.leverage == 1))):
        yield warning(
            "leverage_one",
            f"The fit passes exactly through {named_rows(variant, alone)} (leverage 1), as for a level seen once.",
            "What rests on such a row alone cannot be checked and has no robust error; the other terms are sound.",
            f"Merge the level, or add {exclude_line(variant, alone)}.",
        )
    cooks = residuals.influence(slice(None))[1] * residuals.kept
    if variant.fit().df > 2 and len(heavy := np.flatnonzero(cooks > _COOKS)):
        yield warning(
            "influential",
            f"The fit leans on {named_rows(variant, heavy)} (Cook's distance up to {np.nanmax(cooks):.2g}),",
            "and the coefficients would differ markedly without.",
            "Check the values and sensitivity.csv, or set `outliers: {rule: cooks, threshold: 1}`.",
        )


def flagged(residuals: Residuals) -> Integers:
    """The positions that the variant's rule removes or, if it keeps all, the outliers and influential rows."""
    if residuals.variant.sets.rule.rule != "keep":
        return np.flatnonzero(~residuals.kept)
    studentized, cooks = residuals.influence(slice(None))
    cutoff = bonferroni_cutoff(0.05, residuals.fit.n, residuals.fit.df)
    return np.flatnonzero((np.abs(studentized) > cutoff) | (cooks > _COOKS))
