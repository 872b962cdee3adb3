"""The lasso: θ minimises RSS / N + λ·‖θ‖₁."""

from snakefit.estimators.penalized import Penalized


class Lasso(Penalized):
    title = "the lasso"
    ridge_share = 0.0


estimator = Lasso
