"""One experiment's results, as DataFrames."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from snakefit.api.frames import Data, Row, from_blocks, from_rows
from snakefit.api.model import SavedModel
from snakefit.config.report import Report
from snakefit.errors import SnakefitError, suggestion
from snakefit.inference.effect_schemas import Hypothesis
from snakefit.inference.hypotheses import hypothesis
from snakefit.inference.inference import Inference
from snakefit.io.sources import open_new_rows
from snakefit.parallel import serial_blas
from snakefit.report.findings import WORDED, advise
from snakefit.report.labels import Labels
from snakefit.report.overview import Overview
from snakefit.report.text import plain_summary
from snakefit.results.diagnosis import diagnose
from snakefit.results.results import Results
from snakefit.results.tables import TABLES, Labelled

_ROWS = TABLES | WORDED
_NOT_CONVERGED = "no variant converged, so there is no model. See study.findings."


class Study:
    """What `snakefit.fit` returns. Printing it gives a summary.

    Each table that a run writes for an experiment is an attribute of the same name, such as `summary`, `coefficients`
    or `findings`, with the same columns. A table is computed when it is first read, and is empty where it does not
    apply. The methods, `model` and `covariance` are those of the selected variant.
    """

    # For editors. `__getattr__` computes them.
    absorbed: pd.DataFrame
    accuracy: pd.DataFrame
    anova: pd.DataFrame
    centres: pd.DataFrame
    checks: pd.DataFrame
    coefficients: pd.DataFrame
    contrasts: pd.DataFrame
    coverage: pd.DataFrame
    curves: pd.DataFrame
    effects: pd.DataFrame
    event_tests: pd.DataFrame
    events: pd.DataFrame
    excluded: pd.DataFrame
    facts: pd.DataFrame
    findings: pd.DataFrame
    focus: pd.DataFrame
    folds: pd.DataFrame
    hypotheses: pd.DataFrame
    importance: pd.DataFrame
    imputed: pd.DataFrame
    learning: pd.DataFrame
    lost: pd.DataFrame
    matrices: pd.DataFrame
    means: pd.DataFrame
    nested: pd.DataFrame
    outliers: pd.DataFrame
    pairs: pd.DataFrame
    path: pd.DataFrame
    quantiles: pd.DataFrame
    row_values: pd.DataFrame
    selection: pd.DataFrame
    sensitivity: pd.DataFrame
    steps: pd.DataFrame
    subgroups: pd.DataFrame
    summary: pd.DataFrame
    terms: pd.DataFrame
    tests: pd.DataFrame
    trace: pd.DataFrame

    def __init__(self, results: Results, report: Report) -> None:
        self._results, self._report, self._plan = results, report, results.experiment.plan

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in _ROWS:
            public = [other for other in dir(self) if not other.startswith("_")]
            raise AttributeError(f"a study has no '{name}'. {suggestion(name, public)}")
        with serial_blas():
            self.__dict__[name] = frame = from_rows(self._table(name), _ROWS[name])
        return frame

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_ROWS})

    @cached_property
    def observations(self) -> pd.DataFrame:
        """Each row's fitted value, residual and influence, for every variant."""
        results = self._results
        with serial_blas():
            return from_blocks(block for variant in results.variants for block in results.observations(variant))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every variant's predictions for the file that the `predict` key names."""
        if not self._plan.predict:
            raise SnakefitError("this study has no `predict` file. Use study.predict(frame).")
        with serial_blas():
            return from_blocks(self._results.predictions(open_new_rows(self._plan.predict, self._results.rules)))

    @cached_property
    def model(self) -> SavedModel:
        """The selected variant, which can be saved, and predicts without the training data."""
        with serial_blas():
            model = self._results.model()
        if model is None:
            raise SnakefitError(_NOT_CONVERGED)
        return SavedModel(model)

    def predict(self, data: Data | Row, *, explain: bool = False) -> pd.DataFrame:
        """The fit, intervals and flags for each row of a DataFrame or a file. See `SavedModel.predict`."""
        return self.model.predict(data, explain=explain)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The coefficients' covariance matrix under the study's `errors`, by term. An aliased term has NaN."""
        with serial_blas():
            inference = self._inference
            if inference.estimator.uncertainty is None or not inference.reported.any():
                raise SnakefitError(
                    f"this fit by {inference.estimator.title} has no coefficients with standard errors."
                )
            names = inference.design.names
            matrix = pd.DataFrame(inference.covariance_matrix(), names, names)
        return matrix.iloc[inference.reported, inference.reported]

    def test(self, equations: str | Sequence[str], *more: str) -> pd.Series:
        """A Wald test, under the study's `errors`, of linear equations in the coefficients.

        Args:
            equations: One such as `"a = b"` or `"x + lag(x, 1) = 0"`, or several to test jointly.

        Returns:
            A row as in `hypotheses`, with `f` and `p_value`. For a single equation, `estimate` is its left side minus
            its right, with a standard error and an interval.

        Raises:
            SnakefitError: An equation is not linear or names no coefficient, or the method has no standard errors.
        """
        texts = [*([equations] if isinstance(equations, str) else equations), *more]
        if not texts:
            raise SnakefitError("there is nothing to test. Give an equation, such as 'a + b = 0'.")
        with serial_blas():
            row = hypothesis(self._inference, "; ".join(texts), texts)
        return from_rows([(self._inference.variant.label, row)], Hypothesis).iloc[0].drop("name").rename(None)

    def __repr__(self) -> str:
        with serial_blas():
            return plain_summary(self._overview)

    def _repr_html_(self) -> str:
        from snakefit.report.page import notebook_card

        with serial_blas():
            return notebook_card(self._overview)

    @property
    def _inference(self) -> Inference:
        if (selected := self._results.experiment.selected) is None:
            raise SnakefitError(_NOT_CONVERGED)
        return self._results.inference(selected)

    def _table(self, name: str) -> Labelled:
        return self._worded[name] if name in WORDED else self._results.table(name)

    @cached_property
    def _worded(self) -> dict[str, Labelled]:
        name, diagnoses = self._plan.name, [diagnose(self._results, variant) for variant in self._results.variants]
        return advise({name: self._plan}, {name: diagnoses}, [], self._report)[name]

    @cached_property
    def _overview(self) -> Overview:
        labels = Labels(self._report.labels, self._results.experiment.table.layout.columns)
        return Overview(self._plan, self._table, labels=labels)
