"""The one error that users see, and help with wording it."""

import difflib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class SnakefitError(ValueError):
    """A mistake in the config or the data. The message names the place and the remedy."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place` in front of any SnakefitError raised inside."""
    try:
        yield
    except SnakefitError as error:
        raise SnakefitError(f"{place}: {error}") from None


def listing(items: Iterable[object], most: int = 8) -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or lists them when none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(word.casefold()[:200], by_folded, n=1):
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"The choices are {listing(by_folded.values(), 20)}." if by_folded else "There are none."


def require_file(path: Path) -> None:
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a name that is too long)
        others = sorted(str(other) for other in path.parent.glob("*.*")) if os.path.isdir(path.parent) else []  # noqa: PTH112
        hint = suggestion(str(path), others) if others else "Paths start from the folder that the study runs in."
        raise SnakefitError(f"there is no such file. {hint}")
    if not os.access(path, os.R_OK):
        raise SnakefitError("you may not read this file. Check its permissions.")
