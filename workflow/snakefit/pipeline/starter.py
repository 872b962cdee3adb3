"""A first study for a table that snakefit has not seen."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from snakefit.config.dataset import Dataset
from snakefit.data.expressions import quoted
from snakefit.errors import SnakefitError, listing, shortened
from snakefit.io.sources import open_table
from snakefit.io.table import Table, is_missing
from snakefit.io.text import is_unicode
from snakefit.pipeline.screening import Candidate, clocks_among
from snakefit.pipeline.series import Series, date_parts, find_series

# A category with more levels would bury the other coefficients. The additive model shrinks its levels instead.
_MOST_LEVELS = 50
_SPARE_ROWS = 5


@dataclass
class Starter:
    config: str
    # What the user should know before running it. The config says the same in its comments.
    notes: list[str]


def starter(path: str, target: str) -> Starter:
    try:
        dataset, table = _read(path, target)
    except SnakefitError as error:
        if "`read" not in str(error):
            raise
        raise SnakefitError(
            f"{error} Such keys go in a config: write the example with `snakefit init` alone, and put this table in it."
        ) from None
    return _Writer(dataset, table, target).write()


def _read(path: str, target: str) -> tuple[Dataset, Table]:
    """The table, with the keys that let a study use as much of it as possible."""
    table = open_table(path, dataset := Dataset(path=path))
    _require_target(table, target)
    dataset = replace(dataset, exclude=tuple(row + 1 for row in table.layout.suspect_rows))
    # A list of missing spellings replaces the usual ones, so reading again shows which of those the file has too.
    while (settled := _with_cell_keys(dataset, table, target)) != dataset:
        table = open_table(path, dataset := settled)
    return dataset, table


def _with_cell_keys(dataset: Dataset, table: Table, target: str) -> Dataset:
    codes, missing = list(dataset.categorical), {}
    columns = _candidates(table, dataset)
    clocks = clocks_among(columns.values())
    for name, column in columns.items():
        numbered = column.kind == "number" and column.names_units(clocks)
        if name != target and (column.holds_codes or (numbered and not column.has_order(columns[target].values))):
            codes.append(name)
            continue
        # A target of 999 may well be true.
        found = [text for text in column.missing_spellings if name != target or not text.isdigit()]
        if spellings := [*_missing(dataset, name), *found]:
            missing[name] = tuple(dict.fromkeys(["NA", *spellings]))
    return replace(dataset, categorical=tuple(codes), missing=missing or None)


def _missing(dataset: Dataset, name: str) -> tuple[str, ...]:
    return dataset.missing.get(name, ()) if isinstance(dataset.missing, dict) else ()


def _require_target(table: Table, target: str) -> None:
    source, names = table.layout.source, {name.casefold(): name for name in table.layout.columns}
    if target not in table.layout.columns:
        close = [*difflib.get_close_matches(target.casefold(), names), *(n for n in names if target.casefold() in n)]
        if nearest := [f"'{names[name]}'" for name in dict.fromkeys(close)][:3]:
            raise SnakefitError(f"{source} has no column '{target}'. Did you mean {' or '.join(nearest)}?")
    table.require([target])
    if (kind := table.layout.columns[target].kind) != "number":
        held = "dates" if kind == "date" else kind
        raise SnakefitError(f"{source}: the target '{target}' holds {held}. Choose a column of numbers.")


def _candidates(table: Table, dataset: Dataset, target: str | None = None) -> dict[str, Candidate]:
    rows = np.delete(np.arange(table.layout.n_rows), [row - 1 for row in dataset.exclude])
    fitted = rows[~is_missing(table.read(target, rows))] if target else rows
    return {name: Candidate(table, name, rows if name == target else fitted) for name in table.layout.columns}


class _Writer:
    def __init__(self, dataset: Dataset, table: Table, target: str) -> None:
        self._dataset, self._table, self._target = dataset, table, target
        self._columns = _candidates(table, dataset, target)
        outcome = self._columns.pop(target)
        if fault := outcome.unusable() or ("never varies" if outcome.distinct < 2 else None):
            raise SnakefitError(
                f"{dataset.path}: the target '{target}' {fault}. Change that, or choose another column."
            )
        self._y = outcome.filled
        reasons = {name: column.reason_to_omit(self._y) for name, column in self._columns.items()}
        self._omitted = {name: reason for name, reason in reasons.items() if reason}
        self._predictors = [column for name, column in self._columns.items() if name not in self._omitted]
        if not self._predictors:
            why = listing(f"'{name}' {reason}" for name, reason in self._omitted.items())
            raise SnakefitError(f"{dataset.path} has no column that could predict '{target}'. {why}".strip())
        clocks = clocks_among(self._predictors)
        self._units = [c for c in self._predictors if c.kind == "text" and c.names_units(clocks)]
        self._plain = [
            c for c in self._predictors if c.kind != "text" or c.distinct <= _MOST_LEVELS
        ] or self._predictors
        self._notes: list[str] = []

    def write(self) -> Starter:
        series = find_series(self._predictors)
        lines = [
            "# yaml-language-server: $schema=schema.json",
            "# A first study. Change what you like: README.md beside this file explains every key.",
            "",
            "report:",
            f"  title: {_text(f'What predicts {self._target}?')}",
            "",
            "datasets:",
            "  data:",
            *(f"    {line}" for line in self._dataset_keys(series)),
            "",
            *self._remarks(),
            "experiments:",
            *(f"  {line}" for line in self._experiments(series)),
        ]
        return Starter("\n".join(lines) + "\n", self._notes)

    def _note(self, text: str) -> str:
        self._notes.append(text := "".join(c if c.isprintable() else " " for c in text))
        return f"# {text}"

    def _dataset_keys(self, series: Series | None) -> Iterator[str]:
        dataset = self._dataset
        yield f"path: {_text(dataset.path)}"
        if (encoding := self._table.layout.read.encoding) and not is_unicode(encoding):
            yield self._note(f"The file is not Unicode, and was taken for {encoding}. Check the letters of its names.")
            yield f"read: {{encoding: {encoding}}}"
        if dataset.exclude:
            rows = listing(dataset.exclude)
            yield self._note(f"Excluded as totals: row {rows}. If that is data, put `read: {{totals: false}}` instead.")
            yield f"exclude: {list(dataset.exclude)}"
        used = [self._target, *(column.name for column in self._predictors)]
        if missing := {name: spellings for name in used if (spellings := _missing(dataset, name))}:
            found = listing(f"'{text}' in {name}" for name, spellings in missing.items() for text in spellings[1:])
            yield self._note(f"Taken as missing: {found}.")
            yield "missing:"
            yield from (f"  {_text(name)}: {_list(spellings)}" for name, spellings in missing.items())
        if codes := [name for name in dataset.categorical if name in used]:
            yield self._note(f"Taken as levels, not as amounts: {listing(codes)}.")
            yield f"categorical: {_list(codes)}"
        if series:
            yield self._note(f"The rows form a series in {series.time}, so models are scored on later rows only.")
            yield f"validation: {{time: {_text(series.time, in_brackets=True)}}}"
        elif self._units:
            unit = max(self._units, key=lambda column: column.distinct).name
            key = f"validation: {{group: {_text(unit, in_brackets=True)}}}"
            yield self._note(f"Scores hold for new rows whose {unit} is in this table. For any other, add `{key}`.")
        else:
            yield "# If new rows will come from other groups (people, sites) or later times, score them that way:"
            yield "# validation: {group: column}, or {time: column}"

    def _remarks(self) -> Iterator[str]:
        for name, reason in self._omitted.items():
            yield self._note(f"Left out: {shortened(name)}, which {reason}.")
        for column in self._predictors:
            if column not in self._plain:
                yield self._note(f"Only the additive model uses {column.name}, which has {column.distinct:,} levels.")
        likeness = {column.name: column.likeness(self._y) for column in self._predictors}
        if copies := [name for name, correlation in likeness.items() if correlation]:
            described = listing(f"{name} (correlation {likeness[name]:.3f})" for name in copies)
            yield self._note(
                f"Check: the target all but equals {described}. Take out what is not known beforehand, as in "
                f"`. - {quoted(copies[0])}`."
            )

    def _experiments(self, series: Series | None) -> Iterator[str]:
        plain, shared = self._plain, ["impute: true", "intervals: calibrated"]
        width = sum(column.distinct if column.kind == "text" else 1 for column in plain)
        if len(self._y) > width + _SPARE_ROWS:
            yield "# Least squares: a coefficient to read for each column."
            yield from self._experiment("linear", plain, f"errors: {self._errors(series)}", *shared)
        yield "# The coefficients shrunk towards zero, as far as that predicts better."
        yield from self._experiment("ridge", plain, "method: ridge", "select: min", *shared)
        yield "# A curve for each number, and the pairs that matter."
        yield from self._experiment("additive", self._predictors, "method: additive", *shared)

    def _errors(self, series: Series | None) -> str:
        if not series:
            # A unit's rows are not independent, unless a coefficient takes out what they share.
            units = [unit.name for unit in self._units if unit not in self._plain]
            return f"{{cluster: {_text(units[0], in_brackets=True)}}}" if units else "hc3"
        if not series.single:
            return f"{{cluster: {_text(series.time, in_brackets=True)}}}"
        # Newey and West's rule of thumb.
        return f"{{hac: {int(4 * (len(self._y) / 100) ** (2 / 9))}}}"

    def _experiment(self, name: str, predictors: list[Candidate], *keys: str) -> list[str]:
        used = dict.fromkeys(column.name for column in predictors)
        others = [other for other in self._columns if other not in used]
        terms = " - ".join([".", *map(quoted, others)])
        if len(others) > len(used) or any("`" in other for other in others):
            terms = " + ".join(map(quoted, used))
        parts = [part for column in predictors if column.kind == "date" for part in date_parts(column)]
        formula = f"{quoted(self._target)} ~ {' + '.join([terms, *parts])}"
        return [f"{name}:", *(f"  {key}" for key in (f"formula: {_text(formula)}", *keys))]


def _text(value: str, in_brackets: bool = False) -> str:
    """YAML reads JSON's strings."""
    plain = re.fullmatch(r"[^\W\d]\w*" if in_brackets else r"[^\W\d]([\w ~+(),./?`-]*[\w).?`])?", value)
    if plain and value.lower() not in ("null", "true", "false", "yes", "no", "on", "off"):
        return value
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))


def _list(values: Iterable[str]) -> str:
    return f"[{', '.join(_text(value, in_brackets=True) for value in values)}]"
