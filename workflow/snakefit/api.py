"""The Python interface: `fit` a study on a DataFrame, or `load` a saved model."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import pandas as pd

from snakefit.config.convert import fields_of
from snakefit.config.dataset import Dataset
from snakefit.config.nodes import from_python
from snakefit.config.plan import resolve
from snakefit.config.report import Report
from snakefit.data.clean import select_rows
from snakefit.data.folds import Folds
from snakefit.errors import SnakefitError
from snakefit.io.output import Block, header
from snakefit.io.sources import open_new_rows, open_table, source_name
from snakefit.parallel import serial_blas
from snakefit.pipeline.columns import needs
from snakefit.report.findings import WORDED, advise
from snakefit.report.overview import Overview
from snakefit.report.text import plain_summary
from snakefit.results.diagnosis import diagnose
from snakefit.results.model import Model
from snakefit.results.results import Results
from snakefit.results.saved.files import load_model, save_model
from snakefit.results.tables import TABLES, Labelled
from snakefit.validation.grid_search import GridSearch

Data: TypeAlias = pd.DataFrame | str | PathLike[str]


def fit(data: Data, formula: str, **keys: Any) -> "Study":
    """Set up a study of a DataFrame or a file. `keys` are a config's experiment and dataset keys, `lambda_` for λ."""
    keys = {key.removesuffix("_"): value for key, value in keys.items()}
    of_dataset = {key: keys.pop(key) for key in fields_of(Dataset) if key in keys} | {"path": source_name(data)}
    config = {"datasets": {"data": of_dataset}, "experiments": {"fit": keys | {"formula": formula}}}
    plan = resolve(from_python(config, "snakefit.fit"), "snakefit.fit", [])
    plan.refuse_problems()
    dataset = plan.datasets["data"]
    table = open_table(data, dataset, needs(dataset, plan.experiments.values()).among)
    with serial_blas():
        folds = Folds(table, select_rows(table, dataset).rows, dataset.validation)
        return Study(Results(GridSearch(plan.experiments["fit"], folds)))


def load(path: str | PathLike[str]) -> "SavedModel":
    """Open the model that a run saved, given its experiment's results folder or the file itself."""
    return SavedModel(load_model(Path(path)))


class SavedModel:
    """A selected variant, which predicts without its training data."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.formula, self.method, self.variant = model.design.formula, model.method, model.variant
        self.coefficients = pd.Series(model.estimates, model.design.names, name="estimate")

    def predict(self, data: Data) -> pd.DataFrame:
        """Fits, intervals and extrapolation flags, with a DataFrame's own index."""
        table = open_new_rows(data, self._model.rules)
        with serial_blas():
            predictions = _frame(self._model.predict(table))
        return predictions.set_axis(data.index) if isinstance(data, pd.DataFrame) else predictions

    def save(self, path: str | PathLike[str]) -> None:
        save_model(self._model, Path(path))

    def __repr__(self) -> str:
        return f"<snakefit model: {self.formula} by {self.method}>"


class Study:
    """Each table of docs/results.md is an attribute, such as `summary`, computed when first read."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in TABLES | WORDED:
            raise AttributeError(f"a study has no '{name}'. Its tables are {', '.join(TABLES)} and observations.")
        with serial_blas():
            table, kind = self._table(name), (TABLES | WORDED)[name]
        rows = [(label, *msgspec.structs.astuple(row)) for label, row in table]
        numbers = [field.encode_name for field in msgspec.structs.fields(kind) if field.type in (float, float | None)]
        frame = pd.DataFrame(rows, columns=["variant", *header(kind)]).astype(dict.fromkeys(numbers, float))
        self.__dict__[name] = frame
        return frame

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *TABLES, *WORDED})

    def _table(self, name: str) -> Labelled:
        return self._worded[name] if name in WORDED else self._results.table(name)

    @cached_property
    def _worded(self) -> dict[str, Labelled]:
        results, plan = self._results, self._results.experiment.plan
        diagnoses = [diagnose(results, variant) for variant in results.variants]
        return advise({plan.name: plan}, {plan.name: diagnoses}, [], Report())[plan.name]

    @cached_property
    def observations(self) -> pd.DataFrame:
        with serial_blas():
            return _frame(block for variant in self._results.variants for block in self._results.observations(variant))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every variant's predictions for the file that the `predict` key names."""
        if not (path := self._results.experiment.plan.predict):
            raise SnakefitError("this study has no `predict` file. Use study.predict(frame).")
        with serial_blas():
            return _frame(self._results.predictions(open_new_rows(path, self._results.rules)))

    @cached_property
    def model(self) -> SavedModel:
        with serial_blas():
            model = self._results.model()
        if model is None:
            raise SnakefitError("no variant converged, so there is no model. See study.findings.")
        return SavedModel(model)

    def predict(self, data: Data) -> pd.DataFrame:
        """The selected variant's fits, intervals and extrapolation flags."""
        return self.model.predict(data)

    def __repr__(self) -> str:
        with serial_blas():
            return plain_summary(self._overview)

    def _repr_html_(self) -> str:
        from snakefit.report.page import notebook_card

        with serial_blas():
            return notebook_card(self._overview)

    @cached_property
    def _overview(self) -> Overview:
        return Overview(self._results.experiment.plan, self._table)


def _frame(blocks: Iterable[Block]) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(block, copy=False) for block in blocks], ignore_index=True)
