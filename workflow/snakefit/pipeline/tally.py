"""What to tell about a table's predictions: the rows that got none, and those to doubt."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from snakefit.errors import counted, listing, shortened
from snakefit.io.output import Block
from snakefit.io.table import Table
from snakefit.results.model import Model
from snakefit.results.new_rows import new_levels

# Only the commonest are kept, since each bad cell has a reason of its own.
_KINDS_KEPT, _KINDS_SHOWN = 100, 3


@dataclass
class Tally:
    model: Model
    rows: int = 0
    unpredicted: int = 0
    unseen: int = 0
    extrapolated: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    levels: Counter[str] = field(default_factory=Counter)

    def add(self, block: Block, table: Table) -> None:
        reasons, unseen = Counter(filter(None, block["reason"])), block["row"][block["unseen_level"]] - 1
        self.rows += len(block["row"])
        self.unpredicted += reasons.total()
        self.unseen += len(unseen)
        self.extrapolated += int(block["extrapolated"].sum())
        self.reasons = _commonest(self.reasons + reasons)
        if len(unseen):
            self.levels = _commonest(self.levels + new_levels(self.model.design, table, unseen))

    def sentences(self) -> Iterator[str]:
        if self.unpredicted:
            rows = counted(self.unpredicted, "row")
            yield f"No prediction for {rows}{_named(self.reasons)}. See the column `reason`."
        if self.unseen:
            rows = counted(self.unseen, "row")
            yield f"A level that training never saw in {rows}{_named(self.levels)}. See the column `unseen_level`."
        if self.extrapolated > self.unseen:
            yield f"Unlike the training rows: {counted(self.extrapolated, 'row')}. See the column `extrapolated`."


def _commonest(kinds: Counter[str]) -> Counter[str]:
    return Counter(dict(kinds.most_common(_KINDS_KEPT)))


def _named(kinds: Counter[str]) -> str:
    named = [f"{shortened(kind, 120)} ({count:,})" for kind, count in kinds.most_common(_KINDS_SHOWN)]
    return f": {listing([*named, 'others'] if len(kinds) > len(named) else named)}" if named else ""
