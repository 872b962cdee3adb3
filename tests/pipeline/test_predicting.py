"""`snakefit predict`."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml
from numpy.testing import assert_allclose

import snakefit
from snakefit.io import text
from snakefit.pipeline.predicting import predict_file
from snakefit.pipeline.starter import starter
from support import ROOT, simulated

FRAME = simulated()
NEW = simulated(1, 40).assign(id=[f"{row:03}" for row in range(40)])


@pytest.fixture
def predict(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 500)

    def predict(formula, new, output=None, keep=(), explain=False, training=FRAME, **keys):
        """The predictions, and what the command says about them."""
        snakefit.fit(training, formula, **keys).model.save(tmp_path / "model.msgpack")
        new.to_csv(tmp_path / "new.csv", index=False)
        predict_file(tmp_path, str(tmp_path / "new.csv"), output and tmp_path / output, keep, explain)
        printed, said = capsysbinary.readouterr()
        if output == "p.parquet":
            return pd.read_parquet(tmp_path / output), said.decode()
        return pd.read_csv(tmp_path / output if output else io.BytesIO(printed), dtype={"id": str}), said.decode()

    return predict


@pytest.mark.parametrize("output", [None, "p.csv", "p.parquet"])
def test_batches_give_every_row_in_order_with_its_kept_cells(predict, output):
    found, said = predict("y ~ a * g", NEW, output, keep=["id"])
    assert_allclose(found["fit"], smf.ols("y ~ a * g", FRAME).fit().predict(NEW))
    assert list(found["row"]) == list(range(1, 41)) and list(found["id"]) == list(NEW["id"])
    assert "Predicted 40 of 40 rows" in said


def test_a_row_has_a_prediction_or_a_reason(predict):
    new = pd.DataFrame({"a": ["1", "about 4", "", "1", "1"], "w": [1, 1, 1, -1, "1e200"]})
    found, said = predict("y ~ a + log(w) + I(w^2)", new)
    assert list(found["fit"].notna()) == [True, False, False, False, False]
    assert list(found["reason"][1:]) == [
        "'about 4' in a is not clearly a number",
        "a is missing",
        "log(w) is undefined or too large",
        "w is undefined or too large",
    ]
    assert "Predicted 1 of 5 rows" in said and "a is missing (1)" in said


@pytest.mark.parametrize("formula", ["y ~ a + g + C(site)", "y ~ a + g | site"])
def test_new_levels_are_named(predict, formula):
    new = NEW.assign(g=NEW["g"].mask(NEW.index % 20 == 0, "P"), site=NEW["site"].mask(NEW.index == 39, 99))
    assert "never saw in 3 rows: g = 'P' (2) and site = '99' (1)." in predict(formula, new)[1]


def test_contributions_on_another_scale_say_so(predict):
    assert "add up on the scale of log(y)." in predict("log(y) ~ a", NEW, explain=True)[1]


def test_one_row_can_be_a_dict_or_a_series():
    model = snakefit.fit(FRAME, "y ~ a + g").model
    expected = model.predict(NEW)["fit"][3]
    assert_allclose([model.predict(row)["fit"].item() for row in (NEW.iloc[3], dict(NEW.iloc[3]))], expected)


def test_imputation_fills_a_gap_but_not_a_bad_cell(predict):
    found, _ = predict("y ~ a + b", pd.DataFrame({"a": ["", "?"], "b": 1}), impute=True)
    assert list(found["fit"].notna()) == [True, False]


def test_contributions_add_up_to_the_fit(predict):
    found, _ = predict("y ~ a + g", NEW, explain=True)
    assert_allclose(found[["baseline", "contribution_a", "contribution_g"]].sum(axis=1), found["fit"])


def test_lags_reach_across_batches(predict):
    training, new = (frame.assign(t=np.arange(len(frame))) for frame in (FRAME, NEW))
    found, _ = predict("y ~ lag(a)", new, keep=["id"], training=training, panel={"time": "t"})
    fitted = smf.ols("y ~ a", training.assign(a=training["a"].shift())).fit()
    assert_allclose(found["fit"], fitted.predict(new.assign(a=new["a"].shift())))
    assert found["reason"][0] == "lag(a) is missing"


def test_kept_text_is_no_formula_to_a_spreadsheet(predict):
    found, _ = predict("y ~ a", pd.DataFrame({"a": [1, 2], "id": ["=1+1", "-5"]}), keep=["id"])
    assert list(found["id"]) == ["'=1+1", "-5"]


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        (NEW[["b", "id"]], {}, "there is no column 'a'"),
        (NEW, {"keep": ["ID"]}, "no column 'ID'. Did you mean 'id'"),
        (NEW.assign(fit=1), {"keep": ["fit"]}, "cannot copy 'fit'"),
        (NEW, {"output": "new.csv"}, "is the table to predict for"),
        (NEW, {"output": "p.xlsx"}, r"ends in \.csv or \.parquet"),
    ],
)
def test_a_refusal_leaves_the_earlier_output(predict, tmp_path, new, options, message):
    (tmp_path / "p.csv").write_text("mine")
    with pytest.raises(snakefit.SnakefitError, match=message):
        predict("y ~ a", new, **{"output": "p.csv"} | options)
    assert (tmp_path / "p.csv").read_text() == "mine"


def test_the_worked_page_holds():
    page = (ROOT / "docs/predicting.md").read_text()
    found = starter(str(ROOT / "data/penguins_raw.csv"), "Body Mass (g)")
    assert "\n".join(note for note in found.notes if note.startswith("Left out")) in page
    config = yaml.safe_load(found.config)
    study = snakefit.fit(config["datasets"]["data"]["path"], **config["experiments"]["additive"])
    predicted = study.predict(ROOT / "data/new_penguins_raw.csv")
    assert_allclose(predicted["fit"], [5500, 3600, np.nan], rtol=0.04)
    assert f"| {predicted['reason'][2]} |" in page


def test_a_loaded_model_remembers_how_its_table_was_read(predict):
    training = FRAME.assign(a=FRAME["a"].map("{:.4f}".format).str.replace(".", ","))
    new = pd.DataFrame({"a": ["1,234", "-99", "1,234"], "g": ["p", "p", "?"]})
    found, _ = predict("y ~ a + g", new, training=training, missing=["-99", "?"])
    expected = smf.ols("y ~ a + g", FRAME.round({"a": 4})).fit().predict(pd.DataFrame({"a": [1.234], "g": ["p"]}))[0]
    assert_allclose(found["fit"], [expected, np.nan, np.nan])
    assert list(found["reason"][1:]) == ["a is missing", "g is missing"]
