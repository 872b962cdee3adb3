"""The lasso: θ minimises RSS / N + λ·‖θ‖₁."""

from snakefit.estimators.penalized import Penalized


class Lasso(Penalized):
    name = "lasso"
    article = "the"
    ridge_share = 0.0


estimator = Lasso
