"""Run one rule's job: `python -m snakefit.steps STEP --input ... --output ... --log FILE`."""

import argparse
import importlib
import logging
import os
import time
from pathlib import Path

from snakefit.errors import SnakefitError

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
    os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    from snakefit.steps.job import Job

    logger, started = _logger(args.log, f"{args.step} {args.log.stem}".removesuffix(f" {args.step}")), time.monotonic()
    module = next(module for module, steps in _MODULES.items() if args.step in steps)
    try:
        getattr(importlib.import_module(f"snakefit.steps.{module}"), args.step)(Job(args.input, args.output))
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


def _logger(path: Path, job: str) -> logging.Logger:
    """Everything goes to the log; errors and progress reach the terminal too."""
    logging.raiseExceptions = False
    logger, terminal = logging.getLogger("snakefit"), logging.StreamHandler()
    logger.setLevel(logging.DEBUG)
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(logging.Formatter(f"snakefit {job}: %(message)s"))
    logger.addHandler(terminal)
    logger.addHandler(logging.FileHandler(path, "w", encoding="utf-8"))
    return logger


if __name__ == "__main__":
    status = main()
    # Every file is closed by now, and unloading the libraries would add a tenth to a small job.
    os._exit(status)
