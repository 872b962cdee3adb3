"""Findings about the solver and the choice of λ."""

from collections.abc import Iterator

import numpy as np

from snakefit.checks import remedies
from snakefit.checks.finding import Finding, Remedy, warning
from snakefit.validation.variant import Variant

_MOST_EPOCHS = 1_000_000
# The automatic list has been extended already, so only an error that still falls this clearly is worth a word.
_STILL_FALLING = 0.999


def convergence(variant: Variant) -> Iterator[Finding]:
    fit, status = variant.fit(), variant.status
    descent, in_fold = fit.descent, fit.status != status
    if descent and status == "diverged":
        slower = Remedy("slower_rate", {"learning_rate": float(f"{descent.stable_rate / 2:.2g}")})
        yield warning("diverged", slower, in_fold=in_fold, rate=descent.rate, stable_rate=descent.stable_rate)
    elif status == "not_converged":
        epochs = int(descent.passes[-1]) if descent else None
        remedy = Remedy("more_penalty") if variant.estimator.tuned else None
        if epochs:
            # Stochastic steps of a fixed size hover, however many there are.
            hovers = variant.settings.learning_rate and variant.settings.solver in ("stochastic", "minibatch")
            more = Remedy("more_epochs", {"epochs": min(10 * epochs, _MOST_EPOCHS)})
            remedy = Remedy("automatic_rate", {"learning_rate": None}) if hovers else more
        yield warning("not_converged", remedy, in_fold=in_fold, epochs=epochs)


def lambda_range(variant: Variant) -> Iterator[Finding]:
    if not variant.tuned or len(lambdas := variant.tuning().lambdas) < 2:
        return
    means, own_list = variant.tuning().score.mean, variant.settings.lambda_ is not None
    best = int(np.argmin(means))
    smallest = best == len(lambdas) - 1 and lambdas[-1] > 0 and (own_list or means[-1] < _STILL_FALLING * means[-2])
    if smallest or (own_list and best == 0 and means[0] <= means[1]):
        remedy = (
            Remedy("more_lambdas", {"lambda": None}) if own_list else remedies.other_method(variant, "least_squares")
        )
        yield warning("lambda_at_edge", remedy, smallest=bool(smallest), edge=lambdas[best])
