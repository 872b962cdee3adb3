"""`snakefit run`: Snakemake, with one line of progress in place of its account of every job."""

import argparse
import gc
import io
import logging
import shutil
import sys
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from snakefit import limits
from snakefit.pipeline import launcher
from snakefit.pipeline.sources import PROJECT

_ERASE = "\033[K"


def run(flags: list[str]) -> bool:
    if not {"-n", "--dry-run", "--dryrun"} & set(flags):
        # The worker imports its libraries while this process imports Snakemake.
        launcher.worker()
    gc.disable()
    from snakemake import cli
    from snakemake.exceptions import print_exception
    from snakemake.logging import logger

    # What was just imported lives until the end, and collections need not go through it.
    gc.freeze()
    gc.enable()
    try:
        parser, args = _parse(cli, flags)
        on_cluster = args.executor not in (None, "local")
        if not on_cluster and args.cores is None and args.jobs is None:
            args.cores = cli.parse_cores("all")
        if not on_cluster and not any(given.startswith("mem") for given in args.resources.args):
            # So that wide designs take turns.
            args.resources["mem_mb"] = limits.machine_megabytes()
        # On a cluster, Snakemake's account is what carries a failed job's log.
        if not (on_cluster or args.dryrun or args.verbose or args.printshellcmds or args.quiet is not None):
            logger.addFilter(_Progress(logger).attach)
        return cli.args_to_api(args, parser)
    except Exception as error:
        print_exception(error)
        return False


def _parse(cli: Any, flags: list[str]) -> tuple[Any, Any]:
    flags = ["--snakefile", str(PROJECT / "Snakefile"), *flags]
    end = flags.index("--") if "--" in flags else len(flags)
    said = io.StringIO()
    try:
        with redirect_stderr(said):
            return cli.parse_args([*flags[:end], f"--workflow-profile={_profile(flags)}", *flags[end:]])
    finally:
        # Without the note on the profile, and the pages of usage that come before an error.
        lines = said.getvalue().splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if not line.startswith(("Using", "usage:", " ")))


def _profile(flags: list[str]) -> Path | str:
    """Snakemake would take any file or folder named `default` or `slurm` for the profile."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--workflow-profile")
    given = parser.parse_known_args(flags)[0].workflow_profile
    places = [Path(given)] if given else []
    places += [folder / "profiles" / (given or "default") for folder in (Path(), PROJECT)]
    profiles = (place for place in places if any(place.glob("config*.yaml")) or any(place.glob("profile*.yaml")))
    return next(profiles, given)


class _Progress(logging.Filter):
    """Lets only warnings reach the terminal while jobs run. Snakemake's log file still gets everything."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._started = self._explained = False
        self._done = self._total = 0
        self._running: dict[int, str] = {}

    def attach(self, _: logging.LogRecord) -> bool:
        """Snakemake makes its handlers late, and replaces any that it finds."""
        for handler in self._logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(self)
        return True

    def filter(self, record: Any) -> bool:
        match str(getattr(record, "event", "")).lower():
            case "workflow_started":
                self._started = True
            case "run_info":
                self._total = record.stats["total"]
                if not sys.stderr.isatty():
                    print(f"Running {self._total} jobs", file=sys.stderr)
            case "job_info":
                self._running[record.jobid] = " ".join([record.rule_name, *record.wildcards.values()])
            case "job_finished":
                self._done += 1
                self._running.pop(record.job_id, None)
        # A job that fails has said why in one line, which Snakemake would bury. Ctrl-C needs no words either.
        self._explained |= any(sign in record.getMessage() for sign in ("JobFailed in file", "on user request"))
        if not self._started:
            return not record.getMessage().startswith("Assuming unrestricted")
        notable = record.levelno >= logging.WARNING or record.getMessage().startswith("Creating conda")
        shown = notable and not self._explained
        self._draw(erase=shown or self._explained or self._done == self._total)
        return shown

    def _draw(self, erase: bool) -> None:
        """The cursor returns to the start of the line, so that whatever is printed next replaces it."""
        if sys.stderr.isatty():
            line = "" if erase else f"{self._done} of {self._total} jobs done: {', '.join(self._running.values())}"
            print(_ERASE + line[: shutil.get_terminal_size().columns - 1], end="\r", file=sys.stderr, flush=True)
