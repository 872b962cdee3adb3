"""The `snakefit` command."""

import argparse
import os
import sys
from pathlib import Path

from snakefit.errors import SnakefitError
from snakefit.storage import write_bytes

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the workflow inside the package; in a checkout it lies around it.
PROJECT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

_CONFIG = Path("config/config.yaml")
_REFERENCE = ("config/README.md", "config/schema.json")
_EXAMPLE = ("config/config.yaml", "data/Howell1.csv")
_CORE_FLAGS = ("-c", "--cores", "-j", "--jobs")
_ELSEWHERE_FLAGS = ("-e", "--executor", "--profile", "--workflow-profile")
_DETAIL_FLAGS = ("-n", "--dry", "-p", "--printshellcmds", "-q", "--quiet", "--verbose")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="snakefit", description="Linear regression studies from a table and a config."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help="write a study into this folder; without a table, the example")
    init.add_argument("table", nargs="?", help="a CSV, TSV, Parquet or Excel file")
    init.add_argument("--target", help="the column to predict")
    commands.add_parser("run", help="run the study in this folder; further flags go to Snakemake", add_help=False)
    if sys.argv[1:2] == ["run"]:
        run(sys.argv[2:])
    args = parser.parse_args()
    if bool(args.table) != bool(args.target):
        init.error("give both a table and its --target, or neither for the example")
    try:
        initialise(args.table, args.target)
    except (SnakefitError, OSError) as error:
        sys.exit(f"snakefit: {error}")


def run(flags: list[str]) -> None:
    def given(names: tuple[str, ...]) -> bool:
        return any(flag.startswith(names) for flag in flags)

    elsewhere = "SNAKEMAKE_PROFILE" in os.environ or given(_ELSEWHERE_FLAGS)
    # Snakemake's account of each job buries the results, but on a cluster it is what carries a failed job's log.
    options = [] if elsewhere or given(_DETAIL_FLAGS) else ["--quiet", "rules"]
    options += [] if elsewhere or given(_CORE_FLAGS) else ["--cores", "all"]
    options += ["--snakefile", str(PROJECT / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *options, *flags])


def initialise(table: str | None, target: str | None) -> None:
    if os.path.lexists(_CONFIG):
        raise SnakefitError(
            f"{_CONFIG} already exists, and is left as it is. Move it away, or start in another folder."
        )
    if table and target:
        from snakefit.pipeline.starter import starter_config

        files = {_CONFIG: starter_config(table, target).encode()}
    else:
        files = {Path(name): (PROJECT / name).read_bytes() for name in _EXAMPLE}
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise SnakefitError(f"{path} already exists and is not the example's. Start in another folder.")
    extras = _REFERENCE if table else (*_REFERENCE, "data/README.md")
    files |= {Path(name): (PROJECT / name).read_bytes() for name in extras}
    for path, content in files.items():
        if not os.path.lexists(path):
            write_bytes(path, content)
    print(f"Wrote {_CONFIG}. Look it over, then: snakefit run")
