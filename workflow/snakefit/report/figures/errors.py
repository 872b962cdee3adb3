"""Validation errors on an axis."""

import numpy as np

from snakefit.arrays import Floats
from snakefit.report.figures.marks import Axis
from snakefit.report.overview import Overview

# Errors that span this factor get a log axis.
_WIDE = 8
# A mean square above this has too many digits to read, so its root is drawn.
_LONG = 1e6


class ErrorAxis:
    """For mean squared `errors`, or with `pinball` for those losses."""

    def __init__(self, overview: Overview, errors: Floats, prefix: str = "", pinball: bool = False) -> None:
        self._power = 0.5 if not pinball and overview.summary.cv_mse > _LONG else 1.0
        name = "pinball loss" if pinball else "MSE" if self._power == 1 else "RMSE"
        if name != "MSE" and (unit := overview.labels.unit(overview.target)):
            name += f" ({unit})"
        values = self(errors[np.isfinite(errors)])
        wide = len(values) and 0 < _WIDE * values.min() < values.max()
        self.axis = Axis(prefix + name, "log" if wide else "linear")

    def __call__(self, errors: Floats) -> Floats:
        return errors**self._power

    def ends(self, mean: Floats, error: Floats) -> tuple[Floats, Floats]:
        """One standard error each way. On a log axis that is the error of the log, whose bar never reaches zero."""
        if self.axis.kind != "log":
            return self(np.maximum(mean - error, 0)), self(mean + error)
        with np.errstate(invalid="ignore"):
            return self(mean * np.exp(-error / mean)), self(mean * np.exp(error / mean))
