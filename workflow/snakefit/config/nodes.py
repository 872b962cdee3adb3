"""YAML as nested dicts, lists and text that remembers where it was typed.

Nothing is guessed here: `no` and `1e-3` stay text until a key's type says what they are.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from snakefit import limits
from snakefit.errors import SnakefitError, shortened


class Text(str):
    place: str

    def __new__(cls, text: str, place: str) -> "Text":
        self = super().__new__(cls, text)
        self.place = place
        return self


Node: TypeAlias = "dict[Text, Node] | list[Node] | Text | None"


class _TagError(Exception):
    pass


class _Loader(yaml.SafeLoader):
    """Refuses tags, which have to be caught here: a lone `!` leaves no trace in the nodes."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event = self.peek_event()
        tag = getattr(event, "tag", None)
        if tag is not None and tag not in self.yaml_constructors:
            raise _TagError(f"`{index.value}`" if isinstance(index, yaml.ScalarNode) else "a value", event.start_mark)
        return super().compose_node(parent, index)


def read_yaml(path: Path, problems: list[str]) -> Node:
    try:
        if path.stat().st_size > limits.CONFIG_BYTES:
            raise SnakefitError(f"{path} is larger than the limit of {limits.CONFIG_BYTES:,} bytes for a config.")
        return _Reader(path, problems).convert(yaml.compose(path.read_bytes(), Loader=_Loader))
    except _TagError as error:
        key, mark = error.args
        raise SnakefitError(
            f"{path}, line {mark.line + 1}: YAML takes the ! that starts {key} for a tag, and drops it. Put quotes "
            'around the whole text, as in filter: "!male", or write `not`.'
        ) from None
    except OSError as error:
        raise SnakefitError(f"{path}: {error.strerror}. `snakefit init` writes a config to start from.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SnakefitError(
            f"{path}, line {line}: this is not valid YAML ({error.problem}). Indent with spaces, and put quotes "
            "around a value, such as a filter or a formula, that starts with !, a quote or a backtick, or holds ': '."
        ) from None
    except yaml.YAMLError:
        raise SnakefitError(f"{path} is not plain UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise SnakefitError(f"{path} is nested too deeply, or an alias refers to itself.") from None


def from_python(value: object, place: str) -> Node:
    if isinstance(value, Mapping):
        return {Text(str(key), place): from_python(item, place) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [from_python(item, place) for item in value]
    if isinstance(value, bool):
        return Text(str(value).lower(), place)
    return None if value is None else Text(str(value), place)


def overlaid(base: Node, overrides: Node) -> Node:
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return base | {key: overlaid(base.get(key), value) for key, value in overrides.items()}


def plain(node: Node) -> object:
    if isinstance(node, dict):
        return {str(key): plain(value) for key, value in node.items()}
    if isinstance(node, list):
        return [plain(item) for item in node]
    return None if node is None else str(node)


class _Reader:
    def __init__(self, path: Path, problems: list[str]) -> None:
        self._path = path
        self._problems = problems
        self._values = 0

    def convert(self, node: yaml.Node | None) -> Node:
        self._values += 1
        if self._values > limits.CONFIG_VALUES:
            raise SnakefitError(f"{self._path} expands to more than the limit of {limits.CONFIG_VALUES:,} values.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            self._check_commas(node)
            return [self.convert(item) for item in node.value]
        return None if node is None else self._text(node)

    def _check_commas(self, node: yaml.SequenceNode) -> None:
        """In `[lag(x, 1), z]` the first comma splits a call in two."""
        texts = [self._text(item) for item in node.value if isinstance(item, yaml.ScalarNode) and not item.style]
        opened = [text for text in texts if text.count("(") > text.count(")")]
        if node.flow_style and opened and any(text.count(")") > text.count("(") for text in texts):
            self._problems.append(
                f"{opened[0].place}: inside [ ] a comma ends a value, so '{shortened(opened[0])}' is cut short. Put "
                "quotes around each value that has a comma."
            )

    def _text(self, node: yaml.Node) -> Text:
        return Text(str(node.value), f"{self._path}, line {node.start_mark.line + 1}")

    def _mapping(self, node: yaml.MappingNode) -> dict[Text, Node]:
        inherited: dict[Text, Node] = {}
        own: dict[Text, Node] = {}
        for key_node, value_node in node.value:
            key = self._text(key_node)
            value = None if value_node.tag.endswith(":null") else self.convert(value_node)
            if key == "<<":
                for parent in value if isinstance(value, list) else [value]:
                    inherited = (parent if isinstance(parent, dict) else {}) | inherited
            elif key in own:
                first = next(other for other in own if other == key)
                self._problems.append(f"{key.place}: '{key}' is already set at {first.place}. Rename or remove one.")
            else:
                own[key] = value
        return inherited | own
