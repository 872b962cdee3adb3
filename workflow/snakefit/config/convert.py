"""From text nodes to typed keys, collecting every mistake on the way."""

import re
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import inspect

from snakefit.config.dataset import Dataset, Validation
from snakefit.config.experiment import SHARED_BY_VARIANTS, DependentErrors, Experiment
from snakefit.config.keys import Keys
from snakefit.config.nodes import Node, Text, plain
from snakefit.config.unsupported import UNSUPPORTED
from snakefit.errors import listing, shortened, suggestion

K = TypeVar("K", bound=Keys)

_SCIKIT_LEARN = {
    "alpha": "That is scikit-learn's name. Use `lambda`: on standardised data, lambda = 2·alpha / (1 + ridge_share).",
    "l1_ratio": "That is scikit-learn's name. Use `ridge_share` = (1 − l1_ratio) / (1 + l1_ratio).",
}
_TRUTH = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?")


@cache
def fields_of(kind: type[Keys]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


@cache
def alternatives(annotation: Any) -> list[inspect.Type]:
    """The types that a key accepts, apart from None."""
    info = inspect.type_info(annotation)
    info = info.type if isinstance(info, inspect.Metadata) else info
    options = info.types if isinstance(info, inspect.UnionType) else [info]
    return [option for option in options if not isinstance(option, inspect.NoneType)]


def describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.LiteralType():
            return " or ".join(f"`{value}`" for value in kind.values)
        case inspect.IntType() | inspect.FloatType():
            bounds = {"above": kind.gt, "from": kind.ge, "below": kind.lt, "to": kind.le}
            limits = [f"{word} {bound:,}" for word, bound in bounds.items() if bound is not None and abs(bound) < 1e9]
            if kind.gt is not None and kind.lt is not None:
                limits.insert(1, "and")
            return " ".join(["a whole number" if isinstance(kind, inspect.IntType) else "a number", *limits])
        case inspect.BoolType():
            return "`true` or `false`"
        case inspect.VarTupleType():
            if kind.max_length == 2:
                return "a list of two"
            return f"a list (each {describe(kind.item_type)})"
        case inspect.StrType():
            return "text"
    return "a mapping"


def accepted(annotation: Any) -> str:
    return ", or ".join(describe(option) for option in alternatives(annotation))


def build(kind: type[K], node: Node, owner: Text, problems: list[str]) -> K | None:
    """The keys in `node` that are right, or None without a required one. What is wrong joins `problems`."""
    if not isinstance(node, dict):
        problems.append(f"{owner.place}: '{owner}' must hold keys, such as `{next(iter(fields_of(kind)))}: ...`.")
        return None
    fields = fields_of(kind)
    values = {}
    for key, value in node.items():
        if key not in fields:
            problems.append(f"{key.place}: unknown key '{shortened(key)}' in '{owner}'. {_hint(key, value, kind)}")
        elif value is not None and (converted := _value(fields[key].type, value, key, problems)) is not None:
            values[fields[key].name] = converted
    absent = [key for key, field in fields.items() if field.required and field.name not in values]
    given = {key for key, value in node.items() if value is not None}
    problems += [f"{owner.place}: '{owner}' needs `{key}`." for key in absent if key not in given]
    return None if absent else kind(**values)


def _hint(key: Text, value: Node, kind: type[Keys]) -> str:
    if key in _SCIKIT_LEARN and "lambda" in fields_of(kind):
        return _SCIKIT_LEARN[key]
    if key in UNSUPPORTED and "method" in fields_of(kind):
        return UNSUPPORTED[key]
    if kind in (Dataset, Experiment) and (home := _home(key, kind)):
        return home
    if value is None and not key.isidentifier():
        return "Inside { } a comma ends a value, so put quotes around a formula that has one."
    return suggestion(key, fields_of(kind))


def _home(key: Text, kind: type[Keys]) -> str | None:
    """Where a key belongs that was put in a dataset or an experiment by mistake."""
    for section, part in [("errors", DependentErrors), ("validation", Validation)]:
        if key in fields_of(part):
            owner = (
                "" if section in fields_of(kind) else " in the dataset" if kind is Experiment else " in an experiment"
            )
            return f"Write it as `{section}: {{{key}: ...}}`{owner}."
    if key in fields_of(Dataset):
        return "It is a key of a dataset. To try several values, declare a dataset for each."
    return "It is a key of an experiment." if key in fields_of(Experiment) else None


def _value(annotation: Any, node: Node, key: Text, problems: list[str]) -> object:
    options = alternatives(annotation)
    first = options[0]
    if isinstance(node, dict):
        for option in options:
            if isinstance(option, inspect.StructType) and issubclass(option.cls, Keys):
                return build(option.cls, node, key, problems)
        if isinstance(first, inspect.DictType) and not isinstance(first.value_type, inspect.AnyType):
            entry_type = _entry_type(annotation)
            entries = {str(name): _value(entry_type, entry, name, problems) for name, entry in node.items()}
            return {name: entry for name, entry in entries.items() if entry is not None}
    value = plain(node)
    if any(map(_takes_numbers, options)):
        value = [_respelt(item) for item in value] if isinstance(value, list) else _respelt(value)
    if isinstance(first, inspect.VarTupleType):
        value = {name: _listed(item) for name, item in value.items()} if isinstance(value, dict) else _listed(value)
    elif isinstance(first, inspect.BoolType) and isinstance(value, str):
        value = _TRUTH.get(value.lower(), value.lower())
    try:
        return msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError:
        advice = f"It takes {accepted(annotation)}."
        if isinstance(first, inspect.LiteralType) and isinstance(value, str):
            unsupported = UNSUPPORTED.get(value.lower()) if key == "method" else None
            advice = unsupported or suggestion(value, map(str, first.values))
        elif key == "weights":
            advice = "It takes the name of a column, not its values."
        elif isinstance(first, inspect.StructType):
            advice = f"It takes a mapping, with the keys {listing(field.encode_name for field in first.fields)}."
        elif isinstance(value, list) and not any(isinstance(option, inspect.VarTupleType) for option in options):
            section = "each" if key in SHARED_BY_VARIANTS else "grid"
            advice += f" To try several values in an experiment, list them under `{section}`."
        problems.append(f"{key.place}: `{key}` cannot be {shortened(repr(value))}. {advice}")
        return None


def _entry_type(annotation: Any) -> Any:
    """The type of a mapping's values."""
    while get_origin(annotation) is not dict:
        annotation = get_args(annotation)[0]
    return get_args(annotation)[1]


def _takes_numbers(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.VarTupleType):
        kind = kind.item_type
    return isinstance(kind, inspect.IntType | inspect.FloatType)


def _respelt(value: object) -> object:
    """YAML spells numbers such as .9, +5, 1. and 10_000, which msgspec's JSON rules do not take."""
    if not (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return value
    return repr(float(value)).removesuffix(".0")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value
