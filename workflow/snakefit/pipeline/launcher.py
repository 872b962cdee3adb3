"""Hands jobs to a worker process, in which each starts with the libraries already imported."""

import atexit
import os
import socket
import subprocess
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

# In the order in which a run comes to need them. None may start a pool of threads, which a fork would lose.
PRELOAD = (
    "snakefit.pipeline.data",
    "snakefit.pipeline.preflight",
    "chardet",
    "clevercsv",
    "snakefit.pipeline.models",
    "pyarrow.parquet",
    "snakefit.pipeline.plots",
    "snakefit.report.figures.drawing",
    "matplotlib.style",
    "snakefit.pipeline.ranking",
    "snakefit.pipeline.predictions",
    "snakefit.pipeline.publish",
    "snakefit.report.page",
    "scipy.interpolate",
)
# Results must not depend on the threads of BLAS.
_SERIAL_BLAS = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
# glibc would hand each block of rows back to the system, which must then clear it for the next.
_KEEP_FREED = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
# As Snakemake does, lest they lead a conda environment's Python to other libraries.
_HIDDEN_FROM_CONDA = ("PYTHONPATH",)

_workers: dict[str | None, socket.socket] = {}
_starting = threading.Lock()


def worker(conda_env: str | None = None, preload: bool = True) -> socket.socket:
    """The line to this run's worker, which is started on first use."""
    with _starting:
        if conda_env not in _workers:
            _workers[conda_env] = _start(conda_env, PRELOAD if preload else ())
        return _workers[conda_env]


def exchange(line: socket.socket, request: bytes) -> bytes | None:
    """Have a new child of the worker answer `request`. None when it was killed."""
    ours, theirs = socket.socketpair()
    with Connection(ours.detach()) as child:
        try:
            with theirs:
                socket.send_fds(line, [b"."], [theirs.fileno()])
            child.send_bytes(request)
            return child.recv_bytes()
        except (EOFError, ConnectionError):
            return None


def _start(conda_env: str | None, preload: tuple[str, ...]) -> socket.socket:
    python, environment = sys.executable, _KEEP_FREED | os.environ | _SERIAL_BLAS
    if conda_env:
        python = str(Path(conda_env, "bin/python").absolute())
        environment = {name: value for name, value in environment.items() if name not in _HIDDEN_FROM_CONDA}
    ours, theirs = socket.socketpair()
    with theirs:
        command = [python, "-P", str(Path(__file__).with_name("worker.py")), str(theirs.fileno()), *preload]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment, pass_fds=[theirs.fileno()])
    atexit.register(_stop, process)
    return ours


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
