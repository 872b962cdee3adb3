import numpy as np
import pytest

from snakefit.arrays import joined, pieces, sums_by


@pytest.mark.parametrize("size", [1, 7, 50, 60])
def test_pieces_join_and_add_up_to_the_whole(size, monkeypatch):
    random = np.random.default_rng(0)
    codes, values = random.integers(0, 5, 50).astype(np.int16), random.normal(size=(50, 2))
    monkeypatch.setattr("snakefit.arrays._PIECE_OF_CODES", size)
    np.testing.assert_array_equal(joined(iter(pieces(values, size)), 50), values)
    np.testing.assert_array_equal(sums_by(codes), np.bincount(codes))
    np.testing.assert_allclose(sums_by(codes, values[:, 0], 8), np.bincount(codes, values[:, 0], 8))
