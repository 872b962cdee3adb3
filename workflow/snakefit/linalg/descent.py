"""Newton, batch, stochastic and mini-batch descent."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.linalg.objective import Objective
from snakefit.linalg.stochastic import CHUNK, sweep

Status = Literal["converged", "not_converged", "diverged"]

# A loss this many times the first will not come back.
_EXPLOSION = 1e8
# Distances are relative to the optimum's loss, which for a perfect fit is replaced by this share of the target's size.
_LOSS_FLOOR = 1e-12
# Keeps a rate finite where the loss is flat.
_TINY = 1e-300
_TRACE_POINTS = 200


@dataclass
class Epochs:
    """`shuffled` gives one epoch as blocks [x y], each a whole number of batches but for the last."""

    shuffled: Callable[[], Iterable[Floats]]
    count: int
    longest_squared: float
    batch_size: int


@dataclass
class Steps:
    """The first `most` steps: where each began, the loss there on all rows, and the gradient that it followed."""

    most: int = 0
    thetas: list[Floats] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    gradients: list[Floats] = field(default_factory=list)
    # The epoch that each belongs to, from 1.
    epochs: list[int] = field(default_factory=list)

    @property
    def open(self) -> bool:
        return len(self.losses) < self.most and (not self.losses or self.losses[-1] <= _EXPLOSION * self.losses[0])

    def add(self, theta: Floats, epoch: int, whole: Objective, batch: Objective | None) -> None:
        if self.open:
            self.thetas.append(theta)
            self.losses.append(whole.loss(theta))
            self.gradients.append(batch.gradient(theta) if batch else np.full(len(theta), np.nan))
            self.epochs.append(epoch)


@dataclass
class Descent:
    theta: Floats
    status: Status
    # The first rate; one that was not given may then have been lowered.
    rate: float
    stable_rate: float
    distance: float
    passes: Integers
    # After each of `passes`: the loss, its part that is squared error, and the first few coefficients.
    losses: Floats
    errors: Floats
    trail: Floats
    steps: Steps


def descend(
    objective: Objective,
    optimum: Floats,
    newton: bool = False,
    rows: Epochs | None = None,
    rate: float | None = None,
    epochs: int | None = None,
    tolerance: float | None = None,
    start: Floats | None = None,
    recorded: int = 0,
) -> Descent:
    """Stochastic when given `rows`. The known `optimum` steers no step: it only says when to stop."""
    epochs = epochs or (10_000 if rows is None else 500)
    tolerance = tolerance or (1e-8 if rows is None else 1e-2)
    stable, default, batch_rate = (2.0, 1.0, 1.0) if newton else _rates(objective, rows)
    floor = max(objective.loss(optimum), _LOSS_FLOOR * (float(objective.y @ objective.y) or 1.0))

    def distance(theta: Floats) -> float:
        gap = objective.hessian_root @ (theta - optimum)
        return float(np.sqrt(gap @ gap / floor))

    first = current = rate or default
    theta, steps = np.zeros(len(optimum)) if start is None else start, Steps(recorded)
    losses, errors, trail = [objective.loss(theta)], [objective.error(theta)], [theta[:3].copy()]
    with np.errstate(all="ignore"):
        while (epoch := len(losses)) <= epochs and losses[-1] <= _EXPLOSION * losses[0] and distance(theta) > tolerance:
            if rows is None:
                steps.add(theta, epoch, objective, objective)
                theta = objective.newton_step(theta, current) if newton else objective.step(theta, current)
            else:
                theta = _epoch(objective, theta, rows, current, rate is None, steps, epoch)
                if objective.l1.any():
                    # Noisy steps leave small values where the optimum has zeros; one full proximal step clears them.
                    steps.add(theta, epoch, objective, objective)
                    theta = objective.step(theta, min(batch_rate, current * rows.count / rows.batch_size))
            losses.append(objective.loss(theta))
            errors.append(objective.error(theta))
            trail.append(theta[:3].copy())
            if rows is not None and rate is None:
                # Under noise the loss rises as often as it falls, and the rate shrinks. Progress restores it.
                current = 0.6 * current if losses[-1] > losses[-2] else min(1.15 * current, first)
        steps.add(theta, epoch, objective, None if rows else objective)
        reached = distance(theta)
    status: Status = "converged" if reached <= tolerance else "not_converged"
    exploded = not losses[-1] <= _EXPLOSION * losses[0]
    if status != "converged" and (exploded or (first > stable and losses[-1] > losses[0])):
        status = "diverged"
    passes = np.arange(len(losses))
    if len(losses) > _TRACE_POINTS + 1:
        passes = np.unique(np.geomspace(1, len(losses), _TRACE_POINTS).round().astype(int)) - 1
    kept_losses, kept_errors, kept_trail = (np.array(series)[passes] for series in (losses, errors, trail))
    return Descent(theta, status, first, stable, reached, passes, kept_losses, kept_errors, kept_trail, steps)


def _epoch(
    objective: Objective, theta: Floats, rows: Epochs, rate: float, even: bool, steps: Steps, epoch: int
) -> Floats:
    """With `even`, a short last batch gets a shorter step, so that each row counts the same and the noise cancels."""
    size = rows.batch_size
    for block in rows.shuffled():
        done, whole = 0, len(block) - len(block) % size
        while done < len(block):
            if done < whole and not steps.open:
                theta, done = sweep(theta, block[done:whole], rate, size, objective.l1, objective.l2), whole
                continue
            part = block[done : done + size]
            batch = objective.on(part)
            steps.add(theta, epoch, objective, batch)
            theta, done = batch.step(theta, rate * len(part) / size if even else rate), done + len(part)
    return theta


def _rates(objective: Objective, rows: Epochs | None) -> tuple[float, float, float]:
    """The largest stable rate, the default one, and the default for a step on all rows."""
    curvatures = np.linalg.eigvalsh(objective.x.T @ objective.x + np.diag(objective.l2))
    steepest = max(float(curvatures.max(initial=0)), _TINY)
    if rows is None or rows.batch_size >= rows.count:
        return 1 / steepest, 0.5 / steepest, 0.5 / steepest
    size = rows.batch_size
    # A small batch is as steep as its own rows: typically their mean squared length, and at worst the longest.
    stable = 1 / (steepest * (size - 1) / size + float(curvatures.sum()) / size)
    safe = 0.5 / (steepest + rows.longest_squared / size)
    if objective.l1.any() and size < CHUNK:
        safe = min(safe, size / CHUNK / steepest)
    # With many rows, a rate that crosses the flattest direction within an epoch is enough, and far less noisy.
    enough = 3 * size / rows.count / max(float(curvatures[0]), _TINY)
    return stable, min(safe, enough), 0.5 / steepest
