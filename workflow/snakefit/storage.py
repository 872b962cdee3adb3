"""Writing files whole or not at all, and a typed binary format that runs no code when read."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It takes the name `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".partial-{path.name}")
    _remove(draft)
    try:
        yield draft
        if path.is_dir():
            _remove(path)
        draft.replace(path)
    finally:
        _remove(draft)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def encode(value: object) -> bytes:
    """MessagePack, with each array as the bytes of a .npy file."""
    return msgspec.msgpack.encode(value, enc_hook=_encode_numpy)


def decode(content: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_decode_array)


def convert(value: object, kind: Any) -> Any:
    """The same fields in another type."""
    plain = msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=_encode_numpy)
    return msgspec.convert(plain, kind, builtin_types=(bytes,), dec_hook=_decode_array)


def _encode_numpy(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return buffer.getvalue()


def _decode_array(_kind: type, content: bytes) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
