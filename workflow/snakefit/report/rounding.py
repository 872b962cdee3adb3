"""Numbers for reading: no more digits than they are known to."""

import math
from collections.abc import Sequence

# Ticks are multiples of a step up to this share of it, which is rounding.
_TICK_SLACK = 1e-6
# Outside this range a number reads better with an exponent.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-6, 1e9


def _absent(value: float | None) -> bool:
    return value is None or math.isnan(value)


def _to_place(value: float, place: int, reference: float) -> str:
    """`value` down to the digit worth 10^place. Very large or small ones get the exponent of `reference`."""
    if _SMALLEST_PLAIN <= reference < _LARGEST_PLAIN or not reference:
        text = f"{round(value, -place) + 0.0:,.{max(-place, 0)}f}"
    else:
        exponent = math.floor(math.log10(reference))
        text = f"{round(value / 10.0**exponent, exponent - place) + 0.0:.{max(exponent - place, 0)}f}e{exponent}"
    return text.replace("-", "−")


def number(value: float | None, digits: int = 3) -> str:
    if value is None or _absent(value):
        return ""
    if math.isinf(value) or isinstance(value, int) or (abs(value) < _LARGEST_PLAIN and value == round(value)):
        return f"{value + 0:,.0f}".replace("inf", "∞").replace("-", "−")
    place = math.floor(math.log10(abs(value))) - digits + 1
    return _to_place(value, min(place, 0) if abs(value) < _LARGEST_PLAIN else place, abs(value))


def within(value: float | None, error: float | None) -> str:
    """Rounded at the second digit of its standard error."""
    if value is None or error is None or not math.isfinite(value) or not 0 < error < math.inf:
        return number(value, 4)
    place = math.floor(math.log10(error)) - 1
    return _to_place(value, max(place, math.floor(math.log10(abs(value) or error)) - 14), max(abs(value), error))


def signed(text: str) -> str:
    """A rounded number as a change."""
    return f"+{text}" if text[:1].isdigit() and text.strip("0.%") else text


def interval(low: float, high: float, error: float = math.nan) -> str:
    """Give the `error` that the estimate was rounded to, so that the ends have as many digits."""
    error = error if error > 0 else (high - low) / 4
    return "" if _absent(high - low) else f"{within(low, error)} to {within(high, error)}"


def fixed(value: float | None, places: int = 3) -> str:
    if value is None or not abs(value) < 1e6:
        return number(value)
    return _to_place(value, -places, 1.0)


def p_value(value: float | None) -> str:
    if value is None or _absent(value):
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_equals(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def level_percent(level: float) -> str:
    """A level as it was typed: 97.5% is not 98%."""
    return f"{100 * level:g}%"


def percent(share: float | None) -> str:
    if share is None or _absent(share):
        return ""
    # 99.96% must not read as all of it.
    places = next((places for places in range(6) if round(100 * share, places) != 100), 0)
    return fixed(100 * share, places) + "%"


def datum(value: float | None, digits: int = 6) -> str:
    """A value as the data holds it. Four digits get no separator, as they may be a year."""
    text = number(value, digits)
    if "." in text and "e" not in text:
        text = text.rstrip("0").removesuffix(".")
    return text.replace(",", "") if value is not None and abs(value) < 10_000 else text


def ticks(values: Sequence[float]) -> list[str]:
    """Evenly spaced values, to the fewest decimals that show them all. Those below 10,000 may be years."""
    if len(values) < 2 or values[0] == values[1]:
        return [datum(value) for value in values]
    step, largest = abs(values[1] - values[0]), max(map(abs, values))
    coarsest = math.floor(math.log10(step) + _TICK_SLACK)
    exact = (
        place
        for place in range(coarsest, coarsest - 3, -1)
        if all(abs(round(value, -place) - value) <= _TICK_SLACK * step for value in values)
    )
    place = next(exact, coarsest - 2)
    texts = [_to_place(value, place, largest) if abs(value) > _TICK_SLACK * step else "0" for value in values]
    return [text.replace(",", "") for text in texts] if largest < 10_000 else texts
