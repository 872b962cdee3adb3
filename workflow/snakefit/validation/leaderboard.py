"""Experiments on one dataset and target, ranked on the same rows, folds and units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from snakefit.arrays import Floats, Integers, Mask, pieces
from snakefit.data.evaluate import numbers
from snakefit.data.folds import Folds
from snakefit.estimators.base import loss
from snakefit.linalg.distributions import critical_value
from snakefit.validation.grid_search import HeldOut
from snakefit.validation.schemas import BASELINE, Standing

# However noisy the folds, a model whose typical error is this many times the best one's is not tied with it.
_MOST_TIED_RATIO = 1.2
# Relative sizes below which an error, and a gap between two errors, are rounding.
_NO_ERROR, _NO_GAP = 1e-14, 1e-9
_PIECE = 1 << 16

Loaders = dict[str, Callable[[], HeldOut]]


def rank(dataset: str, folds: Folds, loaders: Loaders) -> list[Standing]:
    """Predictions are loaded one experiment at a time, twice, so that memory does not grow with their number."""
    contests: dict[tuple[str, float | None], _Contest] = {}
    for name, load in loaders.items():
        held_out = load()
        if (key := (held_out.target.label, held_out.quantile)) not in contests:
            table = held_out.lags.added_to(folds.table, folds.rows) if held_out.lags else folds.table
            observed = numbers(held_out.target, table.whole)
            contests[key] = _Contest(dataset, folds, *key, observed, np.ones(len(observed), bool))
        contests[key].enter(name, held_out)
        del held_out
    return [standing for contest in contests.values() for standing in contest.standings(loaders)]


@dataclass
class _Entry:
    selected: str | None
    weights: str | None
    scored: int
    # Why it has no rank.
    note: str | None


@dataclass
class _Errors:
    """The mean loss, squared error and absolute error of each fold that has rows."""

    loss: Floats
    squared: Floats
    absolute: Floats


@dataclass
class _Contest:
    dataset: str
    folds: Folds
    target: str
    quantile: float | None
    observed: Floats
    common: Mask
    entries: dict[str, _Entry] = field(default_factory=dict)

    def enter(self, name: str, held_out: HeldOut) -> None:
        scored, note = ~np.isnan(held_out.predictions).any(axis=0), None
        if not scored.any():
            note = "too few rows to score" if held_out.selected else "no variant converged"
        elif held_out.unscorable:
            note = f"its effects of {held_out.unscorable} cannot be scored, as the folds hold whole levels out"
        else:
            self.common &= scored
        self.entries[name] = _Entry(held_out.selected, held_out.weights, int(scored.sum()), note)

    def standings(self, loaders: Loaders) -> list[Standing]:
        runners = {name: entry for name, entry in self.entries.items() if not entry.note and self.common.any()}
        unranked = [
            self._standing(name, entry.note or "no row is common to all experiments")
            for name, entry in self.entries.items()
            if name not in runners
        ]
        if not runners:
            return unranked
        n, columns, notes = int(self.common.sum()), {entry.weights for entry in runners.values()}, []
        if any(entry.scored != n for entry in runners.values()):
            notes.append(f"compared on the {n:,} rows common to all experiments")
        if len(columns) > 1:
            notes.append("compared without weights, as the experiments' differ")
        column = columns.pop() if len(columns) == 1 else None
        weights = np.asarray(self.folds.table.whole(column)) if column else np.broadcast_to(1.0, len(self.observed))
        errors = {name: self._errors_of(loaders[name](), weights) for name in runners}
        errors[BASELINE] = self._errors_of_baseline(weights)
        # Rounding must not decide between experiments that are the same model.
        order = sorted(errors, key=lambda name: float(f"{errors[name].loss.mean():.10g}"))
        standings = [self._standing(name, "; ".join(notes) or None) for name in order]
        for place, row in enumerate(standings, 1):
            row.rank, row.n = place, n
            with np.errstate(over="ignore", invalid="ignore"):
                self._score(row, errors[row.experiment], errors[order[0]], errors[BASELINE])
        return standings + unranked

    def _standing(self, name: str, note: str | None) -> Standing:
        variant = self.entries[name].selected if name in self.entries else None
        return Standing(
            dataset=self.dataset,
            target=self.target,
            experiment=name,
            variant=variant,
            note=note,
            quantile=self.quantile,
        )

    def _score(self, row: Standing, own: _Errors, best: _Errors, baseline: _Errors) -> None:
        row.cv_mse, row.mae, mean_loss = float(own.squared.mean()), float(own.absolute.mean()), float(own.loss.mean())
        row.rmse, row.r2 = float(np.sqrt(row.cv_mse)), 1 - mean_loss / (float(baseline.loss.mean()) or np.nan)
        row.pinball = mean_loss if self.quantile else np.nan
        gaps, folds = own.loss - best.loss, len(own.loss) / self.folds.validation.repeats
        row.difference = max(float(gaps.mean()), 0.0)
        if folds <= 1:
            return
        row.cv_mse_se = float(own.squared.std(ddof=1) / np.sqrt(folds))
        row.difference_se = _paired_error(gaps, folds)
        critical = critical_value(0.95, folds - 1)
        within_noise = row.difference <= critical * row.difference_se + _NO_GAP * mean_loss
        # A few bad folds skew squared errors enough to hide a plain gap, which their roots still show.
        root_gaps = np.sqrt(own.loss) - np.sqrt(best.loss)
        roots_agree = root_gaps.mean() <= critical * _paired_error(root_gaps, folds) + _NO_GAP * np.sqrt(mean_loss)
        close = mean_loss <= _MOST_TIED_RATIO ** (1 if self.quantile else 2) * best.loss.mean()
        row.tied = bool(within_noise and roots_agree and close) or own is best

    def _errors_of(self, held_out: HeldOut, weights: Floats) -> _Errors:
        return self._errors(lambda repeat, rows: held_out.predictions[repeat, rows], weights)

    def _errors_of_baseline(self, weights: Floats) -> _Errors:
        guesses = [self._baseline(repeat, weights) for repeat in range(self.folds.validation.repeats)]
        return self._errors(lambda repeat, rows: guesses[repeat][self.folds.labels(f"repeat:{repeat}")[rows]], weights)

    def _pieces(self, chosen: Mask) -> Iterator[Integers]:
        """The chosen rows, a bounded number at a time."""
        return (start + np.flatnonzero(chosen[start : start + _PIECE]) for start in range(0, len(chosen), _PIECE))

    def _errors(self, predicted: Callable[[int, Integers], Floats], all_weights: Floats) -> _Errors:
        """`predicted` gives a repeat's predictions for some rows."""
        rounding = _NO_ERROR * max(np.abs(self.observed[rows]).max(initial=0) for rows in self._pieces(self.common))
        means = []
        for repeat in range(self.folds.validation.repeats):
            labels = self.folds.labels(partition := f"repeat:{repeat}")
            sums = np.zeros((4, self.folds.cell_count(partition)))
            for rows in self._pieces(self.common):
                errors, cells = self.observed[rows] - predicted(repeat, rows), labels[rows].astype(np.intp)
                errors[np.abs(errors) < rounding] = 0
                with np.errstate(over="ignore"):
                    sizes, weights = [1.0, loss(errors, self.quantile), errors**2, np.abs(errors)], all_weights[rows]
                    sums += [np.bincount(cells, weights * size, sums.shape[1]) for size in sizes]
            means.append(sums[1:, sums[0] > 0] / sums[0, sums[0] > 0])
        return _Errors(*np.hstack(means))

    def _baseline(self, repeat: int, weights: Floats) -> Floats:
        """For each fold, its training set's mean of the target, or its quantile."""
        labels = self.folds.labels(partition := f"repeat:{repeat}")
        usable, cells = np.isfinite(self.observed) & (weights > 0) & (labels >= 0), self.folds.cell_count(partition)
        totals, sums, guesses = np.zeros(cells), np.zeros(cells), np.full(cells, np.nan)
        for rows in self._pieces(usable):
            totals += np.bincount(labels[rows], weights[rows], cells)
            sums += np.bincount(labels[rows], weights[rows] * self.observed[rows], cells)
        ordered = np.argsort(self.observed) if self.quantile else None
        for split in self.folds.outer:
            if split.repeat == repeat and (total := totals[list(split.train.cells)].sum()):
                guess = sums[list(split.train.cells)].sum() / total
                if self.quantile and ordered is not None:
                    chosen = usable & split.train.holds(labels)
                    guess = self.observed[_reaching(self.quantile * total, ordered, chosen, weights)]
                guesses[split.test.cells[0]] = guess
        return guesses


def _reaching(total: float, ordered: Integers, chosen: Mask, weights: Floats) -> int:
    """The row at which the weights of the chosen ones, in this order, add up to the total."""
    for rows in pieces(ordered):
        running = np.cumsum(np.where(chosen[rows], weights[rows], 0))
        if running[-1] >= total:
            break
        total -= running[-1]
    return int(rows[np.searchsorted(running[:-1], total)])


def _paired_error(gaps: Floats, folds: float) -> float:
    """The standard error of a mean gap, with Nadeau and Bengio's allowance for folds sharing their training rows."""
    return float(gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + 1 / (folds - 1)))
