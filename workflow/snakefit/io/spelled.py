"""A column of text as its distinct cells, so that each spelling is interpreted once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snakefit.arrays import Floats, Integers, Mask
from snakefit.errors import shortened
from snakefit.io.numbers import MICROSECONDS_PER_DAY, is_date, missing_cells
from snakefit.io.rules import Rule
from snakefit.io.table import Coded

INVISIBLE = "[\0\u200b\ufeff]"


def as_text(cells: pl.Series) -> pl.Series:
    """Typed cells as a CSV would spell them."""
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / MICROSECONDS_PER_DAY
    text = cells.cast(pl.String)
    if cells.dtype.is_float():
        return text.str.strip_suffix(".0").replace("NaN", None)
    return text.str.replace(r"( 00:00:00)?\.0+$", "") if is_date(cells.dtype) else text


class Spellings:
    """The distinct cells of a column, gathered batch by batch."""

    def __init__(self) -> None:
        # Polars forgets the categories once no series has them.
        self._categories = pl.Categories.random()
        self._anchor = pl.Series(dtype=pl.Categorical(self._categories))

    @property
    def known(self) -> pl.Series:
        return self._categories.to_series()

    def codes(self, cells: pl.Series) -> Integers:
        """Each cell's position among them, or -1."""
        return as_text(cells).cast(self._anchor.dtype).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


@dataclass
class Spelled:
    """A column's distinct trimmed cells in sorted order, and each row's position among them (-1 for missing)."""

    labels: pl.Series
    codes: Integers

    @classmethod
    def of(cls, cells: pl.Series, rule: Rule) -> "Spelled":
        spellings = Spellings()
        codes = spellings.codes(cells)
        return cls.tidied(spellings.known, codes, rule)

    @classmethod
    def tidied(cls, spellings: pl.Series, codes: Integers, rule: Rule) -> "Spelled":
        """`codes` are positions in `spellings`, of which several may turn out to be the same, or missing."""
        text = spellings
        if text.str.contains(r"[^ -~]").any():
            text = text.str.replace_all(INVISIBLE, "").str.normalize("NFC")
        text = text.str.strip_chars()
        text = text.set(missing_cells(text, rule), None)
        ranks = np.append(text.rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1, np.int32(-1))
        # Any one spelling of each rank gives its label, which saves a second sort.
        chosen = np.zeros(ranks.max() + 2, np.int64)
        chosen[ranks] = np.arange(len(ranks))
        return cls(text.gather(chosen[:-1]), ranks[codes])

    def share(self, chosen: Mask) -> float:
        """The share of filled cells whose label is among the `chosen`."""
        counts = np.bincount(self.codes + 1, minlength=len(chosen) + 1)[1:]
        return float(counts[chosen].sum() / counts.sum()) if counts.any() else 1.0

    def first(self, chosen: Mask) -> str | None:
        """The first cell whose label is among the `chosen`, for a message."""
        for row in self._rows(chosen)[:1] if chosen.any() else ():
            return f"'{shortened(self.labels[int(self.codes[row])])}' in row {row + 1}"
        return None

    def by_row(self, parsed: Floats) -> Floats:
        return np.append(parsed, np.nan)[self.codes]

    def strays(self, parsed: Floats, most: int | None = None) -> dict[int, str]:
        """The rows whose cell has no value in `parsed`, with that cell."""
        rows = self._rows(np.isnan(parsed))[:most]
        return dict(zip(rows.tolist(), map(shortened, self.labels.gather(self.codes[rows])), strict=True))

    def coded(self) -> Coded:
        return Coded(self.codes, self.labels.to_list())

    def _rows(self, chosen: Mask) -> Integers:
        return np.flatnonzero(np.append(chosen, False)[self.codes])


def relabelled(values: Coded, value_labels: dict[str, str], rule: Rule) -> Coded:
    """Levels under the file's own names, and in its order. A name may itself be listed as missing."""
    if not value_labels:
        return values
    names = [value_labels.get(label, label) for label in values.labels]
    present = set(names) - set(rule.missing or ())
    levels = [name for name in dict.fromkeys([*value_labels.values(), *names]) if name in present]
    positions = {name: position for position, name in enumerate(levels)}
    return Coded(np.array([*(positions.get(name, -1) for name in names), -1], np.int32)[values.codes], levels)
