"""Ridge regression: θ minimises RSS / N + λ·‖θ‖²."""

from snakefit.estimators.penalized import Penalized


class Ridge(Penalized):
    name = "ridge regression"
    ridge_share = 1.0


estimator = Ridge
