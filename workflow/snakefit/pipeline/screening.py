"""What `init` makes of each column of a table: a predictor, a code, or something to leave out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc

from snakefit.arrays import Floats, Integers
from snakefit.io.distinct import number_label
from snakefit.io.table import Coded, Table, is_missing

TIME_NAME = re.compile(r"(?i)(.*[\W_])?(year|yr|time|date|period|day|week|month|quarter|trend)|t")
_VISIT_NAME = re.compile(r"(?i)(.*[\W_])?(year|day|week|month|hour|visit|wave|session|occasion|trial|round)s?")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key|index|rownames?|row))|.*[a-z](Id|ID)|[A-Z]{1,2}ID|(?i:id)[\W_].*|Unnamed: \d+"
    r"|(?i:(sample|case|serial|record|patient|subject|customer|account|order|invoice)[\W_]?(no|nr|num|number)\.?)"
)
# These name an identifier only where no value repeats.
_SERIAL_NAME = re.compile(r"(?i)(.*[\W_])?(no|nr|num|number|code|serial|order|obs|case|record)\.?|.*[^ab]id")
_POSTCODE_NAME = re.compile(r"(?i)(.*[\W_])?(zip|zip_?code|post_?code|postal_?code|fips)")
_NO_ANSWER = re.compile(r"(?i)\W*|x+|n\W?[adkr]\W?|dk|tb[acd]|(unk|miss|refus|not? |don.?t|null|nan|blank|empty).*")
_CODES_FOR_MISSING = (99, 999, 9999, 99999)
# A level with fewer rows is too small for a coefficient of its own.
_ROWS_IN_A_GROUP = 10
_FEWEST_UNITS, _FEWEST_VALUES = 10, 3
# The correlation between the target's means at neighbouring values, below which their order means nothing.
_NO_ORDER = 0.4
_CHANCE = 1e-4
_LONGEST_LEVEL = 60
_FEW_LEVELS = 20
_FEW_SPELLINGS = 10
_COMPARED_ROWS = 10_000
_NEAR_COPY = 0.99


@dataclass(eq=False)
class Candidate:
    """A column, on the rows that a study would fit."""

    table: Table
    name: str
    rows: Integers

    @property
    def kind(self) -> str:
        return self.table.layout.columns[self.name].kind

    @property
    def values(self) -> Floats:
        """Levels count as their codes."""
        values = self.table.read(self.name, self.rows)
        return np.where(is_missing(values), np.nan, values.codes) if isinstance(values, Coded) else values

    @property
    def filled(self) -> Floats:
        return (values := self.values)[~np.isnan(values)]

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.filled))

    @property
    def strays(self) -> list[str]:
        strays = self.table.layout.columns[self.name].strays
        return sorted({strays[row] for row in np.intersect1d(list(strays), self.rows).tolist()})

    @property
    def holds_codes(self) -> bool:
        """Whether its numbers are really levels: shops, postcodes, or a few beside `3+` or `other`, or `12B`."""
        if self.kind != "number":
            return False
        strays, few = self.strays, self.distinct <= _FEW_LEVELS and self._repeats
        if any(re.search(r"\d", text) for text in strays):
            return few or (len(strays) > _FEW_SPELLINGS and self._whole)
        if few and not all(map(_NO_ANSWER.fullmatch, strays)):
            return True
        if _POSTCODE_NAME.fullmatch(self.name):
            return self._whole and self._repeats
        return self._named_as_identifier and self._is_shared

    def names_units(self, clocks: Iterable["Candidate"]) -> bool:
        """Whether it tells apart people, firms or the like, of which each has several rows."""
        if self.is_clock or self.distinct < _FEWEST_UNITS or not self._is_shared or not self._whole:
            return False
        return self._named_as_identifier or any(map(self.fills_a_grid, clocks))

    def fills_a_grid(self, other: "Candidate") -> bool:
        """Whether each pair of values has one row at most, and most pairs have one."""
        n_rows = len(self.rows)
        if not n_rows <= self.distinct * other.distinct <= 2 * n_rows:
            return False
        return np.unique([self.values, other.values], axis=1).shape[1] == n_rows

    def has_order(self, y: Floats) -> bool:
        """Whether the target is alike at neighbouring values, as it is for an age and not for a person's number."""
        means = self._group_means(y)[0]
        return bool(np.mean(np.diff(means) ** 2) <= 2 * (1 - _NO_ORDER) * np.var(means))

    def _groups_differ(self, y: Floats) -> bool:
        """Whether rows that share a value have like targets, by the F test. Serial numbers may repeat by chance."""
        if not self._is_shared:
            return False
        means, counts, y = self._group_means(y)
        if not np.ptp(y):
            return False
        unexplained = max(1 - counts @ (means - y.mean()) ** 2 / (len(y) * y.var()), 0)
        return bool(betainc((len(y) - len(means)) / 2, (len(means) - 1) / 2, unexplained) < _CHANCE)

    def _group_means(self, y: Floats) -> tuple[Floats, Integers, Floats]:
        """The target's mean and the rows at each value in order, and the target on all those rows."""
        both = np.isfinite(x := self.values) & np.isfinite(y)
        _, groups, counts = np.unique(x[both], return_inverse=True, return_counts=True)
        return np.bincount(groups, y[both]) / counts, counts, y[both]

    @property
    def missing_spellings(self) -> list[str]:
        """Text among its numbers or dates, and values such as -999 that lie apart from all others."""
        if self.kind == "text" or len(strays := self.strays) > _FEW_SPELLINGS:
            return []
        filled = self.filled
        codes = np.unique(filled[np.isinf(filled)]).tolist()
        for code in (sign * code for code in _CODES_FOR_MISSING for sign in (-1, 1)):
            if code in filled and len(others := filled[filled != code]):
                lone_negative = code < 0 <= others.min()
                if lone_negative or (abs(code) > 99 and abs(code) > 3 * np.abs(others).max()):
                    codes.append(code)
        return [*strays, *map(number_label, codes)]

    @property
    def _named_as_identifier(self) -> bool:
        """A `price_index` is a measure, unless no two rows share a value."""
        if self.name.lower().endswith("index") and self.distinct < len(self.filled):
            return False
        return self.kind != "date" and bool(_IDENTIFIER_NAME.fullmatch(self.name)) and self._whole

    @property
    def is_clock(self) -> bool:
        return self.kind == "date" or bool(TIME_NAME.fullmatch(self.name) or _VISIT_NAME.fullmatch(self.name))

    def unusable(self) -> str | None:
        if fault := self.table.layout.columns[self.name].fault:
            return f"cannot be read yet: {' '.join(fault.rstrip('.').split())}"
        if strays := self.strays:
            return f"has {len(strays):,} different texts among its {self.kind}s, such as '{strays[0]}'"
        if "`" in self.name:
            return "has a backtick in its name"
        if not self.distinct:
            return "is empty"
        return "never varies" if len(np.unique(self.values)) < 2 else None

    def reason_to_omit(self, y: Floats) -> str | None:
        if reason := self.unusable():
            return reason
        if len(self.filled) < min(_FEWEST_VALUES, len(self.rows) / 10):
            return "is all but empty"
        if (self._named_as_identifier and not self._repeats and not self._groups_differ(y)) or self.name == "rownames":
            return "looks like an identifier"
        if self.kind == "text":
            return self._reason_to_omit_text()
        if self.kind == "number" and self._is_serial:
            return "looks like an identifier"
        return "seems to be computed from the target" if self._is_function_of(y) else None

    def likeness(self, y: Floats) -> float | None:
        """Its correlation with the target, in values or in ranks, if it all but equals the target."""
        x, y = self._beside(y)
        if self.kind == "text" or len(x) < 10 or not np.ptp(x) or not np.ptp(y) or TIME_NAME.fullmatch(self.name):
            return None
        ranks = [np.searchsorted(np.sort(values), values) for values in (x, y)]
        correlation = max((np.asarray(np.corrcoef(one, other))[0, 1] for one, other in ((x, y), ranks)), key=abs)
        return float(correlation) if abs(correlation) >= _NEAR_COPY and self.kind != "date" else None

    @property
    def _whole(self) -> bool:
        return not np.any(self.filled % 1)

    @property
    def _is_shared(self) -> bool:
        return 0 < 2 * self.distinct <= len(self.filled)

    @property
    def _repeats(self) -> bool:
        return self.distinct * _ROWS_IN_A_GROUP <= len(self.filled)

    @property
    def _is_serial(self) -> bool:
        filled = self.filled
        if self.distinct < max(len(filled), 6) or not self._whole or TIME_NAME.fullmatch(self.name):
            return False
        # Some rows may have been taken out since they were numbered.
        counts_rows = np.ptp(filled) < 2 * len(filled) and 0 <= filled.min() <= max(len(filled) / 10, 1)
        long_and_even = filled.min() >= 1e7 and len(str(int(filled.min()))) == len(str(int(filled.max())))
        return bool(counts_rows or (len(filled) >= 30 and (long_and_even or _SERIAL_NAME.fullmatch(self.name))))

    def _reason_to_omit_text(self) -> str | None:
        levels = self.table.whole(self.name)
        assert isinstance(levels, Coded)
        long = np.mean([len(label) for label in levels.labels[:1000]]) > _LONGEST_LEVEL
        if long and self.distinct > _FEW_LEVELS and not self._repeats:
            return "is free text"
        if self.distinct > max(len(self.filled) / 2, 3):
            return f"has {self.distinct:,} different texts in {len(self.filled):,} rows"
        return None

    def _beside(self, y: Floats) -> tuple[Floats, Floats]:
        x = self.values
        both = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        both = both[:: 1 + len(both) // _COMPARED_ROWS]
        return x[both], y[both]

    def _is_function_of(self, y: Floats) -> bool:
        """A copy of the target in other units, or its log, orders the rows just as the target does."""
        x, y = self._beside(y)
        if len(x) < 50:
            return False
        steps = np.sign(np.diff(x[np.argsort(y)]))
        # Two series that both just rise through the file, such as a year and a total, are no copies.
        in_file_order = len(set(np.sign(np.diff(x))) - {0}) == 1
        timely = self.kind == "date" or TIME_NAME.fullmatch(self.name)
        return bool(abs(steps.sum()) == np.count_nonzero(steps) >= 20 and not (in_file_order and timely))


def clocks_among(columns: Iterable[Candidate]) -> list[Candidate]:
    return [column for column in columns if column.is_clock and column.distinct > 1]
