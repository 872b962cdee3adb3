"""Tables as plain lists, for the tests of reading."""

import numpy as np

from snakefit.config.dataset import Dataset
from snakefit.io.sources import open_table, source_name
from snakefit.io.table import Coded


def listed(cells):
    if isinstance(cells, Coded):
        return cells.texts().tolist()
    return [None if np.isnan(cell) else cell for cell in cells.tolist()]


def values(table):
    """Every column as a list, after the checks that a study of it would make."""
    for name in table.layout.used:
        table.complete([name], np.arange(table.layout.n_rows))
    return {name: listed(table.whole(name)) for name in table.layout.used}


def stored(path, used=None, **keys):
    return open_table(path, Dataset(path=source_name(path), **keys), used and (lambda _: used))
