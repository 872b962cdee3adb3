"""`snakefit predict`: a saved model's predictions for a file of any length."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from tqdm import tqdm

from snakefit.errors import SnakefitError, counted, listing, shortened
from snakefit.io.new import NewRows, new_batches
from snakefit.io.output import Block, stream_csv, write_blocks
from snakefit.io.sources import open_new_rows
from snakefit.io.table import Table
from snakefit.parallel import serial_blas
from snakefit.results.model import Model
from snakefit.results.new_rows import new_levels
from snakefit.results.saved.files import load_model

_SECONDS_BEFORE_A_BAR = 1
# Only the commonest are kept, since each bad cell has a reason of its own.
_KINDS_KEPT, _KINDS_SHOWN = 100, 3


@dataclass
class _Tally:
    model: Model
    rows: int = 0
    unpredicted: int = 0
    unseen: int = 0
    extrapolated: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    levels: Counter[str] = field(default_factory=Counter)

    def add(self, block: dict[str, np.ndarray], table: Table) -> None:
        reasons, unseen = Counter(filter(None, block["reason"])), block["row"][block["unseen_level"]] - 1
        self.rows += len(block["row"])
        self.unpredicted += reasons.total()
        self.unseen += len(unseen)
        self.extrapolated += int(block["extrapolated"].sum())
        self.reasons = _commonest(self.reasons + reasons)
        if len(unseen):
            self.levels = _commonest(self.levels + new_levels(self.model.design, table, unseen))

    def sentences(self) -> Iterator[str]:
        if self.unpredicted:
            rows = counted(self.unpredicted, "row")
            yield f"No prediction for {rows}{_named(self.reasons)}. See the column `reason`."
        if self.unseen:
            rows = counted(self.unseen, "row")
            yield f"A level that training never saw in {rows}{_named(self.levels)}. See the column `unseen_level`."
        if self.extrapolated > self.unseen:
            yield f"Unlike the training rows: {counted(self.extrapolated, 'row')}. See the column `extrapolated`."


def _commonest(kinds: Counter[str]) -> Counter[str]:
    return Counter(dict(kinds.most_common(_KINDS_KEPT)))


def _named(kinds: Counter[str]) -> str:
    named = [f"{shortened(kind, 120)} ({count:,})" for kind, count in kinds.most_common(_KINDS_SHOWN)]
    return f": {listing([*named, 'others'] if len(kinds) > len(named) else named)}" if named else ""


def predict_file(model: Path, table: str, output: Path | None, keep: Sequence[str], explain: bool) -> None:
    """Without an `output`, the predictions go to standard output as CSV."""
    if output:
        _check_output(output, Path(table))
    fitted = load_model(model)
    tally = _Tally(fitted)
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
    if explain and fitted.target.label != fitted.target.name:
        lines.append(f"The baseline and contributions add up on the scale of {fitted.target.label}.")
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


def _blocks(model: Model, batches: Iterator[NewRows], explain: bool, tally: _Tally) -> Iterator[Block]:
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
