"""A first study for a table that snakefit has not seen."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np

from snakefit.arrays import Floats
from snakefit.config.dataset import Dataset
from snakefit.data.expressions import quoted
from snakefit.errors import SnakefitError, shortened
from snakefit.io.read import read_table
from snakefit.io.table import Coded, Table, is_missing

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key|index|rownames?|row))|.*[a-z](Id|ID)|(?i:id)[\W_].*|Unnamed: \d+"
)
_MOST_LEVELS = 50
_MOST_CURVED = 12


def starter_config(path: str, target: str) -> str:
    with tempfile.TemporaryDirectory(prefix="snakefit-") as scratch:
        return _config(read_table(Dataset(path=path), Path(scratch, "table")), target)


def _config(table: Table, target: str) -> str:
    layout = table.layout
    table.require([target])
    y = table.whole(target)
    if isinstance(y, Coded):
        raise SnakefitError(f"{layout.source}: the target '{target}' holds text. Choose a column of numbers.")
    if fault := _reason_unusable(table, target):
        raise SnakefitError(f"{layout.source}: the target '{target}' {fault}. Change that, or choose another column.")
    reasons = {
        name: _reason_to_skip(table, name) or _reason_it_leaks(table, name, y)
        for name in layout.columns
        if name != target
    }
    predictors = [name for name, reason in reasons.items() if not reason]
    if not predictors:
        raise SnakefitError(f"{layout.source} has no column that could predict '{target}'.")
    terms, left = " + ".join(map(quoted, predictors)), quoted(target)
    strays = sorted({row + 1 for name in [target, *predictors] for row in layout.columns[name].strays})
    lines = [
        "# yaml-language-server: $schema=schema.json",
        "# A first study. Change what you like: README.md beside this file explains every key.",
        "",
        "report:",
        f"  title: {_text(f'What predicts {target}?')}",
        "",
        "datasets:",
        "  data:",
        f"    path: {_text(layout.source)}",
    ]
    if layout.suspect_rows:
        lines += [
            "    # These look like totals. If they are data, put `read: {totals: false}` here instead.",
            f"    exclude: {sorted(row + 1 for row in layout.suspect_rows)}",
        ]
    if strays:
        lines += [
            f"    # Row {strays[0]} has text among numbers. Correct it, or name the spelling:",
            "    # missing: [NA, '?']",
        ]
    lines += [
        "    # If rows belong together (a person, a site) or follow in time, say so, or scores will look too good:",
        "    # validation: {group: column}, or {time: column}",
        "    # and give the experiments `errors: {cluster: column}` or `errors: {hac: 4}`.",
        "",
        *(f"# Left out: {_text(shortened(name))}, which {reason}." for name, reason in reasons.items() if reason),
        "experiments:",
    ]

    def add(name: str, comment: str, formula: str, *keys: str) -> None:
        lines.extend(
            [f"  # {comment}", f"  {name}:", f"    formula: {_text(formula)}", *(f"    {key}" for key in keys)]
        )

    width = sum(max(_distinct(table, name) - 1, 1) if layout.columns[name].kind == "text" else 1 for name in predictors)
    if layout.n_rows > width + 5:
        add(
            "linear", "Least squares, with errors that hold under unequal variance.", f"{left} ~ {terms}", "errors: hc3"
        )
        if np.nanmin(y) > 0 and np.nanmean((y - np.nanmean(y)) ** 3) > 0.5 * np.nanstd(y) ** 3:
            add(
                "logarithmic",
                "The target is skewed, so effects may be percentages.",
                f"log({left}) ~ {terms}",
                "errors: hc3",
            )
    smooth = [name for name in predictors if layout.columns[name].kind != "text" and _distinct(table, name) > 10]
    if 0 < len(smooth) <= _MOST_CURVED and layout.n_rows > 10 * (width + 2 * len(smooth)):
        bent = " + ".join(f"cr({quoted(name)}, 4)" if name in smooth else quoted(name) for name in predictors)
        add("curved", "A smooth curve for each numeric column.", f"{left} ~ {bent}", "errors: hc3")
    if width > 2 or layout.n_rows <= width + 5:
        add("lasso", "Keeps only the columns that earn their place.", f"{left} ~ {terms}", "method: lasso")
    return "\n".join(lines) + "\n"


def _text(value: str) -> str:
    """YAML reads JSON's strings."""
    plain = re.fullmatch(r"[A-Za-z][\w ~+(),./?-]*[\w)?]", value) and value.lower() != "null"
    return (
        value
        if plain
        else "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))
    )


def _distinct(table: Table, name: str) -> int:
    values = table.whole(name)
    return len(values.labels) if isinstance(values, Coded) else len(np.unique(values[~np.isnan(values)]))


def _reason_unusable(table: Table, name: str) -> str | None:
    if fault := table.layout.columns[name].fault:
        return f"cannot be read yet: {' '.join(fault.rstrip('.').split())}"
    if "`" in name:
        return "has a backtick in its name"
    return "never varies" if _distinct(table, name) < 2 else None


def _reason_to_skip(table: Table, name: str) -> str | None:
    if reason := _reason_unusable(table, name):
        return reason
    column, values = table.layout.columns[name], table.whole(name)
    missing, distinct = is_missing(values), _distinct(table, name)
    filled = len(missing) - missing.sum()
    if missing.mean() > 0.3:
        return f"is missing in {missing.mean():.0%} of the rows"
    if _IDENTIFIER.fullmatch(name) and (distinct > filled / 20 or distinct > _MOST_LEVELS) and _whole(values):
        return "looks like an identifier"
    if isinstance(values, Coded):
        return f"has {distinct:,} different texts" if distinct > min(_MOST_LEVELS, max(filled / 3, 3)) else None
    counts_rows = distinct == filled > 5 and _whole(values) and np.nanmax(values) - np.nanmin(values) == filled - 1
    return "only numbers the rows" if counts_rows and np.nanmin(values) in (0, 1) and column.kind == "number" else None


def _reason_it_leaks(table: Table, name: str, y: Floats) -> str | None:
    """A copy of the target in other units, or its log, orders the rows just as the target does."""
    x = table.whole(name)
    if isinstance(x, Coded) or len(rows := np.flatnonzero(~np.isnan(x + y))[:10_000]) < 50:
        return None
    steps = np.sign(np.diff(x[rows][np.argsort(y[rows])]))
    # Two series that both just rise through the file, such as a year and a total, are no copies.
    in_file_order = len(set(np.sign(np.diff(x[rows]))) - {0}) == 1
    copy = abs(steps.sum()) == np.count_nonzero(steps) >= 20 and not in_file_order
    return "seems to be computed from the target" if copy else None


def _whole(values: np.ndarray | Coded) -> bool:
    return isinstance(values, Coded) or np.array_equal(values, values.round(), equal_nan=True)
