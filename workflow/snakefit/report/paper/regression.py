"""Models side by side, as journals print them. The other modules here only give these cells a format."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from snakefit.config.report import PaperTable, Statistic
from snakefit.inference.schemas import Coefficient
from snakefit.report import describe
from snakefit.report.grouping import gathered
from snakefit.report.overview import Overview, centre, share_rows
from snakefit.report.paper.choices import chosen_models, chosen_terms
from snakefit.report.rounding import fixed, number, within
from snakefit.report.study import StudyOverview

# As many as fit across a page.
_MODELS_PER_TABLE = 5
_USUAL_STARS = (0.05, 0.01, 0.001)


class Cell(NamedTuple):
    text: str
    stars: str = ""


Row = list[Cell]


def printable(text: str) -> str:
    """One line without control characters, which no format can hold."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


@dataclass
class RegressionTable:
    """`name` is empty for a table that the config did not ask for."""

    name: str
    title: str
    header: list[Row]
    estimates: list[Row]
    facts: list[Row]
    note: str

    @property
    def file_name(self) -> str:
        return re.sub(r"[^\w-]", "_", self.name)[:60]


def regression_tables(study: StudyOverview) -> list[RegressionTable]:
    """Those of `report.tables` or, without any, every model by its target."""
    asked = study.manifest.report.tables.items()
    return [_table(name, keys, study) for name, keys in asked or (("", keys) for keys in _by_target(study))]


def _by_target(study: StudyOverview) -> Iterator[PaperTable]:
    groups = gathered(
        ((model.plan.dataset, model.target), model.plan.name)
        for model in (study.in_order if study.has_focus else study.experiments.values())
        if model.summary.selected and model.has_equation
    )
    for (dataset, target), names in groups.items():
        title = f"Models of {study.labels.name(target)} in {dataset}"
        for start in range(0, len(names), _MODELS_PER_TABLE):
            keys = PaperTable(title=title, models=tuple(names[start : start + _MODELS_PER_TABLE]), stars=True)
            yield keys if study.has_focus else replace(keys, statistics=(*keys.statistics, "aic", "rmse"))


def _table(name: str, keys: PaperTable, study: StudyOverview) -> RegressionTable:
    headings, names = zip(*chosen_models(keys, study.manifest.experiments), strict=True)
    models = tuple(study.experiments[experiment] for experiment in names)
    levels = sorted(_USUAL_STARS if keys.stars is True else keys.stars or (), reverse=True)
    by_term = [{row.term: row for row in model.rows("coefficients") if model.has_equation} for model in models]
    estimates = []
    for term in chosen_terms(name, keys, [term for rows in by_term for term in rows]):
        pairs = [_estimate(rows.get(term), levels, keys.decimals) for rows in by_term]
        estimates.append([Cell(study.labels(term)), *(estimate for estimate, _ in pairs)])
        if any(error.text for _, error in pairs):
            estimates.append([Cell(""), *(error for _, error in pairs)])
    header = [_row("", [f"({position + 1})" for position in range(len(models))]), _row("", list(headings))]
    outcomes = [study.labels(model.left_side) for model in models]
    notes = []
    if len(set(outcomes)) > 1:
        header.append(_row("Outcome", outcomes))
    else:
        notes.append(f"The outcome is {outcomes[0]}.")
    notes += _notes(models, levels)
    facts = [_row(label, cells) for label, cells in _facts(keys, models, study) if any(cells)]
    return RegressionTable(
        name, keys.title or name, header, estimates, facts, " ".join([*notes, keys.note or ""]).strip()
    )


def _row(label: str, cells: list[str]) -> Row:
    return [Cell(text) for text in (label, *cells)]


def _estimate(row: Coefficient | None, levels: list[float], decimals: int | None) -> tuple[Cell, Cell]:
    if row is None:
        return Cell(""), Cell("")
    estimate, error = (
        within(value, row.std_error) if decimals is None else fixed(value, decimals)
        for value in (row.estimate, row.std_error)
    )
    stars = "".join("*" for level in levels if row.p_value < level)
    return Cell(estimate or "n.i.", stars), Cell(error and f"({error})")


def _facts(keys: PaperTable, models: tuple[Overview, ...], study: StudyOverview) -> Iterator[tuple[str, list[str]]]:
    for effect in dict.fromkeys(effect for model in models for effect in model.absorbed):
        yield f"{study.labels.name(effect)} effects", ["Yes" if effect in model.absorbed else "No" for model in models]
    if len(set(methods := [describe.method_heading(model) for model in models])) > 1:
        yield "Method", methods
    yield "Weights", [study.labels.name(model.settings.weights or "") for model in models]
    yield "Outliers removed", [number(model.summary.removed or None) for model in models]
    same_contest = len({(model.plan.dataset, model.target, model.estimator.quantile) for model in models}) == 1
    statistics: dict[Statistic, tuple[str, Callable[[Overview], str]]] = {
        "errors": ("Standard errors", describe.errors_heading),
        "clusters": ("Clusters", lambda model: ", ".join(map(number, model.clusters))),
        "n": ("Observations", lambda model: number(model.summary.n)),
        "r2": ("R²", lambda model: fixed(model.summary.r2)),
        "adj_r2": ("Adjusted R²", lambda model: fixed(model.summary.adj_r2)),
        "within_r2": ("Within R²", lambda model: fixed(model.summary.within_r2)),
    }
    # Both mean something only beside each other: on the same rows, and on the target's own scale.
    if same_contest:
        contest, _ = study.standing(models[0])
        errors = {model: contest.error(study.standing(model)[1]) for model in models}
        statistics["rmse"] = (f"Held-out {contest.measure}", lambda model: number(errors[model]))
        if share_rows((model, model.shown.label) for model in models):
            statistics["aic"] = ("AIC", lambda model: fixed(model.summary.aic_original_scale, 1))
    for label, cell in (statistics[key] for key in keys.statistics if key in statistics):
        yield label, [cell(model) for model in models]


def _notes(models: tuple[Overview, ...], levels: list[float]) -> Iterator[str]:
    if len({describe.method_heading(model) for model in models}) == 1:
        quantile = models[0].estimator.quantile
        yield f"Fitted by {models[0].estimator.title}" + (f" at the {centre(quantile)}." if quantile else ".")
    if any(model.has_errors for model in models):
        yield "Standard errors are in parentheses."
    if without := [f"({place + 1})" for place, model in enumerate(models) if not model.has_equation]:
        yield f"The curves of {describe.everything(without)} have no coefficients to print."
    if any(math.isnan(row.estimate) for model in models if model.has_equation for row in model.rows("coefficients")):
        yield "n.i.: not identified."
    if levels and any(model.has_errors for model in models):
        yield ", ".join(f"{'*' * count} p < {level:g}" for count, level in enumerate(levels, 1)) + "."
