"""Models saved by earlier releases, beside what those releases gave for them. Never write these files again."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import snakefit

RELEASED = Path(__file__).parent / "released"
FORMAT_1 = RELEASED / "format-1"


@pytest.mark.parametrize("name", sorted(path.stem for path in FORMAT_1.glob("*.msgpack")))
def test_a_model_in_format_1_opens_whole_and_survives_saving_again(name, tmp_path):
    predictions = pd.read_csv(FORMAT_1 / "predictions.csv").query("model == @name").drop(columns="model")
    coefficients = pd.read_csv(FORMAT_1 / "coefficients.csv").query("model == @name")
    released = snakefit.load(FORMAT_1 / f"{name}.msgpack")
    released.save(tmp_path / "again.msgpack")
    for model in (released, snakefit.load(tmp_path / "again.msgpack")):
        found = model.predict(FORMAT_1 / "new.csv")
        # A prediction interval may now stand where a clustered fit had none.
        kept = found[predictions.columns].where(
            predictions.notna().to_numpy() | ~predictions.columns.str.startswith("pi")
        )
        assert_allclose(kept.to_numpy(float), predictions.to_numpy(float), rtol=1e-9)
        assert list(model.coefficients.index) == list(coefficients["term"])
        assert_allclose(model.coefficients, coefficients["estimate"], rtol=1e-12)
        assert [model.formula, model.method, model.variant] == list(coefficients.iloc[0][-3:])


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("format-[2-9]/*.msgpack")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_a_model_in_a_later_format_opens_whole(path):
    expected = pd.read_csv(path.with_name("predictions.csv")).query("model == @path.stem").drop(columns="model")
    found = snakefit.load(path).predict(path.with_name("new.csv"), explain=True)
    assert_allclose(found.reindex(columns=expected.columns).to_numpy(float), expected.to_numpy(float), atol=1e-9)
