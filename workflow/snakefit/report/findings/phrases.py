"""The register of each finding's words, and the pieces that they share."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from snakefit.errors import listing
from snakefit.report.grouping import first_few
from snakefit.report.labels import Labels

QUARTERS = {1: "lowest", 2: "second", 3: "third", 4: "highest"}
_NAMED = 5

Explain: TypeAlias = Callable[..., str]
WORDS: dict[str, tuple[str, Explain]] = {}
"""For each code, its title and the function that explains it from a `Phrases` and the finding's values."""


def titled(title: str) -> Callable[[Explain], Explain]:
    """Register a function under its own name, which is the finding's code."""

    def register(explain: Explain) -> Explain:
        WORDS[explain.__name__] = (title, explain)
        return explain

    return register


class Phrases:
    """Words one finding. A list that is too long for a sentence is kept whole in `details`."""

    def __init__(self, labels: Labels, target: str) -> None:
        self.name, self.target = labels.name, labels.name(target)
        self.details: list[str] = []

    def some(self, items: Iterable[str]) -> str:
        shown = first_few(whole := list(items), _NAMED, "more")
        if shown != whole:
            self.details += whole
        # Levels such as "blue, grey" would run together.
        return "; ".join(shown) if any(", " in item for item in shown) else listing(shown)

    def names(self, terms: Iterable[str]) -> str:
        return self.some(map(self.name, terms))

    def rows(self, numbers: list[int]) -> str:
        return f"{'row' if len(numbers) == 1 else 'rows'} {self.some(map(str, numbers))}"


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
