"""A Wilkinson formula as a target, terms and absorbed effects, by R's rules."""

import itertools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from snakefit import limits
from snakefit.config.unsupported import GENERALISED, INSTRUMENTS, MIXED
from snakefit.data.expressions import CONSTANTS, NAME, OPERATORS, QUOTED, Expr, call, parse_terms, shallow
from snakefit.data.functions import CATEGORIES, CONTRASTS, LAGS, arguments, check_function, check_functions
from snakefit.errors import SnakefitError, shortened

Product: TypeAlias = tuple[Expr, ...]

_ALGEBRA = ("+", "-", "*", ":", "/", "^", "%in%")
_MOST_PRODUCTS = 10 * limits.DESIGN_COLUMNS
_BACKTICKS = "put `backticks` around a column name with spaces or punctuation"


@dataclass(frozen=True)
class Formula:
    text: str
    target: Expr
    intercept: bool
    terms: list[Product]
    absorbed: list[Expr]
    # Columns that are named only to be taken out, as in `. - id`. They must exist, but may hold anything.
    removed: list[str]

    @cached_property
    def variables(self) -> list[Expr]:
        """What the terms are products of."""
        return list(dict.fromkeys(itertools.chain(*self.terms)))

    @property
    def parts(self) -> list[Expr]:
        return [self.target, *self.variables, *self.absorbed]

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.columns))


def parse_formula(text: str, available: Collection[str]) -> Formula:
    """`available` names the table's columns, for which `.` stands."""
    left, right = _sides(text, available)
    right, *effects = right.args if right.calls("or") else [right]
    if len(effects) > 1:
        raise SnakefitError(f"a formula takes one |, before the effects to absorb. {INSTRUMENTS}")
    target, absorbed = _target(left), list(dict.fromkeys(_absorbed(effects[0]))) if effects else []
    taken = {name for part in (target, *absorbed) for name in part.columns}
    algebra = _Algebra(name for name in available if name not in taken)
    terms = sorted(algebra.expand(right), key=len)
    if (target,) in terms:
        raise SnakefitError(f"{target} is on both sides of ~. Remove it from the right.")
    intercept = algebra.intercept or bool(absorbed)
    if not terms and not intercept:
        raise SnakefitError("the right side is empty. Write `~ 1` for a model of the mean alone.")
    return Formula(text, target, intercept, terms, absorbed, algebra.removed)


def _sides(text: str, available: Collection[str]) -> tuple[Expr, ...]:
    unquoted = re.sub(QUOTED, "q", text)
    # Named first, because an unknown function says more than the syntax around it does.
    for name in re.findall(rf"(?<![\w.])({NAME})\s*\(", unquoted):
        if name not in ("c", "is.na", *OPERATORS):
            check_function(name.removeprefix("np."), in_formula=True)
    if re.search(r"\|[^(]*\w\[", unquoted):
        raise SnakefitError("slopes cannot be absorbed. Write them as terms, as in `y ~ x + C(unit):time | unit`.")
    if re.search(r"\[[^]]*~", unquoted):
        raise SnakefitError(f"a formula takes one ~. {INSTRUMENTS}")
    if "~" not in unquoted or not all(side.strip() for side in unquoted.split("~")):
        raise SnakefitError(f"'{shortened(text)}' needs a target, one ~ and terms, as in `y ~ x`.")
    tree = parse_terms(text, available)
    if not tree.calls("~") or tree.args[0].calls("~"):
        raise SnakefitError(f"a formula takes one ~. {INSTRUMENTS}")
    return tree.args


def _target(left: Expr) -> Expr:
    if left.calls("(", ".", *OPERATORS) or left.kind not in ("column", "call"):
        raise SnakefitError(
            f"the left side must be one column or function. Write arithmetic as I(a / b), and {_BACKTICKS}."
        )
    if left.calls(*CATEGORIES, "cut"):
        raise SnakefitError(f"the target must be a number, not a category such as {left}. {GENERALISED}")
    return _variable(left)


def _absorbed(node: Expr) -> list[Expr]:
    """`a:b`, or fixest's `a^b`, is one effect for each pair of levels."""
    if shallow(node).calls("+", "("):
        return [effect for arg in node.args for effect in _absorbed(arg)]
    if node.calls(":", "^"):
        return [call(":", *pair) for pair in itertools.product(*map(_absorbed, node.args))]
    if node.calls(".", *OPERATORS) or not node.columns:
        raise SnakefitError("after | come the columns whose effects are absorbed, as in `y ~ x | a + b` or `| a:b`.")
    variable = _variable(node)
    return [arguments(variable)["x"] if variable.calls("C", "factor", "as.factor") else variable]


def _variable(node: Expr) -> Expr:
    node = _with_named_contrasts(shallow(node))
    check_functions(node, in_formula=True)
    return node


