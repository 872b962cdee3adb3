"""What each method takes, beyond the keys that all of them do. A new method is one line of `_TAKES`."""

from typing import Literal

Method = Literal["ols", "ridge", "lasso", "elastic_net", "bayesian", "additive", "huber", "quantile"]

# Not keys: `|` in a formula, and what the method does whatever the keys say.
ABSORBED, DESCENT, PINV = "absorbed effects", "descent solvers", "pseudo-inverse"
IMPUTATION, OWN_BASIS = "imputation", "own basis"

_TESTS = {"hypotheses", "compare"}
_ERRORS = {"errors", "anova", "by", *_TESTS}
_SHRINKAGE = {"standardize", "penalize_intercept"}
_PENALTY = {"lambda", "outliers", DESCENT, ABSORBED, *_SHRINKAGE}
_TAKES: dict[Method, set[str]] = {
    "ols": {"outliers", DESCENT, PINV, ABSORBED, *_ERRORS},
    "ridge": _PENALTY,
    "lasso": _PENALTY,
    "elastic_net": {"ridge_share", *_PENALTY},
    "bayesian": {"noise_sd", "prior_sd", "outliers", ABSORBED, *_SHRINKAGE, *_TESTS},
    "additive": {"pairs", IMPUTATION, OWN_BASIS},
    "huber": {"outliers", *_ERRORS},
    "quantile": {"quantile", "outliers", *_ERRORS},
}


def takes(method: Method, option: str) -> bool:
    return option in _TAKES[method]


def is_particular(option: str) -> bool:
    """Whether only some methods take it."""
    return any(option in options for options in _TAKES.values())


def methods_taking(option: str) -> str:
    """As in "`method: ridge`, `lasso` or `elastic_net`"."""
    first, *others = [method for method, options in _TAKES.items() if option in options]
    names = [f"`method: {first}`", *(f"`{method}`" for method in others)]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
