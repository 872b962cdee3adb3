"""Experiments on one dataset and target, ranked on the same rows, folds and units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.data.evaluate import numbers
from snakefit.data.folds import Folds
from snakefit.inference.covariance import critical_value
from snakefit.validation.grid_search import HeldOut
from snakefit.validation.schemas import BASELINE, Standing


@dataclass
class _Entry:
    name: str
    selected: str | None
    weights: str | None
    scored: int


def rank(dataset: str, folds: Folds, loaders: dict[str, Callable[[], HeldOut]]) -> list[Standing]:
    """Predictions are loaded one experiment at a time, twice, so that memory does not grow with their number."""
    groups: dict[str, tuple[Floats, Mask, list[_Entry]]] = {}
    for name, load in loaders.items():
        held_out = load()
        if (target := held_out.target.label) not in groups:
            observed = numbers(held_out.target, folds.table.whole)
            groups[target] = (observed, np.ones(len(observed), bool), [])
        scored = ~np.isnan(held_out.predictions).any(axis=0)
        if scored.any():
            np.logical_and(groups[target][1], scored, out=groups[target][1])
        groups[target][2].append(_Entry(name, held_out.selected, held_out.weights, int(scored.sum())))
    return [
        standing
        for target, (observed, common, entries) in groups.items()
        for standing in _Contest(dataset, target, folds, observed, common, entries).standings(loaders)
    ]


def _paired_error(gaps: Floats, folds: float) -> float:
    """The standard error of a mean gap, with Nadeau and Bengio's allowance for folds sharing their training rows."""
    return float(gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + 1 / (folds - 1)))


class _Contest:
    def __init__(
        self, dataset: str, target: str, folds: Folds, observed: Floats, common: Mask, entries: list[_Entry]
    ) -> None:
        self._dataset, self._target, self._folds, self._entries = dataset, target, folds, entries
        self._runners = [entry for entry in entries if entry.scored and common.any()]
        self._rows = np.flatnonzero(common)
        self._all_observed, self._observed = observed, observed[self._rows]
        columns = {entry.weights for entry in self._runners}
        self._same_weights = len(columns) <= 1
        column = next(iter(columns), None) if self._same_weights else None
        self._all_weights = np.asarray(folds.table.whole(column)) if column else np.broadcast_to(1.0, len(observed))
        self._weights = self._all_weights[self._rows] if column else None

    def standings(self, loaders: dict[str, Callable[[], HeldOut]]) -> list[Standing]:
        unranked = [
            self._standing(
                entry.name, entry.selected, "too few rows to score" if entry.selected else "no variant converged"
            )
            for entry in self._entries
            if entry not in self._runners
        ]
        if not self._runners:
            return unranked
        losses = {entry.name: self._losses(loaders[entry.name]().predictions) for entry in self._runners}
        losses[BASELINE] = self._losses(self._baseline())
        means = {name: float(squared.mean()) for name, (squared, _) in losses.items()}
        # Rounding must not decide between experiments that are the same model.
        order = sorted(losses, key=lambda name: float(f"{means[name]:.10g}"))
        selected = {entry.name: entry.selected for entry in self._runners}
        count = len(losses[BASELINE][0]) / self._folds.validation.repeats
        standings = []
        for place, name in enumerate(order, 1):
            squared, absolute = losses[name]
            row = self._standing(name, selected.get(name), self._note())
            row.rank, row.n, row.cv_mse, row.mae = place, len(self._rows), means[name], float(absolute.mean())
            row.rmse, row.r2 = float(np.sqrt(row.cv_mse)), 1 - row.cv_mse / (means[BASELINE] or np.nan)
            with np.errstate(over="ignore", invalid="ignore"):
                gaps = squared - losses[order[0]][0]
                row.difference = max(float(gaps.mean()), 0.0)
                if count > 1:
                    row.cv_mse_se = float(squared.std(ddof=1) / np.sqrt(count))
                    row.difference_se = _paired_error(gaps, count)
                    # A few bad folds skew squared errors enough to hide a plain gap, which their roots still show.
                    root_gaps = np.sqrt(squared) - np.sqrt(losses[order[0]][0])
                    critical, rounding = critical_value(0.95, count - 1), 1e-9 * row.rmse
                    apart = root_gaps.mean() > critical * _paired_error(root_gaps, count) + rounding
                    row.tied = bool(not apart and row.difference <= critical * row.difference_se + rounding * row.rmse)
            standings.append(row)
        return standings + unranked

    def _standing(self, name: str, variant: str | None, note: str | None) -> Standing:
        return Standing(dataset=self._dataset, target=self._target, experiment=name, variant=variant, note=note)

    def _note(self) -> str | None:
        notes = []
        if any(entry.scored != len(self._rows) for entry in self._runners):
            notes.append(f"compared on the {len(self._rows):,} rows common to all experiments")
        if not self._same_weights:
            notes.append("compared without weights, as the experiments' differ")
        return "; ".join(notes) or None

    def _losses(self, predictions: Floats) -> tuple[Floats, Floats]:
        """The mean squared and mean absolute error of each fold that has rows."""
        squared, absolute = [], []
        for repeat, predicted in enumerate(predictions):
            cells = self._folds.labels(f"repeat:{repeat}")[self._rows]
            errors = np.abs(self._observed - predicted[self._rows])
            errors[errors < 1e-14 * np.abs(self._observed).max()] = 0
            totals = np.bincount(cells, self._weights)
            weighted = errors if self._weights is None else errors * self._weights
            with np.errstate(over="ignore"):
                squared.append(np.bincount(cells, weighted * errors)[totals > 0] / totals[totals > 0])
            absolute.append(np.bincount(cells, weighted)[totals > 0] / totals[totals > 0])
        return np.concatenate(squared), np.concatenate(absolute)

    def _baseline(self) -> Floats:
        """Each training set's mean of the target."""
        usable = np.isfinite(self._all_observed) & (self._all_weights > 0)
        predictions = np.full((self._folds.validation.repeats, len(usable)), np.nan)
        for repeat, predicted in enumerate(predictions):
            labels = self._folds.labels(partition := f"repeat:{repeat}")
            rows, cells = usable & (labels >= 0), self._folds.cell_count(partition)
            totals = np.bincount(labels[rows], self._all_weights[rows], cells)
            sums = np.bincount(labels[rows], self._all_weights[rows] * self._all_observed[rows], cells)
            means = np.full(cells + 1, np.nan)
            for split in self._folds.outer:
                if split.repeat == repeat and (total := totals[list(split.train.cells)].sum()):
                    means[split.test.cells[0]] = sums[list(split.train.cells)].sum() / total
            predicted[:] = means[labels]
        return predictions
