"""Reading in a forked process, such as a worker of `multiprocessing`.

A fork inherits Polars' pool of threads but not the threads, and would wait for them forever.
"""

import multiprocessing
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from snakefit.errors import SnakefitError

Result = TypeVar("Result")

_CHILD = "import sys; sys.path = sys.argv[1:]; from snakefit.io.forks import answer; answer()"
# The fork may have come before this import.
_polars_inherited = (
    "polars" in sys.modules and bool(multiprocessing.parent_process()) and multiprocessing.get_start_method() == "fork"
)


def _note_fork() -> None:
    global _polars_inherited
    _polars_inherited = "polars" in sys.modules


os.register_at_fork(after_in_child=_note_fork)


def with_polars(function: Callable[..., Result], *args: Any) -> Result:
    """Call `function` here or, if this process cannot use Polars, in a new one."""
    if not _polars_inherited:
        return function(*args)
    command = [sys.executable, "-c", _CHILD, *sys.path]
    done = subprocess.run(command, input=pickle.dumps((function, args)), stdout=subprocess.PIPE, check=True)
    result = pickle.loads(done.stdout)
    if isinstance(result, SnakefitError):
        raise result
    return result


def answer() -> None:
    function, args = pickle.load(sys.stdin.buffer)
    try:
        result = function(*args)
    except SnakefitError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
