"""What other regression programs do and snakefit does not, with what to use instead."""

_BINARY = "A 0/1 target can be fitted as a linear probability model: use `method: ols` with `errors: hc3`."
GENERALISED = f"Logit, probit, Poisson and other generalised models are not supported. {_BINARY}"
MIXED = "Random effects are not supported. Absorb the groups (`y ~ x | g`), or use `errors: {cluster: g}`."
INSTRUMENTS = "Instrumental variables are not supported. Use fixest, ivreg or linearmodels for them."

# Their keys and methods.
UNSUPPORTED = (
    dict.fromkeys(("family", "link", "glm", "logit", "logistic", "probit", "binomial", "poisson"), GENERALISED)
    | dict.fromkeys(("random", "mixed", "lmer", "random_effects"), MIXED)
    | dict.fromkeys(("iv", "2sls", "tsls", "ivreg", "instrument", "instruments"), INSTRUMENTS)
)
