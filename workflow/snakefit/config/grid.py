"""An experiment's `each` and `grid`, expanded into separate experiments and their labelled variants."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import msgspec

from snakefit import limits
from snakefit.config.convert import build
from snakefit.config.experiment import SHARED_BY_VARIANTS, Experiment
from snakefit.config.nodes import Node, Text
from snakefit.errors import suggestion

_SHARED_KEYS = {"grid": (*SHARED_BY_VARIANTS, "grid", "each"), "each": ("grid", "each")}
# A dollar sign inside backticks or quotes belongs to a column or a level.
_PLACEHOLDER = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|(\$\w+)""")
# An empty value, such as no controls, is marked, and then leaves with the operator that it would leave dangling.
_EMPTY = "\0"
_DANGLING = [(r"\s*[-+]\s*\0", ""), (r"\0\s*\+\s*", ""), (r"\s*\|\s*\0", ""), (r"~\s*\0", "~ 1"), (r"\0", "")]
_KEYS_WITH_PLACEHOLDERS = ("formula", "focus", "hypotheses")
_LONGEST_SUFFIX = 40


class VariantPlan(msgspec.Struct, frozen=True):
    """One combination of the grid. `settings` has no grid, and its formula no `$names`."""

    choices: tuple[tuple[str, str], ...]
    settings: Experiment

    @property
    def label(self) -> str:
        return ",".join(f"{key}={value}" for key, value in self.choices) or "default"


class Choice(NamedTuple):
    label: str
    value: Node


Combination: TypeAlias = dict[Text, Choice]


def expand(
    node: dict[Text, Node], name: Text, problems: list[str]
) -> Iterator[tuple[str, dict[str, str], list[VariantPlan]]]:
    """Each experiment's name, the values of `each` that made it, and its variants."""
    fixed = {key: value for key, value in node.items() if key not in _SHARED_KEYS}
    each, grid = _axes(node, "each", problems), _axes(node, "grid", problems)
    for section, axes, others in [("in the grid", grid, [*fixed, *each]), ("under `each`", each, list(fixed))]:
        problems += [
            f"{key.place}: `{key}` is set both {section} and beside it. Keep one." for key in axes if key in others
        ]
    suffixes = {key: _suffixes([choice.label for choice in choices]) for key, choices in each.items()}
    used: set[str] = set()
    for outer in _combinations(each):
        variants = []
        for inner in _combinations(grid):
            if (settings := _settings(fixed, outer | inner, name, used, problems)) is None:
                return
            variants.append(VariantPlan(tuple(_labels(inner).items()), settings))
        yield ".".join([name, *(suffixes[key][c.label] for key, c in outer.items())]), _labels(outer), variants
    problems += [
        f"{key.place}: the formula does not use {key}. Use it, or remove it from {section}."
        for section, axes in [("the grid", grid), ("`each`", each)]
        for key in axes
        if key.startswith("$") and key not in used
    ]


def _combinations(axes: dict[Text, list[Choice]]) -> Iterator[Combination]:
    return (dict(zip(axes, choices, strict=True)) for choices in itertools.product(*axes.values()))


def _labels(chosen: Combination) -> dict[str, str]:
    return {key.removeprefix("$"): choice.label for key, choice in chosen.items()}


def _suffixes(labels: list[str]) -> dict[str, str]:
    """Labels as parts of folder names: `log(y)` is log_y. Where that is long or ambiguous, they are numbered."""
    words = [re.sub(r"[^\w.-]+", " ", label).strip(" .").replace(" ", "_") or "none" for label in labels]
    if len({word.casefold() for word in words}) < len(words) or max(map(len, words)) > _LONGEST_SUFFIX:
        words = [str(position + 1) for position in range(len(labels))]
    return dict(zip(labels, words, strict=True))


