"""Dates, which tables hold as days since 1970: their parts, and their spelling as levels."""

import re

import numpy as np

from snakefit.arrays import Floats

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ][\d:.]+)?)?")
_SECONDS = 86_400
_EPOCH, _DAY = np.datetime64(0, "D"), np.timedelta64(1, "D")


def months_since_1970(days: Floats) -> Floats:
    known = np.isfinite(days)
    whole = np.floor(np.where(known, days, 0)).astype(np.int64)
    return np.where(known, whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64), np.nan)


def working_days_since_1970(days: Floats) -> Floats:
    """A day of the weekend counts as the Monday after it."""
    weeks, day = np.divmod(np.floor(days) + 3, 7)
    return 5 * weeks + np.minimum(day, 5)


def year(days: Floats) -> Floats:
    return 1970 + months_since_1970(days) // 12


def month(days: Floats) -> Floats:
    return 1 + months_since_1970(days) % 12


def weekday(days: Floats) -> Floats:
    """Monday is 1. The first day of 1970 was a Thursday."""
    return 1 + (np.floor(days) + 3) % 7


def hour(days: Floats) -> Floats:
    return np.round(days * _SECONDS) // 3600 % 24


def spelled(days: Floats) -> list[str]:
    seconds = np.round(days * _SECONDS).astype(np.int64).astype("datetime64[s]")
    return list(np.datetime_as_string(seconds, "s" if np.any(days % 1) else "D").tolist())


def number_of(text: str) -> float:
    """What a date such as 2024-12-31, a month or a weekday stands for; NaN for other text."""
    for names in (MONTHS, WEEKDAYS):
        if text in names:
            return names.index(text) + 1.0
    try:
        return float((np.datetime64(text) - _EPOCH) / _DAY) if _ISO.fullmatch(text) else np.nan
    except ValueError:
        return np.nan
