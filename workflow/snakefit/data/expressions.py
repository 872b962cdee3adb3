"""Filters and formulas as small trees. Operators bind as in R, and text is never run as code."""

import re
import unicodedata
from collections.abc import Container, Iterator
from typing import Literal, NoReturn

import msgspec

from snakefit import limits
from snakefit.errors import SnakefitError, shortened

# How tightly each operator binds, loosest first.
_TILDE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SPECIAL, _COLON, _SIGN, _POWER = range(11)
_BINDING = (
    {"~": _TILDE, "or": _OR, "and": _AND, "not": _NOT, "+": _SUM, "-": _SUM, ":": _COLON, "^": _POWER}
    | dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "not in"), _COMPARISON)
    | dict.fromkeys(("*", "/", "%", "//"), _PRODUCT)
    | dict.fromkeys(("%%", "%/%", "%in%"), _SPECIAL)
)
OPERATORS = frozenset(_BINDING)

NAME = r"[^\W\d][\w.]*"
QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_NUMBER = r"(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?"
_TOKEN = re.compile(rf"{QUOTED}|{_NUMBER}|not\s+in\b|{NAME}|%in%|%/%|%%|&&|\|\||\*\*|//|[<>=!]=|\S")
_SYNONYMS = {"**": "^", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}
_TRUTH = {"True": 1.0, "TRUE": 1.0, "true": 1.0, "False": 0.0, "FALSE": 0.0, "false": 0.0}
# R's names for values. A column of the same name comes first.
CONSTANTS = {"pi": 3.141592653589793, "Inf": float("inf"), "NA": float("nan"), "T": 1.0, "F": 0.0}
_LONGEST_RANGE = 10_000
_TOO_DEEP = f"an expression is nested past the limit of {limits.NESTING} operations."


