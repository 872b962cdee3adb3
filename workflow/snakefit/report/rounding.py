"""Numbers for reading: no more digits than they are known to."""

import math


def _absent(value: float | None) -> bool:
    return value is None or math.isnan(value)


def _grouping(value: float) -> str:
    """Four digits need no separator, and may be a year."""
    return "," if abs(value) >= 10_000 else ""


def _to_place(value: float, place: int, reference: float) -> str:
    """`value` down to the digit worth 10^place. Very large or small ones get the exponent of `reference`."""
    if 1e-4 <= reference < 1e9 or not reference:
        text = f"{round(value, -place) + 0.0:{_grouping(value)}.{max(-place, 0)}f}"
    else:
        exponent = math.floor(math.log10(reference))
        text = f"{round(value / 10.0**exponent, exponent - place) + 0.0:.{max(exponent - place, 0)}f}e{exponent}"
    return text.replace("-", "−")


def number(value: float | None, digits: int = 3) -> str:
    if value is None or _absent(value):
        return ""
    if math.isinf(value) or not value or (isinstance(value, int) or (abs(value) < 1e9 and value == round(value))):
        return f"{value + 0:{_grouping(value)}.0f}".replace("inf", "∞").replace("-", "−")
    place = math.floor(math.log10(abs(value))) - digits + 1
    return _to_place(value, min(place, 0) if abs(value) < 1e9 else place, abs(value))


def within(value: float | None, error: float | None) -> str:
    """Rounded at the second digit of its standard error."""
    if value is None or error is None or not math.isfinite(value) or not 0 < error < math.inf:
        return number(value, 4)
    place = math.floor(math.log10(error)) - 1
    return _to_place(value, max(place, math.floor(math.log10(abs(value) or error)) - 14), max(abs(value), error))


def interval(low: float, high: float) -> str:
    error = (high - low) / 4
    return "" if _absent(error) else f"{within(low, error)} to {within(high, error)}"


def fixed(value: float | None, places: int = 3) -> str:
    if value is None or not abs(value) < 1e6:
        return number(value)
    return _to_place(value, -places, 1.0)


def p_value(value: float | None) -> str:
    if value is None or _absent(value):
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def percent(share: float | None) -> str:
    if share is None or _absent(share):
        return ""
    # 99.96% must not read as all of it.
    places = next((places for places in range(6) if round(100 * share, places) != 100), 0)
    return fixed(100 * share, places) + "%"
