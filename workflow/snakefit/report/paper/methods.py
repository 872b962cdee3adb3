"""The methods paragraph. It mentions only what ran."""

from collections.abc import Iterator

from snakefit.errors import counted
from snakefit.report import describe
from snakefit.report.overview import Overview
from snakefit.report.rounding import level_percent, number
from snakefit.report.study import StudyOverview


def paragraphs(study: StudyOverview) -> list[str]:
    datasets = (" ".join(_dataset(name, study)) for name in study.manifest.datasets if study.models_of(name))
    return [*datasets, " ".join(_procedure(study))]


def _dataset(name: str, study: StudyOverview) -> Iterator[str]:
    keys, data, models = study.manifest.datasets[name], study.datasets[name], study.models_of(name)
    yield f"Dataset {name} comes from {keys.path}, which has {counted(data.count('file'), 'row')}."
    if data.left_out:
        yield f"We kept {number(data.count('kept'))}, with {describe.everything(describe.left_out(data, keys))}."
    if scheme := describe.validation(keys.validation, models):
        yield f"We estimated prediction error by {scheme}."
    if keys.same_rows:
        yield "All models used the rows that are complete for every one of them."
    for model in models:
        yield from _fit(model, data.count("kept"))
        yield from _choices(model)
        yield from _questions(model)


def _fit(model: Overview, kept: int) -> Iterator[str]:
    settings, summary = model.settings, model.summary
    fitted = f"was fitted by {describe.method(model)} to {counted(summary.n, 'row')}"
    yield f"Model {model.plan.name}, {settings.formula}, {fitted}."
    if not summary.selected:
        yield "It did not converge."
    if fates := describe.fates(model, kept):
        yield f"Rows not fitted: {'; '.join(fates)}."
    if imputed := model.rows("imputed"):
        yield (
            f"Missing values in {counted(len(imputed), 'predictor')} were imputed: a number by the training rows' "
            "median, with an indicator, and a category by a level of its own."
        )
    if (rule := settings.outlier_rule).rule != "keep":
        yield f"Outliers were sought in one pass of the {rule.rule} rule at {rule.cutoff:g}."
    if model.absorbed:
        yield f"It absorbs the effects of {describe.absorbed(model)}."
    if kind := describe.errors(model):
        yield f"Its standard errors are {kind}."


def _choices(model: Overview) -> Iterator[str]:
    rules = {"one_se": "the one-standard-error rule", "min": "the lowest validation error"}
    if model.facts.tuned:
        yield f"We chose λ among {len(model.rows('path'))} values by {rules[model.settings.select]}."
    if (count := len(model.plan.variants)) > 1 and model.summary.selected:
        yield f"We chose this variant among {count} by {rules[model.plan.select]}."
    if not model.has_equation:
        pairs = sum(row.kind == "pair" for row in model.rows("terms"))
        yield (
            f"It has a smooth curve for each number, shrunken levels for each category and {counted(pairs, 'pair')}, "
            f"on the scale of {model.left_side}, with variances that maximise the evidence."
        )
    if model.calibrated and model.rows("coverage"):
        yield f"Its {level_percent(model.settings.level)} prediction intervals were calibrated on out-of-fold errors."


def _questions(model: Overview) -> Iterator[str]:
    settings, name = model.settings, model.labels.name
    if any(row.p_value >= 0 for row in (*model.rows("hypotheses"), *model.rows("event_tests"))):
        yield "Hypotheses were tested by Wald tests under those errors."
    if settings.compare:
        yield (
            f"The means of {name(settings.compare.levels)} weigh other categories equally and hold numbers at their "
            "means; their differences have Tukey's adjustment."
        )
    if settings.by:
        yield f"It was also fitted within each level of {name(settings.by)}."


def _procedure(study: StudyOverview) -> Iterator[str]:
    models = [model for model in study.experiments.values() if model.facts.folds]
    steps = {
        "imputation": any(model.rows("imputed") for model in models),
        "outlier removal": any(model.settings.outlier_rule.rule != "keep" for model in models),
        "the choice of λ": any(model.facts.tuned for model in models),
        "the choice of variant": any(len(model.plan.variants) > 1 for model in models),
        "the choice of curves, pairs and scale": any(not model.has_equation for model in models),
    }
    if repeated := [step for step, ran in steps.items() if ran]:
        yield f"We repeated {describe.everything(repeated)} within every training set, and scored all held-out rows."
    if any(model.left_side != model.target for model in models):
        yield "A transformed target was scored in its own units."
    if any(len(contest.ranked) > 1 for contest in study.contests):
        yield (
            "Models were compared on their common rows by paired differences across folds, with Nadeau and Bengio's "
            "variance correction."
        )
    versions = study.manifest.versions
    yield f"We used snakefit with Python {versions['python']}, NumPy {versions['numpy']} and SciPy {versions['scipy']}."