def _with_named_contrasts(node: Expr) -> Expr:
    """In C(g, contr.sum), the name is no column."""
    if not node.calls("C"):
        return node

    def named(arg: Expr) -> Expr:
        if arg.kind == "option":
            return Expr("option", arg.value, (named(arg.args[0]),))
        name = str(arg.value)
        if arg.kind == "column" and name in ("sum", "treatment"):
            return call(f"contr.{name}")
        is_contrast = name.startswith("contr.") or (arg.kind == "column" and name in CONTRASTS)
        return call(name) if is_contrast and not arg.args else arg

    return call("C", *node.args[:1], *map(named, node.args[1:]))


class _Algebra:
    """Expands the operators. As in R, 0 and 1 are no terms: wherever they stand, they switch the intercept."""

    def __init__(self, dotted: Iterable[str]) -> None:
        self._dotted = dotted
        self._adding = True
        self.intercept = True
        self.removed: list[str] = []

    @cached_property
    def _dot(self) -> list[Product]:
        return [(Expr("column", name),) for name in self._dotted]

    def expand(self, node: Expr) -> list[Product]:
        # A long sum leans left, and is followed by a loop.
        steps = []
        while node.calls(*_ALGEBRA) and len(node.args) == 2:
            steps.append((str(node.value), node.args[1]))
            node = node.args[0]
        terms = _keyed(self._operand(node))
        for operator, right in reversed(steps):
            if operator == "+":
                for key, term in _keyed(self.expand(right)).items():
                    terms.setdefault(key, term)
            elif operator == "-":
                for key in _keyed(self._subtracted(right)):
                    terms.pop(key, None)
            elif operator == "^":
                terms = _keyed(_power(list(terms.values()), right))
            else:
                terms = _keyed(_joined(operator, list(terms.values()), self.expand(right)))
        return list(terms.values())

    def _subtracted(self, node: Expr) -> list[Product]:
        self._adding = not self._adding
        terms = self.expand(node)
        self._adding = not self._adding
        self.removed += [name for term in terms for variable in term for name in variable.columns]
        return terms

    def _operand(self, node: Expr) -> list[Product]:
        if node.calls("("):
            if node.args[0].calls("or"):
                raise SnakefitError(f"a term such as (1 | g) is a random effect. {MIXED}")
            if node.args[0].calls("~"):
                raise SnakefitError(f"a formula takes one ~. {INSTRUMENTS}")
            return self.expand(node.args[0])
        if node.calls("-"):
            self._subtracted(node.args[0])
            return []
        if node.calls("."):
            return self._dot
        if node.kind == "number" and node.value in (0, 1):
            self.intercept = self._adding == (node.value == 1)
            return []
        if node.kind == "list":
            raise SnakefitError(f"{shortened(str(node))} is a list. Join terms with +, as in a + b.")
        if node.kind == "number":
            raise SnakefitError(
                "a number here can only be 0, 1 or an order of interactions. Write arithmetic as I(2 * x)."
            )
        if node.calls(*OPERATORS):
            raise SnakefitError(
                f"cannot understand {node.value} between terms. Put arithmetic inside I(...), and {_BACKTICKS}."
            )
        if node.calls(*CONSTANTS):
            return [(Expr("column", node.value),)]
        variable = _variable(node)
        if variable.calls(*LAGS) and (given := arguments(variable)).get("k", variable).kind == "list":
            return [(call(str(variable.value), given["x"], steps),) for steps in given["k"].args]
        return [(variable,)]


def _keyed(terms: Iterable[Product]) -> dict[frozenset[Expr], Product]:
    """Each term once, as first written: b:a is a:b."""
    keyed: dict[frozenset[Expr], Product] = {}
    for term in terms:
        keyed.setdefault(frozenset(term), term)
    return keyed


def _joined(operator: str, left: list[Product], right: list[Product]) -> list[Product]:
    if not left or not right:
        raise SnakefitError(f"{operator} needs terms on both sides. Write arithmetic as I(1 / x).")
    if operator == "%in%":
        return _interactions(left, [tuple(itertools.chain(*right))])
    if operator == "/":
        return left + _interactions([tuple(itertools.chain(*left))], right)
    return _interactions(left, right) if operator == ":" else left + right + _interactions(left, right)


def _power(terms: list[Product], order: Expr) -> list[Product]:
    if order.kind != "number" or order.value not in range(1, 100):
        raise SnakefitError("after ^ comes an order of interactions, as in (a + b)^2. Write a power as I(x^2).")
    result = terms
    for _ in range(int(order.value) - 1):
        result = list(_keyed(_interactions(result, terms)).values())
    return result


def _interactions(left: list[Product], right: list[Product]) -> list[Product]:
    if len(left) * len(right) > _MOST_PRODUCTS:
        raise SnakefitError(
            f"the formula expands past the limit of {limits.DESIGN_COLUMNS:,} columns. Use fewer interactions."
        )
    return [tuple(dict.fromkeys(first + second)) for first in left for second in right]
