"""Models saved by earlier releases, beside what those releases gave for them. Never write these files again."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import snakefit

FORMAT_1 = Path(__file__).parent / "released/format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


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


@pytest.mark.parametrize("name", sorted(path.stem for path in FORMAT_2.glob("*.msgpack")))
def test_a_model_in_format_2_opens_whole(name):
    expected = pd.read_csv(FORMAT_2 / "predictions.csv").query("model == @name").drop(columns="model")
    found = snakefit.load(FORMAT_2 / f"{name}.msgpack").predict(FORMAT_2 / "new.csv", explain=True)
    assert_allclose(found.reindex(columns=expected.columns).to_numpy(float), expected.to_numpy(float), atol=1e-9)