def _settings(
    fixed: dict[Text, Node], chosen: Combination, name: Text, used: set[str], problems: list[str]
) -> Experiment | None:
    """The keys with their `$names` filled in. Those names join `used`."""
    keys = fixed | {key: choice.value for key, choice in chosen.items() if not key.startswith("$")}
    values = {str(key): _as_text(choice.value) for key, choice in chosen.items() if key.startswith("$")}
    for key in [key for key in keys if key in _KEYS_WITH_PLACEHOLDERS]:
        names: set[str] = set()
        keys[key] = _filled(keys[key], values, names)
        used |= names
        if unknown := sorted(names - set(values)):
            hint = suggestion(unknown[0], values) if values else f"Add `grid: {{{unknown[0]}: 1..5}}`."
            problems.append(f"{key.place}: the {key} uses {unknown[0]}, which the grid does not set. {hint}")
            return None
    return build(Experiment, keys, name, problems)


def _filled(node: Node, values: dict[str, str], names: set[str]) -> Node:
    def replacement(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        names.add(match[1])
        return values.get(match[1]) or _EMPTY

    if isinstance(node, dict):
        return {key: _filled(value, values, names) for key, value in node.items()}
    if isinstance(node, list):
        return [_filled(item, values, names) for item in node]
    if node is None:
        return None
    text = _PLACEHOLDER.sub(replacement, node)
    for pattern, rest in _DANGLING:
        text = re.sub(pattern, rest, text)
    return Text(text.strip(), node.place)


def _as_text(node: Node) -> str:
    return "" if node is None or node == "null" else _label(node)


def _axes(node: dict[Text, Node], section: str, problems: list[str]) -> dict[Text, list[Choice]]:
    section_key = next((key for key in node if key == section), None)
    if section_key is None or (given := node[section_key]) is None:
        return {}
    if not isinstance(given, dict):
        problems.append(f"{section_key.place}: `{section}` must map keys to lists, such as {{method: [ridge, lasso]}}.")
        return {}
    axes = {}
    for key, value in given.items():
        choices = _choices(value)
        if key in _SHARED_KEYS[section]:
            remedy = f"Move it out of `{section}`." if key in _SHARED_KEYS["each"] else "List its values under `each`."
            problems.append(f"{key.place}: all variants share `{key}`. {remedy}")
        elif not choices:
            problems.append(
                f"{key.place}: under `{section}`, `{key}` takes a list, a rising range such as 1..10, or a mapping "
                "from names to values."
            )
        elif len({choice.label for choice in choices}) < len(choices):
            problems.append(f"{key.place}: `{key}` lists a value twice. Remove the repeat.")
        else:
            axes[key] = choices
    noun, most = ("variants", limits.VARIANTS) if section == "grid" else ("experiments", limits.EXPERIMENTS)
    if (size := math.prod(map(len, axes.values()))) > most:
        problems.append(f"{section_key.place}: this `{section}` gives {size:,} {noun}; the limit is {most}.")
        return {key: choices[:1] for key, choices in axes.items()}
    return axes


def _choices(node: Node) -> list[Choice]:
    if isinstance(node, dict):
        return [Choice(str(label), value) for label, value in node.items()]
    values = _range(node) if isinstance(node, Text) else node
    return [Choice(_label(value), value) for value in values or []]


def _range(text: Text) -> list[Node]:
    if not (match := re.fullmatch(r"(-?\d{1,15}) *\.\. *(-?\d{1,15})", text)):
        return []
    numbers = range(int(match[1]), int(match[2]) + 1)[: 100 * limits.VARIANTS]
    return [Text(str(number), text.place) for number in numbers]


def _label(node: Node) -> str:
    if isinstance(node, dict):
        head = [_label(value) for key, value in node.items() if key == "rule"] or list(node)
        return ":".join([*head, *(_label(value) for key, value in node.items() if key != "rule")])
    if isinstance(node, list):
        return "[" + ", ".join(_label(item) for item in node) + "]"
    return "null" if node is None else str(node)
