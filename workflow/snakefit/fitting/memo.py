"""Results that are computed once, and that one pipeline job can hand to the next."""

import functools
import mmap
import struct
import typing
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

from snakefit import storage

Method = TypeVar("Method", bound=Callable[..., Any])

# Arrays start where BLAS likes them to.
_ALIGNMENT = 64
# A longer array is mapped anew each time, so that its pages leave memory with it.
_LONG = 2_000_000
_END = struct.Struct("<Q")


class Memo:
    """A file holds the raw arrays, which later jobs map and do not copy, then all else, and last where that starts."""

    def __init__(self, earlier: Iterable[Path] = ()) -> None:
        self._values: dict[str, Any] = {}
        self._saved: dict[str, tuple[msgspec.Raw, Path, mmap.mmap]] = {}
        for path in earlier:
            content = _mapped(path)
            (start,) = _END.unpack(content[-_END.size :])
            values = msgspec.msgpack.decode(content[start : -_END.size], type=dict[str, msgspec.Raw])
            self._saved |= {key: (value, path, content) for key, value in values.items()}

    def get(self, key: str, method: Callable[..., Any], *args: Any) -> Any:
        if key in self._values:
            return self._values[key]
        value = self._load(key, method) if key in self._saved else method(*args)
        if key not in self._saved or not isinstance(value, np.ndarray):
            self._values[key] = value
        return value

    def _load(self, key: str, method: Callable[..., Any]) -> Any:
        value, path, content = self._saved[key]

        def array(_: type, place: list[Any]) -> np.ndarray:
            shape, dtype, offset, order = place
            return np.ndarray(
                shape, dtype, _mapped(path) if max(shape, default=0) > _LONG else content, offset, order=order
            )

        return msgspec.msgpack.decode(value, type=typing.get_type_hints(method)["return"], dec_hook=array)

    def save(self, path: Path) -> None:
        """Write what was computed here, and not loaded."""
        places: dict[int, tuple[object, ...]] = {}

        def place(array: np.ndarray | np.generic) -> object:
            if isinstance(array, np.generic):
                return array.item()
            if id(array) not in places:
                order: Literal["C", "F"] = "F" if array.ndim == 2 and array.strides[0] < array.strides[1] else "C"
                file.write(bytes(-file.tell() % _ALIGNMENT))
                places[id(array)] = array.shape, array.dtype.str, file.tell(), order
                file.write(array.ravel(order).data)
            return places[id(array)]

        with storage.atomic(path) as draft, draft.open("wb") as file:
            new = {key: value for key, value in self._values.items() if key not in self._saved}
            values = msgspec.msgpack.encode(new, enc_hook=place)
            file.write(values + _END.pack(file.tell()))


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def stage(method: Method) -> Method:
    """Keep a method's result in its owner's `memo`, under the owner's `key` and any text arguments."""

    @functools.wraps(method)
    def remembered(owner: Any, *args: str) -> Any:
        return owner.memo.get("/".join([owner.key, method.__name__, *args]), method, owner, *args)

    return typing.cast(Method, remembered)
