"""A quantile regression's coefficients at other quantiles, on the same rows."""

from collections.abc import Iterator

from msgspec.structs import replace

from snakefit.fitting.memo import Memo
from snakefit.inference.effect_schemas import QuantileCoefficient
from snakefit.inference.inference import Inference
from snakefit.validation.variant import Variant

_DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def across_quantiles(inference: Inference) -> Iterator[QuantileCoefficient]:
    if (own := inference.estimator.quantile) is None:
        return
    for quantile in sorted({own, *_DECILES}):
        for row in (inference if quantile == own else _at(inference.variant, quantile)).coefficients():
            numbers = row.estimate, row.std_error, row.ci_low, row.ci_high
            yield QuantileCoefficient(quantile, quantile == own, row.term, *numbers)


def _at(variant: Variant, quantile: float) -> Inference:
    other = Variant(replace(variant.plan, settings=replace(variant.settings, quantile=quantile)), variant.sets)
    # It has the variant's label, under which the variant's own results are remembered.
    other.memo = Memo()
    return Inference(other)
