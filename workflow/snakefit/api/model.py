"""A fitted model that predicts without its training data."""

from os import PathLike
from pathlib import Path

import pandas as pd

from snakefit.api.frames import Data, Row, from_blocks, is_row
from snakefit.io.sources import open_new_rows
from snakefit.parallel import serial_blas
from snakefit.results.model import Model
from snakefit.results.saved.files import load_model, save_model


def load(path: str | PathLike[str]) -> "SavedModel":
    """Open a saved model. That runs no code from the file, and needs no training data.

    Args:
        path: A model's file, an experiment's folder such as `results/experiments/simple`, or a results folder, which
            gives the leaderboard's first model.

    Raises:
        SnakefitError: There is no model at `path`, it is damaged, or the results have several targets to choose from.
    """
    return SavedModel(load_model(Path(path)))


class SavedModel:
    """An experiment's selected variant, from `snakefit.load` or `Study.model`.

    Attributes:
        formula: The formula, with its `$names` filled in.
        method: The estimator's name, as in the config.
        variant: The label of the grid's combination, or `default`.
        target: What is predicted, in its own units: `price` for `log(price) ~ ...`.
        left_side: The scale that the model is linear on, such as `log(price)`. `additive` may choose its own.
        inputs: The columns that a table to predict for must have.
        coefficients: The estimates by term. Absorbed effects and the curves of `additive` have none.
    """

    def __init__(self, model: Model) -> None:
        self._model, design = model, model.design
        self.formula: str = design.formula
        self.method: str = model.method
        self.variant: str = model.variant
        self.target: str = model.target.name
        self.left_side: str = model.target.label
        self.inputs: list[str] = list(design.inputs)
        estimates = pd.Series(model.estimates, design.names, name="estimate")
        self.coefficients: pd.Series = estimates.iloc[1:] if design.absorbed or model.basis else estimates

    def predict(self, data: Data | Row, *, explain: bool = False) -> pd.DataFrame:
        """Predict each row of a DataFrame or a file, which is read as the training table was.

        Args:
            data: A table with the columns in `inputs`, or one row of them as a dict or a Series.
            explain: Add a `baseline` and a `contribution_<predictor>` for each predictor. They sum to the fit on the
                scale of the formula's left side.

        Returns:
            One row for each of `data`, with a DataFrame's own index: `fit` in the target's units, its confidence
            interval `ci_low` to `ci_high`, the prediction interval `pi_low` to `pi_high`, the flags `extrapolated` and
            `unseen_level`, and the `reason` where a row has no prediction.

        Raises:
            SnakefitError: The table cannot be read, or lacks a column.
        """
        data = pd.DataFrame([data]) if is_row(data) else data
        table = open_new_rows(data, self._model.rules)
        with serial_blas():
            predictions = from_blocks(self._model.predict(table, explain))
        return predictions.set_axis(data.index) if isinstance(data, pd.DataFrame) else predictions

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `snakefit.load` and `snakefit predict` open, in this release and later ones."""
        save_model(self._model, Path(path))

    def __repr__(self) -> str:
        return f"<snakefit model: {self.formula} by {self.method}>"
