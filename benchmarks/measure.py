"""Run a command, and measure its time and the peak memory of its largest process."""

import compileall
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# A child starts with its parent's peak memory, so a small process stands between it and the benchmark.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("\\n", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass
class Run:
    seconds: float
    megabytes: float
    answer: list[float]


def run(command: list, folder: Path) -> Run:
    """A command may time itself by printing {"seconds": ..., "answer": [...]} as its last line."""
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, *map(str, command)], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr[-3000:]}")
    *_, own, watched = ["", *filter(str.strip, done.stdout.splitlines())]
    seconds, peak = map(float, watched.split())
    reported = json.loads(own) if own.startswith("{") else {}
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(reported.get("seconds", seconds), megabytes, reported.get("answer", []))


def whole_run(folder: Path, checkout: Path = ROOT) -> Run:
    """One `snakefit run` from nothing, on two cores."""
    for made in ("results", ".snakemake"):
        shutil.rmtree(folder / made, ignore_errors=True)
    # As an installation would, even where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(checkout / "workflow", quiet=1)
    os.environ["PYTHONPATH"] = str(checkout / "workflow")
    return run([sys.executable, "-c", "import sys, snakefit.cli; sys.exit(snakefit.cli.main())", "run", "-c2"], folder)
