"""Results that are computed once, and that one pipeline job can hand to the next."""

import functools
import typing
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from snakefit import storage

Method = TypeVar("Method", bound=Callable[..., Any])


class Memo:
    def __init__(self, earlier: Iterable[Path] = ()) -> None:
        self._values: dict[str, Any] = {}
        self._encoded: dict[str, bytes] = {}
        for path in earlier:
            self._encoded |= storage.decode(path.read_bytes(), dict[str, bytes])
        self._loaded = set(self._encoded)

    def get(self, key: str, method: Callable[..., Any], *args: Any) -> Any:
        if key not in self._values:
            if encoded := self._encoded.get(key):
                self._values[key] = storage.decode(encoded, typing.get_type_hints(method)["return"])
                self._encoded.pop(key, None)
            else:
                self._values[key] = method(*args)
        return self._values[key]

    def save(self, path: Path) -> None:
        """Write what was computed here, and not loaded."""
        new = {key: storage.encode(value) for key, value in self._values.items() if key not in self._loaded}
        storage.write_bytes(path, storage.encode(new))


def stage(method: Method) -> Method:
    """Keep a method's result in its owner's `memo`, under the owner's `key` and any text arguments."""

    @functools.wraps(method)
    def remembered(owner: Any, *args: str) -> Any:
        return owner.memo.get("/".join([owner.key, method.__name__, *args]), method, owner, *args)

    return typing.cast(Method, remembered)
