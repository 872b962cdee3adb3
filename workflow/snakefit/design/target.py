"""The left side of a formula, and the way back from its scale to the target's own units."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import constant
from snakefit.data.expressions import Expr
from snakefit.data.functions import arguments
from snakefit.design.placing import Placer
from snakefit.errors import SnakefitError


class Step(msgspec.Struct, frozen=True):
    """One operation on the way from the target to the left side."""

    kind: Literal["add", "multiply", "power", "log", "exp", "asinh"]
    by: float = 0.0

    def apply(self, x: Floats) -> Floats:
        if self.kind in ("log", "exp"):
            return np.log(x) if self.kind == "log" else np.exp(x)
        if self.kind == "asinh":
            return np.arcsinh(x)
        return {"add": np.add, "multiply": np.multiply, "power": np.power}[self.kind](x, self.by)

    def undo(self, x: Floats) -> Floats:
        if self.kind == "power":
            # A value below the transform's range is at its end, which keeps the way back monotone.
            return np.maximum(x, 0) ** (1 / self.by)
        if self.kind in ("log", "exp"):
            return np.exp(x) if self.kind == "log" else np.log(x)
        if self.kind == "asinh":
            return np.sinh(x)
        return x - self.by if self.kind == "add" else x / self.by

    def slope(self, x: Floats) -> Floats | float:
        if self.kind in ("add", "multiply"):
            return self.by if self.kind == "multiply" else 1.0
        if self.kind in ("log", "exp"):
            return 1 / x if self.kind == "log" else np.exp(x)
        return self.by * x ** (self.by - 1) if self.kind == "power" else 1 / np.hypot(x, 1)


class Target(msgspec.Struct, frozen=True):
    label: str
    expr: Expr
    # What `steps` turn into `expr`: a column, or an expression that cannot be undone further.
    original: Expr
    steps: tuple[Step, ...]
    shift: float

    @property
    def name(self) -> str:
        return self.original.label

    @property
    def curves(self) -> list[Step]:
        return [step for step in self.steps if step.kind not in ("add", "multiply")]

    @property
    def log_rate(self) -> float | None:
        """For a log of any base, the natural log's change per unit of the left side."""
        if self.curves != [Step("log")]:
            return None
        after = self.steps[self.steps.index(Step("log")) :]
        return 1 / math.prod(step.by for step in after if step.kind == "multiply")

    @property
    def percent_rate(self) -> float | None:
        """As `log_rate`, unless a constant is added first, after which a difference is no percentage of the target."""
        before = itertools.takewhile(lambda step: step.kind != "log", self.steps)
        return None if any(step.kind == "add" for step in before) else self.log_rate

    @property
    def rises(self) -> bool:
        """Whether the left side grows with the target."""
        return sum(step.kind in ("multiply", "power") and step.by < 0 for step in self.steps) % 2 == 0

    def apply(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for step in self.steps:
                values = step.apply(values)
        return values

    def undo(self, values: Floats) -> Floats:
        return undo(self.steps, values)

    def log_jacobian(self, original: Floats) -> float:
        total = 0.0
        with np.errstate(all="ignore"):
            for step in self.steps:
                total += float(np.log(np.abs(np.broadcast_to(step.slope(original), original.shape))).sum())
                original = step.apply(original)
        return total


def undo(steps: Sequence[Step], values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        for step in reversed(steps):
            values = step.undo(values)
    return values


def place_target(typed: Expr, placer: Placer, intercept: bool) -> Target:
    if placer.is_text(typed):
        raise SnakefitError(
            f"the target {typed} is text, but must be a number. For one level as 0 or 1, write I({typed} == 'level')."
        )
    expr = placer.resolved(typed)
    shift = placer.numeric(expr, 1, intercept).shift
    original, steps = expr, list[Step]()
    while peeled := _peel(original):
        inner, outer_steps = peeled
        if any(step.kind == "power" for step in outer_steps) and placer.numbers(inner).min() < 0:
            break
        original, steps = inner, [*outer_steps, *steps]
    return Target(typed.label, expr, original, tuple(steps), shift)


def _peel(expr: Expr) -> tuple[Expr, list[Step]] | None:
    """The argument of an invertible outermost operation, and that operation as steps."""
    varying = [arg for arg in expr.args if arg.columns]
    if len(varying) != 1:
        return None
    log = Step("log")
    if len(expr.args) == 1:
        steps = {
            "I": [],
            "as.numeric": [],
            "-": [Step("multiply", -1.0)],
            "log": [log],
            "log2": [log, Step("multiply", 1 / math.log(2))],
            "log10": [log, Step("multiply", 1 / math.log(10))],
            "log1p": [Step("add", 1.0), log],
            "sqrt": [Step("power", 0.5)],
            "exp": [Step("exp")],
            "asinh": [Step("asinh")],
        }
    elif expr.calls("log") and (given := arguments(expr))["x"] is varying[0]:
        return varying[0], [log, Step("multiply", 1 / math.log(constant(given["base"])))]
    elif expr.calls("+", "-", "*", "/", "^"):
        first = expr.args[0] is varying[0]
        by = constant(expr.args[first])
        steps = {
            "+": [Step("add", by)],
            "-": [Step("add", -by)] if first else [Step("multiply", -1.0), Step("add", by)],
        }
        if by:
            steps["*"] = [Step("multiply", by)]
            steps["/"] = [Step("multiply", 1 / by)] if first else [Step("power", -1.0), Step("multiply", by)]
            steps |= {"^": [Step("power", by)]} if first else {}
    else:
        return None
    return (varying[0], steps[str(expr.value)]) if expr.value in steps else None
