"""The functions that filters and formulas may call, and their arguments."""

from collections.abc import Callable

import numpy as np

from snakefit.arrays import Floats
from snakefit.config.unsupported import GENERALISED, MIXED
from snakefit.data import dates
from snakefit.data.expressions import CONSTANTS, OPERATORS, Expr
from snakefit.errors import SnakefitError, listing, shortened, suggestion

ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp, "expm1": np.expm1, "sqrt": np.sqrt,
    "abs": np.abs, "sin": np.sin, "cos": np.cos, "asinh": np.arcsinh, "floor": np.floor, "ceiling": np.ceil,
    "sign": np.sign, "as.numeric": np.positive,
    "year": dates.year, "month": dates.month, "weekday": dates.weekday, "hour": dates.hour,
}  # fmt: skip
DATE_PARTS = ("year", "month", "weekday", "hour")
LAGS = ("lag", "lead", "diff")
BASES = ("poly", "bs", "cr", "gaussian", "sigmoid", "fourier")
CATEGORIES = ("C", "factor", "as.factor", "relevel")
CONTRASTS = ("contr.treatment", "Treatment", "contr.sum", "Sum")
# What is constant but for jumps, and so has no slope to report.
STEPS = (
    *("==", "!=", "<", "<=", ">", ">=", "in", "not in", "%in%", "and", "or", "not", "//", "%"),
    *("floor", "ceiling", "round", "sign", "is_missing", "ifelse", *DATE_PARTS),
)

# Each function's arguments, and how many of them it must have.
_ANYWHERE = dict.fromkeys((*ELEMENTWISE, "I", "is_missing", "as.Date"), (("x",), 1)) | {
    "log": (("x", "base"), 1),
    "round": (("x", "digits"), 1),
    "ifelse": (("test", "yes", "no"), 3),
}
_IN_FORMULAS = dict.fromkeys(LAGS, (("x", "k"), 1)) | {
    "center": (("x",), 1),
    "scale": (("x",), 1),
    "poly": (("x", "degree", "raw"), 1),
    "bs": (("x", "df", "knots", "degree"), 1),
    "cr": (("x", "df", "knots"), 1),
    "gaussian": (("x", "k"), 1),
    "sigmoid": (("x", "k"), 1),
    "fourier": (("x", "k", "period"), 1),
    "cut": (("x", "breaks", "labels", "include.lowest", "right"), 2),
    "event": (("time", "start", "ref", "window", "never"), 2),
    "C": (("x", "contrasts", "levels", "base"), 1),
    "factor": (("x", "levels"), 1),
    "as.factor": (("x",), 1),
    "relevel": (("x", "ref"), 2),
    "contr.treatment": (("n", "base"), 0),
    "Treatment": (("reference",), 0),
    "contr.sum": (("n",), 0),
    "Sum": ((), 0),
}
# An `event` once it is placed, with the spacing of its times.
_PLACED = {"periods": (("time", "start", "ref", "clock", "step", "window", "never"), 5)}
_SIGNATURES = _ANYWHERE | _IN_FORMULAS | _PLACED
_FILTER_FUNCTIONS = (*_ANYWHERE, "pmin", "pmax")
FORMULA_FUNCTIONS = (*_FILTER_FUNCTIONS, *_IN_FORMULAS, "powers")

# What users of other programs reach for.
_ELSEWHERE = {
    "ns": "For a natural spline, use cr(x, df).",
    "s": "For smooth curves that tune themselves, use `method: additive`; or bs(x, df).",
    "i": "Use C(x) for a category, and event(time, start) for an event study.",
    "sunab": "Use event(time, start) for an event study. The estimator of Sun and Abraham is not supported.",
    "offset": "Subtract an offset from the target, as in I(y - z) ~ x.",
    "cbind": "Give each target an experiment, as with `each: {$y: [a, b]}`.",
    "Error": MIXED,
    "logit": f"For a share, write log(p / (1 - p)). {GENERALISED}",
    "interaction": "Write it as a:b.",
    "min": "For the smaller value in each row, use pmin.",
    "max": "For the larger value in each row, use pmax.",
    "mean": "Write the number itself, or use center(x) in a formula.",
    "ln": "log is the natural logarithm.",
    "quantile": "Write the numbers themselves.",
    "l": "Use lag(x, k).",
    "f": "Use lead(x, k).",
    "d": "Use diff(x).",
} | dict.fromkeys(("contr.helmert", "contr.poly", "contr.SAS"), "The contrasts are contr.treatment and contr.sum.")


def check_function(name: str, in_formula: bool) -> None:
    allowed = FORMULA_FUNCTIONS if in_formula else _FILTER_FUNCTIONS
    if name in allowed:
        return
    hint = "It is for formulas." if name in FORMULA_FUNCTIONS else _ELSEWHERE.get(name)
    raise SnakefitError(f"'{shortened(name)}' is not one of the allowed functions. {hint or suggestion(name, allowed)}")


def check_functions(expr: Expr, in_formula: bool = False) -> None:
    for node in expr.walk():
        if node.kind == "call" and node.value not in OPERATORS and (node.args or node.value not in CONSTANTS):
            check_function(str(node.value), in_formula)
            if node.value in _SIGNATURES:
                arguments(node)
            elif node.calls("pmin", "pmax", "powers") and len(node.args) < 2:
                raise SnakefitError(f"{node} needs two arguments or more, as in {node.value}(x, 3).")


def arguments(expr: Expr) -> dict[str, Expr]:
    """A call's arguments by name. As in R, those without a name take the places that are left."""
    signature, required = _SIGNATURES[str(expr.value)]
    named = {str(arg.value): arg.args[0] for arg in expr.args if arg.kind == "option"}
    free = [name for name in signature if name not in named]
    given = dict(zip(free, (arg for arg in expr.args if arg.kind != "option"), strict=False)) | named
    if len(given) < len(expr.args) or not set(signature[:required]) <= set(given) <= set(signature):
        raise SnakefitError(
            f"in {shortened(str(expr))}, the arguments of `{expr.value}` are {listing(signature) or 'none'}."
        )
    return given
