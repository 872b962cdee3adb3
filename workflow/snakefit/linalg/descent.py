"""Newton, batch, stochastic and mini-batch descent on ‖y − xθ‖² + Σ l2ⱼ·θⱼ² + Σ l1ⱼ·|θⱼ|, from θ = 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from snakefit.arrays import Floats, Integers
from snakefit.linalg.stochastic import CHUNK, shrink, sweep

Status = Literal["converged", "not_converged", "diverged"]

_EXPLOSION = 1e8
_TRACE_POINTS = 200


@dataclass
class Objective:
    """`x` and `y` are a factor of the rows, scaled so that the squared residual is the mean squared error."""

    x: Floats
    y: Floats
    l1: Floats
    l2: Floats

    def loss(self, theta: Floats) -> float:
        residual = self.y - self.x @ theta
        return float(residual @ residual + self.l2 @ theta**2 + self.l1 @ np.abs(theta))

    def step(self, theta: Floats, rate: float) -> Floats:
        """One gradient step on the smooth part, and a proximal step on the rest."""
        return shrink(theta + 2 * rate * ((self.y - self.x @ theta) @ self.x - self.l2 * theta), rate * self.l1)


@dataclass
class Epochs:
    """`shuffled` gives one epoch as blocks [x y], each a whole number of batches but for the last."""

    shuffled: Callable[[], Iterable[Floats]]
    count: int
    longest_squared: float
    batch_size: int


@dataclass
class Descent:
    theta: Floats
    status: Status
    # The first rate; one that was not given may then have been lowered.
    rate: float
    stable_rate: float
    distance: float
    passes: Integers
    losses: Floats
    # The first few coefficients after each of `passes`, for drawing.
    trail: Floats


def descend(
    objective: Objective,
    optimum: Floats,
    newton: bool = False,
    rows: Epochs | None = None,
    rate: float | None = None,
    epochs: int | None = None,
    tolerance: float | None = None,
) -> Descent:
    """Stochastic when given `rows`. It stops within `tolerance` of the known `optimum`, as `distance` measures it."""
    epochs = epochs or (10_000 if rows is None else 500)
    tolerance = tolerance or (1e-8 if rows is None else 1e-2)
    stable, default, batch_rate = (2.0, 1.0, 1.0) if newton else _rates(objective, rows)
    floor = max(objective.loss(optimum), 1e-12)

    def distance(theta: Floats) -> float:
        gap = theta - optimum
        return float(np.sqrt((np.sum((objective.x @ gap) ** 2) + objective.l2 @ gap**2) / floor))

    first = current = rate or default
    theta = np.zeros(len(optimum))
    losses, trail = [objective.loss(theta)], [theta[:3]]
    with np.errstate(all="ignore"):
        while len(losses) <= epochs and losses[-1] <= _EXPLOSION * losses[0] and distance(theta) > tolerance:
            if newton:
                # The objective is its own second-order model, so the full Newton step lands on the optimum.
                theta = theta + current * (optimum - theta)
            elif rows is None:
                theta = objective.step(theta, current)
            else:
                theta = _epoch(objective, theta, rows, current, even=rate is None)
                if objective.l1.any():
                    # Noisy steps leave small values where the optimum has zeros; one full proximal step clears them.
                    theta = objective.step(theta, min(batch_rate, current * rows.count / rows.batch_size))
            losses.append(objective.loss(theta))
            trail.append(theta[:3].copy())
            if rows is not None and rate is None:
                # Under noise the loss rises as often as it falls, and the rate shrinks. Progress restores it.
                current = 0.6 * current if losses[-1] > losses[-2] else min(1.15 * current, first)
        reached = distance(theta)
    status: Status = "converged" if reached <= tolerance else "not_converged"
    if status != "converged" and (
        not losses[-1] <= _EXPLOSION * losses[0] or (first > stable and losses[-1] > losses[0])
    ):
        status = "diverged"
    passes = np.unique(np.geomspace(1, len(losses), _TRACE_POINTS).round().astype(int)) - 1
    return Descent(theta, status, first, stable, reached, passes, np.array(losses)[passes], np.array(trail)[passes])


def _epoch(objective: Objective, theta: Floats, rows: Epochs, rate: float, even: bool) -> Floats:
    """With `even`, a short last batch gets a shorter step, so that each row counts the same and the noise cancels."""
    for block in rows.shuffled():
        short = len(block) % rows.batch_size
        last_rate = rate * short / rows.batch_size if even else rate
        for part, part_rate in ((block[: len(block) - short], rate), (block[len(block) - short :], last_rate)):
            if len(part):
                theta = sweep(theta, part, part_rate, min(rows.batch_size, len(part)), objective.l1, objective.l2)
    return theta


def _rates(objective: Objective, rows: Epochs | None) -> tuple[float, float, float]:
    """The largest stable rate, the default one, and the default for a step on all rows."""
    curvatures = np.linalg.eigvalsh(objective.x.T @ objective.x + np.diag(objective.l2))
    steepest = max(float(curvatures.max(initial=0)), 1e-300)
    if rows is None or rows.batch_size >= rows.count:
        return 1 / steepest, 0.5 / steepest, 0.5 / steepest
    size = rows.batch_size
    # A small batch is as steep as its own rows: typically their mean squared length, and at worst the longest.
    stable = 1 / (steepest * (size - 1) / size + float(curvatures.sum()) / size)
    safe = 0.5 / (steepest + rows.longest_squared / size)
    if objective.l1.any() and size < CHUNK:
        safe = min(safe, size / CHUNK / steepest)
    # With many rows, a rate that crosses the flattest direction within an epoch is enough, and far less noisy.
    enough = 3 * size / rows.count / max(float(curvatures[0]), 1e-300)
    return stable, min(safe, enough), 0.5 / steepest
