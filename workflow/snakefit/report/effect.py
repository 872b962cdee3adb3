"""A focus's effect in sentences, with its interval and units."""

import math

from snakefit.report import describe
from snakefit.report.labels import Labels
from snakefit.report.overview import Overview, centre
from snakefit.report.rounding import interval, level_percent, number, signed, within
from snakefit.report.tables.model import FLAT, curve_readings
from snakefit.results.tables.focus import FocusEffect

_UNIDENTIFIED = "The effect of {} cannot be told from the model's other terms"


def sentences(model: Overview) -> list[str]:
    """All that a model says of all its focuses."""
    return [text for focus in model.settings.focus for text in about(focus, model)]


def about(focus: str, model: Overview) -> list[str]:
    """The first one is the answer."""
    name = model.labels.name(focus)
    if not model.has_equation:
        if (column := focus.strip("`")) not in (row.predictor for row in model.ranked_predictors):
            return []
        reading = curve_readings(model).get(column, FLAT)
        return [f"{model.labels.name(model.target)} by {name}: {reading[:1].lower()}{reading[1:]}"]
    effects = effects_of(focus, model)
    if effects and not any(math.isfinite(effect.estimate) for effect in effects):
        return [_UNIDENTIFIED.format(name)]
    return list(dict.fromkeys(_sentence(effect, model) for effect in effects))


def effects_of(focus: str, model: Overview) -> list[FocusEffect]:
    """Those that could be estimated come first."""
    return sorted((row for row in model.rows("focus") if row.focus == focus), key=lambda row: math.isnan(row.estimate))


def _sentence(effect: FocusEffect, model: Overview) -> str:
    labels = model.labels
    if not math.isfinite(effect.estimate):
        return _UNIDENTIFIED.format(labels.name(effect.term) if effect.term else _step(effect, labels))
    in_percent = math.isfinite(effect.percent) and not effect.moderator
    size, bounds = _size(effect, model, in_percent)
    if not effect.predictor:
        return f"The coefficient of {labels.name(effect.term or '')} is {size}{bounds}"
    outcome = labels.name(model.target if in_percent else model.left_side)
    if (quantile := model.estimator.quantile) is not None:
        outcome = f"the {centre(quantile)} of {outcome}"
    if effect.moderator:
        claim = f"the effect on {outcome} of {_step(effect, labels)} differs by {size} {_moderation(effect, labels)}"
    else:
        claim = f"{_step(effect, labels)} goes with a change of {size} in {outcome}"
    if effect.held:
        claim = f"where {labels.name(effect.held)}, {claim}"
    elif not effect.term:
        claim = f"on average, {claim}"
    return describe.sentence_case(claim + bounds)


def _size(effect: FocusEffect, model: Overview, in_percent: bool) -> tuple[str, str]:
    if in_percent:
        error = (effect.percent_high - effect.percent_low) / 4
        size, low, high = (f"{within(v, error)}%" for v in (effect.percent, effect.percent_low, effect.percent_high))
        size, ends = signed(size), f"{low} to {high}" if math.isfinite(error) else ""
    else:
        size = signed(within(effect.estimate, effect.std_error))
        size = model.labels.amount(size, model.left_side) if effect.predictor else size
        ends = interval(effect.ci_low, effect.ci_high, effect.std_error)
    return size, f" ({level_percent(model.settings.level)} interval {ends})" if ends else ""


def _step(effect: FocusEffect, labels: Labels) -> str:
    predictor = effect.predictor or ""
    match effect.step:
        case "percent":
            return f"a 1% rise in {labels.name(predictor)}"
        case "level":
            return f"having {labels.name(predictor)} = {effect.level} rather than {effect.reference}"
        case "treatment":
            return f"a period under treatment, against period {number(int(effect.reference or 0))},"
    return f"one more unit of {labels(predictor)}"


def _moderation(effect: FocusEffect, labels: Labels) -> str:
    moderator = effect.moderator or ""
    match effect.moderator_step:
        case "percent":
            return f"for each 1% rise in {labels.name(moderator)}"
        case "level":
            return f"where {labels.name(moderator)} = {effect.moderator_level} rather than {effect.moderator_reference}"
    return f"for each unit more of {labels(moderator)}"
