"""The tables of a descent's progress."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from snakefit.results.registry import table
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


class Trace(Struct):
    """`loss` is what the solver minimises, and `train_mse` its squared error in the units of the left side."""

    epoch: int
    loss: float
    train_mse: float


class Step(Struct):
    """A coefficient after `step` steps, the loss there on all rows, and the gradient that the next step follows."""

    step: int
    epoch: int
    term: str
    theta: float
    gradient: float
    loss: float


@table("trace", Trace, rule="fit")
def trace(results: Results, variant: Variant) -> Iterator[Trace]:
    if descent := variant.fit().descent:
        yield from map(Trace, descent.passes.tolist(), descent.losses.tolist(), descent.errors.tolist())


@table("steps", Step, rule="fit")
def steps(results: Results, variant: Variant) -> Iterator[Step]:
    if not (descent := variant.fit().descent):
        return
    taken = descent.steps
    for step, (epoch, loss) in enumerate(zip(taken.epochs, taken.losses, strict=True)):
        values = zip(variant.design.names, taken.thetas[step].tolist(), taken.gradients[step].tolist(), strict=True)
        yield from (Step(step, epoch, term, theta, gradient, loss) for term, theta, gradient in values)
