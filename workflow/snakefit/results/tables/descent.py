"""The table of a descent's progress."""

from __future__ import annotations

from typing import TYPE_CHECKING

from snakefit.results.registry import table
from snakefit.validation.schemas import Trace
from snakefit.validation.variant import Variant

if TYPE_CHECKING:
    from snakefit.results.results import Results


@table("trace", Trace, rule="fit")
def trace(results: Results, variant: Variant) -> list[Trace]:
    if not (descent := variant.fit().descent):
        return []
    return [Trace(*pair) for pair in zip(descent.passes.tolist(), descent.losses.tolist(), strict=True)]
