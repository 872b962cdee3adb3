"""From an experiment's variants to designs, with each mistake in the data found before any fit."""

from dataclasses import dataclass

import numpy as np

from snakefit.arrays import Integers
from snakefit.config.experiment import Experiment
from snakefit.config.plan import ExperimentPlan
from snakefit.data.expressions import Expr
from snakefit.design.build import build_design
from snakefit.design.design import Design
from snakefit.design.formula import parse_formula
from snakefit.design.placing import Placer
from snakefit.errors import SnakefitError, listing
from snakefit.io.table import Table, is_missing


@dataclass
class Setup:
    """A design, and which of the dataset's rows it uses, one bit each."""

    design: Design
    columns: list[str]
    used: np.ndarray
    zero_weights: int

    def rows(self, dataset_rows: Integers) -> Integers:
        used = np.unpackbits(self.used, count=len(dataset_rows)).view(bool)
        return dataset_rows if used.all() else dataset_rows[used]


def setup_key(settings: Experiment) -> str:
    """Variants with the same key share a setup."""
    return repr((settings.formula, _centres_powers(settings), settings.required_columns))


def _centres_powers(settings: Experiment) -> bool:
    return settings.method != "ols" and settings.standardize and "powers" in settings.formula


def set_up_all(plan: ExperimentPlan, table: Table, rows: Integers) -> dict[str, Setup]:
    distinct = {setup_key(variant.settings): variant.settings for variant in plan.variants}
    setups = {key: _set_up(settings, table, rows) for key, settings in distinct.items()}
    if len(targets := list(dict.fromkeys(setup.design.target.name for setup in setups.values()))) > 1:
        raise SnakefitError(f"variants must share one target, not {listing(targets)}. Make an experiment for each.")
    return setups


def _set_up(settings: Experiment, table: Table, rows: Integers) -> Setup:
    formula = parse_formula(settings.formula, table.layout.columns)
    columns = list(dict.fromkeys([*formula.columns, *(column for _, column in settings.required_columns)]))
    used = table.complete(columns, rows)
    source = table.layout.source
    if not used.any():
        empty = [name for name in columns if is_missing(table.read(name, rows)).all()]
        raise SnakefitError(
            f"no row of {source} has a value for all of {listing(empty or columns)}. Use other columns, or check "
            "`missing` and `filter`."
        )
    zero_weights = 0
    for name in filter(None, [*settings.outlier_rule.columns, settings.weights]):
        values = Placer(table, rows[used]).numbers(Expr("column", name))
        if name == settings.weights:
            if values.min() < 0 or not values.any():
                row = rows[used][values.argmin()] + 1
                raise SnakefitError(
                    f"{source}, row {row}: the weight '{name}' is {values.min():g}. Weights cannot be negative, or all "
                    "zero. Correct them, or leave such rows out with `filter`."
                )
            zero_weights = int(np.sum(values == 0))
            used[used] = values > 0
    design = build_design(formula, table, rows if used.all() else rows[used], _centres_powers(settings))
    return Setup(design, columns, np.packbits(used), zero_weights)
