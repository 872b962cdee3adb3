"""A focus's effect in one sentence, with its interval and units."""

import math

from snakefit.report import describe
from snakefit.report.labels import Labels
from snakefit.report.overview import Overview, centre
from snakefit.report.rounding import interval, level_percent, number, signed, within
from snakefit.results.tables.focus import FocusEffect


def sentence(effect: FocusEffect, model: Overview) -> str:
    labels = model.labels
    if not math.isfinite(effect.estimate):
        return f"The effect of {labels.name(effect.term or effect.focus)} cannot be told from the model's other terms"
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
