"""Earlier formats of the saved model, rewritten in the current one."""

from typing import Any

import msgspec
import numpy as np

from snakefit import storage
from snakefit.design.design import Design
from snakefit.results.new_rows import assumed_rules
from snakefit.results.saved import schema


def from_format_1(content: bytes) -> schema.Model:
    """It kept no means to explain predictions with, and no record of how its table was read."""
    model: dict[str, Any] = msgspec.msgpack.decode(content)
    del model["format"]
    covariance = model["covariance"]
    covariance["clusters"] = [covariance["clusters"]] if covariance["clusters"] else []
    if smear := model["smear"]:
        weights = storage.convert(smear["weights"], np.ndarray)
        model["smear"] = {"nodes": smear["nodes"], "shares": weights / weights.sum(), "rows": np.inf, "weighted": False}
    model["rules"] = assumed_rules(storage.convert(model["design"], Design), model["weights"])
    model |= {"noise_sd": covariance["sigma"], "noise_df": model.pop("residual_df"), "fits_mean": True}
    absent = dict.fromkeys(["unbiased", "calibration", "effects", "basis", "piece_means"])
    return storage.convert(model | absent, schema.Model)


def from_format_2(body: bytes) -> schema.Model:
    """Its calibrated intervals knew no limits of the target."""
    model: dict[str, Any] = msgspec.msgpack.decode(body)
    if calibration := model["calibration"]:
        calibration["floor"] = {"value": -np.inf, "reached": -np.inf}
        calibration["ceiling"] = {"value": np.inf, "reached": np.inf}
    return storage.convert(model, schema.Model)
