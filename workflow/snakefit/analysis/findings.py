"""What a reader should know about a fit: what was seen, what it does to the conclusions, and what to change."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincc

from snakefit.analysis import dependencies
from snakefit.analysis.diagnostics import SHAPIRO_ROWS, Residuals
from snakefit.analysis.inference import Inference, inflation
from snakefit.analysis.outliers import bonferroni_cutoff
from snakefit.analysis.schemas import Finding
from snakefit.analysis.setup import Setup
from snakefit.analysis.variant import Variant
from snakefit.arrays import Integers
from snakefit.errors import counted, listing
from snakefit.solvers.least_squares import solve
from snakefit.tables.audit import look_alike_levels
from snakefit.tables.expressions import quoted

# An assumption is questioned only when its test is this sure and the departure is also large enough to matter.
ALPHA = 0.005
_SKEW, _EXCESS_KURTOSIS, _VARIANCE_SPREAD, _CURVATURE, _AUTOCORRELATION = 0.5, 1.0, 0.25, 0.01, 0.2
_INFLATION, _COOKS, _FEW_CLUSTERS = 10, 1.0, 30


def find(inference: Inference, residuals: Residuals, setup: Setup) -> list[Finding]:
    variant = inference.variant
    found = [*_solver(variant), *_rows(variant, setup), *_folds(variant)]
    if variant.fit().status != "diverged":
        found += [
            *_degeneracy(inference, residuals),
            *_assumptions(variant, residuals),
            *_single_rows(variant, residuals),
        ]
    return sorted(found, key=lambda finding: finding.severity != "warning")


def _warning(code: str, message: str) -> Finding:
    return Finding(code, "warning", message)


def _note(code: str, message: str) -> Finding:
    return Finding(code, "info", message)


def _name_rows(variant: Variant, positions: Integers) -> str:
    return f"row{'s' * (len(positions) > 1)} {listing(variant.problem.rows[positions] + 1)}"


def _p(value: float) -> str:
    return f"p = {value:.2g}" if value > 1e-300 else "p < 1e-300"


def _solver(variant: Variant) -> Iterator[Finding]:
    descent, status = variant.fit().descent, variant.status
    where = "" if variant.fit().status == status else " in a fold"
    if descent and status == "diverged":
        yield _warning(
            "diverged",
            f"The descent diverged{where} at learning rate {descent.rate:.3g}, so this variant is not a fit and is never "
            f"selected. The largest stable rate is about {descent.stable_rate:.3g}: set `learning_rate: "
            f"{descent.stable_rate / 2:.2g}`, or leave it out.",
        )
    elif status == "not_converged":
        seen = f"optimality {variant.fit().optimality:.2g}"
        remedy = "Use a larger `lambda`, or centre the columns."
        if descent:
            seen = f"distance {descent.distance:.2g} after {counted(int(descent.passes[-1]), 'epoch')}"
            remedy = "Raise `epochs` or `tolerance`, leave out `learning_rate`, or use `solver: exact`."
        yield _warning(
            "not_converged",
            f"The solver stopped short of the optimum{where} ({'final fit: ' * bool(where)}{seen}), so its estimates are "
            f"only a waypoint and this variant is never selected. {remedy}",
        )
    if variant.tuned and len(lambdas := variant.tuning().lambdas) > 1:
        means = variant.tuning().score.mean
        best, own = int(np.argmin(means)), variant.settings.lambda_ is not None
        lowest = best == len(lambdas) - 1 and lambdas[-1] > 0 and (own or means[-1] < means[-2] * (1 - 1e-3))
        if lowest or (own and best == 0 and means[0] < means[1]):
            edge, further = (lambdas[-1], lambdas[-1] / 10) if lowest else (lambdas[0], lambdas[0] * 10)
            yield _warning(
                "lambda_at_edge",
                f"The lowest error is at the {'smallest' if lowest else 'largest'} λ tried, {edge:.3g}, so a better one "
                f"may lie beyond it. Add {further:.3g} to the `lambda` list{', or leave `lambda` out' * own}.",
            )


def _rows(variant: Variant, setup: Setup) -> Iterator[Finding]:
    total = len(variant.folds.rows)
    if missing := total - variant.problem.n - setup.zero_weights:
        yield Finding(
            "missing_values",
            "warning" if missing > 0.1 * total else "info",
            f"{missing:,} of {total:,} rows lack a value that this model needs and are left out (see excluded.csv). The "
            "conclusions hold for rows like the complete ones. A `formula` without the gappy columns would use them.",
        )
    if setup.zero_weights:
        yield _note(
            "zero_weights",
            f"Weight 0 leaves {counted(setup.zero_weights, 'row')} out of the fit, the scores and n (see excluded.csv). "
            f"To say so in the config, add `filter: {variant.settings.weights} > 0`.",
        )
    for category in variant.design.categories.values():
        if alike := look_alike_levels(list(category.levels)):
            yield _warning(
                "similar_levels",
                f"Levels of {category.expr} differ only in case or spacing: {listing(alike, 4)}. They are fitted as "
                "separate groups. If they mean the same, correct the file, or leave the rows out with `exclude`.",
            )


def _folds(variant: Variant) -> Iterator[Finding]:
    validation, training, problem = variant.folds.validation, variant.training, variant.problem
    trials = [trial for trial in variant.fold_trials if trial.split.repeat == 0]
    if len(trials) < validation.folds:
        units = "groups" if validation.group else "time values" if validation.time else "rows"
        effect = "so the validation error is rough" if trials else "so there is no validation error"
        yield _warning(
            "few_folds",
            f"There are too few {units} for {validation.folds} folds: {len(trials)} could be scored, {effect}. Add data, "
            f"or set `validation: {{folds: {max(len(trials), 2)}}}`.",
        )
    unseen, levels, explained = 0, [], set()
    for trial in trials:
        if known := training.known_levels(trial.split.train):
            positions = problem.positions(trial.split.test)
            lacking = np.zeros(len(positions), bool)
            for index, seen in known.items():
                category = variant.design.categories[index]
                codes = problem.codes(category)[positions]
                lacking |= ~seen[codes]
                levels += [f"{category.expr} = {category.levels[code]}" for code in np.unique(codes[~seen[codes]])]
            unseen += int(lacking.sum())
            explained.add(trial.split)
    if unseen:
        yield _warning(
            "unseen_level",
            f"{counted(unseen, 'held-out row')} had a level that the training rows lacked "
            f"({listing(dict.fromkeys(levels), 5)}), predicted as the reference level. The validation error includes "
            "that handicap. Merge rare levels, or leave them out with `filter`.",
        )
    if variant.settings.method == "ols":
        lower = [t for t in trials if t.edf < variant.fit().edf and t.split not in explained]
        for trial in lower[:1] if variant.fit().df else ():
            factor = training.factor(trial.split.train)
            new = np.setdiff1d(factor.least_squares.aliased, training.final.least_squares.aliased)
            yield _note(
                "aliased_in_fold",
                f"In {counted(len(lower), 'training set')} a column is constant or depends on others, as in "
                f"{listing(dependencies.equations(training, factor, new), 2)}, and is left out there. The validation "
                "error includes that handicap. More `folds` make it rarer.",
            )


def _degeneracy(inference: Inference, residuals: Residuals) -> Iterator[Finding]:
    variant, training, fit = inference.variant, inference.training, inference.variant.fit()
    width = len(fit.theta)
    if not fit.rss:
        constant = np.linalg.norm(training.final.centred(training.final.y)) <= training.final.y_noise
        cause = "The target is constant" if constant else "The model fits every row exactly"
        remedy = "Check that no term of the `formula` is computed from the target."
        if constant or not fit.df:
            remedy = "Check `filter`." if constant else "It has as many terms as rows: use fewer, or `method: ridge`."
        yield _warning(
            "perfect_fit", f"{cause}, so there is no noise to judge by: tests and p-values are empty. {remedy}"
        )
    if (clusters := inference.robust().clusters) and clusters < _FEW_CLUSTERS:
        effect = "cannot be estimated and are empty" if clusters == 1 else "tend to be too small"
        yield _warning(
            "few_clusters",
            f"With {counted(clusters, 'cluster')}, clustered standard errors {effect}; about {_FEW_CLUSTERS} are needed. "
            "Cluster at a finer level, or compare with `errors: hc3`.",
        )
    if not inference.least_squares:
        return
    if count := width - training.final.least_squares.rank:
        seen = f"There are more columns ({width:,}) than rows ({fit.n:,})"
        if width <= fit.n:
            seen = f"Some columns carry no information of their own: {listing(dependencies.equations(training, training.final))}"
        effect = f"{counted(count, 'column')} got no estimate, and the others absorb that effect"
        if variant.settings.solver == "pinv":
            effect = "The estimates are the smallest of many that fit equally well, and have no meaning one by one"
        yield _warning("aliased", f"{seen}. {effect}. Take the surplus out of the `formula`, or use `method: ridge`.")
    if not fit.df:
        return
    if len(alone := np.flatnonzero(residuals.kept & (residuals.leverage == 1))):
        yield _warning(
            "leverage_one",
            f"The fit passes exactly through {_name_rows(variant, alone)} (leverage 1), as for a level seen once. What "
            "rests on such a row alone cannot be checked and has no robust error; the other terms are sound. Merge the "
            f"level, or add `exclude: {(variant.problem.rows[alone[:20]] + 1).tolist()}`.",
        )
    if broken := dependencies.broken_dependency(training, residuals.leverage):
        yield _warning(
            "collinear",
            f"{listing(broken.equations)} holds in every row but {_name_rows(variant, broken.positions)}. Telling these "
            "terms apart rests on that alone, which may be a typing error. Take one out of the `formula`, or add "
            f"`exclude: {(variant.problem.rows[broken.positions] + 1).tolist()}`.",
        )
    elif inflated := _inflated_predictors(variant):
        yield _warning(
            "collinear",
            f"Some predictors largely repeat the others: {listing(inflated, 5)}. Predictions hold, but their separate "
            "coefficients are imprecise. Take one out of the `formula`, or use `method: ridge`.",
        )


def _inflated_predictors(variant: Variant) -> list[str]:
    """Each predictor's own columns are judged together and interactions not at all, so powers raise no alarm."""
    design, factor = variant.design, variant.training.final
    groups: dict[str, list[int]] = {}
    for column in factor.least_squares.kept:
        names = {name for index, _, _ in design.monomials[column] for name in design.features[index].expr.columns}
        if len(names) == 1 or len(design.monomials[column]) == 1:
            groups.setdefault(" and ".join(sorted(names)), []).append(int(column))
    if len(groups) < 2:
        return []
    columns = factor.centred(factor.x[:, [column for group in groups.values() for column in group]])
    found = solve(columns, factor.y, factor.x_noise[[column for group in groups.values() for column in group]], 0.0)
    inflated, start = [], 0
    for name, group in groups.items():
        own = np.intersect1d(np.arange(start, start := start + len(group)), found.kept)
        if len(own) and (value := inflation(columns[:, own], found.root[own]) ** (1 / len(own))) > _INFLATION:
            inflated.append((value, f"{name} (variance inflated {value:,.0f} times)"))
    return [text for _, text in sorted(inflated, reverse=True)]


