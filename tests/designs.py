"""Designs placed on a frame without being fitted."""

import numpy as np
import pandas as pd

from snakefit.config.dataset import Dataset
from snakefit.config.nodes import from_python
from snakefit.config.plan import resolve
from snakefit.data.clean import select_rows
from snakefit.data.evaluate import numbers
from snakefit.design.expansion import Expansion
from snakefit.fitting.setup import set_up_all
from snakefit.io.frames import from_frame


def table_of(frame):
    return from_frame(frame, Dataset(path="t.csv"))


class Placed:
    """`dataset` holds the dataset's keys, and `others` further experiments on it."""

    def __init__(self, frame, formula, dataset=None, others=None, **keys):
        experiments = {"m": {"formula": formula} | keys} | (others or {})
        config = {"datasets": {"d": {"path": "t.csv"} | (dataset or {})}, "experiments": experiments}
        plan = resolve(from_python(config, "test"), "test", [])
        plan.refuse_problems()
        table = from_frame(frame, plan.datasets["d"])
        rows = select_rows(table, plan.datasets["d"]).rows
        self.setup = next(iter(set_up_all(plan.experiments["m"], table, rows).values()))
        self.design, self.rows = self.setup.design, self.setup.rows(rows)
        self.table = self.design.with_lags(table, rows)

    def read(self, name):
        return self.table.read(name, self.rows)

    def columns(self, design=None):
        """The user's columns, by row of the frame."""
        return _columns(design or self.design, self.table, self.rows)

    def columns_for(self, frame):
        """For those new rows that can be predicted."""
        rows = np.arange(len(frame))
        table = self.design.with_lags(table_of(frame), rows)
        lacking = [rows[mask] for _, mask in self.design.lacking(table, rows)]
        return _columns(self.design, table, np.setdiff1d(rows, np.concatenate([[], *lacking])))

    def estimates(self):
        return np.linalg.lstsq(self.columns(), numbers(self.design.target.expr, self.read))[0]


def _columns(design, table, rows):
    working = design.matrix(lambda name: table.read(name, rows), len(rows))
    return pd.DataFrame(Expansion(design).user_columns(working), rows, design.names)
