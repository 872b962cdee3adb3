import multiprocessing

import pytest

import snakefit
from support import ROOT, penguins

FORMULA = "body_mass_g ~ species + flipper_length_mm"


def predictions(data):
    return snakefit.fit(data, FORMULA).predict(data)["fit"].dropna().tolist()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_fits_and_predicts_after_its_parent_has():
    sources = [ROOT / "data/penguins.csv", penguins()]
    expected = list(map(predictions, sources))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(predictions, sources).get(120) == expected
        with pytest.raises(snakefit.SnakefitError, match="no such file"):
            pool.apply_async(predictions, ["absent.csv"]).get(120)
