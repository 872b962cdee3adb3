"""Reading a table to predict for, the way the training table was read."""

from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np

from snakefit.arrays import Mask
from snakefit.config.dataset import Dataset, Read
from snakefit.data.evaluate import numbers
from snakefit.design.design import Design
from snakefit.design.placing import check_finite
from snakefit.errors import within
from snakefit.io.table import Table


def prediction_source(path: str, dataset: Dataset, designs: Sequence[Design]) -> Dataset:
    """Spellings carry over from the dataset; what describes that one file's layout does not."""
    numeric = {n for d in designs for i, f in enumerate(d.features) if i not in d.categories for n in f.expr.columns}
    categories = {f.expr.label for d in designs for f in d.categories.values() if f.expr.kind == "column"}
    read = Read(decimal=dataset.read.decimal, dates=dataset.read.dates, encoding=dataset.read.encoding)
    return msgspec.structs.replace(
        dataset,
        path=path,
        read=dataset.read if path == dataset.path else read,
        categorical=tuple(sorted((categories - numeric) | set(dataset.categorical))),
    )


def check_new_rows(design: Design, table: Table) -> Mask:
    """Which rows have every value that the design needs. A value that a term is undefined for is refused."""
    complete = table.complete(design.variables, np.arange(table.layout.n_rows))
    rows = np.flatnonzero(complete)
    with within(f"to predict for {table.layout.source}"):
        for index, feature in enumerate(design.features):
            if index not in design.categories:
                values = numbers(feature.expr, partial(table.read, rows=rows))
                check_finite(values, feature.expr, table, rows, "Correct such values, or empty their cells.")
    return complete
