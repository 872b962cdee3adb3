"""How a model was fitted and on which rows, in words. `Backticks` mark what is typed in a config."""

import math
from collections.abc import Sequence

from snakefit.config.dataset import Dataset, Validation
from snakefit.config.methods import takes
from snakefit.errors import counted, listing
from snakefit.report.grouping import first_few
from snakefit.report.overview import Overview
from snakefit.report.rounding import number
from snakefit.report.study import DataOverview
from snakefit.validation.schemas import Imputed, Lost

_SOLVERS = {
    "pinv": "the pseudo-inverse",
    "newton": "Newton's method",
    "batch": "batch gradient descent",
    "stochastic": "stochastic gradient descent",
    "minibatch": "mini-batch gradient descent",
}
# More than this many terms read better as a table.
_TERMS_IN_EQUATION = 8
_COLUMNS_NAMED = 4


def everything(items: list[str]) -> str:
    return listing(items, len(items))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def method(model: Overview) -> str:
    settings, penalty = model.settings, model.summary.lambda_
    details = []
    if model.estimator.quantile is not None:
        details.append(f"quantile {settings.quantile:g}")
    if takes(settings.method, "ridge_share"):
        details.append(f"ridge share {settings.ridge_share:g}")
    if model.estimator.tuned and penalty is not None:
        details.append(f"λ = {number(penalty)}")
    if settings.weights:
        details.append(f"weighted by {model.labels.name(settings.weights)}")
    if settings.solver in _SOLVERS:
        details.append(f"solved by {_SOLVERS[settings.solver]}")
    title = model.estimator.title
    return f"{title} ({', '.join(details)})" if details else title


def method_heading(model: Overview) -> str:
    if model.estimator.quantile is not None:
        return f"Quantile {model.estimator.quantile:g}"
    return sentence_case(model.estimator.name)


def errors(model: Overview) -> str:
    """Empty for a model without standard errors."""
    return _errors(model)[0]


def errors_heading(model: Overview) -> str:
    return _errors(model)[1]


def _errors(model: Overview) -> tuple[str, str]:
    """The kind of standard errors, for a sentence and for a table's cell."""
    kind = model.settings.errors
    if not model.has_errors:
        return "", ""
    if model.estimator.uncertainty == "posterior":
        return "posterior standard deviations", "Posterior sd"
    if kind == "classical":
        has_density = model.estimator.quantile is not None
        return ("from Powell's kernel sandwich", "Kernel sandwich") if has_density else ("classical", "Classical")
    if isinstance(kind, str):
        return f"heteroscedasticity-robust ({kind.upper()})", f"Robust ({kind.upper()})"
    if kind.hac is not None:
        name = "Driscoll-Kraay" if model.facts.shared_times else "Newey-West"
        return f"{name} with {counted(kind.hac, 'lag')}", f"{name} ({kind.hac})"
    names = [model.labels.name(column) for column in model.settings.clusters]
    sized = [f"{name} ({counted(n, 'cluster')})" for name, n in zip(names, model.clusters, strict=False)]
    return f"clustered by {listing(sized or names)}", f"Clustered: {', '.join(names)}"


def validation(settings: Validation, models: list[Overview]) -> str:
    """With the folds that were scored, which can be fewer than those asked for."""
    folds = max((model.facts.folds for model in models), default=0)
    if not folds:
        return ""
    name = models[0].labels.name
    if settings.time:
        return f"{folds}-fold validation forward in {name(settings.time)}, training only on earlier rows"
    text = f"{folds}-fold cross-validation"
    if settings.repeats > 1:
        text += f", repeated {settings.repeats} times"
    if settings.group:
        text += f", keeping each {name(settings.group)} whole"
    return text + (f" (shuffled, seed {settings.seed})" if settings.shuffle else " (in file order)")


def description(model: Overview) -> str:
    summary = model.summary
    sentences = [f"Fitted by {method(model)} to {counted(summary.n, 'row')}."]
    if (rule := model.settings.outlier_rule.rule) != "keep":
        removed = counted(summary.removed, "other row") if summary.removed else "no rows"
        sentences.append(f"The `{rule}` rule removed {removed}.")
    if model.absorbed:
        sentences.append(f"It absorbs the effects of {absorbed(model)}.")
    if kind := errors(model):
        sentences.append(f"Standard errors are {kind}.")
    if not summary.selected:
        sentences.append("No variant converged, so none is selected.")
    elif (count := len(model.plan.variants)) > 1:
        simplest = "the simplest within one standard error of the best"
        reason = simplest if model.plan.select == "one_se" else "the lowest in error"
        sentences.append(f"Of {count} variants, `{model.shown.label}` was selected as {reason}.")
    return " ".join(sentences)


