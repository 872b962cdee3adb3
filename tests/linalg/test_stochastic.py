import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from snakefit.linalg.descent import Epochs, Steps, _epoch
from snakefit.linalg.objective import Objective
from snakefit.linalg.stochastic import CHUNK
from support import quick


def step_by_step(theta, x, y, rate, size, l1, l2):
    for start in range(0, len(y), size):
        rows, targets = x[start : start + size], y[start : start + size]
        theta = theta - rate * (2 * rows.T @ (rows @ theta - targets) / len(rows) + 2 * l2 * theta)
        theta = np.sign(theta) * np.maximum(np.abs(theta) - rate * l1, 0)
    return theta


@quick(100)
@given(
    st.integers(0, 999), st.integers(1, 200), st.sampled_from([1, 1, 2, 7, 32, 50, 500]), st.sampled_from([0, 0.3, 9])
)
def test_blocked_steps_equal_the_definition(seed, rows, size, ridge):
    random = np.random.default_rng(seed)
    block, start = random.standard_normal((rows, 5)), random.standard_normal(4)
    l1, l2 = np.full(4, 0.2 * (size > CHUNK / 2)), ridge * np.array([0, 1, 2, 0.5])
    expected = step_by_step(start, block[:, :4], block[:, 4], 0.02, size, l1, l2)
    objective, epochs = Objective(block[:, :4], block[:, 4], l1, l2), Epochs(lambda: [block], rows, 0, size)
    assert_allclose(_epoch(objective, start, epochs, 0.02, False, Steps(seed % 7), 1), expected, atol=1e-12)
