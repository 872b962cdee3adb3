"""How a table's cells were read, so that new rows can be read alike. Saved models hold these types."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from snakefit.config.dataset import Dataset, Read
from snakefit.errors import SnakefitError, listing, suggestion

DEFAULT_MISSING = ("na", "n/a", "#n/a", "nan", "null")


class Rule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one column's cells mean. It gives a cell its value without looking at any other cell."""

    # None takes both numbers and dates.
    kind: Literal["number", "date", "text"] | None = None
    # None stands for DEFAULT_MISSING, in any case.
    missing: tuple[str, ...] | None = None
    decimal: Literal[".", ","] = "."
    # Whether the other mark is known to separate thousands.
    grouped: bool = False
    # A currency or percent sign.
    unit: str | None = None
    # An order such as `day_first`, or a format such as `%y/%m/%d`.
    dates: str | None = None
    # The start of the hundred years that two digits stand for.
    first_year: int | None = None
    # Whether levels go by their value, so that 2.0 is the level 2 and 10% the level 0.1.
    numbered: bool = False
    # The file's own names for its codes, in the order of the levels.
    value_labels: dict[str, str] = {}

    @classmethod
    def declared(cls, name: str, dataset: Dataset) -> "Rule":
        """What the dataset's keys say of a column."""
        read = dataset.read
        return cls(
            missing=dataset.missing.get(name) if isinstance(dataset.missing, dict) else dataset.missing,
            decimal=read.decimal or ".",
            grouped=read.decimal is not None,
            dates=read.dates,
            first_year={1900: 1940, 2000: 1970, None: None}[read.century],
        )


class Rules(Struct, frozen=True, omit_defaults=True):
    """The columns that a model needs, and the layout of the file that it was fitted on."""

    columns: dict[str, Rule]
    # Those of the columns that new rows may come without.
    optional: tuple[str, ...] = ()
    read: Read = Read()

    def require(self, names: Sequence[str], also: Collection[str] = ()) -> None:
        """Refuse new rows whose columns, `names`, lack a needed one or hold it twice."""
        counts, needed = Counter(names), [name for name in self.columns if name not in self.optional]
        if lacking := [name for name in (*needed, *also) if not counts[name]]:
            hint = suggestion(lacking[0], (name for name in names if name not in self.columns))
            if not hint.startswith("Did you mean"):
                hint = f"The columns are {listing(names, 20)}."
            more = f" Also needed: {listing(lacking[1:])}." if lacking[1:] else ""
            raise SnakefitError(f"there is no column '{lacking[0]}'. {hint}{more}")
        for name in (*self.columns, *also):
            if counts[name] > 1:
                raise SnakefitError(f"two columns are called '{name}'. Rename one.")
