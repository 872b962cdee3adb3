"""`snakefit predict`: a saved model's predictions for a file of any length."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from tqdm import tqdm

from snakefit.errors import SnakefitError, counted, shortened
from snakefit.io.new import NewRows, new_batches
from snakefit.io.output import Block, stream_csv, write_blocks
from snakefit.io.sources import open_new_rows
from snakefit.parallel import serial_blas
from snakefit.pipeline.tally import Tally
from snakefit.results.model import Model
from snakefit.results.saved.files import load_model

_SECONDS_BEFORE_A_BAR = 1


def predict_file(model: Path, table: str, output: Path | None, keep: Sequence[str], explain: bool) -> None:
    """Without an `output`, the predictions go to standard output as CSV."""
    if output:
        _check_output(output, Path(table))
    fitted = load_model(model)
    tally = Tally(fitted)
    with serial_blas():
        blocks = _blocks(fitted, _batches(fitted, table, keep), explain, tally)
        if output:
            write_blocks(output, blocks)
        else:
            stream_csv(sys.stdout.buffer, blocks)
    done = f"Predicted {tally.rows - tally.unpredicted:,} of {counted(tally.rows, 'row')}"
    lines = [
        f"Model: {shortened(fitted.design.formula)} ({fitted.method})",
        f"{done} in {output}." if output else f"{done}.",
    ]
    if explain and (target := fitted.design.target).label != target.name:
        lines.append(f"The baseline and contributions add up on the scale of {target.label}.")
    print(*lines, *tally.sentences(), sep="\n", file=sys.stderr)


def _check_output(output: Path, table: Path) -> None:
    if output.suffix not in (".csv", ".parquet") or output.is_dir():
        raise SnakefitError(f"{output}: predictions are written to a file that ends in .csv or .parquet.")
    if output.exists() and table.exists() and output.samefile(table):
        raise SnakefitError(f"{output} is the table to predict for. Write the predictions to another file.")


def _batches(model: Model, path: str, keep: Sequence[str]) -> Iterator[NewRows]:
    batches = new_batches(path, model.rules, keep)
    if not model.design.lags:
        return batches
    # A lag may reach any other row.
    return iter([NewRows(open_new_rows(path, model.rules), pl.concat(batch.kept for batch in batches), 1)])


def _blocks(model: Model, batches: Iterator[NewRows], explain: bool, tally: Tally) -> Iterator[Block]:
    style = "Predicting {percentage:3.0f}% {bar} {remaining} left"
    with tqdm(total=1, bar_format=style, delay=_SECONDS_BEFORE_A_BAR, leave=False, disable=None) as bar:
        for table, kept, done in batches:
            above = tally.rows
            for block in model.predict(table, explain=explain):
                if clashes := [name for name in kept.columns if name in block]:
                    raise SnakefitError(f"--keep cannot copy '{clashes[0]}': the predictions have such a column too.")
                tally.add(block, table)
                rows = block.pop("row")
                yield {"row": above + rows, **{cells.name: cells.gather(rows - 1) for cells in kept}, **block}
            bar.update(done - bar.n)
