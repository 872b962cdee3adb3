"""Earlier formats of the saved model, rewritten in the current one."""

from typing import Any

import msgspec
import numpy as np

from snakefit import storage
from snakefit.design.design import Design
from snakefit.results.new_rows import assumed_rules


def from_format_1(content: bytes) -> bytes:
    """Its fit and intervals stay as they were. It cannot explain its predictions, having kept no means."""
    model: dict[str, Any] = msgspec.msgpack.decode(content)
    del model["format"]
    covariance = model["covariance"]
    covariance["clusters"] = [covariance["clusters"]] if covariance["clusters"] else []
    if smear := model["smear"]:
        weights = storage.decode(storage.encode(smear["weights"]), np.ndarray)
        model["smear"] = {"nodes": smear["nodes"], "shares": weights / weights.sum(), "rows": np.inf, "weighted": False}
    model |= {"noise_sd": covariance["sigma"], "noise_df": model.pop("residual_df"), "fits_mean": True}
    model["rules"] = assumed_rules(storage.decode(storage.encode(model["design"]), Design), model["weights"])
    return storage.encode(model | dict.fromkeys(["unbiased", "calibration", "effects", "basis", "piece_means"]))
