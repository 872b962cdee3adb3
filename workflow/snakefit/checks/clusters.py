"""Findings about what clustered standard errors cannot do."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from snakefit.arrays import Floats, Mask
from snakefit.checks.finding import Finding, Remedy, note, warning
from snakefit.checks.structure import focus_columns
from snakefit.inference.inference import Inference
from snakefit.io.table import Rows

_FEW = 30
# A term that rests on fewer clusters than this has a 95% interval that holds under 90%, however many there are.
_FEW_EFFECTIVE = 6
_MOST_TERMS = 20


def clusters(inference: Inference) -> Iterator[Finding]:
    if not (counts := inference.covariance.clusters):
        return
    design, columns = inference.design, list(inference.settings.clusters)
    count, fewest = min(zip(counts, columns, strict=True))
    judged = np.isfinite(inference.standard_errors(inference.training.expansion.to_user))
    thin = _thin_terms(inference, fewest, judged) if count >= _FEW_EFFECTIVE else {}
    if count < _FEW or thin:
        yield warning(
            "few_clusters",
            Remedy("placebo" if thin else "few_clusters") if count > 1 else None,
            column=fewest,
            count=count,
            needed=_FEW,
            thin=thin,
        )
    if count > 1 and len(empty := np.flatnonzero(~judged & ~inference.aliased & inference.reported)):
        yield note("one_cluster", columns=columns, terms=[design.names[column] for column in empty])


def _thin_terms(inference: Inference, cluster: str, judged: Mask) -> dict[str, float]:
    """The terms that a few clusters carry, as when one state is treated, with their effective number of clusters."""
    training, design, root = inference.training, inference.design, inference.variant.fit().root
    chosen = focus_columns(inference.variant) or [
        term.start for term in design.terms if term.stop == term.start + 1 and design.monomials[term.start]
    ]
    if not (chosen := [column for column in chosen if judged[column]][:_MOST_TERMS]):
        return {}
    # Each row's weight in each estimate.
    directions = root @ (training.expansion.to_user[chosen] @ root).T
    codes = training.problem.ranks(cluster, slice(None))
    count = codes.max() + 1

    def squares(part: Rows) -> Floats:
        weights = directions.T @ training.weighted_block(part)[0].T
        return np.array([np.bincount(codes[part], row * row, count) for row in weights])

    shares = reduce(np.add, training.problem.map(squares, training.kept))
    with np.errstate(invalid="ignore"):
        effective = np.sum(shares, axis=1) ** 2 / np.sum(shares**2, axis=1)
    return {design.names[column]: size for column, size in zip(chosen, effective, strict=True) if size < _FEW_EFFECTIVE}
