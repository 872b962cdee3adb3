"""The arithmetic of filters and formulas. Text becomes a small tree, and is never run as code."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator
from typing import Literal

import msgspec

from snakefit import limits
from snakefit.errors import SnakefitError, shortened


class Expr(msgspec.Struct, frozen=True):
    """A node of the tree. A call's `value` is a function or an operator; an option is a `name=value` argument."""

    kind: Literal["column", "number", "truth", "text", "list", "call", "option"]
    value: str | float = ""
    args: tuple["Expr", ...] = ()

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

    def _brackets(self, arg: "Expr") -> bool:
        if not self.calls(*OPERATORS) or not (arg.calls(*OPERATORS) or (self.calls("^") and str(arg)[0] == "-")):
            return False
        inner, outer = (_PRECEDENCE.get(str(node.value), 0) for node in (arg, self))
        return inner < outer or (inner == outer and (arg is not self.args[0] or len(self.args) != 2 or outer in (0, 3)))

    def __str__(self) -> str:
        parts = [f"({arg})" if self._brackets(arg) else str(arg) for arg in self.args]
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
            return f"{self.value}({', '.join(parts)})"
        if len(parts) == 1:
            return f"{self.value}{' ' * (self.value == 'not')}{parts[0]}"
        return ("^" if self.value == "^" else f" {self.value} ").join(parts)


def call(name: str, *args: Expr | float) -> Expr:
    return Expr("call", name, tuple(arg if isinstance(arg, Expr) else Expr("number", float(arg)) for arg in args))


NAME = r"[^\W\d][\w.]*"
QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_TOKEN = re.compile(rf"{QUOTED}|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|{NAME}|%in%|%%|&&?|\|\|?|!=|\S")
_SYNONYMS = {"^": "**", "%%": "%", "%in%": "in", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"}
_WORDS = {"and": "and", "or": "or", "not": "not", "in": "in"}
_TRUTH = {"True": 1.0, "TRUE": 1.0, "true": 1.0, "False": 0.0, "FALSE": 0.0, "false": 0.0}
_OPERATOR_OF = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Mod: "%", ast.FloorDiv: "//",
    ast.USub: "-", ast.Not: "not", ast.And: "and", ast.Or: "or", ast.In: "in", ast.NotIn: "not in",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_PRECEDENCE = {"or": -3, "and": -2, "not": -1, "+": 1, "-": 1, "*": 2, "/": 2, "%": 2, "//": 2, "^": 3}
OPERATORS = frozenset(_OPERATOR_OF.values())


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if re.fullmatch(NAME, name) and name not in (*_WORDS, *_TRUTH) else f"`{name}`"


def parse(text: str) -> Expr:
    # Names and strings become placeholders, so that any column name works and Python parses structure alone.
    leaves: list[Expr] = []
    tokens = []
    for token in _TOKEN.findall(unicodedata.normalize("NFC", text)):
        if (known := (_SYNONYMS | _WORDS).get(token)) or not re.fullmatch(f"{QUOTED}|{NAME}", token):
            tokens.append(f" {known} " if known else token if token in "<>=*/" else f" {token} ")
        else:
            tokens.append(f" _{len(leaves)} ")
            leaves.append(_leaf(token))
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("".join(tokens).strip(), mode="eval")
        return _Converter(leaves).convert(tree.body, 0)
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
        if isinstance(error, SnakefitError):
            raise
        hint = "Compare with ==, not =." if re.search(r"(?<![=<>!])=(?!=)", text) and "(" not in text else ""
        raise SnakefitError(
            f"cannot understand '{shortened(text)}'. Only columns, numbers, quoted text, operators and the documented "
            f"functions are allowed. {hint or 'Put `backticks` around a column name with spaces or punctuation.'}"
        ) from None


def _leaf(token: str) -> Expr:
    if token in _TRUTH:
        return Expr("truth", _TRUTH[token])
    return Expr("text" if token[0] in "'\"" else "column", token[1:-1] if token[0] in "`'\"" else token)


class _Converter:
    def __init__(self, leaves: list[Expr]) -> None:
        self._leaves = leaves

    def convert(self, node: ast.AST, depth: int) -> Expr:
        if depth > limits.NESTING:
            raise SnakefitError(f"an expression is nested past the limit of {limits.NESTING} operations.")

        def each(*nodes: ast.AST) -> list[Expr]:
            return [self.convert(child, depth + 1) for child in nodes]

        match node:
            case ast.Name(id=name):
                return self._leaf(name)
            case ast.Constant(value=int() | float() as number):
                return Expr("number", float(number))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return Expr("number", -float(number))
            case ast.UnaryOp(op=ast.UAdd()):
                return each(node.operand)[0]
            case ast.UnaryOp() if type(node.op) in _OPERATOR_OF:
                return call(_OPERATOR_OF[type(node.op)], *each(node.operand))
            case ast.BinOp() if type(node.op) in _OPERATOR_OF:
                return call(_OPERATOR_OF[type(node.op)], *each(node.left, node.right))
            case ast.BoolOp():
                return call(_OPERATOR_OF[type(node.op)], *each(*node.values))
            case ast.Compare() if all(type(op) in _OPERATOR_OF for op in node.ops):
                sides = each(node.left, *node.comparators)
                tests = [call(_OPERATOR_OF[type(op)], *sides[i : i + 2]) for i, op in enumerate(node.ops)]
                return tests[0] if len(tests) == 1 else call("and", *tests)
            case ast.List() | ast.Tuple():
                return Expr("list", args=tuple(each(*node.elts)))
            case ast.keyword(arg=str(name)):
                return Expr("option", self._leaf(name).value, tuple(each(node.value)))
            case ast.Call(func=ast.Name(id=name)):
                function = str(self._leaf(name).value).removeprefix("np.")
                args = each(*node.args, *node.keywords)
                return Expr("list", args=tuple(args)) if function == "c" else call(function, *args)
        raise SyntaxError

    def _leaf(self, placeholder: str) -> Expr:
        return self._leaves[int(placeholder[1:])]
