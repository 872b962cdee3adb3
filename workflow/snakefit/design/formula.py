"""A Wilkinson formula as a target and a list of terms. formulaic does the algebra; it never sees a name or a call."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from snakefit import limits
from snakefit.data import expressions
from snakefit.data.evaluate import check_functions
from snakefit.data.expressions import NAME, QUOTED, Expr
from snakefit.errors import SnakefitError, shortened

BASES = ("poly", "bs", "cr", "gaussian", "sigmoid", "fourier")
CATEGORIES = ("C", "factor", "as.factor", "relevel")
_FORMULA_FUNCTIONS = ("center", "scale", "powers", *BASES, *CATEGORIES, "contr.treatment", "Treatment")
_TOKEN = re.compile(rf"{QUOTED}|{NAME}\s*\(|{NAME}|\d+\.?\d*|%in%|\*\*|\S")
_ALGEBRA = ("+", "-", "*", ":", "/", "^", "**", "(", ")", ".", "%in%")
_MOST_PRODUCTS = 5 * limits.DESIGN_COLUMNS


@dataclass(frozen=True)
class Formula:
    text: str
    target: Expr
    intercept: bool
    terms: list[tuple[Expr, ...]]

    @property
    def columns(self) -> list[str]:
        parts = [self.target, *(factor for term in self.terms for factor in term)]
        return list(dict.fromkeys(name for part in parts for name in part.columns))


def parse_formula(text: str, available: Iterable[str]) -> Formula:
    """`available` names the columns that `.` stands for."""
    pieces = list(_pieces(unicodedata.normalize("NFC", text)))
    if pieces.count("~") != 1 or pieces[0] == "~" or pieces[-1] == "~":
        raise SnakefitError(f"'{shortened(text)}' needs a target, one ~ and terms, as in `y ~ x`.")
    target = pieces[0]
    if pieces[1] != "~" or not isinstance(target, Expr):
        raise SnakefitError(
            "the left side must be one column or function. Write arithmetic as I(a / b), and put `backticks` around "
            "a column name with spaces or punctuation."
        )
    factors = [piece for piece in pieces[2:] if isinstance(piece, Expr)]
    dotted = [Expr("column", name) for name in available if name not in target.columns] if "." in pieces else []
    symbols = {factor: f"f{index}" for index, factor in enumerate(dict.fromkeys([*dotted, *factors]))}
    skeleton = " ".join(symbols[piece] if isinstance(piece, Expr) else piece for piece in pieces[2:])
    by_symbol = {symbol: factor for factor, symbol in symbols.items()}
    terms = _expand(skeleton, [symbols[factor] for factor in dotted], text)
    products = [tuple(by_symbol[symbol] for symbol in term) for term in terms if term != ["1"]]
    if (target,) in products:
        raise SnakefitError(f"{target} is on both sides of ~. Remove it from the right.")
    if not terms:
        raise SnakefitError("the right side is empty. Write `~ 1` for a model of the mean alone.")
    return Formula(text, target, ["1"] in terms, products)


def _pieces(text: str) -> Iterator[Expr | str]:
    """Factors, and the operators and numbers between them."""
    depth = start = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if depth or token == "{" or (token.endswith("(") and token != "("):
            start = start if depth else match.start()
            depth += (token[-1] in "({") - (token in ")}")
            if not depth:
                yield _factor(re.sub(r"^\{(.*)\}$", r"I(\1)", text[start : match.end()], flags=re.DOTALL))
        elif token in (*_ALGEBRA, "~") or token.isdigit():
            yield token
        elif re.fullmatch(f"`.*`|{NAME}", token, flags=re.DOTALL):
            yield Expr("column", token.strip("`"))
        else:
            raise SnakefitError(
                f"cannot understand {shortened(token)} in '{shortened(text)}'. Put arithmetic inside I(...), and "
                "`backticks` around a column name with spaces or punctuation."
            )
    if depth:
        raise SnakefitError(f"a bracket is never closed in '{shortened(text[start:])}'.")


def _factor(text: str) -> Expr:
    # Named first, because an unknown function says more than the syntax around it does.
    for name in re.findall(rf"{QUOTED}|({NAME})\s*\(", text):
        if name and name not in ("c", "in", "and", "or", "not"):
            check_functions(expressions.call(name.removeprefix("np.")), _FORMULA_FUNCTIONS)
    factor = expressions.parse(text)
    check_functions(factor, _FORMULA_FUNCTIONS)
    return factor


def _expand(skeleton: str, dotted: list[str], text: str) -> list[list[str]]:
    # A plain sum has nothing to expand, and importing formulaic would double the time of a small job.
    if re.fullmatch(r"(f\d+|\.)( \+ (f\d+|\.))*", skeleton):
        symbols = [symbol for part in skeleton.split(" + ") for symbol in (dotted if part == "." else [part])]
        return [["1"], *([symbol] for symbol in dict.fromkeys(symbols))]
    from formulaic import Formula as Algebra
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    context = {"__formulaic_variables_available__": dotted}
    if re.search(r"(\^|\*\*) (?!\d\d?( |$))|(?<!\^ )(?<!\*\* )\b(?![01]\b)\d", skeleton):
        raise SnakefitError("a number here can only be 0, 1 or an order of interactions. Write arithmetic as I(2 * x).")
    try:
        tree = DefaultFormulaParser().get_ast(skeleton, context=dict(context))
        if skeleton.count("f") > limits.DESIGN_COLUMNS or _products(tree, len(dotted)) > _MOST_PRODUCTS:
            raise SnakefitError(
                f"the formula expands past the limit of {limits.DESIGN_COLUMNS:,} columns. Use fewer interactions."
            )
        terms = [[factor.expr for factor in term.factors] for term in Algebra(f"y ~ {skeleton}", _context=context).rhs]
    except (FormulaicError, ArithmeticError, LookupError, RuntimeError, StopIteration, TypeError, AttributeError):
        raise SnakefitError(
            f"cannot understand '{shortened(text)}'. Check its operators and brackets, and put `backticks` around a "
            "column name with spaces or punctuation."
        ) from None
    return [[symbol for symbol in term if not symbol.isdigit()] or ["1"] for term in terms]


def _products(tree: Any, dotted: int) -> float:
    """An upper bound on the terms that expanding `tree` would form, found without forming them."""
    order = [tree]
    for node in order:
        order += getattr(node, "args", [])
    sizes: dict[int, float] = {}
    for node in reversed(order):
        symbol = node.operator.symbol if hasattr(node, "operator") else ""
        counts = [sizes[id(arg)] for arg in getattr(node, "args", [])]
        if symbol in ("^", "**"):
            # Each power is formed in full, however few distinct terms it leaves.
            size = counts[0] ** int(node.args[1].token)
        elif symbol in ("*", ":"):
            size = counts[0] * counts[1] + (sum(counts) if symbol == "*" else 0)
        else:
            size = dotted if symbol == "." else sum(counts) or 1
        sizes[id(node)] = size if size <= _MOST_PRODUCTS else float("inf")
    return max(sizes.values())
