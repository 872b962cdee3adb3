"""Run one rule's job: `python __main__.py STEP --input ... --output ... --log FILE`."""

import argparse
import importlib
import logging
import os
import sys
import threading
import time
from pathlib import Path

_SECONDS_BETWEEN_SIGNS = 30
_MODULES = {
    "data": ("read", "clean"),
    "models": ("remove_outliers", "fit", "cross_validate", "diagnose", "predict"),
    "publish": ("plot", "leaderboard", "report"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=[step for steps in _MODULES.values() for step in steps])
    parser.add_argument("--input", nargs="+", type=Path, required=True)
    parser.add_argument("--output", nargs="+", type=Path, required=True)
    parser.add_argument("--log", type=Path, required=True)
    args = parser.parse_args()
    # Set before any library loads: results must not depend on the threads of BLAS.
    os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
    # Take the package from around this file, and nothing else: its folder may hold another Python's libraries.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from snakefit import SnakefitError

    del sys.path[0]
    from snakefit.pipeline.job import Job

    logger, started = _logger(f"{args.step} {args.log.stem}".removesuffix(f" {args.step}")), time.monotonic()
    threading.Thread(target=_show_life, args=(logger, started), daemon=True).start()
    module = next(module for module, steps in _MODULES.items() if args.step in steps)
    try:
        logger.addHandler(logging.FileHandler(args.log, "w", encoding="utf-8"))
        getattr(importlib.import_module(f"snakefit.pipeline.{module}"), args.step)(Job(args.input, args.output))
    except SnakefitError as error:
        logger.error("%s", error)
    except OSError as error:
        logger.error("%s. Free some space or fix the permissions, and run again.", error)
    except MemoryError:
        logger.error("out of memory. Use fewer design columns or folds, or fewer --cores.")
    except Exception:
        logger.exception("this is a fault in snakefit, not in your study. Please report it.")
    else:
        logger.debug("wrote %s in %.1f s", ", ".join(path.name for path in args.output), time.monotonic() - started)
        return 0
    return 1


def _logger(job: str) -> logging.Logger:
    """Everything goes to the log; errors and progress reach the terminal too."""
    logging.raiseExceptions = False
    logger, terminal = logging.getLogger("snakefit"), logging.StreamHandler()
    logger.setLevel(logging.DEBUG)
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(logging.Formatter(f"snakefit {job}: %(message)s"))
    logger.addHandler(terminal)
    return logger


def _show_life(logger: logging.Logger, started: float) -> None:
    """A job made of many short tasks, or of one long call, has no count of its own to report."""
    while True:
        time.sleep(_SECONDS_BETWEEN_SIGNS)
        logger.info("still working after %.0f s", time.monotonic() - started)


if __name__ == "__main__":
    status = main()
    # Every file is closed by now, and unloading the libraries would add a tenth to a small job.
    os._exit(status)
