"""The methods paragraph. It mentions only what ran, and says once what several models share."""

from collections.abc import Iterator

from snakefit.errors import counted
from snakefit.report import describe
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview, centre
from snakefit.report.rounding import level_percent, number
from snakefit.report.study import StudyOverview

_IMPUTED = "imputed: a number by the training rows' median, with an indicator, and a category by a level of its own"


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
    formulas = describe.everything([f"{model.plan.name} ({model.settings.formula})" for model in models])
    yield f"The {'model is' if len(models) == 1 else 'models are'} {formulas}."
    for fit, names in gathered((_fit(model, data.count("kept")), model.plan.name) for model in models).items():
        yield f"We fitted {_named(names, models)} by {fit}."
    clauses = (
        (clause, model.plan.name)
        for topic in (_estimation, _choices, _questions)
        for model in models
        for clause in topic(model)
    )
    for clause, names in gathered(clauses).items():
        yield f"For {_named(names, models)}, {clause}." if len(models) > 1 else f"{describe.sentence_case(clause)}."


def _named(names: list[str], models: list[Overview]) -> str:
    if len(names) < len(models):
        return describe.everything(names)
    return {1: "it", 2: "both models"}.get(len(models), "all models")


def _fit(model: Overview, kept: int) -> str:
    fit = f"{describe.method(model)} to {counted(model.summary.n, 'row')}"
    return f"{fit}, with {'; '.join(fates)}" if (fates := describe.fates(model, kept)) else fit


def _estimation(model: Overview) -> Iterator[str]:
    if not model.summary.selected:
        yield "the fit did not converge"
    if imputed := model.rows("imputed"):
        fate = _IMPUTED if model.has_equation else "given effects of their own"
        yield f"missing values in {counted(len(imputed), 'predictor')} were {fate}"
    if (rule := model.settings.outlier_rule).rule != "keep":
        yield f"outliers were sought in one pass of the {rule.rule} rule at {rule.cutoff:g}"
    if model.absorbed:
        yield f"the effects of {describe.absorbed(model)} were absorbed"
    if kind := describe.errors(model):
        yield f"standard errors are {kind}"


def _choices(model: Overview) -> Iterator[str]:
    rules = {"one_se": "the one-standard-error rule", "min": "the lowest validation error"}
    if model.facts.tuned:
        yield f"we chose λ among {len(model.rows('path'))} values by {rules[model.settings.select]}"
    if (count := len(model.plan.variants)) > 1 and model.summary.selected:
        yield f"we chose the variant among {count} by {rules[model.plan.select]}"
    if not model.has_equation:
        pairs = counted(sum(row.kind == "pair" for row in model.rows("terms")), "pair")
        yield (
            f"we fitted a smooth curve for each number, shrunken levels for each category and {pairs}, "
            f"on the scale of {model.left_side}, with variances that maximise the evidence"
        )
    if model.calibrated and model.rows("coverage"):
        yield f"the {level_percent(model.settings.level)} prediction intervals were calibrated on out-of-fold errors"


def _questions(model: Overview) -> Iterator[str]:
    settings, name = model.settings, model.labels.name
    if any(row.p_value >= 0 for row in (*model.rows("hypotheses"), *model.rows("event_tests"))):
        yield "hypotheses were tested by Wald tests, with the covariance behind the standard errors"
    if settings.compare:
        yield (
            f"the {centre(model.estimator.quantile)}s by {name(settings.compare.levels)} weigh other categories "
            "equally and hold numbers at their means; their differences have Tukey's adjustment"
        )
    if settings.by:
        yield f"we repeated the fit within each level of {name(settings.by)}"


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
