"""The Python interface: `fit` a study on a DataFrame, or `load` a saved model."""

from snakefit.api.fitting import fit
from snakefit.api.model import SavedModel, load
from snakefit.api.study import Study

__all__ = ["SavedModel", "Study", "fit", "load"]
