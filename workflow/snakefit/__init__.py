"""Reproducible linear regression studies."""

from typing import TYPE_CHECKING, Any

from snakefit.errors import SnakefitError

if TYPE_CHECKING:
    from snakefit.api import SavedModel, Study, fit, load

__all__ = ["SavedModel", "SnakefitError", "Study", "fit", "load"]


def __getattr__(name: str) -> Any:
    # Every pipeline job imports this package, and none of them needs pandas.
    if name not in __all__:
        raise AttributeError(f"module 'snakefit' has no attribute '{name}'")
    from snakefit import api

    return getattr(api, name)
