"""An experiment's grid, expanded into labelled variants."""

import itertools
import math
import re

import msgspec

from snakefit import limits
from snakefit.config.convert import build
from snakefit.config.experiment import Experiment
from snakefit.config.nodes import Node, Text
from snakefit.errors import suggestion

_SHARED_KEYS = ("dataset", "predict", "grid")
# A dollar sign inside backticks or quotes belongs to a column or a level.
_PLACEHOLDER = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|(\$\w+)""")


class VariantPlan(msgspec.Struct, frozen=True):
    """One combination of the grid. `settings` has no grid, and its formula no `$names`."""

    choices: tuple[tuple[str, str], ...]
    settings: Experiment

    @property
    def label(self) -> str:
        return ",".join(f"{key}={value}" for key, value in self.choices) or "default"


def expand(node: dict[Text, Node], name: Text, problems: list[str]) -> list[VariantPlan]:
    fixed = {key: value for key, value in node.items() if key != "grid"}
    grid_key = next((key for key in node if key == "grid"), name)
    axes = _axes(node.get(grid_key) if grid_key == "grid" else None, grid_key, problems)
    if (size := math.prod(len(values) for values in axes.values())) > limits.VARIANTS:
        problems.append(f"{grid_key.place}: this grid has {size:,} variants; the limit is {limits.VARIANTS}.")
        return []
    problems += [
        f"{key.place}: `{key}` is set both in the grid and beside it. Keep one." for key in axes if key in fixed
    ]
    variants = []
    used: set[str] = set()
    for combination in itertools.product(*axes.values()):
        chosen = dict(zip(axes, combination, strict=True))
        keys = fixed | {key: value for key, value in chosen.items() if not key.startswith("$")}
        if (settings := build(Experiment, keys, name, problems)) is None:
            return []
        labels = {str(key): _label(value) for key, value in chosen.items()}
        names = set(filter(None, _PLACEHOLDER.findall(settings.formula)))
        used |= names
        if unknown := sorted(names - set(labels)):
            place = next(key.place for key in keys if key == "formula")
            hint = suggestion(unknown[0], labels) if labels else f"Add `grid: {{{unknown[0]}: 1..5}}`."
            problems.append(f"{place}: the formula uses {unknown[0]}, which the grid does not set. {hint}")
            return []
        choices = tuple((key.removeprefix("$"), value) for key, value in labels.items())
        variants.append(VariantPlan(choices, _filled(settings, labels)))
    problems += [
        f"{key.place}: the formula does not use {key}. Use it, or remove it from the grid."
        for key in axes
        if key.startswith("$") and key not in used
    ]
    return variants


def _filled(settings: Experiment, values: dict[str, str]) -> Experiment:
    formula = _PLACEHOLDER.sub(lambda match: values[match[1]] if match[1] else match[0], settings.formula)
    return msgspec.structs.replace(settings, formula=formula)


def _axes(grid: Node, grid_key: Text, problems: list[str]) -> dict[Text, list[Node]]:
    if not isinstance(grid, dict):
        if grid is not None:
            problems.append(f"{grid_key.place}: `grid` must map keys to lists, such as {{method: [ridge, lasso]}}.")
        return {}
    axes = {}
    for key, value in grid.items():
        values = _range(value) if isinstance(value, Text) else value
        if key in _SHARED_KEYS:
            problems.append(f"{key.place}: all variants share `{key}`. Move it out of the grid.")
        elif not isinstance(values, list) or not values:
            problems.append(f"{key.place}: in a grid, `{key}` takes a list or a rising range such as 1..10.")
        elif len({_label(item) for item in values}) < len(values):
            problems.append(f"{key.place}: `{key}` lists a value twice. Remove the repeat.")
        else:
            axes[key] = values
    return axes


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