class Expr(msgspec.Struct, frozen=True):
    """A node of the tree. A call's `value` is a function or an operator; an option is a `name=value` argument."""

    kind: Literal["column", "number", "truth", "text", "list", "call", "option"]
    value: str | float = ""
    args: tuple["Expr", ...] = ()
    # How the formula has it, where placing wrote it out: scale(x) is held as its arithmetic.
    typed: str = ""

    def standing_for(self, typed: "Expr") -> "Expr":
        return msgspec.structs.replace(self, typed=str(typed))

    def walk(self) -> Iterator["Expr"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def columns(self) -> list[str]:
        if self.kind == "column":
            return [str(self.value)]
        return list(dict.fromkeys(str(node.value) for node in self.walk() if node.kind == "column"))

    @property
    def label(self) -> str:
        """As `str`, but a lone column goes by its own name, without backticks."""
        return str(self.value if self.kind == "column" else self)

    def calls(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    def _needs_brackets(self, arg: "Expr") -> bool:
        if arg.typed or not self.calls(*OPERATORS):
            return False
        if not arg.calls(*OPERATORS):
            return self.calls("^") and str(arg).startswith("-")
        inner, outer = _BINDING[str(arg.value)], _BINDING[str(self.value)]
        if self.calls("-") and len(self.args) == 1:
            return inner < _SIGN
        reads_left_to_right = arg is self.args[0] and len(self.args) == 2 and outer not in (_COMPARISON, _POWER)
        return inner < outer or (inner == outer and not reads_left_to_right)

    def __str__(self) -> str:
        if self.typed:
            return self.typed
        parts = [f"({arg})" if self._needs_brackets(arg) else str(arg) for arg in self.args]
        match self.kind:
            case "column":
                return quoted(str(self.value))
            case "number":
                return repr(self.value).removesuffix(".0")
            case "truth":
                return str(bool(self.value))
            case "text":
                return repr(self.value)
            case "list":
                return f"[{', '.join(parts)}]"
            case "option":
                return f"{self.value}={parts[0]}"
        if self.value not in OPERATORS:
            return f"{self.value}({', '.join(parts)})" if parts else str(self.value)
        if len(parts) == 1:
            return f"not {parts[0]}" if self.value == "not" else f"-{parts[0]}"
        return (str(self.value) if self.calls("^", ":") else f" {self.value} ").join(parts)


def call(name: str, *args: Expr | float) -> Expr:
    return Expr("call", name, tuple(arg if isinstance(arg, Expr) else Expr("number", float(arg)) for arg in args))


def option(name: str, value: Expr) -> Expr:
    return Expr("option", name, (value,))


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if re.fullmatch(NAME, name) and name not in OPERATORS and name not in _TRUTH else f"`{name}`"


def parse(text: str, columns: Container[str] | None = None) -> Expr:
    """Given the table's `columns`, a name such as `pi` that is none of them is R's constant."""
    return shallow(_Parser(text, columns, in_formula=False).whole())


def parse_terms(text: str, columns: Container[str]) -> Expr:
    """A formula's tree. Brackets between terms and `.` are kept as calls, and a sum is as deep as it is long."""
    return _Parser(text, columns, in_formula=True).whole()


def shallow(expr: Expr) -> Expr:
    """The expression, unless it is too deep to walk."""
    level = [expr]
    for _ in range(limits.NESTING + 1):
        if not (level := [arg for node in level for arg in node.args]):
            return expr
    raise SnakefitError(_TOO_DEEP)


class _Parser:
    """Precedence climbing over a stack of tokens."""

    def __init__(self, text: str, columns: Container[str] | None, in_formula: bool) -> None:
        self._text, self._columns, self._in_formula, self._depth = text, columns, in_formula, 0
        tokens = _TOKEN.findall(unicodedata.normalize("NFC", text))
        self._tokens = ["", *("not in" if re.match(r"not\s", token) else token for token in reversed(tokens))]

    def whole(self) -> Expr:
        expr = self._expression(_TILDE if self._in_formula else _OR)
        self._expect("")
        return expr

    def _expression(self, loosest: int) -> Expr:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise SnakefitError(_TOO_DEEP)
        left, compared = self._operand(), None
        while (name := _SYNONYMS.get(self._tokens[-1], self._tokens[-1])) != "not" and name in OPERATORS:
            if (binding := _BINDING[name]) < loosest:
                break
            self._tokens.pop()
            right = self._expression(_SIGN if binding == _POWER else binding + 1)
            if binding == _COMPARISON and compared is not None:
                left = _operation("and", left, call(name, compared, right))
            else:
                left = _operation(name, left, right)
            compared = right if binding == _COMPARISON else None
        self._depth -= 1
        return left

    def _operand(self) -> Expr:
        token = self._tokens.pop()
        if token in ("!", "not") or (token == "~" and not self._in_formula):
            return call("not", self._expression(_NOT))
        if token in ("+", "-"):
            operand = self._expression(_SIGN)
            if token == "+":
                return operand
            foldable = operand.kind == "number" and not self._in_formula
            return Expr("number", -float(operand.value)) if foldable else call("-", operand)
        if token == "(" and self._in_formula:
            inner = self._expression(_TILDE)
            self._expect(")")
            return call("(", inner)
        if token == "(":
            items = self._items(")")
            return items[0] if len(items) == 1 else Expr("list", args=items)
        if token == "[":
            return Expr("list", args=self._items("]"))
        if token == "{":
            return call("I", *self._items("}"))
        if token == "." and self._in_formula:
            return call(".")
        if re.fullmatch(NAME, token) and token not in OPERATORS and self._tokens[-1] == "(":
            self._tokens.pop()
            return _function(token, self._items(")"))
        return self._leaf(token)

    def _leaf(self, token: str) -> Expr:
        if re.fullmatch(_NUMBER, token):
            return Expr("number", float(token.removesuffix("L")))
        if re.fullmatch(QUOTED, token):
            return Expr("column" if token[0] == "`" else "text", token[1:-1])
        if token in _TRUTH:
            return Expr("truth", _TRUTH[token])
        if token in CONSTANTS and self._columns is not None and token not in self._columns:
            return call(token)
        if token in OPERATORS or not re.fullmatch(NAME, token):
            self._refuse(token)
        return Expr("column", token)

    def _items(self, closing: str) -> tuple[Expr, ...]:
        in_formula, self._in_formula = self._in_formula, False
        items = []
        while self._tokens[-1] != closing:
            named = len(self._tokens) > 2 and self._tokens[-2] == "=" and re.fullmatch(NAME, self._tokens[-1])
            if named:
                name, _ = self._tokens.pop(), self._tokens.pop()
            item = self._expression(_OR)
            items.append(option(name, item) if named else item)
            if self._tokens[-1] != closing:
                self._expect(",")
        self._expect(closing)
        self._in_formula = in_formula
        return tuple(items)

    def _expect(self, token: str) -> None:
        if (found := self._tokens.pop()) != token:
            self._refuse(found)

    def _refuse(self, token: str) -> NoReturn:
        text = shortened(self._text)
        if not token:
            raise SnakefitError(f"cannot understand '{text}': it ends too soon, or a bracket is never closed.")
        hint = "Put `backticks` around a column name with spaces or punctuation."
        raise SnakefitError(
            f"cannot understand {shortened(token)} in '{text}'. Only columns, numbers, quoted text, operators and the "
            f"documented functions are allowed. {'Compare with ==, not =.' if token == '=' else hint}"
        )


def _operation(name: str, left: Expr, right: Expr) -> Expr:
    if name in ("and", "or") and left.calls(name):
        return call(name, *left.args, right)
    if name == ":" and left.kind == right.kind == "number":
        first, last = float(left.value), float(right.value)
        if not abs(last - first) < _LONGEST_RANGE:
            raise SnakefitError(f"the range {left}:{right} is past the limit of {_LONGEST_RANGE:,} values.")
        step = 1 if first <= last else -1
        return Expr("list", args=tuple(Expr("number", first + step * i) for i in range(int(abs(last - first)) + 1)))
    return call({"%%": "%", "%/%": "//"}.get(name, name), left, right)


def _function(name: str, args: tuple[Expr, ...]) -> Expr:
    if name == "c":
        return Expr("list", args=tuple(item for arg in args for item in (arg.args if arg.kind == "list" else [arg])))
    return call({"is.na": "is_missing"}.get(name, name.removeprefix("np.")), *args)
