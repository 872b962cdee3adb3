"""A file of any format, as named columns that are read in batches."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import polars as pl

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError

BATCH_CELLS = 1 << 21


class LayoutError(SnakefitError):
    """A file that a key under `read` would settle. New rows have no such keys, so the two parts stay apart."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}".strip())
        self.problem = problem


class Batch(NamedTuple):
    cells: pl.DataFrame
    # The share of the file that has been read.
    done: float


class Batches(Protocol):
    def __call__(self, keys: Collection[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        """The rows that are not empty, in the columns with these keys, of which there must be one.

        `numbers` may grow meanwhile. Those columns may come parsed, where their cells are numbers with a point.
        """


@dataclass
class Cells:
    """Columns go by a key, their position as text, since names may be empty or repeated."""

    names: dict[str, str]
    batches: Batches
    # For the audit, such as {"separator": ";"}.
    facts: dict[str, str]
    # The keys under `read` that would open another file like this one.
    options: Read
    # What the format itself knows about a column.
    categories: set[str] = field(default_factory=set)
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)


def keyed(names: list[str]) -> dict[str, str]:
    return {str(position): name for position, name in enumerate(names)}


def batch_rows(width: int) -> int:
    return max(BATCH_CELLS // max(width, 1), 256)
