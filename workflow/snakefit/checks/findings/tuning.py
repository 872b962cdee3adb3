"""Findings about the solver and the choice of λ."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks.findings.wording import warning
from snakefit.checks.schemas import Finding
from snakefit.errors import counted
from snakefit.validation.variant import Variant


def convergence(variant: Variant) -> Iterator[Finding]:
    fit, status = variant.fit(), variant.status
    where = "" if fit.status == status else " in a fold"
    if fit.descent and status == "diverged":
        yield warning(
            "diverged",
            f"The descent diverged{where} at learning rate {fit.descent.rate:.3g}.",
            "This variant is not a fit, and is never selected.",
            f"The largest stable rate is about {fit.descent.stable_rate:.3g}:",
            f"set `learning_rate: {fit.descent.stable_rate / 2:.2g}` or less, or leave it out.",
        )
    elif status == "not_converged":
        seen, remedy = f"optimality {fit.optimality:.2g}", "Use a larger `lambda`, or centre the columns."
        if fit.descent:
            seen = f"distance {fit.descent.distance:.2g} after {counted(int(fit.descent.passes[-1]), 'epoch')}"
            rate = ", leave out `learning_rate`" if variant.settings.learning_rate else ""
            remedy = f"Raise `epochs` or `tolerance`{rate}, or use `solver: exact`."
        yield warning(
            "not_converged",
            f"The solver stopped short of the optimum{where or f' ({seen})'}.",
            "Its estimates are only a waypoint, and this variant is never selected.",
            remedy,
        )


def lambda_range(variant: Variant) -> Iterator[Finding]:
    if not variant.tuned or len(lambdas := variant.tuning().lambdas) < 2:
        return
    means, own_list = variant.tuning().score.mean, variant.settings.lambda_ is not None
    best = int(np.argmin(means))
    # The automatic list has been extended already, so only an error that still falls clearly is worth a word.
    lowest = best == len(lambdas) - 1 and lambdas[-1] > 0 and (own_list or means[-1] < 0.999 * means[-2])
    if lowest or (own_list and best == 0 and means[0] <= means[1]):
        edge, further = (lambdas[-1], lambdas[-1] / 10) if lowest else (lambdas[0], lambdas[0] * 10)
        yield warning(
            "lambda_at_edge",
            f"The lowest error is at the {'smallest' if lowest else 'largest'} λ tried, {edge:.3g},",
            "so a better one may lie beyond it.",
            f"Add {further:.3g} to the `lambda` list, or leave `lambda` out." if own_list else "Try `method: ols`.",
        )
