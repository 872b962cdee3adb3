"""The user's names and units, in place of the names of columns and terms."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from snakefit.config.report import Label
from snakefit.data.audit import ColumnAudit

_CODING = re.compile(
    r"(?<![\w.])(?:C|factor|as\.factor|relevel)\((`[^`]*`|[\w.]+)(?:,(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)?\)"
)
_EVENT = re.compile(r"(?<![\w.])event\((?:[^()]|\([^()]*\))*\)")
# A level's brackets close at the end of a factor, so a level may hold brackets and colons of its own.
# They follow a name or a call, where those of a list open an argument.
_LEVEL = r"(?<![ =(,])\[(?:[TS]\.)?(?P<level>.*?)\](?=:|$)"


def is_named(term: str, name: str) -> bool:
    """Whether a config's `name` means this coefficient, or all of its levels: `year` names `C(year)[T.1983]`."""
    uncoded = _uncoded(term)
    spellings = (term, uncoded, uncoded.replace("[T.", "["), re.sub(_LEVEL, "", term), re.sub(_LEVEL, "", uncoded))
    return _squeezed(name) in map(_squeezed, spellings)


def names_in(term: str) -> list[str]:
    """The names of columns that a coefficient's name may be made of, without its levels."""
    stem = re.sub(_LEVEL, "", _uncoded(term))
    return [stem, *stem.split(":"), *re.findall(r"(?<=`)[^`]+(?=`)|[\w.]+", stem)]


def _uncoded(term: str) -> str:
    """Codings nest, as in relevel(factor(g), 2)."""
    plain, found = _CODING.subn(r"\1", term)
    return _uncoded(plain) if found else term


def _squeezed(name: str) -> str:
    return re.sub(r"[\s`]", "", name)


def with_file_labels(given: Mapping[str, str | Label], columns: Iterable[ColumnAudit]) -> dict[str, str | Label]:
    """Those that a Stata, SPSS or SAS file brings are the defaults."""
    return {**{row.column: row.label for row in columns if row.label}, **given}


class Labels:
    """`columns` are the table's own names, so that one such as `floor:area` is not taken for a product."""

    def __init__(self, given: Mapping[str, str | Label] | None = None, columns: Iterable[str] = ()) -> None:
        self._labels = {name: Label() for name in columns if re.search(r"[:\[(]", name)}
        for name, label in (given or {}).items():
            self._labels[name] = Label(name=label) if isinstance(label, str) else label

    def __call__(self, term: str) -> str:
        """For an axis or a table: `Weight (kg)`."""
        unit = self.unit(term)
        return f"{self.name(term)} ({unit})" if unit else self.name(term)

    def name(self, term: str) -> str:
        """For a sentence: `Weight`, `log(Weight)`, or `Species: Adelie × Weight`."""
        if term in self._labels:
            return self._labels[term].name or term
        return self._piece.sub(self._renamed, _EVENT.sub("event time", _uncoded(term)))

    def unit(self, term: str) -> str:
        """Empty unless this very column or term was given one: log(weight) is not in kg."""
        return self._labels.get(term, Label()).unit or ""

    def amount(self, number: str, term: str) -> str:
        """A number with its unit: `4.9 cm`."""
        unit = self.unit(term)
        return f"{number}{unit}" if unit in ("", "%") else f"{number} {unit}"

    @cached_property
    def _piece(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self._labels, key=len, reverse=True))) or "(?!)"
        named = rf"(?<![\w.])`?(?P<name>{names})`?(?![\w.(])"
        return re.compile(rf"{named}|{_LEVEL}|(?P<times>:)|`(?P<quoted>[^`]*)`|'[^']*'", re.DOTALL)

    def _renamed(self, piece: re.Match[str]) -> str:
        match piece.lastgroup:
            case "name":
                return self.name(piece["name"])
            case "level":
                # A basis numbers its columns, and has no levels.
                is_index = piece.string[: piece.start()].endswith(")") and piece[0] == f"[{piece['level']}]"
                return piece[0] if is_index else f": {piece['level']}"
            case "times":
                return " × "
        return piece["quoted"] or piece[0]
