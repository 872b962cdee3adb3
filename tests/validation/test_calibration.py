import numpy as np
import pandas as pd
import pytest

import snakefit


def skewed(seed, n):
    """The noise is skewed, and grows with the mean and as the weight falls."""
    random = np.random.default_rng(seed)
    x, w = random.lognormal(0, 0.6, n), random.uniform(0.25, 4, n)
    return pd.DataFrame({"x": x, "w": w, "y": 10 * x + 2 * x * (random.exponential(size=n) - 1) / np.sqrt(w)})


@pytest.mark.parametrize("keys", [{}, {"weights": "w"}, {"method": "ridge", "select": "min"}])
@pytest.mark.parametrize("n", [150, 3000])
def test_calibrated_intervals_hold_their_level_in_every_quarter(n, keys):
    new, shares = skewed(99, 4000), []
    for seed in range(12 if n < 1000 else 2):
        found = snakefit.fit(skewed(seed, n), "y ~ x", intervals="calibrated", validation={"folds": 5}, **keys).predict(
            new
        )
        shares.append(new.y.between(found.pi_low, found.pi_high).groupby(pd.qcut(new.x, 4), observed=True).mean())
    assert list(np.mean(shares, axis=0)) == pytest.approx([0.95] * 4, abs=0.025)
    assert (found.pi_high - found.fit > found.fit - found.pi_low).mean() > 0.9


def test_coverage_shows_where_normal_intervals_fail():
    normal, calibrated = (
        snakefit.fit(skewed(0, 3000), "y ~ x", intervals=kind).coverage.set_index("quarter")["coverage"]
        for kind in ("normal", "calibrated")
    )
    assert normal[4] < 0.9 and normal[1] > 0.98
    assert calibrated.between(0.93, 0.97).all()


def test_intervals_widen_far_outside_the_training_rows():
    frame = skewed(0, 300)
    found = snakefit.fit(frame, "y ~ x", intervals="calibrated").predict(pd.DataFrame({"x": [frame.x.max(), 500]}))
    near, far = found.pi_high - found.pi_low
    assert far > 3 * near


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("left", ["y", "I(-y)"])
def test_rows_that_lie_on_a_limit_are_covered_and_no_interval_passes_it(sign, left):
    def mostly_zero(seed):
        x, noise = np.random.default_rng(seed).standard_normal((2, 3000))
        return pd.DataFrame({"x": x, "y": sign * np.maximum(0.5 * x + noise - 0.5, 0)})

    new = mostly_zero(1)
    found = snakefit.fit(mostly_zero(0), f"{left} ~ x", intervals="calibrated").predict(new)
    covered = new.y.between(found.pi_low, found.pi_high).groupby(pd.qcut(new.x, 4), observed=True).mean()
    assert list(covered) == pytest.approx([0.95] * 4, abs=0.025)
    usual = found[(sign * found.fit > 0) & ~found.extrapolated]
    assert (usual.pi_low.min() if sign > 0 else usual.pi_high.max()) == 0
