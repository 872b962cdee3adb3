"""Threads whose number never changes a result: BLAS runs on one, and blocks are combined in a fixed order."""

import functools
import logging
import math
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_BETWEEN_REPORTS, _FEW_MINUTES = 10, 2
_logger = logging.getLogger("snakefit")
_WORKER = "snakefit-worker"
_idle_pools: defaultdict[int, list[ThreadPoolExecutor]] = defaultdict(list)
# A fork has the pools, but not their threads.
os.register_at_fork(after_in_child=_idle_pools.clear)


class cached_property(functools.cached_property[Result]):
    """Computed once, by the first thread that asks. Python 3.11's makes the threads of all instances take turns."""

    def __init__(self, func: Callable[[Any], Result]) -> None:
        super().__init__(func)
        self._locks: dict[int, threading.RLock] = {}

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        try:
            with self._locks.setdefault(id(instance), threading.RLock()):
                if self.attrname not in vars(instance):
                    vars(instance)[self.attrname] = self.func(instance)
                return vars(instance)[self.attrname]
        finally:
            self._locks.pop(id(instance), None)


def thread_count() -> int:
    """Snakemake sets OMP_NUM_THREADS to a rule's threads."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(int(wanted), 1) if wanted.isdigit() else min(available, 8)


@functools.cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only libraries that are already loaded can be controlled)

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[object]:
    return _controller().limit(limits=1, user_api="blas")


def ordered_map(
    function: Callable[[Item], Result], items: Sequence[Item], doing: str = "", most_threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, with only a few results waiting at a time. Slow work that names what it is `doing` is logged."""
    started = reported = time.monotonic()
    threads = min(thread_count(), most_threads or len(items), len(items))
    for done, result in enumerate(_results(function, items, threads), 1):
        yield result
        if doing and time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            # Threads finish their items at about the same time.
            minutes = (reported - started) / 60 * (math.ceil(len(items) / threads) / math.ceil(done / threads) - 1)
            left = f", about {minutes:.0f} more minutes" if minutes >= _FEW_MINUTES else ""
            _logger.info("%s: %d of %d%s", doing, done, len(items), left)


def _results(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    if threads < 2 or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, items)
        return
    with _pool(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            wait(waiting)


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """One that nobody else is using. Starting its threads anew would take longer than a solver's pass over the rows."""
    try:
        pool = _idle_pools[threads].pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads, _WORKER)
    try:
        yield pool
    finally:
        _idle_pools[threads].append(pool)
