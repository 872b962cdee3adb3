"""The tables that show an additive model: its curves, its pairs and its terms."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from snakefit.results.registry import table
from snakefit.results.shapes import Shapes, shape_of
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


class CurveRow(msgspec.Struct):
    """A knot or a level. `effect` is the change in the average row's prediction, in the target's units."""

    predictor: str
    value: float | None
    level: str | None
    effect: float
    ci_low: float
    ci_high: float
    share: float


class PairRow(msgspec.Struct):
    """`effect` is what the pair adds to the prediction of its two curves."""

    first: str
    second: str
    first_value: float | None
    first_level: str | None
    second_value: float | None
    second_level: str | None
    effect: float
    share: float


class TermRow(msgspec.Struct):
    """`importance` is the term's sd on `scale`. `difference` is from lowest to highest, in the target's units."""

    term: str
    kind: Literal["curve", "levels", "pair"]
    first: str
    second: str | None
    edf: float
    importance: float
    scale: str
    shape: str | None = None
    lowest_value: float | None = None
    lowest_level: str | None = None
    highest_value: float | None = None
    highest_level: str | None = None
    difference: float | None = None


@table("curves", CurveRow, rule="fit", selected_only=True)
def curves(results: Results, variant: Variant) -> list[CurveRow]:
    if not variant.estimator.learns_basis:
        return []
    shapes, rows = Shapes(variant), []
    for effect in shapes.singles:
        nodes = shapes.nodes(effect.axes[0])
        columns = (*shapes.curve(effect), shapes.basis.axes[effect.axes[0]].shares)
        numbers = zip(*(column[nodes.indices].tolist() for column in columns), strict=True)
        rows += [CurveRow(nodes.name, *label, *row) for label, row in zip(nodes.labels, numbers, strict=True)]
    return rows


@table("pairs", PairRow, rule="fit", selected_only=True)
def pairs(results: Results, variant: Variant) -> list[PairRow]:
    if not variant.estimator.learns_basis:
        return []
    shapes, rows = Shapes(variant), []
    for effect in shapes.pairs:
        first, second, added, shares = shapes.grid(effect)
        cells = zip(itertools.product(first.labels, second.labels), added.flat, shares.flat, strict=True)
        rows += [PairRow(first.name, second.name, *a, *b, float(value), float(share)) for (a, b), value, share in cells]
    return rows


@table("terms", TermRow, rule="fit", selected_only=True)
def terms(results: Results, variant: Variant) -> list[TermRow]:
    if not variant.estimator.learns_basis:
        return []
    shapes, rows = Shapes(variant), []
    scale = shapes.basis.target.label
    for effect in shapes.singles:
        nodes = shapes.nodes(effect.axes[0])
        usual = nodes.usual
        values, low, high = (column[nodes.indices[usual]] for column in shapes.curve(effect))
        shape = shape_of(values, float(np.median(high - low)) / 2) if nodes.ordered else "levels"
        row = TermRow(
            nodes.name, "curve" if nodes.ordered else "levels", nodes.name, None, effect.edf, effect.sd, scale
        )
        row.shape = "flat" if shapes.is_flat(effect) else shape
        row.lowest_value, row.lowest_level = nodes.labels[usual[values.argmin()]]
        row.highest_value, row.highest_level = nodes.labels[usual[values.argmax()]]
        row.difference = float(np.ptp(values))
        rows.append(row)
    for effect in shapes.pairs:
        first, second = (shapes.nodes(axis).name for axis in effect.axes)
        row = TermRow(f"{first}:{second}", "pair", first, second, effect.edf, effect.sd, scale)
        row.shape = "flat" if shapes.is_flat(effect) else None
        rows.append(row)
    return sorted(rows, key=lambda row: -row.importance)
