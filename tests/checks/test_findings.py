import numpy as np
import pytest

import snakefit
from support import codes, message, simulated

FRAME = simulated(n=400)
NOISE = np.random.default_rng(5).standard_normal(400)


@pytest.mark.parametrize(
    ("columns", "keys", "code", "remedy"),
    [
        ({"y": 20 + FRAME.a + np.exp(NOISE)}, {}, "non_normal", "`log(y)`"),
        ({"y": FRAME.a + NOISE * np.exp(FRAME.a / 2)}, {}, "heteroscedastic", "`errors: hc3`"),
        ({"y": FRAME.y + FRAME.a**2}, {}, "nonlinear", "`bs(a, 5)`"),
        ({"b": FRAME.a + 0.1 * NOISE}, {}, "collinear", "`method: ridge`"),
        ({"a": FRAME.a.mask(FRAME.index == 0, 25)}, {}, "influential", "`outliers: {rule: cooks"),
        ({"y": FRAME.a + np.sin(FRAME.day / 9)}, {"validation": {"time": "day"}}, "autocorrelated", "`errors: {hac:"),
        ({"g": FRAME.g.mask(FRAME.index < 40, "P")}, {}, "similar_levels", "'P' / 'p'"),
        ({"y": FRAME.a + np.sin(FRAME.index / 9)}, {}, "autocorrelated", "`errors: {hac:"),
        ({"y": FRAME.y + FRAME.site % 3}, {"validation": {"group": "site"}}, "grouped_rows", "{cluster: site}"),
        ({}, {"errors": {"cluster": "site"}}, "few_clusters", "`errors: hc3`"),
    ],
)
def test_a_real_departure_is_found_with_its_remedy(columns, keys, code, remedy):
    assert remedy in message(snakefit.fit(FRAME.assign(**columns), "y ~ a + b + g", **keys), code)


def test_clean_data_rarely_trips_a_finding():
    tripped = [codes(snakefit.fit(simulated(seed, (40, 150)[seed % 2]), "y ~ a + b + g")) for seed in range(100)]
    assert sum(map(bool, tripped)) <= 6


def test_many_rows_do_not_make_slight_departures_matter():
    frame = simulated(n=200_000)
    noise = np.random.default_rng(1).standard_t(20, len(frame)) * (1 + 0.03 * frame["a"])
    study = snakefit.fit(frame.assign(y=frame["a"] + 0.03 * frame["a"] ** 2 + noise), "y ~ a")
    assert (study.tests.set_index("test")["p_value"][["jarque_bera", "breusch_pagan", "reset"]] < 1e-6).all()
    assert "warning" not in set(study.findings["severity"])


@pytest.mark.parametrize("terms", ["powers(day, 4)", "day + I(day^2) + I(day^3)", "day * w", "day + log(day + 1)"])
def test_the_terms_of_one_variable_raise_no_alarm(terms):
    assert "collinear" not in codes(snakefit.fit(FRAME.assign(day=FRAME["day"] + 2000), f"y ~ a + {terms}"))


def test_the_curved_predictor_is_named():
    assert "`bs(c, 5)`" in message(
        snakefit.fit(FRAME.assign(y=FRAME.y + 0.5 * FRAME.c**2), "y ~ a + b + c"), "nonlinear"
    )


def test_unequal_variance_and_clusters_are_not_taken_for_a_curve():
    alarms = 0
    for seed in range(30):
        frame, (x, shock) = simulated(seed, 400), np.random.default_rng(seed + 50).standard_normal((2, 40))
        fanning = frame.assign(x=np.exp(frame.a), y=np.exp(frame.a) * (1 + 0.3 * frame.c))
        grouped = frame.assign(site=frame.day % 40, x=x[frame.day % 40], y=(x + shock)[frame.day % 40] + frame.c)
        alarms += "nonlinear" in codes(snakefit.fit(fanning, "y ~ x", errors="hc3"))
        alarms += "nonlinear" in codes(snakefit.fit(grouped, "y ~ x", errors={"cluster": "site"}))
    assert alarms <= 4