def _assumptions(variant: Variant, residuals: Residuals) -> Iterator[Finding]:
    checks, settings, n = residuals.checks, variant.settings, variant.fit().n
    tests, target = checks.tests, variant.design.target
    skew, kurtosis = tests["skew"].statistic, tests["kurtosis"].statistic
    log_advice = f"`log({target.original})` as the target" if skew > 0 and not target.steps else ""
    log_advice = log_advice if log_advice and variant.problem.observed().min() > 0 else ""
    if (p := tests["dagostino_pearson"].p_value) < ALPHA and (
        abs(skew) > _SKEW or abs(kurtosis - 3) > _EXCESS_KURTOSIS
    ):
        shape = "skewed" if abs(skew) > _SKEW else "heavy-tailed" if kurtosis > 3 else "light-tailed"
        options = [log_advice, "`outliers: bonferroni` if a few rows are the cause" * (settings.outliers == "keep")]
        yield _warning(
            "non_normal",
            f"The residuals are {shape} (skew {skew:.2f}, kurtosis {kurtosis:.1f} against a normal's 3; {_p(p)}). "
            f"Prediction intervals may miss their level{'; so may those of the coefficients' * (n < 100)}. Try "
            f"{', or '.join(filter(None, options)) or 'another `formula`'}.",
        )
    if (p := tests["breusch_pagan"].p_value) < ALPHA and checks.variance_spread > _VARIANCE_SPREAD:
        seen = f"The residual variance changes with the predictors, by about {checks.variance_spread:.0%} ({_p(p)})."
        if settings.method == "ols" and settings.errors == "classical":
            remedy = f"Set `errors: hc3`{f', or try {log_advice}' if log_advice else ''}."
            yield _warning("heteroscedastic", f"{seen} Standard errors and p-values are unreliable. {remedy}")
        else:
            remedy = f"Try {log_advice or '`weights`'}."
            yield _note(
                "heteroscedastic", f"{seen} Prediction intervals are too wide in places, too narrow in others. {remedy}"
            )
    if (p := tests["reset"].p_value) < ALPHA and checks.curvature > _CURVATURE:
        numeric = [
            name for name in variant.design.variables if variant.problem.table.layout.columns[name].kind != "text"
        ]
        example = f"a curve such as `bs({quoted(numeric[0])}, 4)`, or " if numeric else ""
        yield _warning(
            "nonlinear",
            f"A curve in the fitted values would explain {checks.curvature:.0%} of the residual variance (RESET, {_p(p)}). "
            f"The model errs systematically over parts of its range. Add {example}an interaction to the `formula`.",
        )
    lag_one = 1 - tests["durbin_watson"].statistic / 2
    if variant.folds.validation.time and lag_one > max(_AUTOCORRELATION, 3 / np.sqrt(n)):
        if settings.method == "ols" and isinstance(settings.errors, str):
            yield _warning(
                "autocorrelated",
                f"Residuals that follow each other in time correlate at {lag_one:.2f}, so the standard errors are too "
                f"small. Set `errors: {{hac: {int(4 * (n / 100) ** (2 / 9)) + 1}}}`.",
            )
    if n > SHAPIRO_ROWS and not np.isnan(skew):
        yield _note(
            "shapiro_skipped",
            f"Shapiro-Wilk is unreliable above {SHAPIRO_ROWS:,} rows and is left empty. Read the skew, the kurtosis and "
            "the Q-Q plot instead; the config needs no change.",
        )


