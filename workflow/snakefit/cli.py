"""The `snakefit` command."""

import argparse
import os
import sys
from pathlib import Path

from snakefit.errors import SnakefitError
from snakefit.pipeline.sources import PROJECT, project

__all__ = ["PROJECT", "main"]

_CONFIG = Path("config/config.yaml")
_REFERENCE = ("config/README.md", "config/schema.json")
_EXAMPLE = ("config/config.yaml", "data/Howell1.csv")
_MOST_NOTES = 15
_RUN_HELP = """\
Run the study in this folder. Only what has changed is made again.

  FILE                  make only this result, such as results/leaderboard.csv
  --configfile FILE     the study to run (default: config/config.yaml)
  --config KEY=VALUE    change single keys, as in output=elsewhere
  -c, --cores N         use N cores (default: all)
  -d, --directory DIR   run in that folder
  -n, --dry-run         list the jobs that would run, and why
  -F, --forceall        make everything again
  -p                    show Snakemake's account of every job
  --workflow-profile slurm
                        send the jobs to a Slurm cluster

Any other flag of Snakemake works too: see `snakemake --help`."""


def main() -> None:
    try:
        _act(sys.argv[1:])
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again when it flushes at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    except (SnakefitError, OSError) as error:
        sys.exit(f"snakefit: {error}")


def _act(words: list[str]) -> None:
    if words[:1] == ["run"]:
        if not {"-h", "--help"} & set(words):
            from snakefit.pipeline import terminal

            sys.exit(0 if terminal.run(words[1:]) else 1)
        words = ["run", "--help"]
    args = _parser().parse_args(words)
    args.act(args)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="snakefit", description="Linear regression studies from a table and a config."
    )
    parser.add_argument("--version", action="version", version=f"snakefit {project()['version']}")
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a study into this folder; without a table, the example")
    init.add_argument("table", nargs="?", help="a file of data, such as CSV, Parquet or Excel")
    init.add_argument("--target", help="the column to predict")
    init.set_defaults(act=lambda args: initialise(args.table, args.target))

    commands.add_parser(
        "run",
        help="run the study in this folder",
        usage="snakefit run [FILE ...] [FLAG ...]",
        description=_RUN_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    # The usual order, with the flags first, would hand MODEL and TABLE to --keep.
    usage = "snakefit predict MODEL TABLE [-o FILE] [--keep COLUMN ...] [--explain]"
    predict = commands.add_parser("predict", help="predict for the rows of a table with a saved model", usage=usage)
    predict.add_argument("model", type=Path, help="a saved model, an experiment's folder, or a results folder")
    predict.add_argument("table", help="the rows to predict for")
    predict.add_argument("-o", "--output", type=Path, metavar="FILE", help="a .csv or .parquet (default: print CSV)")
    predict.add_argument(
        "--keep", nargs="+", action="extend", default=[], metavar="COLUMN", help="copy these columns of the table"
    )
    predict.add_argument("--explain", action="store_true", help="add each predictor's contribution")
    predict.set_defaults(act=_predict)
    return parser


def _predict(args: argparse.Namespace) -> None:
    from snakefit.pipeline.predicting import predict_file

    predict_file(args.model, args.table, args.output, args.keep, args.explain)


def initialise(table: str | None, target: str | None) -> None:
    from snakefit.storage import write_bytes

    if bool(table) != bool(target):
        raise SnakefitError("give both a table and its --target, or neither for the example.")
    if os.path.lexists(_CONFIG):
        raise SnakefitError(
            f"{_CONFIG} already exists, and is left as it is. Move it away, or start in another folder."
        )
    if table and target:
        from snakefit.pipeline.starter import starter

        found = starter(table, target)
        files = {_CONFIG: found.config.encode()}
        for note in found.notes[:_MOST_NOTES]:
            print(f"  {note}")
        if len(found.notes) > _MOST_NOTES:
            print(f"  and {len(found.notes) - _MOST_NOTES} more in the config")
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
