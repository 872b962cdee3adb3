"""The elastic net: θ minimises RSS / N + r·λ·‖θ‖² + (1 − r)·λ·‖θ‖₁, for the settings' `ridge_share` r."""

from snakefit.estimators.penalized import Penalized


class ElasticNet(Penalized):
    name = "elastic net"
    article = "the"

    @property
    def ridge_share(self) -> float:
        return self.settings.ridge_share


estimator = ElasticNet