def absorbed(model: Overview) -> str:
    return everything([f"{model.labels.name(name)} ({counted(n, 'level')})" for name, n in model.absorbed.items()])


def left_out(data: DataOverview, keys: Dataset) -> list[str]:
    reasons = {
        "filter": f"left out by the filter `{keys.filter}`",
        "exclude": "excluded by number",
        "duplicates": "dropped as exact repeats",
        "sample": "not drawn for the sample",
    }
    return [f"{number(step.rows)} {reasons.get(step.kind, step.step)}" for step in data.left_out]


def checks(model: Overview) -> str:
    """Only a check that ran counts as passed."""
    if titles := list(dict.fromkeys(finding.title for finding in model.warnings)):
        return f"{counted(len(titles), 'concern')}: {'; '.join(titles)}."
    passed, noted, not_run = (
        [row.title.lower() for row in model.rows("checks") if row.state == state]
        for state in ("passed", "failed", "not_run")
    )
    sentences = [f"It passed {counted(len(passed), 'check')} and raised no warning."]
    if noted:
        sentences.append(f"It has lesser notes on {everything(noted)}.")
    if not_run:
        sentences.append(f"Not checked: {', '.join(not_run)}.")
    return " ".join(sentences)


def survival(model: Overview) -> str:
    if model.fragile:
        return f"Sign or significance changes for {counted(len(model.fragile), 'term')}."
    return "Yes: no sign or significance changes."


def losses(model: Overview) -> str:
    """The columns that cost rows, the costliest first. The report's table of them lists all."""
    lost = model.costly_columns
    same_rows = len({row.rows for row in lost}) == 1 and not any(row.only for row in lost)
    return _columns(model, lost, with_rows=len(lost) > 1 and not same_rows)


def _columns(model: Overview, rows: Sequence[Lost | Imputed], with_rows: bool = True) -> str:
    named = [
        model.labels.name(str(row.column)) + (f" ({counted(row.rows, 'row')})" if with_rows else "") for row in rows
    ]
    return everything(first_few(named, _COLUMNS_NAMED, "other columns"))


def fates(model: Overview, kept: int) -> list[str]:
    """What became of the dataset's rows that the model was not fitted to."""
    reasons = {
        "weight": "of weight 0",
        "singleton": "alone in an absorbed level",
        "same_rows": "that another experiment cannot use",
    }
    others = [row for row in model.rows("lost") if row.cause in reasons]
    incomplete = kept - model.summary.n - model.summary.removed - sum(row.rows for row in others)
    counts = [
        (incomplete, f"lost for lack of {losses(model)}"),
        *((row.rows, reasons[row.cause]) for row in others),
        (model.summary.removed, "removed by the outlier rule"),
    ]
    return [f"{number(count)} {fate}" for count, fate in counts if count]


def filled(model: Overview) -> str:
    rows = sorted(model.rows("imputed"), key=lambda row: -row.rows)
    return f"Gaps were filled in {_columns(model, rows)}." if rows else ""


def equation(model: Overview) -> str:
    """Empty where it would be too long to read, or would leave out the absorbed effects."""
    rows = model.rows("coefficients") if model.has_equation and not model.absorbed else []
    if not 0 < len(rows := [row for row in rows if abs(row.estimate) > 0]) <= _TERMS_IN_EQUATION:
        return ""
    # Terms that largely cancel need more digits for their sum to come out.
    offset = abs(rows[0].estimate) / (10 * model.summary.sigma or math.inf) if rows[0].term == "Intercept" else 1.0
    cancelling = max(size for size in (1.0, offset, *(abs(row.standardized) for row in rows)) if math.isfinite(size))
    digits = min(4 + int(math.log10(cancelling)), 15)
    products = []
    for row in rows:
        name, size = model.labels.name(row.term), number(row.estimate, digits)
        products.append(size if row.term == "Intercept" else f"{size}·[{name}]" if ": " in name else f"{size}·{name}")
    return f"{model.labels.name(model.left_side)} = {' + '.join(products).replace(' + −', ' − ')}"


def centres(model: Overview) -> str:
    """What `center` and `scale` stand for in the terms."""
    meanings = []
    for row in model.rows("centres"):
        moved = f"{'subtracts' if row.mean >= 0 else 'adds'} {number(abs(row.mean), 6)}"
        divided = "" if row.divisor == 1 else f", then divides by {number(row.divisor, 6)}"
        meanings.append(f"{model.labels.name(row.term)} {moved}{divided}")
    return f"Here {'; '.join(meanings)}." if meanings else ""
