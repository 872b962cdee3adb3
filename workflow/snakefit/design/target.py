"""The left side of a formula, and the way back from its scale to the target's own units."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from snakefit.arrays import Floats
from snakefit.data.evaluate import constant
from snakefit.data.expressions import Expr
from snakefit.data.functions import arguments
from snakefit.design.placing import Placer
from snakefit.errors import SnakefitError


class _Curve(NamedTuple):
    apply: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]


_CURVES = {
    "log": _Curve(np.log, np.exp, lambda x: 1 / x),
    "exp": _Curve(np.exp, np.log, np.exp),
    "asinh": _Curve(np.arcsinh, np.sinh, lambda x: 1 / np.hypot(x, 1)),
}


class Step(msgspec.Struct, frozen=True):
    """One operation on the way from the target to the left side."""

    kind: Literal["add", "multiply", "power", "log", "exp", "asinh"]
    by: float = 0.0

    def apply(self, x: Floats) -> Floats:
        match self.kind:
            case "add":
                return x + self.by
            case "multiply":
                return x * self.by
            case "power":
                return np.power(x, self.by)
        return _CURVES[self.kind].apply(x)

    def undo(self, x: Floats) -> Floats:
        match self.kind:
            case "add":
                return x - self.by
            case "multiply":
                return x / self.by
            case "power":
                # A value below the transform's range is at its end, which keeps the way back monotone.
                return np.maximum(x, 0) ** (1 / self.by)
        return _CURVES[self.kind].undo(x)

    def slope(self, x: Floats) -> Floats | float:
        match self.kind:
            case "add":
                return 1.0
            case "multiply":
                return self.by
            case "power":
                return self.by * x ** (self.by - 1)
        return _CURVES[self.kind].slope(x)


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
            f"the target {typed} is text, but must be a number. For one level as 0 or 1, write I({typed} == 'level'). "
            "That is a linear probability model: logit is not supported."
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


_LOG = Step("log")
_INVERTIBLE = {
    "I": [],
    "as.numeric": [],
    "log": [_LOG],
    "log2": [_LOG, Step("multiply", 1 / math.log(2))],
    "log10": [_LOG, Step("multiply", 1 / math.log(10))],
    "log1p": [Step("add", 1.0), _LOG],
    "sqrt": [Step("power", 0.5)],
    "exp": [Step("exp")],
    "expm1": [Step("exp"), Step("add", -1.0)],
    "asinh": [Step("asinh")],
}


def _peel(expr: Expr) -> tuple[Expr, list[Step]] | None:
    """The argument of an invertible outermost operation, and that operation as steps."""
    if expr.calls("+", "-", "*", "/", "^"):
        return _peel_arithmetic(expr)
    if not expr.calls(*_INVERTIBLE):
        return None
    given, steps = arguments(expr), _INVERTIBLE[str(expr.value)]
    if "base" not in given:
        return given["x"], steps
    if given["base"].columns or not 0 < (base := constant(given["base"])) < math.inf:
        return None
    return given["x"], [*steps, Step("multiply", 1 / math.log(base))]


def _peel_arithmetic(expr: Expr) -> tuple[Expr, list[Step]] | None:
    negate = Step("multiply", -1.0)
    if len(expr.args) == 1:
        return expr.args[0], [negate]
    left, right = expr.args
    if left.columns and right.columns:
        return None
    if left.columns:
        inner, by = left, constant(right)
        steps = {"+": [Step("add", by)], "-": [Step("add", -by)]}
        if by:
            steps |= {"*": [Step("multiply", by)], "/": [Step("multiply", 1 / by)], "^": [Step("power", by)]}
    else:
        inner, by = right, constant(left)
        steps = {"+": [Step("add", by)], "-": [negate, Step("add", by)]}
        if by:
            steps |= {"*": [Step("multiply", by)], "/": [Step("power", -1.0), Step("multiply", by)]}
    return (inner, steps[str(expr.value)]) if expr.value in steps else None
