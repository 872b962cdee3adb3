"""Training and test sets, each a union of the cells of some partition of a dataset's rows."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.config.dataset import Validation
from snakefit.io.table import Table

_MOST_INNER_FOLDS, _FOLDS_IN_A_BYTE = 10, 100


@dataclass(frozen=True)
class Subset:
    partition: str
    cells: tuple[int, ...]

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.partition, self.cells))

    def holds(self, labels: Integers) -> Mask:
        """Which of the rows with these cell labels belong. Label -1 is outside every subset."""
        if len(self.cells) == 1:
            return labels == self.cells[0]
        table = np.zeros(max(labels.max(initial=0), *self.cells) + 2, bool)
        table[list(self.cells)] = True
        return table[labels]


@dataclass(frozen=True)
class Split:
    train: Subset
    test: Subset
    repeat: int = 0
    fold: int = 0


class Folds:
    def __init__(self, table: Table, rows: Integers, validation: Validation) -> None:
        self.table, self.rows, self.validation = table, rows, validation
        self._labels: dict[str, Integers] = {}
        self._cell_counts: dict[str, int] = {}

    def labels(self, partition: str) -> Integers:
        """The cell of each row of the table, or -1."""
        if partition not in self._labels:
            few = self.validation.folds <= _FOLDS_IN_A_BYTE
            self._labels[partition] = np.full(self.table.layout.n_rows, -1, np.int8 if few else np.int16)
            kind, _, rest = partition.partition(":")
            if kind == "repeat":
                self._labels[partition][self.rows] = self._cut(self.rows, self.validation.seed + int(rest))
            elif kind == "holdout":
                self._labels[partition][self.rows] = self._held_out()
            elif kind == "learning":
                self._labels[partition][self.rows] = self._learning_cells(np.array(rest.split(","), float))
            else:
                cells, _, parent = rest.partition(":")
                rows = np.flatnonzero(Subset(parent, tuple(map(int, cells.split(",")))).holds(self.labels(parent)))
                self._labels[partition][rows] = self._cut(rows, self.validation.seed)
        return self._labels[partition]

    def cell_count(self, partition: str) -> int:
        if partition.startswith("learning"):
            return (partition.count(",") + 1) * len(self._learning_folds)
        if partition.startswith("repeat") and not (self.validation.group or self.validation.time):
            return min(self.validation.folds, len(self.rows))
        if partition not in self._cell_counts:
            self._cell_counts[partition] = int(self.labels(partition).max()) + 1
        return self._cell_counts[partition]

    @cached_property
    def everything(self) -> Subset:
        return self._whole("repeat:0")

    @cached_property
    def outer(self) -> list[Split]:
        wholes = enumerate(self._whole(f"repeat:{repeat}") for repeat in range(self.validation.repeats))
        return [
            split
            for repeat, whole in wholes
            for split in self._splits(whole.partition, [(cell,) for cell in whole.cells], repeat)
        ]

    @cached_property
    def holdout(self) -> Split | None:
        if not self.validation.holdout or set(np.unique(self.labels("holdout"))) - {-1} != {0, 1}:
            return None
        return Split(Subset("holdout", (0,)), Subset("holdout", (1,)))

    @cached_property
    def scored(self) -> list[Split]:
        return [*self.outer, *filter(None, [self.holdout])]

    def inner(self, train: Subset) -> list[Split]:
        """The splits that make choices for a model trained on `train`: its own folds, merged into ten at most."""
        if train == self.everything:
            return self.outer
        splits = self._splits(train.partition, _runs(train.cells, _MOST_INNER_FOLDS))
        if len(splits) >= 2:
            return splits
        anew = self._whole(f"anew:{','.join(map(str, train.cells))}:{train.partition}")
        return self._splits(anew.partition, _runs(anew.cells, _MOST_INNER_FOLDS))

    def learning(self, shares: Sequence[float]) -> list[list[Split]]:
        """For each of some growing shares, the folds (merged into eleven at most) with that share of their training."""
        partition, steps = f"learning:{','.join(map(str, shares))}", len(shares)
        fold_of = {cell: fold for fold, run in enumerate(self._learning_folds) for cell in run}

        def thinned(split: Split, step: int) -> Split:
            folds = dict.fromkeys(fold_of[cell] for cell in split.train.cells)
            cells = tuple(fold * steps + size for fold in folds for size in range(step + 1))
            return replace(split, train=Subset(partition, cells))

        splits = self._splits(self.everything.partition, self._learning_folds)
        return [[thinned(split, step) for split in splits] for step in range(steps)]

    @cached_property
    def _learning_folds(self) -> list[tuple[int, ...]]:
        return _runs(self.everything.cells, _MOST_INNER_FOLDS + 1)

    def _learning_cells(self, shares: Floats) -> Integers:
        count, cells = len(self.rows), np.full(len(self.rows), -1, np.int16)
        drawn = np.random.default_rng(self.validation.seed).choice(count, math.ceil(shares[-1] * count), replace=False)
        merged = np.repeat(np.arange(len(self._learning_folds)), [len(run) for run in self._learning_folds])
        steps = np.searchsorted(shares[:-1], np.arange(len(drawn)) / count, side="right")
        cells[drawn] = merged[self.labels("repeat:0")[self.rows[drawn]]] * len(shares) + steps
        return cells

    def _whole(self, partition: str) -> Subset:
        return Subset(partition, tuple(range(self.cell_count(partition))))

    def _splits(self, partition: str, folds: list[tuple[int, ...]], repeat: int = 0) -> list[Split]:
        """Each fold, a run of cells, against the others or, in time, the earlier ones."""
        splits: list[Split] = []
        for index, test in enumerate(folds):
            others = folds[:index] + ([] if self.validation.time else folds[index + 1 :])
            if train := tuple(itertools.chain(*others)):
                splits.append(Split(Subset(partition, train), Subset(partition, test), repeat, len(splits)))
        return splits

    def _units(self, rows: Integers) -> tuple[Integers | None, int]:
        """Each row's rank among the groups or times, which are never split, and the number of such units."""
        if not (name := self.validation.group or self.validation.time):
            return None, len(rows)
        ranks = self.table.ranks(name, rows)
        return ranks, int(ranks.max()) + 1

    def _cut(self, rows: Integers, seed: int) -> Integers:
        ranks, count = self._units(rows)
        if self.validation.time and ranks is not None:
            return _time_blocks(np.bincount(ranks), self.validation.folds + 1)[ranks]
        folds = min(self.validation.folds, count)
        cells = np.repeat(np.arange(folds, dtype=np.int16), count // folds + (np.arange(folds) < count % folds))
        if self.validation.shuffle:
            order = np.arange(count, dtype=np.min_scalar_type(count))
            np.random.RandomState(seed).shuffle(order)
            cells[order] = cells.copy()
        return cells if ranks is None else cells[ranks]

    def _held_out(self) -> Mask:
        ranks, count = self._units(self.rows)
        share = self.validation.holdout or 0.0
        if self.validation.time and ranks is not None:
            return ranks >= max(np.sort(ranks)[-math.ceil(share * len(ranks))], 1)
        held = np.zeros(count, bool)
        held[np.random.RandomState(self.validation.seed).permutation(count)[: math.ceil(share * count)]] = True
        return held if ranks is None else held[ranks]


def _runs(cells: tuple[int, ...], most: int) -> list[tuple[int, ...]]:
    count = min(len(cells), most)
    return [cells[len(cells) * run // count : len(cells) * (run + 1) // count] for run in range(count)]


def _time_blocks(sizes: Integers, blocks: int) -> Integers:
    """The block of each time value, given how many rows have it. Spare rows go to the first block."""
    blocks = min(blocks, len(sizes))
    starts = np.cumsum(sizes) - sizes
    total = sizes.sum()
    cuts = [0]
    for block in range(1, blocks):
        nearest = int(np.abs(starts - (total - (blocks - block) * (total // blocks))).argmin())
        cuts.append(min(max(nearest, cuts[-1] + 1), len(sizes) - (blocks - block)))
    return np.searchsorted(cuts, np.arange(len(sizes)), side="right") - 1
