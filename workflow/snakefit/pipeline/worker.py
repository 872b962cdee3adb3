"""Imports the libraries once and forks a child for each job: `python worker.py SOCKET [MODULE ...]`."""

import gc
import importlib
import logging
import os
import resource
import select
import signal
import socket
import sys
import threading
import time
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

_SECONDS_BETWEEN_SIGNS = 30
_logger = logging.getLogger("snakefit")


def serve(requests: socket.socket, preload: list[str]) -> None:
    """Each request is a connection, on which one job is described and answered. Idle time goes to `preload`."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, _reap)
    # A collection would write to every object, and so copy the memory that the children share.
    gc.disable()
    # The only other threads are those that tidy up after the libraries' allocators, which a child does without.
    warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)
    while True:
        while preload and not select.select([requests], [], [], 0)[0]:
            # A module that cannot be imported is reported by the job that needs it.
            with suppress(Exception):
                getattr(importlib.import_module(preload.pop(0)), "warm_up", lambda: None)()
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 1)
        if not descriptors:
            return
        gc.freeze()
        with Connection(descriptors[0]) as run:
            if os.fork() == 0:
                requests.close()
                _work(run)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _work(run: Connection) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        gc.enable()
        run.send_bytes(_answer(run))
    finally:
        os._exit(0)


def _answer(run: Connection) -> bytes:
    import msgspec

    from snakefit.errors import SnakefitError
    from snakefit.pipeline.job import DISK_REMEDY, Answer, decode_job

    job, started = decode_job(run.recv_bytes()), time.monotonic()
    threading.Thread(target=_watch, args=(run, started), daemon=True).start()
    os.environ |= job.environment
    _log_to_terminal(job.title)
    try:
        os.chdir(job.folder)
        if job.log:
            _logger.addHandler(logging.FileHandler(job.log, "w", encoding="utf-8"))
        value = job.run()
    except SnakefitError as error:
        _logger.error("%s", error)
    except OSError as error:
        _logger.error("%s. %s", error, DISK_REMEDY)
    except MemoryError:
        _logger.error("out of memory. Use fewer design columns or folds, or fewer --cores.")
    except ModuleNotFoundError as error:
        _logger.error("%s. Install snakefit into the environment that runs the jobs.", error)
    except BaseException:
        _logger.exception("this is a fault in snakefit, not in your study. Please report it.")
    else:
        _logger.debug("done in %.2f s with %s", time.monotonic() - started, _used())
        return msgspec.json.encode(Answer(succeeded=True, value=value))
    return msgspec.json.encode(Answer(succeeded=False))


def _used() -> str:
    usage, unit = resource.getrusage(resource.RUSAGE_SELF), 1 if sys.platform == "darwin" else 1024
    return f"{usage.ru_maxrss * unit / 1e6:.0f} MB and {usage.ru_utime + usage.ru_stime:.2f} s of CPU"


def _watch(run: Connection, started: float) -> NoReturn:
    """Show signs of life, and end the job with its run: the connection closes however that dies."""
    while not run.poll(_SECONDS_BETWEEN_SIGNS):
        _logger.info("still working after %.0f s", time.monotonic() - started)
    os._exit(1)


def _log_to_terminal(title: str) -> None:
    """Everything goes to the log; errors and progress reach the terminal too."""
    logging.raiseExceptions = False
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    erase_progress_line = "\033[K" if sys.stderr.isatty() else ""
    terminal.setFormatter(logging.Formatter(f"{erase_progress_line}snakefit {title}: %(message)s"))
    _logger.setLevel(logging.DEBUG)
    _logger.addHandler(terminal)


if __name__ == "__main__":
    # Take the package from around this file, and nothing else: its folder may hold another Python's libraries.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    importlib.import_module("snakefit")
    del sys.path[0]
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
