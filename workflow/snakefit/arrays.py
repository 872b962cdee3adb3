"""Names for the array types, and ways through very long arrays that need no copy of them."""

from collections.abc import Iterable
from functools import reduce
from itertools import repeat
from typing import TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray
Integers: TypeAlias = np.ndarray
Mask: TypeAlias = np.ndarray

_PIECE = 1 << 16
_PIECE_OF_CODES = 1 << 21


def pieces(values: np.ndarray, size: int = _PIECE) -> list[np.ndarray]:
    """By default, short enough to stay in the processor's cache. There is at least one."""
    return [values[start : start + size] for start in range(0, max(len(values), 1), size)]


def joined(blocks: Iterable[np.ndarray], length: int) -> np.ndarray:
    """As `np.concatenate`, without holding the blocks."""
    whole, done = np.empty(0), 0
    for block in blocks:
        if not done:
            whole = block if len(block) == length else np.empty((length, *block.shape[1:]), block.dtype)
        if whole is not block:
            whole[done : done + len(block)] = block
        done += len(block)
    return whole


def sums_by(codes: Integers, values: Floats | None = None, count: int = 0) -> np.ndarray:
    """As `np.bincount`, which would first copy all codes and values to eight bytes each."""
    count = max(count, int(codes.max(initial=-1)) + 1)
    weights = repeat(None) if values is None else pieces(values, _PIECE_OF_CODES)
    return reduce(np.add, map(np.bincount, pieces(codes, _PIECE_OF_CODES), weights, repeat(count)))
