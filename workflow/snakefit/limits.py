"""Sizes past which input is refused at once. config/README.md lists them."""

import os
from contextlib import suppress
from pathlib import Path

from snakefit.errors import SnakefitError

CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 200_000
EXPERIMENTS = 500
VARIANTS = 500
DESIGN_COLUMNS = 10_000
LEVELS = 2_000
DEGREE = 20
BASIS_SIZE = 500
NESTING = 100
MAGNITUDE = 1e100


def machine_megabytes() -> int:
    """The memory of this machine or, if that has less, of the container."""
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        size = min(size, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return size // 10**6


def require_memory(megabytes: int) -> None:
    if megabytes > (available := machine_megabytes()):
        raise SnakefitError(
            f"the design needs about {megabytes / 1000:.1f} GB of memory, and this machine has {available / 1000:.1f}. "
            "Use fewer columns, folds or variants, or absorb a category of many levels, as in `y ~ x | unit`."
        )