def _single_rows(variant: Variant, residuals: Residuals) -> Iterator[Finding]:
    problem = variant.problem
    with np.errstate(over="ignore"):
        errors = np.nan_to_num((problem.observed() - residuals.out_of_fold) ** 2 * problem.weights(), posinf=1e300)
    worst, scored = int(errors.argmax()), int(np.count_nonzero(errors))
    if scored > 3 and variant.score().mean[0] > 0 and (share := errors[worst] / errors.sum()) > 0.5:
        # Among a few normal errors, one often has most of the total by chance.
        if scored * betaincc(0.5, (scored - 1) / 2, share) < 2 * ALPHA or share > 0.75:
            row = problem.rows[worst] + 1
            yield _warning(
                "dominant_row",
                f"Row {row} alone makes up {share:.0%} of the validation error, so the scores say little about the other "
                f"rows. Check its values. If one is wrong, add `exclude: [{row}]` to the dataset.",
            )
    if variant.settings.method == "ols":
        cooks = residuals.influence(slice(None))[1] * residuals.kept
        if len(heavy := np.flatnonzero(cooks > _COOKS)) and variant.fit().df > 2:
            yield _warning(
                "influential",
                f"The fit leans on {_name_rows(variant, heavy)} (Cook's distance up to {np.nanmax(cooks):.2g}): the "
                "coefficients would differ markedly without. Check the values and sensitivity.csv, or set "
                "`outliers: {rule: cooks, threshold: 1}`.",
            )


def flagged_positions(variant: Variant, residuals: Residuals) -> Integers:
    """The rows that the variant's rule removes or, if it keeps all, the outliers and influential rows."""
    if variant.settings.outlier_rule.rule != "keep":
        return variant.training.removed(variant.training.everything).positions
    studentized, cooks = residuals.influence(slice(None))
    cutoff = bonferroni_cutoff(0.05, variant.fit().n, variant.fit().df)
    return np.flatnonzero((np.abs(studentized) > cutoff) | (cooks > _COOKS))
