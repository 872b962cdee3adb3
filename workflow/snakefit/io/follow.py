"""The values of new cells under the training table's rule. No cell's value depends on any other cell."""

import numpy as np
import polars as pl

from snakefit.arrays import Floats
from snakefit.io.dates import parse_dates
from snakefit.io.distinct import number_label
from snakefit.io.numbers import UNIT, blank_codes, is_date, parse_durations, parse_numbers, parse_truths, plain_numbers
from snakefit.io.rules import Rule
from snakefit.io.spelled import Spelled, relabelled
from snakefit.io.table import Coded, Column, Values


def follow(cells: pl.Series, rule: Rule, value_labels: dict[str, str] | None = None) -> tuple[Column, Values]:
    """Cells that the rule cannot read become the column's `strays`. `value_labels` are those of the cells' own file."""
    if rule.kind == "text":
        return Column("text"), _levels(cells, rule, value_labels or {})
    values = np.full(len(cells), np.nan)
    if rule.kind in (None, "date" if is_date(cells.dtype) else "number"):
        values = (
            cells.to_frame("cells").select(plain_numbers("cells", cells.dtype, rule.decimal)).to_series().to_numpy()
        )
    column = Column(rule.kind or "number")
    unread = np.isnan(values)
    if rule.unit == "%" and cells.dtype == pl.String:
        unread |= np.abs(values) > 1
    if len(rows := np.flatnonzero(unread & cells.is_not_null().to_numpy())):
        spelled = Spelled.of(cells.gather(rows), rule)
        parsed = _parse(spelled.labels, rule)
        values = values.copy()
        values[rows] = spelled.by_row(parsed)
        column.strays = {int(rows[row]): text for row, text in spelled.strays(parsed).items()}
    return column, values if rule.kind == "date" else blank_codes(values, rule)


def _parse(labels: pl.Series, rule: Rule) -> Floats:
    if rule.kind == "date":
        return _dates(labels, rule)
    numbers = _numbers(labels, rule)
    numbers = np.where(np.isnan(numbers), parse_durations(labels).to_numpy(), numbers)
    return numbers if rule.kind else np.where(np.isnan(numbers), _dates(labels, rule), numbers)


def _numbers(labels: pl.Series, rule: Rule) -> Floats:
    """A cell that only the other decimal mark can read, as 1,5 among points, is no less clear for that."""
    other_mark = "," if rule.decimal == "." else "."
    own, other = parse_numbers(labels, rule.decimal), parse_numbers(labels, other_mark)
    numbers = own.fill_null(other).fill_null(parse_truths(labels))
    unclear = (own != other).fill_null(False) & labels.str.contains(other_mark, literal=True) & (not rule.grouped)
    if rule.unit:
        units = labels.str.extract(UNIT)
        unclear |= (units != rule.unit).fill_null(False)
        # Among percentages, 7 could be 7% or 700%.
        unclear |= units.is_null() & (numbers.abs() > 1).fill_null(False) & (rule.unit == "%")
    # A code for a missing value has no unit.
    unclear &= pl.Series(~np.isnan(blank_codes(numbers.to_numpy(), rule)))
    return numbers.set(unclear, None).to_numpy()


def _dates(labels: pl.Series, rule: Rule) -> Floats:
    """Where the training dates had no order to show, a cell is read if it has just one reading."""
    readings = []
    for order in [rule.dates] if rule.dates else ["day_first", "month_first"]:
        dates = parse_dates(labels, order)
        days = dates.days(rule.first_year)
        readings.append(days if rule.first_year else np.where(dates.open, np.nan, days))
    earliest, latest = np.fmin.reduce(readings), np.fmax.reduce(readings)
    return np.where(earliest == latest, earliest, np.nan)


def _levels(cells: pl.Series, rule: Rule, value_labels: dict[str, str]) -> Coded:
    spelled = Spelled.of(cells, rule)
    values = spelled.coded()
    if rule.numbered:
        numbers = _numbers(spelled.labels, rule if cells.dtype == pl.String else Rule())
        coded = np.isnan(blank_codes(numbers, rule)) & ~np.isnan(numbers)
        labels = [text if np.isnan(n) else number_label(n) for text, n in zip(values.labels, numbers, strict=True)]
        values = Coded(np.where(np.append(coded, True)[values.codes], np.int32(-1), values.codes), labels)
    # A model that was fitted on codes goes on reading codes.
    return relabelled(values, rule.value_labels and (rule.value_labels | value_labels), rule)
